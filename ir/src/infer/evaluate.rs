//! Computing the shapes that a model works out in floats.
//!
//! Inference follows integers only, so `floor(float(height) * 2.0)` is unknown to it until folding
//! has made it a constant. A fault that shows only then would be traced to that constant, and a fix
//! would be tried against it. So the analyses behind a diagnostic compute such values themselves.

use rt_tensor::{Blob, Tensor};

use super::{Dim, Inference, MAX_FOLLOWED_ELEMENTS, followed_shape, integers, type_of_tensor};
use crate::eval::Datum;
use crate::{Op, Traits, Value};

/// How many of the sizes that a value was computed from are remembered.
const MAX_SOURCES: usize = 8;

/// A small tensor that has been computed.
#[derive(Clone)]
pub(super) struct Evaluated {
    pub tensor: Tensor,
    sources: Vec<Dim>,
}

impl Inference<'_> {
    /// Computes the result of `op`, whose rule has just run, if the rule could not follow it.
    pub(super) fn evaluate(&mut self, op: Op) {
        let module = self.module;
        let Some(result) = module.results(op).next() else { return };
        // The body of a loop is visited again, with less known.
        self.analysis().evaluated.remove(&result);
        let [facts] = &self.current.results[..] else { return };
        let ty = facts.ty;
        let is_followed =
            facts.elements.as_ref().is_some_and(|all| all.iter().all(|it| it.expr.is_known()));
        if is_followed || !is_small(ty) || module.has_traits(op, Traits::CONSTANT) {
            return;
        }
        let operands = module.operands(op).iter().map(|&operand| self.small_tensor(operand));
        let Some(operands) = operands.collect::<Option<Vec<_>>>() else { return };
        let data: Vec<Datum> = operands.iter().map(|it| Datum::Tensor(it.tensor.clone())).collect();
        let Ok(results) = module.evaluate(op, &data) else { return };
        let [Datum::Tensor(tensor)] = &results[..] else { return };
        if type_of_tensor(tensor) != ty {
            return;
        }

        let sources: Vec<Dim> =
            operands.into_iter().flat_map(|it| it.sources).take(MAX_SOURCES).collect();
        if followed_shape(ty).is_some() {
            let mut elements = Vec::new();
            for element in integers(tensor) {
                elements.push(self.derive(element, &sources, || format!("gives {element}")));
            }
            self.current.results[0].elements = Some(elements);
        }
        self.analysis().evaluated.insert(result, Evaluated { tensor: tensor.clone(), sources });
    }

    fn small_tensor(&mut self, value: Value) -> Option<Evaluated> {
        if let Some(evaluated) = self.analysis().evaluated.get(&value) {
            return Some(evaluated.clone());
        }
        let ty = self.ty(value);
        if !is_small(ty) || self.provisional.contains(&value) {
            return None;
        }
        if let Some(tensor) = self.known(value) {
            return Some(Evaluated { tensor, sources: Vec::new() });
        }
        let sources = self.followed_ints(value)?;
        let dtype = ty.dtype()?;
        let mut bytes = Vec::new();
        for element in &sources {
            bytes.extend(&element.as_constant()?.to_le_bytes()[..dtype.size()]);
        }
        let tensor = Tensor::new(dtype, ty.static_shape()?, Blob::new(bytes))?;
        Some(Evaluated { tensor, sources })
    }
}

fn is_small(ty: crate::Type) -> bool {
    let count = |shape: Vec<usize>| shape.into_iter().fold(1, usize::saturating_mul);
    ty.is_tensor() && ty.static_shape().is_some_and(|shape| count(shape) <= MAX_FOLLOWED_ELEMENTS)
}
