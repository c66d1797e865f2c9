//! Loads and stores of flat buffers.

use rt_dialects::vector::Combiner;
use rt_dialects::{arith, memref, tloop, vector};
use rt_ir::definition::Fields;
use rt_ir::{Attribute, Dictionary, Expr, Op, Type, TypeKind, Value};

use super::{Code, LANE};
use crate::tloop_to_vector::storage::element_count;

/// How a buffer holds the elements of `tensor`. A bool takes a byte, since LLVM packs vectors of
/// `i1` into bits.
pub fn stored_type(tensor: Type) -> Type {
    let scalar = tloop::scalar_type(tensor);
    if scalar == Type::int(1) { Type::int(8) } else { scalar }
}

/// The type of the buffer behind `tensor`.
pub fn flat_memref(tensor: Type) -> Type {
    Type::memref(&[element_count(tensor)], stored_type(tensor))
}

/// In bytes.
pub const CACHE_LINE: i64 = 64;

/// The level that a prefetch fills.
#[derive(Clone, Copy)]
pub enum Cache {
    First,
    Second,
}

impl Code<'_> {
    /// The element of `base` at `offset`, or a vector of them if that varies. Lanes in which one of
    /// `conditions` fails are not loaded.
    pub fn load(&mut self, base: Value, offset: Expr, conditions: &[Expr]) -> Value {
        let element = self.module.ty(base).element();
        if !self.varies(offset) {
            let load = memref::Load { base, indices: vec![self.index(offset)] };
            return self.pinned(load.into_state(&[element]));
        }
        let ty = [self.vector_of(element)];
        let (indices, offsets) = self.address(offset);
        if offsets.is_none() && conditions.is_empty() {
            return self.pinned(vector::Load { base, indices }.into_state(&ty));
        }
        let (mask, zero) = (self.mask(conditions), self.zero(element));
        let pass_thru = self.splat(zero);
        self.pinned(match offsets {
            None => vector::MaskedLoad { base, indices, mask, pass_thru }.into_state(&ty),
            Some(offsets) => {
                vector::Gather { base, indices, offsets, mask, pass_thru }.into_state(&ty)
            }
        })
    }

    /// For each lane, the `group` elements at `offset` that fill it.
    /// Lanes share one group, or theirs follow one another.
    pub fn load_groups(&mut self, base: Value, offset: Expr, group: i64) -> Value {
        let (element, word) = (self.module.ty(base).element(), Type::int(32));
        let (stride, first) = self.along_lanes(offset).expect("it is linear");
        let all = Type::vector(self.lanes * group, element);
        let load = vector::Load { base, indices: vec![self.index(first)] };
        if stride == Expr::ZERO {
            let source = self.pinned(load.into_state(&[Type::vector(group, element)]));
            let source = self.pure(vector::BitCast { source }.into_state(&[Type::vector(1, word)]));
            let source =
                self.pure(vector::Broadcast { source }.into_state(&[self.vector_of(word)]));
            self.pure(vector::BitCast { source }.into_state(&[all]))
        } else {
            self.pinned(load.into_state(&[all]))
        }
    }

    /// The integer op `step` on all of `groups`, with `operand` as its second operand.
    pub fn apply_to_groups(&mut self, step: Op, groups: Value, operand: Expr) -> Value {
        let ty = self.module.ty(groups);
        let source = match operand.as_constant() {
            Some(constant) => self.constant(Attribute::integer(constant, ty.element())),
            None => {
                let index = self.index(operand);
                self.pure(arith::IndexCast::new(index).into_state(&[ty.element()]))
            }
        };
        let operand = self.pure(vector::Broadcast { source }.into_state(&[ty]));
        let mut state = self.module.state(step);
        state.operands = [groups, operand][..].into();
        state.result_types[0] = ty;
        self.pure(state)
    }

    /// A row of 32-bit numbers for each lane, from its `group` elements of `narrow`.
    pub fn widen_groups(&mut self, narrow: Value, group: i64, is_signed: bool) -> Value {
        let is_float = self.module.ty(narrow).element().is_float();
        let word = if is_float { Type::float(rt_ir::FloatKind::F32) } else { Type::int(32) };
        let wide = [Type::vector(self.lanes * group, word)];
        let source = self.pure(if is_float {
            arith::ExtF::new(narrow).into_state(&wide)
        } else if is_signed {
            arith::ExtSI::new(narrow).into_state(&wide)
        } else {
            arith::ExtUI::new(narrow).into_state(&wide)
        });
        let rows = TypeKind::Vector { shape: vec![self.lanes.into(), group.into()], element: word };
        self.pure(vector::ShapeCast { source }.into_state(&[Type::new(rows)]))
    }

    /// The element at `offset`, which all lanes share, if `conditions` hold in any of them.
    pub fn load_if_any(&mut self, base: Value, offset: Expr, conditions: &[Expr]) -> Value {
        let mut is_needed = self.all_hold(conditions).expect("the load is conditional");
        if self.is_vector(is_needed) {
            is_needed = self
                .pure(vector::Reduction::new(Combiner::Or, is_needed).into_state(&[Type::int(1)]));
        }
        let zero = self.zero(self.module.ty(base).element());
        self.branch(is_needed, Some(zero), |code| Some(code.load(base, offset, &[])))
            .expect("it gives a value")
    }

    /// Memory for a `tensor`, until the block that is being emitted ends.
    pub fn scratch(&mut self, tensor: Type) -> Value {
        let count = element_count(tensor);
        let sizes = if count.as_constant().is_some() { vec![] } else { vec![self.index(count)] };
        let buffer = self.here().value_typed(memref::Alloca::new(sizes), flat_memref(tensor));
        self.mutable.insert(buffer);
        buffer
    }

    /// Starts to fetch the line at `offset`, which need not be inside `base`, unless this iteration
    /// has asked for it already.
    pub fn prefetch(&mut self, base: Value, offset: Expr, cache: Cache) {
        if self.varies(offset) {
            return;
        }
        let indices = vec![self.index(offset)];
        let scope = self.scopes.last_mut().expect("the function's own block is never closed");
        let key = (
            memref::Prefetch::INFO.name,
            [base, indices[0]][..].into(),
            Dictionary::default(),
            Type::index(),
        );
        if scope.emitted.insert(key, base).is_none() {
            let locality = match cache {
                Cache::First => 3,
                Cache::Second => 2,
            };
            let prefetch =
                memref::Prefetch { base, indices, is_write: false, locality, is_data: true };
            self.here().build_typed(prefetch, &[]);
        }
    }

    /// What was loaded from the buffer of a `tensor`, as a body sees it.
    pub fn widen_stored(&mut self, stored: Value, tensor: Type) -> Value {
        if tensor.element() != Type::int(1) {
            return stored;
        }
        let is_set = arith::CmpI::new(arith::IntPredicate::Ne, stored, self.zero(Type::int(8)));
        self.elementwise(is_set.into_state(&[Type::int(1)]))
    }

    /// The inverse of [`Code::widen_stored`].
    pub fn as_stored(&mut self, value: Value) -> Value {
        if self.module.ty(value).element() != Type::int(1) {
            return value;
        }
        self.elementwise(arith::ExtUI::new(value).into_state(&[Type::int(8)]))
    }

    /// Stores `value` at `offset` of `base`, in the lanes where all of `conditions` hold.
    pub fn store(&mut self, value: Value, base: Value, offset: Expr, conditions: &[Expr]) {
        let value = self.as_stored(value);
        if !self.is_vector(value)
            && !conditions.iter().chain([&offset]).any(|&expr| self.varies(expr))
        {
            return self.store_scalar(value, base, offset, conditions);
        }
        let ((indices, offsets), value) = (self.address(offset), self.splat(value));
        let state = match offsets {
            None if conditions.is_empty() => vector::Store { value, base, indices }.into_state(&[]),
            None => vector::MaskedStore { base, indices, mask: self.mask(conditions), value }
                .into_state(&[]),
            Some(offsets) => {
                vector::Scatter { base, indices, offsets, mask: self.mask(conditions), value }
                    .into_state(&[])
            }
        };
        self.emit_store(state);
    }

    fn store_scalar(&mut self, value: Value, base: Value, offset: Expr, conditions: &[Expr]) {
        let store = memref::Store { value, base, indices: vec![self.index(offset)] };
        let emit = |code: &mut Self| {
            code.emit_store(store.into_state(&[]));
            None
        };
        match self.all_hold(conditions) {
            Some(condition) => self.branch(condition, None, emit),
            None => emit(self),
        };
    }

    /// The index of a vector access, and each lane's distance from it unless they are consecutive.
    fn address(&mut self, offset: Expr) -> (Vec<Value>, Option<Value>) {
        let (first, spread) = match self.along_lanes(offset) {
            Some((Expr::ONE, first)) => return (vec![self.index(first)], None),
            Some((step, first)) => (first, step * Expr::variable(LANE)),
            None => (Expr::ZERO, offset),
        };
        let spread = self.index(spread);
        (vec![self.index(first)], Some(self.splat(spread)))
    }

    fn mask(&mut self, conditions: &[Expr]) -> Value {
        let test = self
            .all_hold(conditions)
            .unwrap_or_else(|| self.constant(Attribute::integer(1, Type::int(1))));
        self.splat(test)
    }

    fn zero(&mut self, ty: Type) -> Value {
        self.constant(if ty.is_float() {
            Attribute::float(0.0, ty)
        } else {
            Attribute::integer(0, ty)
        })
    }
}
