//! The boxes and arrows of a module's picture. The page lays them out.

use std::collections::HashMap;

use rt_dialects::func::Func;
use rt_ir::{Module, Op, Traits, Value};
use serde_json::{Value as Json, json};

use super::origins::{Origin, Origins};

/// An input, an output, or ops in a row that come from the same nodes.
struct Block {
    name: String,
    kinds: Vec<String>,
    ty: String,
    origin: Origin,
    /// The earlier boxes that it reads.
    inputs: Vec<usize>,
}

/// The boxes, each after those that it reads. What only weights feed is left out, and a branch or
/// a loop is one box.
pub fn boxes(module: &Module, by_op: &[Origin], origins: &mut Origins) -> Vec<Json> {
    let mut drawing = Drawing { module, boxes: Vec::new(), made_by: HashMap::new() };
    for function in module.ops(module.body()).filter_map(|op| module.view::<Func>(op)) {
        for &block in module.blocks(function.body) {
            for &input in module.arguments(block) {
                let name = || value_label(module, input);
                drawing.made_by.insert(input, drawing.boxes.len());
                drawing.add_port(
                    "input",
                    name(),
                    input,
                    origins.of(module.value_location(input), &name),
                );
            }
            for op in module.ops(block) {
                if module.has_traits(op, Traits::TERMINATOR) {
                    drawing.add_outputs(&function, op)
                } else {
                    drawing.add_op(op, by_op[op.index()])
                }
            }
        }
    }
    let describe = |Block { name, kinds, ty, origin, inputs }| json!({ "name": name, "kinds": kinds, "type": ty, "origin": origin, "inputs": inputs });
    drawing.boxes.into_iter().map(describe).collect()
}

/// What to call `op` if no node gave it a name.
pub fn label(module: &Module, op: Op) -> String {
    module
        .results(op)
        .next()
        .map_or(module.op_name(op).to_owned(), |result| value_label(module, result))
}

fn value_label(module: &Module, value: Value) -> String {
    let written = || module.written_name(value).map(|name| format!("%{name}"));
    module
        .value_name(value)
        .map(|name| name.as_str().to_owned())
        .or_else(written)
        .unwrap_or_default()
}

struct Drawing<'a> {
    module: &'a Module,
    boxes: Vec<Block>,
    made_by: HashMap<Value, usize>,
}

impl Drawing<'_> {
    fn add_port(&mut self, kind: &str, name: String, value: Value, origin: Origin) {
        let source = self.made_by.get(&value).copied().filter(|&source| source < self.boxes.len());
        let (kinds, ty) = (vec![kind.to_owned()], self.type_text(value));
        self.boxes.push(Block { name, kinds, ty, origin, inputs: Vec::from_iter(source) });
    }

    fn add_outputs(&mut self, function: &Func, terminator: Op) {
        for (index, &value) in self.module.operands(terminator).iter().enumerate() {
            let stated =
                function.res_attrs.get(index).and_then(|it| it.get("rt.name")?.as_string());
            let name =
                stated.map_or_else(|| value_label(self.module, value), |name| name.as_str().into());
            let origin = self.made_by.get(&value).map_or(0, |&source| self.boxes[source].origin);
            self.add_port("output", name, value, origin);
        }
    }

    fn add_op(&mut self, op: Op, origin: Origin) {
        let module = self.module;
        let operands = module.walk(op).into_iter().flat_map(|inner| module.operands(inner));
        let sources: Vec<usize> = operands.filter_map(|it| self.made_by.get(it).copied()).collect();
        if sources.is_empty() {
            return;
        }
        let continues =
            |last: &Block| origin != 0 && last.origin == origin && last.kinds[0] != "input";
        if !self.boxes.last().is_some_and(continues) {
            let (name, ty) = (String::new(), String::new());
            self.boxes.push(Block { name, kinds: Vec::new(), ty, origin, inputs: Vec::new() });
        }
        let (index, ty) =
            (self.boxes.len() - 1, module.results(op).next().map(|it| self.type_text(it)));
        self.made_by.extend(module.results(op).map(|result| (result, index)));

        let block = &mut self.boxes[index];
        let name = module.op_name(op);
        let kind = module.attribute(op, "kind").and_then(|kind| kind.as_string());
        block.kinds.push(match (name.split_once('.').map_or(name, |(_, short)| short), kind) {
            ("unary" | "binary", Some(kind)) => kind.as_str().to_owned(),
            (short, Some(kind)) => format!("{short} {}", kind.as_str()),
            (short, None) => short.to_owned(),
        });
        (block.name, block.ty) = (label(module, op), ty.unwrap_or_default());
        block.inputs.extend(sources.into_iter().filter(|&source| source != index));
        block.inputs.sort_unstable();
        block.inputs.dedup();
    }

    /// Like `1×N×64 f32`.
    fn type_text(&self, value: Value) -> String {
        let ty = self.module.ty(value);
        let Some(shape) = ty.shape() else { return ty.to_string() };
        let extents: Vec<String> = shape.iter().map(ToString::to_string).collect();
        format!("{} {}", extents.join("×"), ty.element()).trim_start().to_owned()
    }
}
