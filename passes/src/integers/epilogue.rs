//! What follows a product: a bias, and perhaps bounds and the first step of quantising again.
//!
//! That step divides by a scale. It joins the product's own factor, as in a `QLinearConv`, so
//! that no element is divided.

use rt_dialects::graph::{Binary, BinaryKind, MatMul, Unary, UnaryKind};
use rt_ir::{Builder, Module, Op, Value};

use rt_dialects::graph::known::{have_same_shape, is_constant, numbers};

pub struct Epilogue {
    /// The product itself, if nothing else belongs to it.
    pub last: Op,
    pub bias: Option<Value>,
    /// Each is a `relu`, or a `min` or `max` with a constant. They commute with the division.
    bounds: Vec<Op>,
    divisor: Option<Value>,
}

impl Epilogue {
    pub fn of(module: &Module, product: Op) -> Epilogue {
        let bias = module.operands(product).get(2).copied();
        let mut plain = Epilogue { last: product, bias, bounds: Vec::new(), divisor: None };
        if module.is::<MatMul>(product)
            && let Some((last, BinaryKind::Add, bias)) = step_after(module, product)
        {
            (plain.last, plain.bias) = (last, Some(bias));
        }
        plain.requantizing(module).unwrap_or(plain)
    }

    fn requantizing(&self, module: &Module) -> Option<Epilogue> {
        let is_unary = |op, kind| module.view::<Unary>(op).is_some_and(|it| it.kind == kind);
        let (mut last, mut bounds) = (self.last, Vec::new());
        loop {
            last = match step_after(module, last) {
                Some((op, BinaryKind::Min | BinaryKind::Max, _)) => op,
                Some((last, BinaryKind::Div, divisor)) => {
                    let is_scale = |&number: &f64| number > 0.0 && (number as f32).is_normal();
                    return if is_unary(only_user(module, last)?, UnaryKind::Round)
                        && numbers(module, divisor)?.iter().all(is_scale)
                    {
                        Some(Epilogue { last, bias: self.bias, bounds, divisor: Some(divisor) })
                    } else {
                        None
                    };
                }
                _ => only_user(module, last).filter(|&op| is_unary(op, UnaryKind::Relu))?,
            };
            bounds.push(last);
        }
    }

    /// What `last` gives, where the product is `sums * factor` and `bias` is still to be added.
    pub fn build(&self, b: &mut Builder, sums: Value, factor: Value, bias: Option<Value>) -> Value {
        let ty = b.module.ty(b.module.result(self.last));
        let apply = |b: &mut Builder, kind, lhs, constant| {
            let divided = |rhs| b.value(Binary { kind: BinaryKind::Div, lhs: constant, rhs });
            let rhs = self.divisor.map_or(constant, divided);
            b.value_typed(Binary { kind, lhs, rhs }, ty)
        };
        let scaled = apply(b, BinaryKind::Mul, sums, factor);
        let biased = bias.map_or(scaled, |bias| apply(b, BinaryKind::Add, scaled, bias));
        self.bounds.iter().fold(biased, |input, &bound| match b.module.view::<Binary>(bound) {
            Some(Binary { kind, rhs, .. }) => apply(b, kind, input, rhs),
            None => b.value(Unary { kind: UnaryKind::Relu, input }),
        })
    }
}

/// The one op that reads the result of `op`, if it runs just as often.
fn only_user(module: &Module, op: Op) -> Option<Op> {
    let user = module.single_use(module.result(op))?.op;
    if module.parent_block(user) == module.parent_block(op) { Some(user) } else { None }
}

/// The one op after `op`, if it combines that result with a constant and keeps its shape.
fn step_after(module: &Module, op: Op) -> Option<(Op, BinaryKind, Value)> {
    let (result, user) = (module.result(op), only_user(module, op)?);
    let Binary { kind, lhs, rhs } = module.view(user)?;
    let constant = if kind == BinaryKind::Add && rhs == result { lhs } else { rhs };
    if constant != result
        && is_constant(module, constant)
        && have_same_shape(module, result, module.result(user))
    {
        Some((user, kind, constant))
    } else {
        None
    }
}
