//! `--lower-graph-to-tloop`: each graph op as the plainest nests that compute it.
//!
//! Nothing here knows a target or tries to be fast. To lower a new op, write a function that takes
//! a [`Lowerer`] and the op, and add it to [`RULES`].

mod bitcast;
mod contraction;
mod elementwise;
mod lowerer;
mod movement;
mod reduction;
mod reshape;
mod scalars;
mod sequence;
mod sizes;

use rt_dialects::graph;
use rt_ir::definition::Fields;
use rt_ir::{Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};

use self::lowerer::Lowerer;
use self::sizes::Sizes;
use crate::unsupported;

pub const PASS: PassInfo = PassInfo {
    name: "lower-graph-to-tloop",
    doc: "Rewrites every `graph` op as `tloop` nests.\n\n\
          It needs the types that `--infer-types` gives. What inference could not prove about \
          symbolic sizes becomes a `tloop.check`.",
    options: &[],
    create: |_| Ok(Box::new(GraphToTloop)),
};

/// Gives the values that replace an op's results.
type Rule = fn(&mut Lowerer) -> Result<Vec<Value>>;

macro_rules! rules {
    ($($op:ident => $lower:path,)*) => {
        &[$((graph::$op::INFO.name, |lowerer| {
            let op = graph::$op::decode(lowerer.module, lowerer.op)?;
            $lower(lowerer, op).map(Results::into_values)
        }),)*]
    };
}

const RULES: &[(&str, Rule)] = rules! {
    ArgReduce => reduction::arg_reduce,
    ArgSort => sequence::arg_sort,
    AvgPool => reduction::avg_pool,
    BatchNorm => elementwise::batch_norm,
    Binary => elementwise::binary,
    Bitcast => bitcast::bitcast,
    Broadcast => movement::broadcast,
    Cast => elementwise::cast,
    Compare => elementwise::compare,
    Concat => movement::concat,
    Constant => movement::constant,
    Conv => contraction::conv,
    ConvTranspose => contraction::conv_transpose,
    Cumulative => sequence::cumulative,
    Flatten => reshape::keeping_order,
    Gather => movement::gather,
    MatMul => contraction::matmul,
    MaxPool => reduction::max_pool,
    Pad => movement::pad,
    Range => elementwise::range,
    Reduce => reduction::reduce,
    Reshape => reshape::reshape,
    Scatter => sequence::scatter,
    Select => elementwise::select,
    Shape => movement::shape,
    Slice => movement::slice,
    Softmax => reduction::softmax,
    Squeeze => reshape::keeping_order,
    Tile => movement::tile,
    Transpose => movement::transpose,
    Unary => elementwise::unary,
    Unsqueeze => reshape::keeping_order,
};

/// What a rule may give: one value, or one for each result.
trait Results {
    fn into_values(self) -> Vec<Value>;
}

impl Results for Value {
    fn into_values(self) -> Vec<Value> {
        vec![self]
    }
}

impl Results for Vec<Value> {
    fn into_values(self) -> Vec<Value> {
        self
    }
}

struct GraphToTloop;

impl Pass for GraphToTloop {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut sizes = Sizes::of(module, root)?;
        let mut ops = module.walk(root);
        ops.retain(|&op| module.op_name(op).starts_with("graph."));
        let rule = |module: &Module, op| RULES.iter().find(|(name, _)| *name == module.op_name(op));
        let left_behind: Vec<_> =
            ops.iter().copied().filter(|&op| rule(module, op).is_none()).collect();
        if !left_behind.is_empty() {
            left_behind
                .into_iter()
                .for_each(|op| cx.emit(unsupported(module, op, "it has no lowering")));
            return Ok(());
        }
        for op in ops {
            let Some((_, lower)) = rule(module, op).filter(|_| !module.is_erased(op)) else {
                continue;
            };
            let mut lowerer = Lowerer::new(module, op, &mut sizes);
            lowerer.check_assumptions();
            let values = lower(&mut lowerer)?;
            for (old, &new) in module.results(op).zip(&values) {
                sizes.inherit(old, new);
            }
            module.replace(op, &values);
        }
        Ok(())
    }
}
