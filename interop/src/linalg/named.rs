//! Products, convolutions, poolings and copies, as a table.
//!
//! A layout such as `ncHW,fchw->nfHW` gives an op's maps, with a letter for each loop. In the first
//! operand, a capital `H` stands for the window's position, `H*stride + h*dilation`.

mod body;

use rt_dialects::fields::payload;
use rt_dialects::syntax::{Parse, Print};
use rt_ir::definition::{AttributeField, Fields, OpInfo};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    AffineMap, Attribute, AttributeKind, Definition, Dictionary, Expr, Module, OpKind, OpState,
    Region, Result, Type, Value, define_op,
};

use self::body::Payload;
use super::generic::{affine_maps, rank_of};
use super::structure::{Structure, Structured, affine, structured_rules};
use super::syntax;

/// One row of the table.
#[derive(Clone, Copy)]
pub struct Named {
    info: &'static OpInfo,
    payload: Payload,
}

macro_rules! named_ops {
    ($($name:ident = $text:literal, $payload:ident $layout:literal: $doc:literal;)*) => {
        const TABLE: &[Named] =
            &[$(Named { info: $name::INFO, payload: Payload::$payload }),*];

        $(define_op! {
            #[doc = $doc]
            pub struct $name = $text [] {
                operands {
                    /// What it reads.
                    inputs: Vec<Value>,
                    /// The tensor that the result starts from, or the memref to write.
                    outputs: Vec<Value>,
                }
                attributes {
                    /// How far a window moves along each spatial axis; 1 by default.
                    strides: Option<Attribute>,
                    /// How far apart its taps are along each; 1 by default.
                    dilations: Option<Attribute>,
                    /// Whether integers are widened with their sign, as by default.
                    cast: Option<Attribute>,
                    /// Maps that replace a product's usual ones.
                    indexing_maps: Option<Vec<Attribute>>,
                }
                regions {
                    /// What happens at each point. The custom form leaves it out.
                    body,
                }
                interfaces { Structured }
            }
        }

        impl Structured for $name {
            fn structure(&self, module: &Module) -> Option<Structure> {
                let maps = match &self.indexing_maps {
                    Some(maps) => affine_maps(maps)?,
                    None if $layout.is_empty() => elementwise(module, &self.inputs, &self.outputs)?,
                    None => maps($layout, self.strides, self.dilations)?,
                };
                let (inputs, outputs) = (self.inputs.clone(), self.outputs.clone());
                Some(Structure { inputs, outputs, maps, body: self.body })
            }
        }

        impl Definition for $name {
            structured_rules!();

            fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
                Named { info: Self::INFO, payload: Payload::$payload }.parse(parser)
            }

            fn print(&self, printer: &mut dyn OpPrinter<'_>) {
                print(printer, $layout, &self.inputs, &self.outputs, &self.indexing_maps);
            }
        })*
    };
}

named_ops! {
    Fill = "linalg.fill", Copy "": "Sets every element to one scalar.";
    Copy = "linalg.copy", Copy "": "Copies each element, and converts it to the output's type.";
    Contract = "linalg.contract", Product "": "Adds a product whose maps are given.";
    Dot = "linalg.dot", Product "k,k->": "Adds the product of two vectors.";
    Matvec = "linalg.matvec", Product "mk,k->m": "Adds the product of a matrix and a vector.";
    Vecmat = "linalg.vecmat", Product "k,kn->n": "Adds the product of a vector and a matrix.";
    Matmul = "linalg.matmul", Product "mk,kn->mn": "Adds the product of two matrices.";
    BatchMatvec = "linalg.batch_matvec", Product "bmk,bk->bm": "A batch of `linalg.matvec`.";
    BatchVecmat = "linalg.batch_vecmat", Product "bk,bkn->bn": "A batch of `linalg.vecmat`.";
    BatchMatmul = "linalg.batch_matmul", Product "bmk,bkn->bmn": "A batch of `linalg.matmul`.";
    Conv1 = "linalg.conv_1d", Product "W,w->W": "Adds a convolution of one signal.";
    Conv2 = "linalg.conv_2d", Product "HW,hw->HW": "Adds a convolution of one plane.";
    Conv3 = "linalg.conv_3d", Product "DHW,dhw->DHW": "Adds a convolution of one volume.";
    Conv1First = "linalg.conv_1d_ncw_fcw", Product "ncW,fcw->nfW": "Adds a convolution.";
    Conv1Last = "linalg.conv_1d_nwc_wcf", Product "nWc,wcf->nWf": "Adds a convolution.";
    Conv2First = "linalg.conv_2d_nchw_fchw", Product "ncHW,fchw->nfHW": "Adds a convolution.";
    Conv2Last = "linalg.conv_2d_nhwc_hwcf", Product "nHWc,hwcf->nHWf": "Adds a convolution.";
    Conv2Mixed = "linalg.conv_2d_nhwc_fhwc", Product "nHWc,fhwc->nHWf": "Adds a convolution.";
    Conv3First = "linalg.conv_3d_ncdhw_fcdhw", Product "ncDHW,fcdhw->nfDHW": "Adds a convolution.";
    Conv3Last = "linalg.conv_3d_ndhwc_dhwcf", Product "nDHWc,dhwcf->nDHWf": "Adds a convolution.";
    Grouped = "linalg.conv_2d_ngchw_gfchw", Product "ngcHW,gfchw->ngfHW":
        "Adds a convolution in groups.";
    GroupedByFilter = "linalg.conv_2d_ngchw_fgchw", Product "ngcHW,fgchw->ngfHW":
        "Adds a convolution in groups.";
    GroupedLast = "linalg.conv_2d_nhwgc_gfhwc", Product "nHWgc,gfhwc->nHWgf":
        "Adds a convolution in groups.";
    Depthwise1First = "linalg.depthwise_conv_1d_ncw_cw", Product "ncW,cw->ncW":
        "Adds a convolution of each channel.";
    Depthwise1Last = "linalg.depthwise_conv_1d_nwc_wc", Product "nWc,wc->nWc":
        "Adds a convolution of each channel.";
    Depthwise2First = "linalg.depthwise_conv_2d_nchw_chw", Product "ncHW,chw->ncHW":
        "Adds a convolution of each channel.";
    Depthwise2Last = "linalg.depthwise_conv_2d_nhwc_hwc", Product "nHWc,hwc->nHWc":
        "Adds a convolution of each channel.";
    Depthwise2Many = "linalg.depthwise_conv_2d_nhwc_hwcm", Product "nHWc,hwcm->nHWcm":
        "Adds several convolutions of each channel.";
    Max1First = "linalg.pooling_ncw_max", Max "ncW,w->ncW": "Takes each window's largest.";
    Max1Last = "linalg.pooling_nwc_max", Max "nWc,w->nWc": "Takes each window's largest.";
    Max2First = "linalg.pooling_nchw_max", Max "ncHW,hw->ncHW": "Takes each window's largest.";
    Max2Last = "linalg.pooling_nhwc_max", Max "nHWc,hw->nHWc": "Takes each window's largest.";
    Max3Last = "linalg.pooling_ndhwc_max", Max "nDHWc,dhw->nDHWc": "Takes each window's largest.";
    Min2Last = "linalg.pooling_nhwc_min", Min "nHWc,hw->nHWc": "Takes each window's least.";
    Sum1First = "linalg.pooling_ncw_sum", Sum "ncW,w->ncW": "Adds each window's sum.";
    Sum1Last = "linalg.pooling_nwc_sum", Sum "nWc,w->nWc": "Adds each window's sum.";
    Sum2First = "linalg.pooling_nchw_sum", Sum "ncHW,hw->ncHW": "Adds each window's sum.";
    Sum2Last = "linalg.pooling_nhwc_sum", Sum "nHWc,hw->nHWc": "Adds each window's sum.";
    Sum3Last = "linalg.pooling_ndhwc_sum", Sum "nDHWc,dhw->nDHWc": "Adds each window's sum.";
}

/// The ops of the table, after the dialect's eight `others`.
pub const fn with_named_ops(others: [&'static OpInfo; 8]) -> [&'static OpInfo; 8 + TABLE.len()] {
    let mut all = [others[0]; 8 + TABLE.len()];
    let mut position = 0;
    while position < all.len() {
        all[position] = if position < others.len() {
            others[position]
        } else {
            TABLE[position - others.len()].info
        };
        position += 1;
    }
    all
}

impl Named {
    /// The op whose full name is `name`.
    pub fn called(name: &str) -> Option<Named> {
        TABLE.iter().copied().find(|named| named.info.name == name)
    }

    /// This op on `inputs` and `output`, if its body can be made for their elements.
    pub fn state(
        self,
        module: &mut Module,
        inputs: &[Value],
        output: Value,
        written: Dictionary,
    ) -> Option<OpState> {
        let cast = written.get("cast").and_then(|cast| payload(cast, "#linalg.type_fn"));
        let operands = [inputs, &[output]].concat();
        let body = syntax::build_body(module, &operands, |builder, elements| {
            self.payload.build(builder, elements, cast != Some("cast_unsigned"))
        })?;
        let mut state = self.bare_state(inputs, output, body, module);
        state.add_attributes(written);
        Some(state)
    }

    /// All these ops have the same fields, so any one can lay them out.
    fn bare_state(self, inputs: &[Value], output: Value, body: Region, module: &Module) -> OpState {
        let fields = Fill {
            inputs: inputs.to_vec(),
            outputs: vec![output],
            strides: None,
            dilations: None,
            cast: None,
            indexing_maps: None,
            body,
        };
        let state = fields.into_state(&syntax::implied_results(module, &[output]));
        OpState { kind: OpKind::Registered(self.info), ..state }
    }

    fn parse(self, parser: &mut dyn OpParser) -> Result<OpState> {
        let mut maps = None;
        if parser.eat("indexing_maps") {
            parser.expect("=")?;
            maps = Some(parser.attribute(None)?);
        }
        let mut written = parser.optional_dictionary()?;
        let (inputs, outputs) = syntax::parse_operands(parser)?;
        let more = parser.optional_dictionary()?.entries();
        written = written.entries().iter().chain(more).copied().collect();
        if let Some(maps) = maps {
            written = written.with("indexing_maps", maps);
        }
        let &[output] = &outputs[..] else { return Err(parser.error("this op has one output")) };
        let Some(mut state) = self.state(parser.module(), &inputs, output, written) else {
            return Err(parser.error("this op cannot compute with such operands"));
        };
        state.result_types = parser.optional_results()?.into();
        Ok(state)
    }
}

fn print(
    printer: &mut dyn OpPrinter<'_>,
    layout: &str,
    inputs: &[Value],
    outputs: &[Value],
    given_maps: &Option<Vec<Attribute>>,
) {
    if let Some(given) = given_maps
        && (layout.is_empty() || affine_maps(given) != maps(layout, None, None))
    {
        printer.text(" indexing_maps = ");
        printer.attribute(given.to_attribute().expect("a list is always stored"));
    }
    printer.dictionary(&["indexing_maps"]);
    syntax::print_operands(printer, inputs, outputs);
    syntax::print_results(printer);
}

/// The maps of an op that has a loop for each axis of its output.
fn elementwise(module: &Module, inputs: &[Value], outputs: &[Value]) -> Option<Vec<AffineMap>> {
    let rank = rank_of(module, *outputs.first()?)?;
    let map =
        |&operand| AffineMap::selecting(rank, 0..rank_of(module, operand).unwrap_or(0).min(rank));
    Some(inputs.iter().chain(outputs).map(map).collect())
}

fn maps(
    layout: &str,
    strides: Option<Attribute>,
    dilations: Option<Attribute>,
) -> Option<Vec<AffineMap>> {
    let (inputs, output) = layout.split_once("->")?;
    let mut letters: Vec<char> = Vec::new();
    for letter in output.chars().chain(inputs.chars()) {
        if letter.is_ascii_alphabetic() && !letters.contains(&letter) {
            letters.push(letter);
        }
    }
    let variable =
        |letter| Some(Expr::variable(letters.iter().position(|&it| it == letter)? as u32));
    let spatial: Vec<char> = output.chars().filter(char::is_ascii_uppercase).collect();
    let (strides, dilations) = (steps(strides, spatial.len())?, steps(dilations, spatial.len())?);

    let mut maps = Vec::new();
    for (number, axes) in inputs.split(',').chain([output]).enumerate() {
        let index = |letter: char| match spatial.iter().position(|&it| it == letter) {
            Some(axis) if number == 0 => {
                let tap = variable(letter.to_ascii_lowercase())?;
                affine(variable(letter)? * strides[axis] + tap * dilations[axis])
            }
            _ => affine(variable(letter)?),
        };
        let results = axes.chars().map(index).collect::<Option<_>>()?;
        maps.push(AffineMap { dimensions: letters.len() as u32, symbols: 0, results });
    }
    Some(maps)
}

/// The `count` integers of a `dense<2> : vector<2xi64>`, which are 1 if it is missing.
fn steps(attribute: Option<Attribute>, count: usize) -> Option<Vec<i64>> {
    let Some(attribute) = attribute else { return Some(vec![1; count]) };
    let AttributeKind::Dense { ty, data } = attribute.kind() else { return None };
    if ty.element() != Type::int(64) || ty.static_shape()? != [count] {
        return None;
    }
    let numbers = data.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes));
    Some(numbers.cycle().take(count).collect())
}
