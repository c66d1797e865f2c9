//! The structured ops whose body is written out.

use rt_dialects::fields::{IntArray, payload, with_payload};
use rt_dialects::syntax::{Parse, Print, state};
use rt_dialects::tloop::LowerToLoops;
use rt_ir::definition::AttributeField;
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle};
use rt_ir::{
    AffineMap, Attribute, AttributeKind, Definition, Dictionary, Location, Module, Name, OpState,
    Region, Result, Value, define_op,
};

use super::structure::{Structure, Structured, structured_rules};
use super::syntax::{self, build_body, element_type, implied_results};

const ITERATOR: &str = "#linalg.iterator_type";

define_op! {
    /// Runs its body at every point of some loops, on one element of each operand.
    ///
    /// ```mlir
    /// func.func @row_sums(%x: tensor<2x8xf32>, %zeros: tensor<2xf32>) -> tensor<2xf32> {
    ///   %y = linalg.generic {
    ///     indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>],
    ///     iterator_types = ["parallel", "reduction"]
    ///   } ins(%x : tensor<2x8xf32>) outs(%zeros : tensor<2xf32>) {
    ///   ^bb0(%element: f32, %total: f32):
    ///     %next = arith.addf %element, %total : f32
    ///     linalg.yield %next : f32
    ///   } -> tensor<2xf32>
    ///   return %y : tensor<2xf32>
    /// }
    /// ```
    pub struct Generic = "linalg.generic" [SHAPE_POLYMORPHIC] {
        operands {
            /// What the body reads.
            inputs: Vec<Value>,
            /// The tensors that the results start from, or the memrefs to write.
            outputs: Vec<Value>,
        }
        attributes {
            /// For each operand, an affine map from a point to its element.
            indexing_maps: Vec<Attribute>,
            /// Whether each loop is `parallel` or a `reduction`.
            iterator_types: Vec<Attribute>,
            /// A comment.
            doc: Option<Name>,
            /// A function that does the same, which rt does not use.
            library_call: Option<Name>,
        }
        regions {
            /// Takes an element of each operand, and yields the new one of each output.
            body,
        }
        interfaces { LowerToLoops, Structured }
    }
}

impl From<Structure> for Generic {
    fn from(structure: Structure) -> Generic {
        let iterator = |position| {
            let is_parallel = structure.separates_outputs(position);
            with_payload(ITERATOR, if is_parallel { "parallel" } else { "reduction" })
        };
        let iterator_types = (0..structure.loop_count()).map(iterator).collect();
        let Structure { inputs, outputs, maps, body } = structure;
        let indexing_maps = maps.into_iter().map(AttributeKind::AffineMap).map(Attribute::new);
        Generic {
            inputs,
            outputs,
            indexing_maps: indexing_maps.collect(),
            iterator_types,
            doc: None,
            library_call: None,
            body,
        }
    }
}

impl Structured for Generic {
    fn structure(&self, _: &Module) -> Option<Structure> {
        let maps = affine_maps(&self.indexing_maps)?;
        let has_each = |map: &AffineMap| map.dimensions as usize == self.iterator_types.len();
        let is_iterator = |&it: &Attribute| payload(it, ITERATOR).is_some();
        if !maps.iter().all(has_each) || !self.iterator_types.iter().all(is_iterator) {
            return None;
        }
        let (inputs, outputs) = (self.inputs.clone(), self.outputs.clone());
        Some(Structure { inputs, outputs, maps, body: self.body })
    }
}

impl Definition for Generic {
    structured_rules!();

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let malformed = parser.error("expected `indexing_maps` and `iterator_types` in `{...}`");
        let traits = Dictionary::from_attribute(parser.attribute(None)?).unwrap_or_default();
        let list = |name| traits.get(name).and_then(Vec::<Attribute>::from_attribute);
        let (indexing_maps, iterators) =
            list("indexing_maps").zip(list("iterator_types")).ok_or(malformed)?;
        let spelt = |it: Attribute| it.as_string().map_or(it, |word| with_payload(ITERATOR, &word));
        let iterator_types = iterators.into_iter().map(spelt).collect();

        let (inputs, outputs) = syntax::parse_operands(parser)?;
        let mut written = traits.without("indexing_maps").without("iterator_types");
        if parser.eat("attrs") {
            parser.expect("=")?;
            let more = parser.optional_dictionary()?;
            written = written.entries().iter().chain(more.entries()).copied().collect();
        }
        let body = parser.region(&[])?;
        let (doc, library_call) = (None, None);
        let op =
            Generic { inputs, outputs, indexing_maps, iterator_types, doc, library_call, body };
        state(op, &parser.optional_results()?, written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let (module, op) = (printer.module(), printer.op());
        let word = |&it: &Attribute| payload(it, ITERATOR).map_or(it, Attribute::string);
        let words = AttributeKind::Array(self.iterator_types.iter().map(word).collect());
        let traits = module.properties(op).without("operandSegmentSizes");
        printer.optional_dictionary(traits.with("iterator_types", Attribute::new(words)));
        syntax::print_operands(printer, &self.inputs, &self.outputs);
        if !module.attributes(op).is_empty() {
            printer.text(" attrs =");
            printer.optional_dictionary(module.attributes(op));
        }
        printer.text(" ");
        printer.region(self.body, RegionStyle::default());
        syntax::print_results(printer);
    }
}

define_op! {
    /// Computes each element from the same element of each input.
    pub struct Map = "linalg.map" [SINGLE_BLOCK] {
        operands {
            /// What the body reads.
            inputs: Vec<Value>,
            /// The tensor whose shape the result has, or the memref to write.
            output: Value,
        }
        regions {
            /// Takes an element of each operand, and yields the new one of the output.
            body,
        }
        interfaces { Structured }
    }
}

impl Structured for Map {
    fn structure(&self, module: &Module) -> Option<Structure> {
        let rank = rank_of(module, self.output)?;
        let maps = vec![AffineMap::selecting(rank, 0..rank); self.inputs.len() + 1];
        let (inputs, outputs) = (self.inputs.clone(), vec![self.output]);
        Some(Structure { inputs, outputs, maps, body: self.body })
    }
}

impl Definition for Map {
    structured_rules!();

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let payload = syntax::parse_payload(parser)?;
        let (inputs, outputs) = syntax::parse_operands(parser)?;
        let &[output] = &outputs[..] else { return Err(parser.error("this op has one output")) };
        let written = parser.optional_dictionary()?;
        let operands = [&inputs[..], &outputs].concat();
        let body = match payload {
            Some(payload) => {
                apply_payload(parser.module(), payload, &operands, |all| all[..inputs.len()].into())
            }
            None => syntax::parse_body_with_arguments(parser)?,
        };
        // Before MLIR 22, the body took no element of the output.
        let module = parser.module();
        if let &[block] = module.blocks(body)
            && module.arguments(block).len() == inputs.len()
        {
            module.add_argument(block, element_type(module, output), Location::default());
        }
        state(Map { inputs, output, body }, &implied_results(module, &outputs), written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        syntax::print_operands(printer, &self.inputs, &[self.output]);
        printer.dictionary(&[]);
        syntax::print_body_with_arguments(printer, self.body);
    }
}

define_op! {
    /// Combines the elements along some axes.
    pub struct Reduce = "linalg.reduce" [SINGLE_BLOCK] {
        operands {
            /// The inputs, and then an output for each.
            operands: Vec<Value>,
        }
        attributes {
            /// The axes that the outputs lack.
            dimensions: IntArray,
        }
        regions {
            /// Takes an element of each operand, and yields the new one of each output.
            body,
        }
        interfaces { Structured }
    }
}

impl Reduce {
    fn inputs_and_outputs(&self) -> (&[Value], &[Value]) {
        self.operands.split_at(self.operands.len() / 2)
    }
}

impl Structured for Reduce {
    fn structure(&self, module: &Module) -> Option<Structure> {
        let (inputs, outputs) = self.inputs_and_outputs();
        let rank = rank_of(module, *inputs.first()?)?;
        let kept = (0..rank).filter(|&axis| !self.dimensions.0.contains(&axis.into()));
        let mut maps = vec![AffineMap::selecting(rank, 0..rank); inputs.len()];
        maps.resize(self.operands.len(), AffineMap::selecting(rank, kept));
        Some(Structure { inputs: inputs.into(), outputs: outputs.into(), maps, body: self.body })
    }
}

impl Definition for Reduce {
    structured_rules!();

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let payload = syntax::parse_payload(parser)?;
        let (inputs, outputs) = syntax::parse_operands(parser)?;
        if inputs.is_empty() || inputs.len() != outputs.len() {
            return Err(parser.error("this op needs inputs, and an output for each"));
        }
        let dimensions = syntax::parse_list(parser, "dimensions")?;
        let written = parser.optional_dictionary()?;
        let operands = [inputs, outputs.clone()].concat();
        let body = match payload {
            // The short form has the accumulator first.
            Some(payload) => apply_payload(parser.module(), payload, &operands, |all| {
                all.iter().rev().copied().collect()
            }),
            None => syntax::parse_body_with_arguments(parser)?,
        };
        let results = implied_results(parser.module(), &outputs);
        state(Reduce { operands, dimensions, body }, &results, written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let (inputs, outputs) = self.inputs_and_outputs();
        syntax::print_operands(printer, inputs, outputs);
        printer.text(&format!(" dimensions = {:?}", self.dimensions.0));
        printer.dictionary(&["dimensions"]);
        syntax::print_body_with_arguments(printer, self.body);
    }
}

/// A body that is the op `payload`, on those elements of `operands` that `choose` gives.
fn apply_payload(
    module: &mut Module,
    payload: OpState,
    operands: &[Value],
    choose: impl FnOnce(&[Value]) -> Vec<Value>,
) -> Region {
    let body = build_body(module, operands, |builder, elements| {
        let result_types = [builder.module.ty(*elements.last()?)].into_iter().collect();
        let op =
            builder.create(OpState { operands: choose(elements).into(), result_types, ..payload });
        Some(builder.module.result(op))
    });
    body.expect("there is an output")
}

pub(super) fn affine_maps(attributes: &[Attribute]) -> Option<Vec<AffineMap>> {
    let map = |attribute: &Attribute| match attribute.kind() {
        AttributeKind::AffineMap(map) => Some(map.clone()),
        _ => None,
    };
    attributes.iter().map(map).collect()
}

pub(super) fn rank_of(module: &Module, value: Value) -> Option<u32> {
    Some(module.ty(value).ranked_parts()?.0.len() as u32)
}
