//! The ops that test an access as it runs.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::vector::{self, Combiner};
use rt_dialects::{cf, memref};
use rt_ir::{Builder, Module, Op, Type, Value};

use super::Access;

pub struct Asserts<'m>(Builder<'m>);

impl<'m> Asserts<'m> {
    /// Builds before `op`. A failure is reported at `blamed`.
    pub fn before(module: &'m mut Module, op: Op, blamed: Op) -> Asserts<'m> {
        let location = module.location(blamed);
        Asserts(Builder { location, ..Builder::before(module, op) })
    }

    pub fn fail(&mut self, message: &str) {
        let never = self.0.value(arith::Constant::integer(0, Type::int(1)));
        self.require(never, message);
    }

    /// Requires `index + step` to be within `axis` of `base`.
    pub fn require_index(&mut self, base: Value, axis: usize, index: Value, step: i64) {
        let step = self.constant(step);
        let index = self.0.value(arith::AddI::new(index, step));
        let extent = self.extent(base, axis);
        let is_inside = self.compare(IntPredicate::Ult, index, extent);
        self.require_inside(is_inside, base);
    }

    /// Requires each lane of `access` that its mask selects to be within the memref.
    pub fn require_lanes(&mut self, access: &Access) {
        let Access { base, ref indices, lanes, mask, offsets, .. } = *access;
        let (zero, one) = (self.constant(0), self.constant(1));
        // Consecutive lanes stay within a row. Offsets may reach into other rows.
        let (mut start, mut limit) = (zero, one);
        let mut has_row = self.0.value(arith::Constant::integer(1, Type::int(1)));
        for (axis, &index) in indices.iter().enumerate() {
            let extent = self.extent(base, axis);
            if axis + 1 < indices.len() {
                let is_inside = self.compare(IntPredicate::Ult, index, extent);
                has_row = self.0.value(arith::AndI::new(has_row, is_inside));
            }
            if offsets.is_some() {
                let row_start = self.0.value(arith::MulI::new(start, extent));
                start = self.0.value(arith::AddI::new(row_start, index));
                limit = self.0.value(arith::MulI::new(limit, extent));
            } else {
                (start, limit) = (index, extent);
            }
        }
        let limit = self.0.value(arith::Select::new(has_row, limit, zero));

        let ty = Type::vector(lanes, Type::index());
        let offsets = match offsets {
            Some(offsets) if self.0.module.ty(offsets) == ty => offsets,
            Some(offsets) => self.0.value_typed(arith::IndexCast::new(offsets), ty),
            None => self.0.value_typed(vector::Step {}, ty),
        };
        let [start, limit] =
            [start, limit].map(|source| self.0.value_typed(vector::Broadcast { source }, ty));
        let positions = self.0.value(arith::AddI::new(start, offsets));
        let mut is_outside = self.compare(IntPredicate::Uge, positions, limit);
        if let Some(mask) = mask {
            is_outside = self.0.value(arith::AndI::new(is_outside, mask));
        }
        let any =
            self.0.value_typed(vector::Reduction::new(Combiner::Or, is_outside), Type::int(1));
        let yes = self.0.value(arith::Constant::integer(1, Type::int(1)));
        let is_inside = self.0.value(arith::XOrI::new(any, yes));
        self.require_inside(is_inside, base);
    }

    pub fn require_same_extent(&mut self, source: Value, target: Value, axis: usize) {
        let [has, wanted] = [source, target].map(|memref| self.extent(memref, axis));
        let is_same = self.compare(IntPredicate::Eq, has, wanted);
        let message =
            format!("the memref does not have the shape of the {}", self.0.module.ty(target));
        self.require(is_same, &message);
    }

    /// Requires `view`, which is not made yet and has these dynamic `sizes`, to lie within `source`.
    pub fn require_fit(
        &mut self,
        source: Value,
        shift: Option<Value>,
        view: Value,
        sizes: &[Value],
    ) {
        const MESSAGE: &str = "this view reaches past the end of its memory";
        let [source_type, view_type] = [source, view].map(|it| self.0.module.ty(it));
        let mut room = self.constant(element_bytes(source_type));
        for axis in 0..source_type.shape().map_or(0, <[_]>::len) {
            let extent = self.extent(source, axis);
            room = self.0.value(arith::MulI::new(room, extent));
        }
        if let Some(shift) = shift {
            let is_inside = self.compare(IntPredicate::Ule, shift, room);
            self.require(is_inside, MESSAGE);
            room = self.0.value(arith::SubI::new(room, shift));
        }

        // The room is divided by each extent, since their product could overflow.
        let (zero, one) = (self.constant(0), self.constant(1));
        let mut smallest = self.constant(element_bytes(view_type));
        room = self.0.value(arith::DivUI::new(room, smallest));
        let mut sizes = sizes.iter().copied();
        for extent in view_type.shape().unwrap_or_default() {
            let extent = match extent.as_constant() {
                Some(extent) => self.constant(extent),
                None => sizes.next().expect("the verifier counted them"),
            };
            smallest = self.0.value(arith::MinSI::new(smallest, extent));
            let divisor = self.0.value(arith::MaxSI::new(extent, one));
            room = self.0.value(arith::DivUI::new(room, divisor));
        }
        let is_empty = self.compare(IntPredicate::Eq, smallest, zero);
        let least = self.0.value(arith::MinSI::new(smallest, room));
        let has_room = self.compare(IntPredicate::Sgt, least, zero);
        let fits = self.0.value(arith::OrI::new(is_empty, has_room));
        self.require(fits, MESSAGE);
    }

    fn require_inside(&mut self, condition: Value, base: Value) {
        self.require(condition, &format!("an index is outside a {}", self.0.module.ty(base)));
    }

    fn require(&mut self, condition: Value, message: &str) {
        self.0.build_typed(cf::Assert { condition, message: message.into() }, &[]);
    }

    fn constant(&mut self, value: i64) -> Value {
        self.0.value(arith::Constant::index(value))
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.0.value(arith::CmpI::new(predicate, lhs, rhs))
    }

    fn extent(&mut self, source: Value, axis: usize) -> Value {
        let shape = self.0.module.ty(source).shape().unwrap_or_default();
        if let Some(extent) = shape[axis].as_constant() {
            return self.constant(extent);
        }
        let axis = self.constant(axis as i64);
        self.0.value_typed(memref::Dim { source, axis }, Type::index())
    }
}

pub fn element_bytes(memref: Type) -> i64 {
    memref.element().storage_bytes().map_or(1, |bytes| bytes as i64)
}
