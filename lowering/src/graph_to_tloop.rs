//! `--lower-graph-to-tloop`: each graph op as the plainest nests that compute it.
//!
//! Nothing here knows a target or tries to be fast. To lower a new op, write a function that takes
//! a [`Lowerer`] and the op, and add it to [`RULES`].

mod attention;
mod bitcast;
mod contraction;
mod control;
mod elementwise;
mod long_sum;
mod lowerer;
mod movement;
mod normalize;
mod reduction;
mod replace;
mod reshape;
mod scalars;
mod sequence;
mod sizes;

use rt_dialects::graph;
use rt_ir::definition::Fields;
use rt_ir::{Block, Module, Op, Result, Value};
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
    Assert => control::assert,
    Attention => attention::attention,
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
    If => control::branch,
    Loop => control::repeat,
    MatMul => contraction::matmul,
    MaxPool => reduction::max_pool,
    Normalize => normalize::normalize,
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
        if let Err(faults) = control::settle_branches(module, root) {
            faults.into_iter().for_each(|fault| cx.emit(fault));
            return Ok(());
        }
        let mut sizes = Sizes::of(module, root)?;
        let is_left_behind = |&op: &Op| {
            let is_graph_op = module.op_name(op).starts_with("graph.");
            is_graph_op && rule(module, op).is_none() && !module.is::<graph::Yield>(op)
        };
        let left_behind: Vec<_> = module.walk(root).into_iter().filter(is_left_behind).collect();
        if !left_behind.is_empty() {
            left_behind
                .into_iter()
                .for_each(|op| cx.emit(unsupported(module, op, "it has no lowering")));
            return Ok(());
        }
        lower_op(module, root, &mut sizes)
    }
}

fn rule(module: &Module, op: Op) -> Option<Rule> {
    RULES.iter().find(|(name, _)| *name == module.op_name(op)).map(|&(_, rule)| rule)
}

fn lower_block(module: &mut Module, block: Block, sizes: &mut Sizes) -> Result<()> {
    let ops: Vec<Op> = module.ops(block).collect();
    ops.into_iter().try_for_each(|op| lower_op(module, op, sizes))
}

/// Lowers `op` if it is a graph op, and else the graph ops inside it.
fn lower_op(module: &mut Module, op: Op, sizes: &mut Sizes) -> Result<()> {
    if module.is_erased(op) {
        return Ok(());
    }
    let Some(lower) = rule(module, op) else {
        sizes.enter(module, op);
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let blocks: Vec<Block> = blocks.copied().collect();
        return blocks.into_iter().try_for_each(|block| lower_block(module, block, sizes));
    };
    let mut lowerer = Lowerer::new(module, op, sizes);
    lowerer.check_assumptions();
    lowerer.bind_named_extents()?;
    let values = lower(&mut lowerer)?;
    for (old, &new) in module.results(op).zip(&values) {
        sizes.inherit(old, new);
    }
    module.replace(op, &values);
    Ok(())
}
