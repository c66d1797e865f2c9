//! What lies between the first product and the softmax.

use rt_dialects::graph::{BinaryKind, MatMul, Select, Unary, UnaryKind};
use rt_ir::{Builder, Module, Value};

use super::readers;
use crate::recognize::algebra::scaled;
use crate::subgraph::{binary, commuted, unary};
use rt_dialects::graph::known::{have_same_shape, reshaped, uniform};

pub struct Scores {
    pub product: Value,
    pub scale: f64,
    pub masks: Vec<Mask>,
    pub fill: Option<f64>,
    /// Whether the batch's axes are split or merged on the way.
    pub is_regrouped: bool,
}

impl Scores {
    /// The scores `value`, if just `count` ops read them.
    pub fn read_by(module: &Module, value: Value, count: usize, depth: usize) -> Option<Scores> {
        if readers(module, value) != count {
            return None;
        }
        if module.producer::<MatMul>(value).is_some() {
            let masks = Vec::new();
            return Some(Scores {
                product: value,
                scale: 1.0,
                masks,
                fill: None,
                is_regrouped: false,
            });
        }
        let before = |value| Scores::read_by(module, value, 1, depth.checked_sub(1)?);
        if let Some((factor, x)) = scaled(module, value) {
            let scores =
                before(x).filter(|it| it.masks.is_empty() && have_same_shape(module, x, value))?;
            return Some(Scores { scale: scores.scale * factor, ..scores });
        }
        // The caller checks that the matrices are whole again wherever a mask meets them.
        if let Some(x) = reshaped(module, module.defining_op(value)?) {
            return Some(Scores { is_regrouped: true, ..before(x)? });
        }
        let masked = |x, mask, inverse| {
            let mut scores = before(x)?;
            scores.masks.push(Mask { value: mask, inverse, between: [x, value] });
            Some(scores)
        };
        if let Some((x, penalty)) = binary(module, BinaryKind::Sub, value) {
            return masked(x, penalty, Some(UnaryKind::Neg));
        }
        let Some(Select { condition, on_true, on_false }) = module.producer(value) else {
            return commuted(module, BinaryKind::Add, value, |x, bias| masked(x, bias, None));
        };
        let sides = [(on_true, on_false, None), (on_false, on_true, Some(UnaryKind::Not))];
        sides.into_iter().find_map(|(x, fill, inverse)| {
            let (fill, mut scores) = (uniform(module, fill)?, masked(x, condition, inverse)?);
            if *scores.fill.get_or_insert(fill) == fill { Some(scores) } else { None }
        })
    }
}

pub struct Mask {
    value: Value,
    /// What makes it the mask that the op takes.
    inverse: Option<UnaryKind>,
    /// The scores before and after it.
    pub between: [Value; 2],
}

impl Mask {
    /// The op's operand, unless the mask only adds zeros.
    pub fn build(&self, b: &mut Builder) -> Option<Value> {
        if b.module.ty(self.value).element().is_float()
            && uniform(b.module, self.value) == Some(0.0)
        {
            return None;
        }
        let Some(kind) = self.inverse else { return Some(self.value) };
        let undone = unary(b.module, kind, self.value);
        Some(undone.unwrap_or_else(|| b.value(Unary { kind, input: self.value })))
    }
}
