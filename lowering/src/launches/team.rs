//! A group whose work-items share one point: each member holds some consecutive lanes of every
//! vector, and a copy of every scalar. Only a reduction needs them to meet.
//!
//! ```text
//! %v = vector.load %x[%i] : vector<64xf32>      %v = vector.load %x[%i + 4*%member] : vector<4xf32>
//! %s = vector.reduction <add>, %v               %own = vector.reduction <add>, %v
//!                                               %s = the sum of every %own, as a tree
//! memref.store %s, %y[%j]                       scf.if %member < 1 { memref.store %s, %y[%j] }
//! ```

use rt_dialects::vector::{self, Combiner};
use rt_dialects::{arith, gpu, memref, scf};
use rt_ir::definition::Fields;
use rt_ir::{
    Block, Builder, Module, Op, OpKind, OpState, Place, Result, Traits, Type, TypeKind, Value,
};

use super::indices::Indices;
use super::slots;
use crate::unsupported;

/// The group of a launch that is being built.
#[derive(Clone, Copy)]
pub struct Team {
    /// The body of the launch.
    pub block: Block,
    /// The position of a work-item in the group.
    pub member: Value,
    /// How many there are: a power of two.
    pub size: i64,
}

impl Team {
    /// Rewrites the body, which is written for whole vectors, for one member's lanes.
    pub(super) fn divide_lanes(&self, module: &mut Module) -> Result<()> {
        let ops: Vec<_> = module.ops(self.block).flat_map(|op| module.walk(op)).collect();
        for &op in &ops {
            let arguments = module.inner_blocks(op).flat_map(|block| module.arguments(block));
            for value in module.results(op).chain(arguments.copied()).collect::<Vec<_>>() {
                self.narrow(module, op, value)?;
            }
        }
        ops.into_iter().try_for_each(|op| self.divide_op(module, op))
    }

    /// Gives `value` of `op` the type of one member's lanes, if it is a vector.
    fn narrow(&self, module: &mut Module, op: Op, value: Value) -> Result<()> {
        let TypeKind::Vector { shape, element } = module.ty(value).kind() else { return Ok(()) };
        let lanes = if let [lanes] = shape[..] { lanes.constant_term() } else { 0 };
        if lanes == 0 || lanes % self.size != 0 {
            let why =
                format!("{} cannot be divided among a group of {}", module.ty(value), self.size);
            let help = "each work-item must get 1, 2, 4, 8 or 16 lanes";
            return Err(unsupported(module, op, &why).with_help(help));
        }
        module.set_type(value, Type::vector(lanes / self.size, *element));
        Ok(())
    }

    fn divide_op(&self, module: &mut Module, op: Op) -> Result<()> {
        if let Some(store) = module.view::<memref::Store>(op) {
            self.store_once(module, op, store.base);
            return Ok(());
        }
        let mut values = module.results(op).chain(module.operands(op).iter().copied());
        let Some(ty) = values.find_map(|value| vector_type(module, value)) else { return Ok(()) };
        let is_lanewise = module.has_traits(op, Traits::ELEMENTWISE)
            || module.kind(op).dialect() == scf::DIALECT.name
            || module.is::<vector::Fma>(op)
            || module.is::<vector::Gather>(op)
            || module.is::<vector::Scatter>(op)
            || module
                .view::<vector::Broadcast>(op)
                .is_some_and(|it| vector_type(module, it.source).is_none());
        if is_lanewise {
            return Ok(());
        }

        let mut builder = Builder::before(module, op);
        let width = builder.index(slots::width(ty));
        let first = builder.multiply(self.member, width);
        if let Some(position) = index_operand(builder.module, op) {
            let moved = builder.add(builder.module.operands(op)[position], first);
            module.set_operand(op, position, moved);
            return Ok(());
        }
        let replacement = if let Some(reduction) = builder.module.view(op) {
            self.reduce(&mut builder, reduction)
        } else if let Some(lanes) =
            builder.module.view::<arith::Constant>(op).and_then(|it| it.lanes())
        {
            own_constant(&mut builder, &lanes, first, ty)
        } else if builder.module.is::<vector::Step>(op) {
            own_positions(&mut builder, first, ty)
        } else if builder.module.is::<vector::CreateMask>(op) {
            let count = builder.module.operands(op)[0];
            own_mask(&mut builder, count, first, ty)
        } else {
            return Err(unsupported(
                module,
                op,
                "the lanes of this cannot be divided among a group",
            ));
        };
        module.replace(op, &[replacement]);
        Ok(())
    }

    /// Has only the first member run the scalar store `op` into `base`.
    fn store_once(&self, module: &mut Module, op: Op, base: Value) {
        // Every member loads each scalar, and must get the same.
        let is_loaded = module.uses(base).any(|user| module.results(user.op).len() > 0);
        let mut builder = Builder::before(module, op);
        if is_loaded {
            builder.build_typed(gpu::Barrier {}, &[]);
        }
        let one = builder.index(1);
        let block = self.for_members_below(&mut builder, one);
        if is_loaded {
            builder.build_typed(gpu::Barrier {}, &[]);
        }
        module.insert(op, Place::Before(module.last_op(block).expect("it yields")));
    }

    /// Builds a branch that the first `count` members take, and gives its block.
    fn for_members_below(&self, builder: &mut Builder, count: Value) -> Block {
        let condition = builder.is_less(self.member, count);
        let (then_region, block) = builder.module.create_body(&[]);
        builder.inside(block).build_typed(scf::Yield { values: Vec::new() }, &[]);
        let else_region = builder.module.create_region();
        builder.build_typed(scf::If { condition, then_region, else_region }, &[]);
        block
    }

    fn reduce(&self, builder: &mut Builder, whole: vector::Reduction) -> Value {
        let (kind, start) = (whole.kind, whole.acc);
        let element = builder.module.ty(whole.vector).element();
        let own = builder.value_typed(vector::Reduction { acc: None, ..whole }, element);
        let total = self.combine(builder, kind, own);
        start.map_or(total, |start| apply(builder, kind, start, total))
    }

    /// Combines the scalar `own` of every member, as a tree in the group's memory. All get the result.
    pub fn combine(&self, builder: &mut Builder, kind: Combiner, own: Value) -> Value {
        let ty = builder.module.ty(own);
        let memory = gpu::workgroup_memref(self.size, slots::stored_element(ty));
        let base = builder.module.add_argument(self.block, memory, builder.location);
        let load = |builder: &mut Builder, index| slots::load(builder, base, index, ty);
        slots::store(builder, own, base, self.member);
        builder.build_typed(gpu::Barrier {}, &[]);

        let (body, round) = builder.module.create_body(&[Type::index()]);
        let [lower, upper, step, half] =
            [0, self.size.ilog2().into(), 1, self.size / 2].map(|number| builder.index(number));
        let mut inside = builder.inside(round);
        let reach = inside.value(arith::ShRUI::new(half, inside.module.arguments(round)[0]));
        let active = self.for_members_below(&mut inside, reach);
        inside.build_typed(gpu::Barrier {}, &[]);
        inside.build_typed(scf::Yield { values: Vec::new() }, &[]);
        let place = Place::Before(inside.module.last_op(active).expect("it yields"));
        let mut pair = Builder { place, ..inside };
        let partner = pair.add(self.member, reach);
        let [first, second] = [self.member, partner].map(|index| load(&mut pair, index));
        let both = apply(&mut pair, kind, first, second);
        slots::store(&mut pair, both, base, self.member);
        builder.build_typed(scf::For { lower, upper, step, initial: Vec::new(), body }, &[]);

        let total = load(builder, lower);
        // In a loop, the next iteration must not overwrite the total before all have read it.
        if builder.module.defining_block(total) != Some(self.block) {
            builder.build_typed(gpu::Barrier {}, &[]);
        }
        total
    }
}

fn vector_type(module: &Module, value: Value) -> Option<Type> {
    let ty = module.ty(value);
    if matches!(ty.kind(), TypeKind::Vector { .. }) { Some(ty) } else { None }
}

/// Which operand says where the lanes start, if `op` loads or stores consecutive ones.
fn index_operand(module: &Module, op: Op) -> Option<usize> {
    let is_consecutive = module.is::<vector::Load>(op)
        || module.is::<vector::Store>(op)
        || module.is::<vector::MaskedLoad>(op)
        || module.is::<vector::MaskedStore>(op);
    if !is_consecutive {
        return None;
    }
    module.operands(op).iter().rposition(|&operand| module.ty(operand) == Type::index())
}

/// The position in the whole vector of each lane of `ty`, from `first` on.
fn own_positions(builder: &mut Builder, first: Value, ty: Type) -> Value {
    let steps = builder.value_typed(vector::Step {}, ty);
    let first = builder.value_typed(vector::Broadcast { source: first }, ty);
    builder.value(arith::AddI::new(first, steps))
}

/// Which lanes of `ty`, from `first` on, are among the first `count` of the whole vector.
fn own_mask(builder: &mut Builder, count: Value, first: Value, ty: Type) -> Value {
    let left = builder.value(arith::SubI::new(count, first));
    let mask = Type::vector(slots::width(ty), Type::int(1));
    builder.value_typed(vector::CreateMask::new(left), mask)
}

/// The part from `first` on of the constant whose bits are `lanes`. It takes one choice for each run
/// of equal lanes.
fn own_constant(builder: &mut Builder, lanes: &[u64], first: Value, ty: Type) -> Value {
    let splat = |builder: &mut Builder, bits: u64| {
        let constant = arith::Constant::from_lanes(ty, &vec![bits; slots::width(ty) as usize]);
        builder.value_typed(constant.expect("the whole was a constant"), ty)
    };
    let mut own = splat(builder, lanes[lanes.len() - 1]);
    for end in (1..lanes.len()).rev().filter(|&end| lanes[end - 1] != lanes[end]) {
        let count = builder.index(end as i64);
        let is_before = own_mask(builder, count, first, ty);
        let earlier = splat(builder, lanes[end - 1]);
        own = builder.value(arith::Select::new(is_before, earlier, own));
    }
    own
}

/// The `arith` op that `kind` stands for, on two scalars.
fn apply(builder: &mut Builder, kind: Combiner, lhs: Value, rhs: Value) -> Value {
    let ty = builder.module.ty(lhs);
    let info = match kind {
        Combiner::Add if ty.is_float() => arith::AddF::INFO,
        Combiner::Mul if ty.is_float() => arith::MulF::INFO,
        Combiner::Add => arith::AddI::INFO,
        Combiner::Mul => arith::MulI::INFO,
        Combiner::MinUI => arith::MinUI::INFO,
        Combiner::MinSI => arith::MinSI::INFO,
        Combiner::MinNumF => arith::MinNumF::INFO,
        Combiner::MaxUI => arith::MaxUI::INFO,
        Combiner::MaxSI => arith::MaxSI::INFO,
        Combiner::MaxNumF => arith::MaxNumF::INFO,
        Combiner::And => arith::AndI::INFO,
        Combiner::Or => arith::OrI::INFO,
        Combiner::Xor => arith::XOrI::INFO,
        Combiner::MinimumF => arith::MinimumF::INFO,
        Combiner::MaximumF => arith::MaximumF::INFO,
    };
    let mut state = OpState::new(OpKind::Registered(info));
    state.operands.extend([lhs, rhs]);
    state.result_types.push(ty);
    let op = builder.create(state);
    builder.module.result(op)
}
