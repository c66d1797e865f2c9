//! What a call says about the nest, or the strips, that it runs.

use rt_dialects::func::Call;
use rt_dialects::tloop::{Strips, While};
use rt_ir::{Attribute, Module, Name, Op, Type, Value};

use super::code::Code;
use crate::nests::symbols::symbols;
use crate::nests::{Loop, NestView, nests_in};

pub struct Work {
    /// The model's nodes that it computes; in a dump without locations, its result's name.
    pub nodes: Vec<Name>,
    /// The symbols whose sizes it must be given.
    pub symbols: Vec<Name>,
    /// How many scalar operations it does in one run, if that depends on no symbol and no loop.
    operations: Option<i64>,
}

impl Work {
    pub fn of(module: &Module, op: Op) -> Work {
        let mut nodes = module.location(op).node_names();
        nodes.dedup();
        if nodes.is_empty() {
            nodes.extend(module.results(op).find_map(|result| module.value_name(result)));
        }
        let strips = module.view::<Strips>(op);
        let mut symbols = symbols(module, op);
        symbols.retain(|&symbol| strips.as_ref().is_none_or(|strips| strips.symbol != symbol));
        let is_repeated = module.ancestors(op).any(|outer| module.is::<While>(outer));
        if !symbols.is_empty() || is_repeated {
            return Work { nodes, operations: None, symbols };
        }
        let views = nests_in(module, op).into_iter().filter_map(|nest| NestView::of(module, nest));
        let views: Vec<_> = views.collect();
        let count = views.iter().map(operation_count).sum::<f64>()
            * strips.and_then(|it| it.count.0.as_constant()).unwrap_or(1) as f64;
        let operations = if views.iter().all(has_fixed_loops) { Some(count as i64) } else { None };
        Work { nodes, operations, symbols }
    }

    /// The nodes as a profile shows them, if there are any.
    pub fn node_list(&self) -> Option<String> {
        let nodes: Vec<_> = self.nodes.iter().map(|node| node.as_str()).collect();
        (!nodes.is_empty()).then(|| nodes.join(" + "))
    }

    /// Calls `function` with `buffers`, and then the symbols.
    pub fn call(&self, code: &mut Code, function: Name, mut buffers: Vec<Value>) {
        buffers.extend(self.symbols.iter().map(|symbol| code.symbols[symbol]));
        let call = code.here().build_typed(Call::new(function, buffers), &[]);
        if let Some(nodes) = self.node_list() {
            code.module.set_attribute(call, "rt.node", Attribute::string(&nodes));
        }
        if let Some(operations) = self.operations {
            code.module.set_attribute(
                call,
                "rt.flops",
                Attribute::integer(operations, Type::int(64)),
            );
        }
    }
}

/// Whether each loop runs about as often as [`Loop::size`] says.
fn has_fixed_loops(view: &NestView) -> bool {
    let mut loops = view.accesses().flat_map(|access| &access.inner_loops);
    loops.all(|each| !each.has_varying_extent())
}

/// Each operand of a reduction counts as one operation, so a multiply-add counts as two.
fn operation_count(view: &NestView) -> f64 {
    if view.has_skipped_reduction {
        return 0.0;
    }
    let operands = view.reads.iter().filter(|read| !read.inner_loops.is_empty());
    let reduced: f64 = operands.map(|read| view.trips(read)).sum();
    if reduced > 0.0 { reduced } else { Loop::points(&view.loops) * view.arithmetic as f64 }
}
