//! `--view-op-graph`.

use std::fmt::Write as _;
use std::io::{self, Write};

use rt_ir::{Block, Module, Op, Result, Value, ValueDef};
use rustc_hash::FxHashMap;

use crate::{Pass, PassContext, PassInfo, PassOption};

pub(crate) const VIEW_OP_GRAPH: PassInfo = PassInfo {
    name: "view-op-graph",
    doc: "Prints the ops as a Graphviz graph, to standard error.\n\n\
          `rt-opt model.onnx --view-op-graph -o /dev/null 2>&1 | dot -Tsvg > model.svg` draws it. \
          Ops of one name share a colour, and a model's node names are shown.",
    options: &[
        PassOption {
            name: "max-label-len",
            default: "40",
            doc: "Cut attributes and types at this many characters.",
        },
        PassOption { name: "print-attrs", default: "true", doc: "Show attributes." },
        PassOption {
            name: "print-control-flow-edges",
            default: "false",
            doc: "Draw a dashed edge from each op to the next, and to its successors.",
        },
        PassOption {
            name: "print-data-flow-edges",
            default: "true",
            doc: "Draw an edge from each value to its users.",
        },
        PassOption { name: "print-result-types", default: "true", doc: "Show result types." },
    ],
    create: |options| {
        Ok(Box::new(OpGraph {
            label_length: options.get("max-label-len")?,
            shows_attributes: options.get("print-attrs")?,
            shows_control_flow: options.get("print-control-flow-edges")?,
            shows_data_flow: options.get("print-data-flow-edges")?,
            shows_types: options.get("print-result-types")?,
        }))
    },
};

/// Steps of this size around the colour wheel stay well apart, however many are taken.
const GOLDEN_RATIO: f64 = 0.618_034;

struct OpGraph {
    label_length: usize,
    shows_attributes: bool,
    shows_control_flow: bool,
    shows_data_flow: bool,
    shows_types: bool,
}

impl Pass for OpGraph {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut drawing =
            Drawing { style: self, module, out: String::new(), colours: FxHashMap::default() };
        drawing.out.push_str("digraph G {\n  node [shape = box, style = \"rounded,filled\"];\n");
        drawing.op(root, 1);
        module.walk(root).into_iter().for_each(|op| drawing.edges(op));
        drawing.out.push_str("}\n");
        // Nobody is left to tell if standard error is closed.
        _ = io::stderr().write_all(drawing.out.as_bytes());
        Ok(())
    }
}

struct Drawing<'a> {
    style: &'a OpGraph,
    module: &'a Module,
    out: String,
    /// Each op name's number, in order of appearance.
    colours: FxHashMap<&'static str, usize>,
}

impl Drawing<'_> {
    /// An op with regions is a cluster that holds its own node and its blocks.
    fn op(&mut self, op: Op, depth: usize) {
        let module = self.module;
        let is_cluster = !module.regions(op).is_empty();
        if is_cluster {
            self.line(depth, &format!("subgraph cluster_op{} {{", op.index()));
        }
        let count = self.colours.len();
        let hue = (*self.colours.entry(module.op_name(op)).or_insert(count) as f64 * GOLDEN_RATIO)
            .fract();
        let node = format!(
            "op{} [label = \"{}\", fillcolor = \"{hue:.3} 0.25 0.97\"];",
            op.index(),
            self.label(op)
        );
        self.line(depth + usize::from(is_cluster), &node);
        for &block in module.regions(op).iter().flat_map(|&region| module.blocks(region)) {
            self.block(block, depth + 1);
        }
        if is_cluster {
            self.line(depth, "}");
        }
    }

    fn block(&mut self, block: Block, depth: usize) {
        let module = self.module;
        self.line(depth, &format!("subgraph cluster_block{} {{", block.index()));
        for &argument in module.arguments(block) {
            let label = self.value_label(argument);
            self.line(
                depth + 1,
                &format!("{} [label = \"{label}\", fillcolor = white];", node_of(module, argument)),
            );
        }
        module.ops(block).for_each(|op| self.op(op, depth + 1));
        self.line(depth, "}");
    }

    fn edges(&mut self, op: Op) {
        let module = self.module;
        for &operand in module.operands(op).iter().filter(|_| self.style.shows_data_flow) {
            self.line(1, &format!("{} -> op{};", node_of(module, operand), op.index()));
        }
        let targets = module.successors(op).iter().filter_map(|&block| module.ops(block).next());
        for next in
            module.next_op(op).into_iter().chain(targets).filter(|_| self.style.shows_control_flow)
        {
            self.line(1, &format!("op{} -> op{} [style = dashed];", op.index(), next.index()));
        }
    }

    fn label(&self, op: Op) -> String {
        let module = self.module;
        let mut label = label_line(module.op_name(op));
        label.extend(module.location(op).node_names().iter().map(|name| label_line(name)));
        let attributes =
            module.properties(op).entries().iter().chain(module.attributes(op).entries());
        for (name, value) in attributes.filter(|_| self.style.shows_attributes) {
            label += &label_line(&format!("{name}: {}", self.shortened(value)));
        }
        label.extend(module.results(op).map(|result| self.value_label(result)));
        label
    }

    fn value_label(&self, value: Value) -> String {
        let name = self.module.written_name(value).unwrap_or_default();
        label_line(&if self.style.shows_types {
            format!("%{name} : {}", self.shortened(&self.module.ty(value)))
        } else {
            format!("%{name}")
        })
    }

    fn shortened(&self, item: &impl ToString) -> String {
        let text = item.to_string();
        match text.char_indices().nth(self.style.label_length) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    fn line(&mut self, depth: usize, text: &str) {
        _ = writeln!(self.out, "{}{text}", "  ".repeat(depth));
    }
}

fn node_of(module: &Module, value: Value) -> String {
    match module.def(value) {
        ValueDef::Result(op, _) => format!("op{}", op.index()),
        ValueDef::Argument(..) => format!("arg{}", value.index()),
    }
}

/// `text` as one left-aligned line of a quoted label.
fn label_line(text: &str) -> String {
    format!("{}\\l", text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
}
