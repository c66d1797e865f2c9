//! The ops that combine many elements.

use rt_dialects::fields::{IntArray, with_payload};
use rt_dialects::syntax::Parse;
use rt_ir::definition::OpInfo;
use rt_ir::syntax::OpParser;
use rt_ir::{Attribute, AttributeKind, Definition, OpState, Result, Type, Value, define_op};
use rt_ir::{Builder, Location, Module, OpKind, Region};

use super::Return;
use super::syntax::{self, Keyword, keyword_syntax};

define_op! {
    /// A batch of products. The result has the batch's axes, and then the others of each side.
    pub struct DotGeneral = "stablehlo.dot_general" [PURE, GENERIC_FORM] {
        operands {
            /// The left factor.
            lhs: Value,
            /// The right factor.
            rhs: Value,
        }
        attributes {
            /// A `#stablehlo.dot<...>`, which lists the axes of the batch and of the sum.
            dot_dimension_numbers: Attribute,
            /// Permits less precision, which rt does not use.
            precision_config: Option<Attribute>,
            /// Permits rounded operands, which rt does not use.
            algorithm: Option<Attribute>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Slides a filter over an image and sums the products.
    pub struct Convolution = "stablehlo.convolution" [PURE, GENERIC_FORM] {
        operands {
            /// The image.
            lhs: Value,
            /// The filter.
            rhs: Value,
        }
        attributes {
            /// A `#stablehlo.conv<...>`, which gives the layouts.
            dimension_numbers: Attribute,
            /// How far the filter moves along each spatial axis.
            window_strides: Option<IntArray>,
            /// A row for each: the zeros before it and after it.
            padding: Option<Attribute>,
            /// How far apart the image's elements are put.
            lhs_dilation: Option<IntArray>,
            /// How far apart the filter's taps are.
            rhs_dilation: Option<IntArray>,
            /// Whether the filter is flipped along each.
            window_reversal: Option<Attribute>,
            /// How many groups of channels do not mix.
            feature_group_count: i64,
            /// Into how many groups the batch is cut, each with its own filters.
            batch_group_count: i64,
            /// Permits less precision, which rt does not use.
            precision_config: Option<Attribute>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Combines the elements along some axes, in any grouping.
    pub struct Reduce = "stablehlo.reduce" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The inputs, and then a scalar to start from for each.
            operands: Vec<Value>,
        }
        attributes {
            /// The axes.
            dimensions: IntArray,
        }
        regions {
            /// Takes two sets of scalars, and gives one.
            body,
        }
    }
}

define_op! {
    /// Combines the elements of each window, in any grouping.
    pub struct ReduceWindow = "stablehlo.reduce_window" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The inputs, and then a scalar to start from and to pad with for each.
            operands: Vec<Value>,
        }
        attributes {
            /// The taps along each axis.
            window_dimensions: IntArray,
            /// How far the window moves.
            window_strides: Option<IntArray>,
            /// How far apart the inputs' elements are put.
            base_dilations: Option<IntArray>,
            /// How far apart the taps are.
            window_dilations: Option<IntArray>,
            /// A row for each axis: the padding before it and after it.
            padding: Option<Attribute>,
        }
        regions {
            /// Takes two sets of scalars, and gives one.
            body,
        }
    }
}

define_op! {
    /// Chooses an element of each window, and combines that window's source with its place.
    pub struct SelectAndScatter = "stablehlo.select_and_scatter" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// What to choose from.
            operand: Value,
            /// An element for each window.
            source: Value,
            /// What the result starts from, a scalar.
            init_value: Value,
        }
        attributes {
            /// The taps along each axis.
            window_dimensions: IntArray,
            /// How far the window moves.
            window_strides: Option<IntArray>,
            /// A row for each axis: the padding before it and after it.
            padding: Option<Attribute>,
        }
        regions {
            /// Says whether to keep the choice so far, rather than the next element.
            select,
            /// Combines an element of the result with one of the source.
            scatter,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Sorts several tensors together along one axis.
    pub struct Sort = "stablehlo.sort" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The tensors.
            inputs: Vec<Value>,
        }
        attributes {
            /// The axis; the last by default.
            dimension: Option<i64>,
            /// Whether ties must keep their order, as in rt they always do.
            is_stable: Option<bool>,
        }
        regions {
            /// Takes two elements of each input, and says whether the first come first.
            comparator,
        }
    }
}

define_op! {
    /// Computes each element from the same element of each input.
    pub struct Map = "stablehlo.map" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The tensors.
            inputs: Vec<Value>,
        }
        attributes {
            /// All the axes.
            dimensions: IntArray,
        }
        regions {
            /// Takes a scalar of each input.
            computation,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// `(operand - mean) / sqrt(variance + epsilon) * scale + offset`.
    pub struct BatchNormInference = "stablehlo.batch_norm_inference" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
            /// One for each channel.
            scale: Value,
            /// One for each channel.
            offset: Value,
            /// One for each channel.
            mean: Value,
            /// One for each channel.
            variance: Value,
        }
        attributes {
            /// What keeps the divisor from zero.
            epsilon: Attribute,
            /// The axis of the channels.
            feature_index: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// A Fourier transform of the last axes.
    pub struct Fft = "stablehlo.fft" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// `FFT`, `IFFT`, `RFFT` or `IRFFT`.
            fft_type: Attribute,
            /// The length of the signal along each.
            fft_length: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

keyword_syntax! {
    Fft: Keyword::choice("type", "fft_type", "fft_type"), Keyword::list("length", "fft_length");
}

impl Definition for BatchNormInference {}
impl Definition for Map {}
impl Definition for ReduceWindow {}
impl Definition for SelectAndScatter {}
impl Definition for Sort {}

impl Definition for DotGeneral {
    /// `%a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [...]`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let tokens = syntax::operands(parser)?;
        let (mut numbers, mut attributes) = (Vec::new(), Vec::new());
        for role in ["batching", "contracting"] {
            if !syntax::eat_key(parser, &format!("{role}_dims"))? {
                continue;
            }
            let lhs = syntax::integers(parser)?;
            parser.expect("x")?;
            for (side, axes) in [("lhs", lhs), ("rhs", syntax::integers(parser)?)] {
                if !axes.is_empty() {
                    numbers.push(format!("{side}_{role}_dimensions = {axes:?}"));
                }
            }
            parser.eat(",");
        }
        attributes
            .push(("dot_dimension_numbers", with_payload("#stablehlo.dot", &numbers.join(", "))));
        if syntax::eat_key(parser, "precision")? {
            let each = parser.delimited("[", "]", |parser| syntax::choice(parser, "precision"))?;
            attributes.push(("precision_config", Attribute::new(AttributeKind::Array(each))));
            parser.eat(",");
        }
        if syntax::eat_key(parser, "algorithm")? {
            let fields = parser.delimited("<", ">", |parser| {
                let name = parser.keyword()?;
                parser.expect("=")?;
                let value = parser.attribute(None)?.to_string();
                Ok(format!("{name} = {}", value.trim_end_matches(" : i64")))
            })?;
            attributes
                .push(("algorithm", with_payload("#stablehlo.dot_algorithm", &fields.join(", "))));
        }
        syntax::finish::<DotGeneral>(parser, &tokens, attributes)
    }
}

impl Definition for Convolution {
    /// `(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1]}`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let tokens = parser.delimited("(", ")", |parser| parser.value_token())?;
        parser.expect("dim_numbers")?;
        let mut layouts = String::new();
        for before in ["=", "x", "->"] {
            parser.expect(before)?;
            let axes = parser.delimited("[", "]", |parser| match parser.keyword() {
                Ok(letter) => Ok(letter.to_string()),
                Err(_) => parser.integer().map(|number| number.to_string()),
            })?;
            layouts += &format!("{}[{}]", before.trim_start_matches('='), axes.join(", "));
        }
        for word in [",", "window", "="] {
            parser.expect(word)?;
        }
        let mut attributes = parser.delimited("{", "}", parse_window_field)?;
        attributes.push(("dimension_numbers", with_payload("#stablehlo.conv", &layouts)));
        syntax::finish::<Convolution>(parser, &tokens, attributes)
    }
}

fn parse_window_field(parser: &mut dyn OpParser) -> Result<(&'static str, Attribute)> {
    let field = parser.one_of(&["stride", "lhs_dilate", "rhs_dilate", "pad", "reverse"])?;
    let name =
        ["window_strides", "lhs_dilation", "rhs_dilation", "padding", "window_reversal"][field];
    parser.expect("=")?;
    let kind = match name {
        "padding" => {
            let rows = parser.delimited("[", "]", syntax::integers)?;
            if rows.iter().any(|row| row.len() != 2) {
                return Err(parser.error("each axis has two amounts of padding"));
            }
            let ty = Type::tensor([(rows.len() as i64).into(), 2.into()], Type::int(64));
            AttributeKind::Dense {
                ty,
                data: rows.concat().iter().flat_map(|it| it.to_le_bytes()).collect(),
            }
        }
        "window_reversal" => {
            let flag =
                |parser: &mut dyn OpParser| Ok(parser.attribute(None)?.as_integer().unwrap_or(0));
            let values = parser.delimited("[", "]", |parser| flag(parser))?;
            AttributeKind::IntegerArray { element: Type::int(1), values }
        }
        _ => return Ok((name, syntax::list(syntax::integers(parser)?))),
    };
    Ok((name, Attribute::new(kind)))
}

impl Definition for Reduce {
    /// `(%x init: %zero) applies stablehlo.add across dimensions = [1]`, or without `applies`, with
    /// `reducer(%a: T, %b: T) { ... }` after its type.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let pairs = parser.separated(|parser| {
            parser.expect("(")?;
            let input = parser.value_token()?;
            parser.expect("init")?;
            parser.expect(":")?;
            let initial = parser.value_token()?;
            parser.expect(")").map(|()| (input, initial))
        })?;
        let mut applied = None;
        if parser.eat("applies") {
            let (unknown, name) = (parser.error("expected the name of an op"), parser.keyword()?);
            applied = Some(parser.module().registry().op(&name).ok_or(unknown)?);
        }
        for word in ["across", "dimensions", "="] {
            parser.expect(word)?;
        }
        let dimensions = syntax::list(syntax::integers(parser)?);
        let tokens: Vec<_> =
            pairs.iter().map(|it| it.0).chain(pairs.iter().map(|it| it.1)).collect();
        let mut state =
            syntax::finish::<Reduce>(parser, &tokens, vec![("dimensions", dimensions)])?;
        let body = match applied {
            Some(info) => {
                let element = parser.module().ty(state.operands[pairs.len()]);
                applying(parser.module(), info, element)
            }
            None => parse_reducer(parser, pairs.len())?,
        };
        state.regions.push(body);
        Ok(state)
    }
}

/// A region that gives the op `info` of its two arguments, which have the type `scalar`.
fn applying(module: &mut Module, info: &'static OpInfo, scalar: Type) -> Region {
    let (region, block) = module.create_body(&[scalar; 2]);
    let mut state = OpState::new(OpKind::Registered(info));
    state.operands.extend_from_slice(module.arguments(block));
    state.result_types.push(scalar);
    let mut builder = Builder::at_end(module, block, Location::default());
    let op = builder.create(state);
    builder.build_typed(Return { values: vec![builder.module.result(op)] }, &[]);
    region
}

/// The text pairs the two arguments of each input, but the region takes all the first ones first.
fn parse_reducer(parser: &mut dyn OpParser, count: usize) -> Result<Region> {
    parser.expect("reducer")?;
    let (mut arguments, mut seconds) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let pair = parser.delimited("(", ")", |parser| {
            let token = parser.value_token()?;
            let ty = parser.type_after(":")?;
            parser.argument_location(token).map(|()| (token, ty))
        })?;
        let &[first, second] = &pair[..] else {
            return Err(parser.error("each input has two arguments"));
        };
        arguments.push(first);
        seconds.push(second);
    }
    arguments.extend(seconds);
    parser.region(&arguments)
}
