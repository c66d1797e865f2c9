//! `--lower-graph-to-tloop`: each graph op as the plainest nests that compute it.
//!
//! ```text
//! %y = graph.matmul %a, %b : tensor<2x4xf32>
//!
//! %y = tloop.nest (%i0 < 2, %i1 < 4) outs(%out : tensor<2x4xf32>) {
//!   %sum = tloop.reduce add (%k0 < 3) {
//!     %0 = tloop.read %a[%i0, %k0] : f32
//!     %1 = tloop.read %b[%k0, %i1] : f32
//!     %2 = arith.mulf %0, %1 : f32
//!     tloop.yield %2
//!   } : f32
//!   tloop.write %sum, %out[%i0, %i1]
//! }
//! ```
//!
//! An op that needs an algorithm, such as a sort or attention, becomes an ordered nest. Nothing
//! here chooses vectors or tiles. The hard part is symbolic sizes: inference assumes things of them,
//! such as that two extents are equal, and a nest that relied on a false assumption would read
//! outside its tensor. So before each op's nests come a `tloop.check` for each assumption, and a
//! `tloop.bind` for each symbol that only a run can size. [`Sizes`] keeps track of both.
//!
//! This is a [`Conversion`]. To lower a new graph op, write a function that takes a [`Lowerer`] and
//! the op, and add it to [`conversion`]. Any other op implements [`LowerToLoops`].

mod attention;
mod bitcast;
mod columns;
mod contraction;
mod control;
mod cumulative;
mod elementwise;
mod fourier;
mod gather;
mod index_bounds;
mod long_sum;
mod lowerer;
mod movement;
mod normalize;
mod quantized;
mod reduction;
mod reshape;
mod scalars;
mod scatter;
mod selection;
mod sizes;

use rt_dialects::graph;
use rt_dialects::tloop::{self, LowerToLoops};
use rt_ir::definition::Fields;
use rt_ir::{Module, Op, Result, Value};
use rt_passes::conversion::{Conversion, ConversionTarget, Converter, Replacement};
use rt_passes::{Pass, PassContext, PassInfo};

use self::lowerer::Lowerer;
use self::sizes::Sizes;

pub const PASS: PassInfo = PassInfo {
    name: "lower-graph-to-tloop",
    doc: "Rewrites every `graph` op as `tloop` nests.\n\n\
          It needs the types that `--infer-types` gives. What inference could not prove about \
          symbolic sizes becomes a `tloop.check`.",
    options: &[],
    create: |_| Ok(Box::new(GraphToTloop)),
};

struct GraphToTloop;

impl Pass for GraphToTloop {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let outcome = control::settle_branches(module, root).and_then(|()| {
            let mut sizes = Sizes::of(module, root).map_err(|error| vec![error])?;
            conversion().apply(module, root, &mut sizes)
        });
        outcome.err().into_iter().flatten().for_each(|error| cx.emit(error));
        Ok(())
    }
}

fn conversion() -> Conversion<Sizes> {
    let target = ConversionTarget::default()
        .illegal_dialect(graph::DIALECT.name)
        // The rule for the op around it replaces it.
        .legal_op::<graph::Yield>()
        .illegal_if(|module, op| module.interface::<dyn LowerToLoops>(op).is_some());
    let mut conversion = Conversion::new(target);
    conversion.on_legal_op(Sizes::enter);
    conversion.add_for_interface::<dyn LowerToLoops, _>(|cx, op| {
        lower(cx, |lowerer| by_interface(lowerer, op))
    });

    add::<graph::ArgReduce, _>(&mut conversion, reduction::arg_reduce);
    add::<graph::ArgSort, _>(&mut conversion, selection::arg_sort);
    add::<graph::Assert, _>(&mut conversion, control::assert);
    add::<graph::Attention, _>(&mut conversion, attention::attention);
    add::<graph::AvgPool, _>(&mut conversion, reduction::avg_pool);
    add::<graph::BatchNorm, _>(&mut conversion, elementwise::batch_norm);
    add::<graph::Binary, _>(&mut conversion, elementwise::binary);
    add::<graph::Bitcast, _>(&mut conversion, bitcast::bitcast);
    add::<graph::Broadcast, _>(&mut conversion, movement::broadcast);
    add::<graph::Cast, _>(&mut conversion, elementwise::cast);
    add::<graph::Compare, _>(&mut conversion, elementwise::compare);
    add::<graph::Concat, _>(&mut conversion, movement::concat);
    add::<graph::Constant, _>(&mut conversion, movement::constant);
    add::<graph::Conv, _>(&mut conversion, contraction::conv);
    add::<graph::ConvTranspose, _>(&mut conversion, contraction::conv_transpose);
    add::<graph::Cumulative, _>(&mut conversion, cumulative::cumulative);
    add::<graph::Dequantize, _>(&mut conversion, quantized::dequantize);
    add::<graph::External, _>(&mut conversion, external);
    add::<graph::Flatten, _>(&mut conversion, reshape::keeping_order);
    add::<graph::Fourier, _>(&mut conversion, fourier::fourier);
    add::<graph::Gather, _>(&mut conversion, gather::gather);
    add::<graph::If, _>(&mut conversion, control::branch);
    add::<graph::Loop, _>(&mut conversion, control::repeat);
    add::<graph::MatMul, _>(&mut conversion, contraction::matmul);
    add::<graph::MaxPool, _>(&mut conversion, reduction::max_pool);
    add::<graph::NonZero, _>(&mut conversion, selection::nonzero);
    add::<graph::Normalize, _>(&mut conversion, normalize::normalize);
    add::<graph::Pad, _>(&mut conversion, movement::pad);
    add::<graph::QuantizedMatMul, _>(&mut conversion, quantized::matmul);
    add::<graph::Range, _>(&mut conversion, elementwise::range);
    add::<graph::Reduce, _>(&mut conversion, reduction::reduce);
    add::<graph::Reshape, _>(&mut conversion, reshape::reshape);
    add::<graph::Scatter, _>(&mut conversion, scatter::scatter);
    add::<graph::Select, _>(&mut conversion, elementwise::select);
    add::<graph::Shape, _>(&mut conversion, movement::shape);
    add::<graph::Slice, _>(&mut conversion, movement::slice);
    add::<graph::Softmax, _>(&mut conversion, reduction::softmax);
    add::<graph::Squeeze, _>(&mut conversion, reshape::keeping_order);
    add::<graph::Suppress, _>(&mut conversion, selection::suppress);
    add::<graph::Tile, _>(&mut conversion, movement::tile);
    add::<graph::TopK, _>(&mut conversion, selection::top_k);
    add::<graph::Transpose, _>(&mut conversion, movement::transpose);
    add::<graph::Unary, _>(&mut conversion, elementwise::unary);
    add::<graph::Unsqueeze, _>(&mut conversion, reshape::keeping_order);
    add::<graph::UpdateSlice, _>(&mut conversion, scatter::update_slice);
    conversion
}

fn add<T: Fields + 'static, R: Replacement + 'static>(
    conversion: &mut Conversion<Sizes>,
    rule: fn(&mut Lowerer, T) -> Result<R>,
) {
    conversion.add(move |cx, op: T| lower(cx, |lowerer| rule(lowerer, op)));
}

/// Runs `rule`, after the checks and bindings that the op's types rest on.
fn lower<R: Replacement>(
    cx: &mut Converter<Sizes>,
    rule: impl FnOnce(&mut Lowerer) -> Result<R>,
) -> Result<Option<Vec<Value>>> {
    let op = cx.op();
    let mut lowerer = Lowerer::new(cx, op);
    lowerer.check_assumptions();
    lowerer.bind_named_extents()?;
    let values = rule(&mut lowerer)?.into_values();
    for (old, &new) in cx.module.results(op).zip(values.iter().flatten()) {
        cx.state.inherit(old, new);
    }
    Ok(values)
}

fn by_interface(lowerer: &mut Lowerer, own: &dyn LowerToLoops) -> Result<Vec<Value>> {
    let (op, first_new) = (lowerer.op, lowerer.module.op_count());
    for result in lowerer.module.results(op) {
        lowerer.require_sizes(lowerer.module.ty(result).shape().unwrap_or_default())?;
    }
    let values = own.lower(lowerer, op)?;
    // Inference has not seen such an op, so nothing would check its sizes.
    let mut built = (first_new..lowerer.module.op_count()).map(Op::from_index);
    if built.any(|new| lowerer.module.kind(new).dialect() == graph::DIALECT.name) {
        return Err(lowerer
            .unsupported("its `LowerToLoops` builds `graph` ops")
            .with_help("lower it to those in a pass at the point `graph-lowering`"));
    }
    Ok(values)
}

fn external(lowerer: &mut Lowerer, op: graph::External) -> Result<Vec<Value>> {
    let types: Vec<_> =
        lowerer.module.results(lowerer.op).map(|it| lowerer.module.ty(it)).collect();
    for ty in op
        .inputs
        .iter()
        .map(|&input| lowerer.module.ty(input))
        .chain(types.clone())
        .collect::<Vec<_>>()
    {
        lowerer.require_sizes(ty.shape().unwrap_or_default())?;
    }
    let graph::External { inputs, name, has_effects, .. } = op;
    let call = lowerer.build_typed(tloop::External { inputs, name, has_effects }, &types);
    Ok(lowerer.module.results(call).collect())
}
