//! Checking the accesses and views of memrefs, with a `cf.assert` before each that is not proved.
//!
//! The rules are those of the interpreter. The accesses of a register tile differ by constants, so
//! in each block only the lowest and the highest of such a group are checked.

mod asserts;
mod prover;

use rt_dialects::func::{self, Call, Func};
use rt_dialects::{memref, vector};
use rt_ir::{Block, Expr, Module, Name, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::asserts::Asserts;
use self::prover::Prover;

pub fn check(module: &mut Module, root: Op) {
    let ops = module.walk(root);
    let mut callees: FxHashMap<Name, Callee> = FxHashMap::default();
    for call in ops.iter().filter_map(|&op| module.view::<Call>(op)) {
        callees.entry(call.callee.0).or_default().unseen_calls += 1;
    }
    let main = func::main(module).ok().map(|(op, _)| op);
    // Kernels are defined before their callers, so this order sees the calls first.
    for &op in ops.iter().rev() {
        let Some(function) = module.view::<Func>(op) else { continue };
        let Some(&entry) = module.blocks(function.body).first() else { continue };
        let (mut prover, mut read_only) = (Prover::default(), FxHashSet::default());
        let parameters = module.arguments(entry);
        if main == Some(op) {
            read_only.extend(parameters);
        } else if let Some(callee) = callees.get(&function.name) {
            read_only.extend(callee.read_only.iter().map(|&position| parameters[position]));
            if callee.unseen_calls == 0 {
                for (&parameter, &(least, greatest)) in parameters.iter().zip(&callee.ranges) {
                    prover.assume_range(parameter, least, greatest);
                }
            }
        }
        Checker { module, prover, read_only, callees: &mut callees }.check_regions(op);
    }
}

/// What the calls of a function pass to it.
#[derive(Default)]
struct Callee {
    unseen_calls: usize,
    /// The least and greatest value of each argument; unknown unless it is an index.
    ranges: Vec<(Expr, Expr)>,
    /// The positions at which some call passes an input or a constant.
    read_only: Vec<usize>,
}

struct Checker<'a> {
    module: &'a mut Module,
    prover: Prover,
    /// The memrefs that are inputs or constants.
    read_only: FxHashSet<Value>,
    callees: &'a mut FxHashMap<Name, Callee>,
}

/// A load or a store.
struct Access {
    op: Op,
    base: Value,
    indices: Vec<Value>,
    /// How many consecutive elements it touches, unless it has `offsets`.
    lanes: i64,
    mask: Option<Value>,
    offsets: Option<Value>,
}

/// Indices along one axis of one memref, in one block, that differ only by constants.
struct Group {
    /// The first access, its index, and the constant term of that.
    first: (Op, Value, i64),
    base: Value,
    axis: usize,
    /// The least and the greatest constant term, each with its access.
    ends: [(i64, Op); 2],
}

/// The groups of one block.
#[derive(Default)]
struct Groups {
    in_order: Vec<Group>,
    /// The position of each, by its memref, its axis and the varying terms of its indices.
    positions: FxHashMap<(Value, usize, Expr), usize>,
}

impl Access {
    fn of(module: &Module, op: Op) -> Option<Access> {
        let (base, indices, mask, offsets) = if let Some(it) = module.view::<memref::Load>(op) {
            (it.base, it.indices, None, None)
        } else if let Some(it) = module.view::<memref::Store>(op) {
            (it.base, it.indices, None, None)
        } else if let Some(it) = module.view::<vector::Load>(op) {
            (it.base, it.indices, None, None)
        } else if let Some(it) = module.view::<vector::Store>(op) {
            (it.base, it.indices, None, None)
        } else if let Some(it) = module.view::<vector::MaskedLoad>(op) {
            (it.base, it.indices, Some(it.mask), None)
        } else if let Some(it) = module.view::<vector::MaskedStore>(op) {
            (it.base, it.indices, Some(it.mask), None)
        } else if let Some(it) = module.view::<vector::Gather>(op) {
            (it.base, it.indices, Some(it.mask), Some(it.offsets))
        } else {
            let it = module.view::<vector::Scatter>(op)?;
            (it.base, it.indices, Some(it.mask), Some(it.offsets))
        };
        // The elements are a load's result, and a plain store's first operand.
        let elements = mask.or(module.results(op).next()).unwrap_or(module.operands(op)[0]);
        let lanes = module.ty(elements).static_shape().map_or(1, |shape| shape.iter().product());
        Some(Access { op, base, indices, lanes: lanes as i64, mask, offsets })
    }
}

impl Checker<'_> {
    fn check_regions(&mut self, op: Op) {
        for (number, region) in self.module.regions(op).to_vec().into_iter().enumerate() {
            let outer_facts = self.prover.enter_region(self.module, op, number);
            for block in self.module.blocks(region).to_vec() {
                self.check_block(block);
            }
            self.prover.leave_region(outer_facts);
        }
    }

    fn check_block(&mut self, block: Block) {
        let mut groups = Groups::default();
        for op in self.module.ops(block).collect::<Vec<_>>() {
            self.prover.learn(self.module, op);
            if let Some(access) = Access::of(self.module, op) {
                self.check_access(&access, &mut groups);
            } else if let Some(call) = self.module.view::<Call>(op) {
                self.note_call(&call);
            } else {
                self.check_whole_buffers(op);
                self.check_regions(op);
            }
        }
        for Group { first: (op, index, constant), base, axis, ends } in groups.in_order {
            for (end, blamed) in ends {
                let mut asserts = Asserts::before(self.module, op, blamed);
                asserts.require_index(base, axis, index, end.wrapping_sub(constant));
                if ends[0].0 == ends[1].0 {
                    break;
                }
            }
        }
    }

    fn check_access(&mut self, access: &Access, groups: &mut Groups) {
        let Access { op, base, ref indices, lanes, mask, offsets } = *access;
        if self.module.results(op).len() == 0 {
            self.check_writable(op, base);
        }
        if indices.is_empty() && (lanes > 1 || mask.is_some()) {
            return Asserts::before(self.module, op, op).require_lanes(access);
        }
        for (axis, &index) in indices.iter().enumerate() {
            let (span, active) = if axis + 1 == indices.len() {
                (lanes, mask.and_then(|mask| self.prover.prefix(self.module, mask)))
            } else {
                (1, None)
            };
            let first = self.prover.expr(index);
            let room = self.prover.extent(self.module, base, axis) - first;
            let is_proved = offsets.is_none()
                && self.prover.proves(first)
                && (self.prover.proves(room - span)
                    || active.is_some_and(|active| self.prover.proves(room - active)));
            if is_proved {
                continue;
            }
            if mask.is_some() {
                return Asserts::before(self.module, op, op).require_lanes(access);
            }
            groups.add(op, (base, axis), index, first, span);
        }
    }

    fn check_writable(&mut self, op: Op, memref: Value) {
        if self.read_only.contains(&memref) {
            Asserts::before(self.module, op, op).fail("an input or a constant cannot be changed");
        }
    }

    fn note_call(&mut self, call: &Call) {
        let callee = self.callees.get_mut(&call.callee.0).expect("every call was counted");
        callee.unseen_calls -= 1;
        for (position, argument) in call.arguments.iter().enumerate() {
            let (least, greatest) = self.prover.range(self.prover.expr(*argument));
            match callee.ranges.get_mut(position) {
                Some(range) => *range = (range.0.minimum(least), range.1.maximum(greatest)),
                None => callee.ranges.push((least, greatest)),
            }
            if self.read_only.contains(argument) {
                callee.read_only.push(position);
            }
        }
    }

    /// Checks `op` if it copies, frees or views a memref.
    fn check_whole_buffers(&mut self, op: Op) {
        let module = &*self.module;
        if module.is::<memref::GetGlobal>(op) {
            self.read_only.insert(module.result(op));
        } else if let Some(memref::Dealloc { memref }) = module.view(op) {
            self.check_writable(op, memref);
        } else if let Some(memref::Copy { source, target }) = module.view(op) {
            self.check_writable(op, target);
            self.check_same_shape(op, source, target);
        } else if let Some(memref::Cast { source }) = module.view(op) {
            let view = self.note_view(op, source);
            self.check_same_shape(op, source, view);
        } else if let Some(memref::ReinterpretCast { source, sizes, .. }) = module.view(op) {
            self.check_fits(op, source, None, &sizes);
        } else if let Some(memref::View { source, byte_shift, sizes }) = module.view(op) {
            self.check_fits(op, source, Some(byte_shift), &sizes);
        }
    }

    fn note_view(&mut self, op: Op, source: Value) -> Value {
        let view = self.module.result(op);
        if self.read_only.contains(&source) {
            self.read_only.insert(view);
        }
        view
    }

    /// Checks that `target` has the extents of `source`.
    fn check_same_shape(&mut self, op: Op, source: Value, target: Value) {
        let is_cast = self.module.is::<memref::Cast>(op);
        for (axis, extent) in self.module.ty(target).shape().unwrap_or_default().iter().enumerate()
        {
            let [has, wanted] =
                [source, target].map(|it| self.prover.extent(self.module, it, axis));
            // A cast keeps the extents that its type leaves open.
            if has != wanted && !(is_cast && extent.as_constant().is_none()) {
                Asserts::before(self.module, op, op).require_same_extent(source, target, axis);
            }
        }
    }

    /// Checks that the view `op`, with these dynamic `sizes`, lies within `source`.
    fn check_fits(&mut self, op: Op, source: Value, byte_shift: Option<Value>, sizes: &[Value]) {
        let view = self.note_view(op, source);
        let [has, needs] = [source, view].map(|it| self.prover.bytes(self.module, it));
        let shift = byte_shift.map_or(Expr::ZERO, |shift| self.prover.expr(shift));
        let is_proved = sizes.is_empty()
            && self.prover.proves(shift)
            && self.prover.proves(has - shift - needs);
        if !is_proved {
            Asserts::before(self.module, op, op).require_fit(source, byte_shift, view, sizes);
        }
    }
}

impl Groups {
    /// Adds the `span` elements from `index`, whose expression is `first`, along an axis of a memref.
    fn add(&mut self, op: Op, (base, axis): (Value, usize), index: Value, first: Expr, span: i64) {
        let constant = first.constant_term();
        let ends = [(constant, op), (constant.saturating_add(span - 1), op)];
        let position =
            *self.positions.entry((base, axis, first - constant)).or_insert(self.in_order.len());
        let Some(group) = self.in_order.get_mut(position) else {
            return self.in_order.push(Group { first: (op, index, constant), base, axis, ends });
        };
        if ends[0].0 < group.ends[0].0 {
            group.ends[0] = ends[0];
        }
        if ends[1].0 > group.ends[1].0 {
            group.ends[1] = ends[1];
        }
    }
}
