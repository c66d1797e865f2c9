//! Arithmetic on indices that are not negative. What is constant is folded.

use rt_dialects::arith::{self, Constant, IntPredicate};
use rt_ir::{Builder, Type, Value};

pub trait Indices {
    fn index(&mut self, number: i64) -> Value;
    fn add(&mut self, lhs: Value, rhs: Value) -> Value;
    fn multiply(&mut self, lhs: Value, rhs: Value) -> Value;
    fn divide(&mut self, lhs: Value, rhs: Value) -> Value;
    fn is_less(&mut self, lhs: Value, rhs: Value) -> Value;
    /// The position along each axis of the point `number`, in row-major order among `counts`.
    fn unflatten(&mut self, number: Value, counts: &[Value]) -> Vec<Value>;
}

fn constants(builder: &Builder, operands: [Value; 2]) -> [Option<i64>; 2] {
    operands.map(|operand| Constant::integer_of(builder.module, operand))
}

impl Indices for Builder<'_> {
    fn index(&mut self, number: i64) -> Value {
        self.value_typed(Constant::index(number), Type::index())
    }

    fn add(&mut self, lhs: Value, rhs: Value) -> Value {
        match constants(self, [lhs, rhs]) {
            [Some(a), Some(b)] => self.index(a.wrapping_add(b)),
            [Some(0), _] => rhs,
            [_, Some(0)] => lhs,
            _ => self.value(arith::AddI::new(lhs, rhs)),
        }
    }

    fn multiply(&mut self, lhs: Value, rhs: Value) -> Value {
        match constants(self, [lhs, rhs]) {
            // A count that overflows must stay too large for a device.
            [Some(a), Some(b)] => self.index(a.saturating_mul(b)),
            [Some(0), _] | [_, Some(1)] => lhs,
            [_, Some(0)] | [Some(1), _] => rhs,
            _ => self.value(arith::MulI::new(lhs, rhs)),
        }
    }

    fn divide(&mut self, lhs: Value, rhs: Value) -> Value {
        match constants(self, [lhs, rhs]) {
            [Some(a @ 0..), Some(b @ 1..)] => self.index(a / b),
            [_, Some(1)] => lhs,
            _ => self.value(arith::DivUI::new(lhs, rhs)),
        }
    }

    fn is_less(&mut self, lhs: Value, rhs: Value) -> Value {
        self.value(arith::CmpI::new(IntPredicate::Slt, lhs, rhs))
    }

    fn unflatten(&mut self, number: Value, counts: &[Value]) -> Vec<Value> {
        let mut positions = vec![number; counts.len()];
        for axis in (1..counts.len()).rev() {
            let (rest, count) = (positions[0], counts[axis]);
            positions[axis] = match constants(self, [rest, count]) {
                [Some(0), _] | [_, Some(1)] => self.index(0),
                _ => self.value(arith::RemUI::new(rest, count)),
            };
            positions[0] = self.divide(rest, count);
        }
        positions
    }
}
