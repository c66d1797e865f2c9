//! The `memref` dialect.

use inkwell::IntPredicate::{EQ, SLT};
use inkwell::types::BasicType;
use inkwell::values::InstructionOpcode::{Add, Mul, Or};
use inkwell::values::PointerValue;
use rt_dialects::fields::IntArray;
use rt_dialects::{arith, memref};
use rt_ir::{Module, Op, Result, Type, TypeKind, Value};
use rt_runtime::Blob;

use super::emitter::{Val, built, int};
use super::function::Lowering;
use super::types::element_bytes;

/// The largest `memref.alloca` that goes on the stack, whose size the caller's thread decides.
const MAX_STACK_BYTES: usize = 16 << 10;

/// Whether an address is known to lie within its memref.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Inside,
    Anywhere,
}

/// Whether `op` gets memory from the runtime.
pub(super) fn is_on_heap(module: &Module, op: Op) -> bool {
    module.is::<memref::Alloc>(op)
        || (module.is::<memref::Alloca>(op) && stack_bytes(module, op).is_none())
}

/// The size of the `memref.alloca` `op`, if it goes on the stack.
fn stack_bytes(module: &Module, op: Op) -> Option<usize> {
    let ty = module.ty(module.result(op));
    let bytes =
        ty.static_shape()?.into_iter().try_fold(element_bytes(ty) as usize, usize::checked_mul)?;
    if bytes <= MAX_STACK_BYTES && dies_with_block(module, op) { Some(bytes) } else { None }
}

/// Whether no memref can leave the block of `op`, except to be stored, which legality rules out.
fn dies_with_block(module: &Module, op: Op) -> bool {
    let last = module.parent_block(op).and_then(|block| module.last_op(block));
    let is_memref = |&value: &Value| matches!(module.ty(value).kind(), TypeKind::MemRef { .. });
    last.is_some_and(|last| {
        module.successors(last).is_empty() && !module.operands(last).iter().any(is_memref)
    })
}

impl<'c> Lowering<'_, 'c> {
    pub(super) fn memory(&mut self, op: Op, name: &str) -> Result<Option<Val<'c>>> {
        let Some(result) = self.ir.results(op).next() else {
            return self.memory_effect(op, name).map(|()| None);
        };
        let (ty, operands) = (self.ir.ty(result), self.ir.operands(op));
        Ok(Some(match name {
            "alloc" | "alloca" => self.allocation(op, ty),
            "get_global" => self
                .weight_address(self.plan.weight(self.view::<memref::GetGlobal>(op).name.0))
                .into(),
            "view" => {
                let view: memref::View = self.view(op);
                let data = self.address(view.source, &[view.byte_shift], Reach::Anywhere);
                self.memref(ty, data, &self.get_all(&view.sizes))
            }
            "reinterpret_cast" => {
                let cast: memref::ReinterpretCast = self.view(op);
                self.reshaped(cast.source, ty, self.mixed(&cast.sizes, &cast.static_sizes))
            }
            "cast" => self.reshaped(operands[0], ty, self.extents_of(operands[0])),
            "dim" => {
                let axis = self.get(operands[1]);
                let choose = |others, (position, extent)| {
                    self.select(self.compare_ints(EQ, axis, self.index(position)), extent, others)
                };
                (0..).zip(self.extents_of(operands[0])).fold(self.index(0), choose)
            }
            "load" => self.read(op, operands[0], &operands[1..]),
            _ => return Err(self.no_rule(op)),
        }))
    }

    fn memory_effect(&self, op: Op, name: &str) -> Result<()> {
        let operands = self.ir.operands(op);
        match name {
            "dealloc" => self.release(self.data(self.get(operands[0]))),
            "store" => self.write(operands[0], operands[1], &operands[2..]),
            "copy" => {
                let [source, target] =
                    [0, 1].map(|position| self.data(self.get(operands[position])));
                let element = self.index(element_bytes(self.ir.ty(operands[0])).into());
                let bytes = self
                    .extents_of(operands[0])
                    .into_iter()
                    .fold(element, |bytes, extent| self.binary(Mul, bytes, extent));
                built(self.builder.build_memmove(target, 1, source, 1, bytes.into_int_value()));
            }
            "prefetch" => {
                let prefetch: memref::Prefetch = self.view(op);
                let address = self.address(prefetch.base, &prefetch.indices, Reach::Anywhere);
                let hints =
                    [prefetch.is_write.into(), prefetch.locality.into(), prefetch.is_data.into()];
                let [write, locality, data] = hints.map(|hint| int(self.i32(), hint));
                self.call_intrinsic(
                    "llvm.prefetch",
                    &[self.ptr()],
                    &[address.into(), write, locality, data],
                );
            }
            _ => return Err(self.no_rule(op)),
        }
        Ok(())
    }

    /// The result of `op`, a scalar or a vector, from `base[indices]`.
    pub(super) fn read(&self, op: Op, base: Value, indices: &[Value]) -> Val<'c> {
        self.load(
            self.result_ty(op),
            self.address(base, indices, Reach::Inside),
            self.alignment(base),
        )
    }

    pub(super) fn write(&self, value: Value, base: Value, indices: &[Value]) {
        self.store(
            self.get(value),
            self.address(base, indices, Reach::Inside),
            self.alignment(base),
        );
    }

    pub(super) fn alignment(&self, base: Value) -> u32 {
        element_bytes(self.ir.ty(base))
    }

    /// The address of `base[indices]`.
    ///
    /// The accesses of a register tile differ by constants. Adding those last lets them share one
    /// address, with each constant in its instruction's displacement.
    pub(super) fn address(&self, base: Value, indices: &[Value], reach: Reach) -> PointerValue<'c> {
        let (element, data) = (self.ty(self.ir.ty(base).element()), self.data(self.get(base)));
        let Some((&last, leading)) = indices.split_last() else { return data };
        let (variable, constant) = self.split_constant(last);
        // LLVM's strength reduction tries every way to regroup the terms that a loop does not
        // change, for a third of all its time. It cannot see into a frozen address.
        let (data, variable) = match self.split_outer(variable) {
            Some((outer, inner)) if leading.is_empty() => {
                let start = self.offset(element, data, self.get(outer));
                (self.freeze(start.into()).into_pointer_value(), inner)
            }
            _ => (data, variable),
        };
        let mut position = self.get(variable);
        if !leading.is_empty() {
            let extents = self.extents_of(base);
            let next_axis = |row, (&index, &extent)| {
                self.binary(Mul, self.binary(Add, row, self.get(index)), extent)
            };
            position = self.binary(
                Add,
                leading.iter().zip(&extents[1..]).fold(self.index(0), next_axis),
                position,
            );
        }
        match constant {
            0 if reach == Reach::Inside && variable == last => {
                self.offset_in_bounds(element, data, position)
            }
            0 => self.offset(element, data, position),
            // Only the sum is known to be in bounds.
            _ => self.offset(element, self.offset(element, data, position), self.index(constant)),
        }
    }

    /// The two terms of `index`, if it adds one of its own block to one from further out.
    fn split_outer(&self, index: Value) -> Option<(Value, Value)> {
        let arith::AddI { lhs: outer, rhs: inner, .. } = self.ir.producer(index)?;
        let block_of = |value| self.ir.parent_block(self.ir.defining_op(value)?);
        let is_split = block_of(outer)? != block_of(index)? && self.has(outer) && self.has(inner);
        if is_split { Some((outer, inner)) } else { None }
    }

    fn extents_of(&self, memref: Value) -> Vec<Val<'c>> {
        self.extents(self.ir.ty(memref), self.get(memref))
    }

    /// The memory of `source`, as the memref `ty` with these `extents`.
    fn reshaped(&self, source: Value, ty: Type, extents: Vec<Val<'c>>) -> Val<'c> {
        let axes = ty.shape().unwrap_or_default().iter().zip(extents);
        let sizes: Vec<_> =
            axes.filter(|(dim, _)| !dim.is_known()).map(|(_, extent)| extent).collect();
        self.memref(ty, self.data(self.get(source)), &sizes)
    }

    /// A list of indices, of which `dynamic` fill the gaps in `entries`.
    pub(super) fn mixed(&self, dynamic: &[Value], entries: &IntArray) -> Vec<Val<'c>> {
        let mut dynamic = dynamic.iter();
        let each = entries.0.iter().map(|&entry| match entry {
            IntArray::DYNAMIC => self.get(*dynamic.next().expect("the verifier counted them")),
            _ => self.index(entry),
        });
        each.collect()
    }

    fn allocation(&mut self, op: Op, ty: Type) -> Val<'c> {
        let is_scratch = self.ir.is::<memref::Alloca>(op);
        if let Some(bytes) = stack_bytes(self.ir, op).filter(|_| is_scratch) {
            let slot = self
                .stack_slot(self.context.i8_type().array_type(bytes as u32).as_basic_type_enum());
            let instruction = slot.as_instruction().expect("a slot is an instruction");
            instruction.set_alignment(Blob::ALIGNMENT as u32).expect("it is a power of two");
            return slot.into();
        }
        let sizes = self.get_all(self.ir.operands(op));
        let unplaced = self.memref(ty, self.ptr().into_pointer_type().const_null(), &sizes);
        let data = self.allocate(self.saturating_size(ty, &self.extents(ty, unplaced)));
        self.require(op, built(self.builder.build_is_not_null(data, "")).into());
        if is_scratch && dies_with_block(self.ir, op) {
            self.scratch.push(data);
        }
        self.memref(ty, data, &sizes)
    }

    /// The bytes of a memref; or if an extent is negative or the product overflows, more than any
    /// machine has.
    fn saturating_size(&self, ty: Type, extents: &[Val<'c>]) -> Val<'c> {
        extents.iter().fold(self.index(element_bytes(ty).into()), |bytes, &extent| {
            let product = self.intrinsic("llvm.umul.with.overflow", &[bytes, extent]);
            let negative = self.compare_ints(SLT, self.binary(Or, bytes, extent), self.index(0));
            self.select(
                self.binary(Or, self.field(product, 1), negative),
                self.index(-1),
                self.field(product, 0),
            )
        })
    }

    /// `index` as a value plus a constant. It stops short of values outside the current task.
    fn split_constant(&self, mut index: Value) -> (Value, i64) {
        let mut total = 0i64;
        while let Some(arith::AddI { lhs, rhs, .. }) = self.ir.producer(index) {
            let split = |rest, constant| {
                Some((
                    rest,
                    arith::Constant::integer_of(self.ir, constant).filter(|_| self.has(rest))?,
                ))
            };
            let Some((rest, constant)) = split(lhs, rhs).or_else(|| split(rhs, lhs)) else { break };
            (index, total) = (rest, total.wrapping_add(constant));
        }
        (index, total)
    }
}
