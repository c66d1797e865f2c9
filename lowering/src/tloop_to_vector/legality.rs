//! What must be true of a function before it is lowered, so that lowering cannot fail halfway.

use rt_dialects::arith;
use rt_dialects::func::{Call, Func, Return};
use rt_dialects::tloop::{
    self, Bind, Check, Constant, External, ForAll, Guard, If, Index, Nest, Read, Reduce, Schedule,
    Strips, Where, While, Write, Yield,
};
use rt_ir::definition::AttributeField;
use rt_ir::expr::Atom;
use rt_ir::{Block, Diagnostic, Expr, Module, Name, Op, Traits, Type, Value};
use rustc_hash::FxHashSet;

use super::storage::element_count;
use crate::launches::MAX_GROUP_ITEMS;
use crate::nests::symbols::{symbols, symbols_of};
use crate::nests::{Access, NestView};
use crate::symbol_binding::{required_types, whole_symbols};
use crate::{Gpu, MAX_ELEMENTS, unsupported};

/// One diagnostic for each op of the function `op` that cannot be lowered.
pub fn check(module: &Module, op: Op) -> Vec<Diagnostic> {
    let function = module.view::<Func>(op).expect("it is a function");
    let &[entry] = module.blocks(function.body) else {
        return vec![unsupported(module, op, "a function on tensors must have one block")];
    };
    let mut bound = FxHashSet::default();
    for &argument in module.arguments(entry) {
        let ty = module.ty(argument);
        if !ty.is_tensor() || ty.dtype().is_none() || !element_count(ty).is_known() {
            return vec![unsupported(
                module,
                op,
                &format!("its argument {ty} must be a tensor whose extents are numbers or symbols"),
            )];
        }
        bound.extend(ty.shape().unwrap_or_default().iter().filter_map(|extent| extent.as_atom()));
    }
    let inputs = symbols_of_types(function.inputs().iter().copied());
    let mut problems = Vec::from_iter(unbound(module, op, inputs, &bound));
    check_block(module, entry, bound, &mut problems);
    problems
}

fn check_block(
    module: &Module,
    block: Block,
    mut bound: FxHashSet<Atom>,
    problems: &mut Vec<Diagnostic>,
) {
    for step in module.ops(block) {
        if module.is::<If>(step) || module.is::<While>(step) {
            check_control(module, step, &mut bound, problems);
            continue;
        }
        if let Some(strips) = module.view::<Strips>(step) {
            problems.extend(unbound(module, step, symbols_of(vec![&strips.count.0]), &bound));
            let inner = bound.iter().copied().chain([Atom::Symbol(strips.symbol)]).collect();
            check_block(module, module.entry_block(strips.body), inner, problems);
            continue;
        }
        let unbound = unbound(module, step, symbols(module, step), &bound);
        problems.extend(unbound.or_else(|| step_problem(module, step)));
        bound.extend(module.view::<Bind>(step).map(|bind| Atom::Symbol(bind.symbol)));
    }
}

/// Checks the branch or loop `op`, and adds the symbols that it gives sizes to.
fn check_control(
    module: &Module,
    op: Op,
    bound: &mut FxHashSet<Atom>,
    problems: &mut Vec<Diagnostic>,
) {
    let types = |values: &[Value]| values.iter().map(|&it| module.ty(it)).collect::<Vec<_>>();
    let targets = types(&module.results(op).collect::<Vec<_>>());
    let blocks = module.regions(op).iter().map(|&region| module.entry_block(region));
    let exits = blocks.clone().filter_map(|block| module.last_op(block));
    for giver in exits.chain(module.is::<While>(op).then_some(op)) {
        let given = types(module.operands(giver));
        if given != required_types(&given, &targets, bound) {
            problems.push(unsupported(
                module,
                giver,
                "a symbol that has a size cannot get another",
            ));
        }
    }
    for block in blocks {
        let arguments = types(module.arguments(block));
        let inner = bound.iter().copied().chain(whole_symbols(&arguments)).collect();
        check_block(module, block, inner, problems);
    }
    bound.extend(whole_symbols(&targets));
    problems.extend(unbound(module, op, symbols_of_types(targets.into_iter()), bound));
}

fn unbound(
    module: &Module,
    op: Op,
    symbols: Vec<Name>,
    bound: &FxHashSet<Atom>,
) -> Option<Diagnostic> {
    let name = symbols.into_iter().find(|&name| !bound.contains(&Atom::Symbol(name)))?;
    Some(unsupported(module, op, &format!("no input and no `tloop.bind` gives {name} a size")))
}

fn symbols_of_types(types: impl Iterator<Item = Type>) -> Vec<Name> {
    symbols_of(types.flat_map(|ty| ty.shape().unwrap_or_default()).collect())
}

fn step_problem(module: &Module, op: Op) -> Option<Diagnostic> {
    if let Some(view) = NestView::of(module, op) {
        return nest_problem(module, &view);
    }
    if module.is::<Call>(op) {
        let error = unsupported(module, op, "a call cannot be lowered");
        return Some(error.with_help("run `rt-opt --inline` on the graph first"));
    }
    if module.is::<External>(op) && Gpu::of(module).is_some() {
        return Some(unsupported(module, op, "a C kernel needs a CPU as the target"));
    }
    if module.is::<External>(op) && module.parent_op(op).is_some_and(|it| module.is::<Strips>(it)) {
        return Some(unsupported(module, op, "strips hold only nests"));
    }
    let is_known = module.is::<Constant>(op)
        || module.is::<External>(op)
        || module.is::<Bind>(op)
        || module.is::<Check>(op)
        || module.is::<Return>(op)
        || module.is::<Yield>(op);
    if !is_known {
        Some(unsupported(module, op, "only `tloop` ops can be lowered here"))
    } else {
        None
    }
}

fn nest_problem(module: &Module, view: &NestView) -> Option<Diagnostic> {
    let is_too_large =
        |count: Expr| !count.is_known() || count.as_constant().is_some_and(|n| n > MAX_ELEMENTS);
    let is_countless = |access: &Access| {
        is_too_large(element_count(module.ty(access.tensor))) || !access.offset().is_known()
    };
    let memory = view.output_arguments.iter().chain(&view.scratch);
    let outputs = memory.map(|&tensor| element_count(module.ty(tensor)));
    if view.accesses().any(is_countless)
        || outputs.chain([view.extents().into_iter().product()]).any(is_too_large)
    {
        return Some(unsupported(module, view.op, "it has too many elements; the limit is 2^47"));
    }
    if let Some(access) = view.accesses().find(|access| leaves_its_tensor(module, view, access)) {
        return Some(unsupported(
            module,
            access.op,
            "at some points, an index is outside the tensor",
        ));
    }
    if let Some((op, why)) = Gpu::of(module).and_then(|_| sharing_problem(module, view)) {
        return Some(unsupported(module, op, why));
    }
    module.walk(view.op)[1..]
        .iter()
        .find_map(|&op| body_problem(module, view, op).map(|why| unsupported(module, op, why)))
}

/// An op whose `team` or `stage` cannot be obeyed, and why.
fn sharing_problem(module: &Module, view: &NestView) -> Option<(Op, &'static str)> {
    let schedule_of = |op| Schedule::from_attribute(module.attribute(op, "schedule")?);
    let is_shared = |it: Schedule| it.group.iter().any(|&items| items > 1);
    let has_shared_reduction =
        view.reductions.iter().filter_map(|it| schedule_of(it.op)).any(is_shared);
    let sides = schedule_of(view.op).map(|nest| nest.group).unwrap_or_default();

    for op in module.walk(view.op) {
        let Some(schedule) = schedule_of(op) else { continue };
        if schedule.team.is_some() && (op != view.op || !view.is_ordered) {
            return Some((op, "only the schedule of an ordered nest can have a `team`"));
        }
        let Some(steps) = schedule.stage else { continue };
        let innermost_tile =
            schedule.order.last().map(|&position| schedule.tile[position as usize]);
        let why = if view.is_ordered || module.parent_op(op) != Some(view.op) {
            "only a reduction that is directly in a nest without order can have a `stage`"
        } else if schedule.vector.is_some() || has_shared_reduction {
            "a `stage` needs reductions without a `vector` loop or a `group`"
        } else if innermost_tile.is_none_or(|tile| steps % tile != 0) {
            "its `stage` must be a multiple of the `tile` of its innermost loop"
        } else if sides.iter().copied().fold(1, i64::saturating_mul) > MAX_GROUP_ITEMS {
            "a `stage` needs a nest whose groups have at most 1024 work-items"
        } else {
            continue;
        };
        return Some((op, why));
    }
    None
}

/// Whether an access that no condition protects is sure to go out of range.
fn leaves_its_tensor(module: &Module, view: &NestView, access: &Access) -> bool {
    let loops = || view.loops.iter().chain(&access.inner_loops);
    let is_conditional = module
        .ancestors(access.op)
        .filter_map(|op| module.ops(module.parent_block(op)?).next())
        .any(|first| module.is::<Where>(first));
    if is_conditional
        || loops().any(|each| each.extent.as_constant().is_none_or(|extent| extent == 0))
    {
        return false;
    }
    let shape = module.ty(access.tensor).shape().unwrap_or_default();
    access.indices.iter().zip(shape).any(|(&index, &extent)| {
        // The bounds of a linear index are reached, so this raises no false alarm.
        let is_negative = |bound: Expr| bound.as_constant().is_some_and(|bound| bound < 0);
        loops().all(|each| each.step_in(index).is_some())
            && index.leaves().into_iter().all(|leaf| loops().any(|each| each.atom() == leaf))
            && (is_negative(view.ranges.least(index))
                || is_negative(view.ranges.least(extent - 1 - index)))
    })
}

fn body_problem(module: &Module, view: &NestView, op: Op) -> Option<&'static str> {
    let is_inside = |value| tloop::is_defined_in(module, value, view.op);
    let is_scalar = |value| module.ty(value).element() == module.ty(value);
    if module.operands(op).iter().any(|&operand| is_scalar(operand) && !is_inside(operand)) {
        return Some("a body can take only tensors from outside its nest");
    }
    if let Some(reduce) = module.view::<Reduce>(op) {
        let is_vectorised = |outer: Op| {
            let schedule = module.view::<Nest>(outer).map(|it| it.schedule);
            schedule
                .or_else(|| module.view::<Reduce>(outer).map(|it| it.schedule))
                .or_else(|| module.view::<ForAll>(outer).map(|it| it.schedule))
                .flatten()
                .is_some_and(|it| it.vector.is_some())
        };
        let has_team = |it: &Schedule| it.group.iter().any(|&items| items > 1);
        if view.is_ordered && reduce.schedule.as_ref().is_some_and(has_team) {
            return Some("in an ordered nest, its schedule can have no `group`");
        }
        let is_nested = reduce.schedule.is_some_and(|it| it.vector.is_some())
            && module.ancestors(op).skip(1).any(is_vectorised);
        return if is_nested {
            Some("its schedule has a `vector` loop, and so has a loop around it")
        } else {
            None
        };
    }
    let is_structure = tloop::needs_order(module, op)
        || module.is::<Read>(op)
        || module.is::<Write>(op)
        || module.is::<Index>(op)
        || module.is::<Guard>(op)
        || module.is::<Where>(op)
        || module.is::<Yield>(op);
    let is_arithmetic = (module.has_traits(op, Traits::ELEMENTWISE)
        || module.is::<arith::Constant>(op))
        && module.results(op).len() == 1
        && module.results(op).all(is_scalar);
    if !is_structure && !is_arithmetic {
        Some("a body can hold only `tloop` ops and arithmetic on scalars")
    } else {
        None
    }
}
