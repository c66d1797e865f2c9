//! What is known about a value while importing: its type, and perhaps its elements.

use rt_dialects::graph::Cast;
use rt_dialects::graph::Shape;
use rt_ir::Advice;
use rt_ir::Fix;
use rt_ir::eval::Datum;
use rt_ir::infer::Inference;
use rt_ir::{Expr, Type, Value};
use rt_runtime::{Blob, DType, Tensor};
use std::collections::HashSet;

use super::Builder;
use crate::refusal::{Reason, Refusal, Result, invalid};

/// The largest input whose given value may be relied on: enough for any list of sizes or axes.
const MAX_ASSUMED_ELEMENTS: usize = 64;

/// The largest result that is worth computing on the way to a size or an axis.
const MAX_EVALUATED_ELEMENTS: usize = 1 << 16;

/// What a translation could not find out.
#[derive(Clone, Copy)]
pub(super) enum Missed {
    Elements(Value),
    Shape,
}

impl Builder<'_> {
    /// The element type of `value`.
    pub fn dtype(&self, value: Value) -> DType {
        self.module.ty(value).dtype().expect("graph values are tensors of numbers")
    }

    /// The rank of `value`, if inference knows it.
    pub fn known_rank(&self, value: Value) -> Option<i64> {
        Some(self.module.ty(value).shape()?.len() as i64)
    }

    /// The rank of `value`, without which the node is refused.
    pub fn rank(&self, value: Value) -> Result<i64> {
        self.known_rank(value).ok_or_else(|| {
            self.missed.set(Some(Missed::Shape));
            self.not_known(&format!("the rank of {}", self.describe(value)))
        })
    }

    /// `axis` of `value`, counted from the first.
    pub fn axis(&self, value: Value, axis: i64) -> Result<i64> {
        match self.rank(value)? {
            rank if (-rank..rank).contains(&axis) => Ok(axis.rem_euclid(rank)),
            rank => Err(invalid(format!(
                "it uses axis {axis} of {}, whose rank is {rank}",
                self.describe(value)
            ))),
        }
    }

    /// The extent of `axis`, if it is a number.
    pub fn known_extent(&self, value: Value, axis: i64) -> Option<i64> {
        let extent = self.module.ty(value).shape()?[self.axis(value, axis).ok()? as usize];
        let extent = extent.as_constant()?;
        self.rely_on(value);
        Some(extent)
    }

    /// The extent of `axis`, which gives the node `what` it cannot do without.
    pub fn static_extent(&self, value: Value, axis: i64, what: &str) -> Result<i64> {
        self.known_extent(value, self.axis(value, axis)?).ok_or_else(|| {
            self.missed.set(Some(Missed::Shape));
            self.not_known(what)
        })
    }

    /// Whether `value` certainly has no elements.
    pub fn is_empty(&self, value: Value) -> bool {
        let is_empty = self.module.ty(value).shape().is_some_and(|it| it.contains(&Expr::ZERO));
        if is_empty {
            self.rely_on(value);
        }
        is_empty
    }

    /// Whether two small integer tensors are the same in every run.
    pub fn provably_equal(&mut self, first: Value, second: Value) -> bool {
        if first == second {
            return true;
        }
        let are_equal = self.followed(first).is_some_and(|it| Some(it) == self.followed(second));
        if are_equal {
            self.rely_on(first);
            self.rely_on(second);
        }
        are_equal
    }

    /// `value` in a form that inference can follow, for use as a size: itself if it already is,
    /// and else the constant that it equals, if there is one.
    pub fn resolve(&mut self, value: Value) -> Value {
        if self.module.constant(value).is_some() || self.followed(value).is_some() {
            return value;
        }
        self.known(value).map_or(value, |tensor| self.constant(tensor))
    }

    /// The tensor that `value` is, if it is a constant op.
    pub fn stored(&self, value: Value) -> Option<Tensor> {
        self.module.tensor(self.module.constant(value)?).ok()
    }

    /// The elements of `value`, which the node needs as `what` before it runs.
    pub fn known_tensor(&mut self, value: Value, what: &str) -> Result<Tensor> {
        self.known(value).ok_or_else(|| self.not_known(what))
    }

    /// The integers in `value`, which the node needs as its attribute `name`.
    pub fn known_ints(&mut self, value: Value, name: &str) -> Result<Vec<i64>> {
        let tensor = self
            .known_as(value, DType::I64)
            .ok_or_else(|| self.not_known(&format!("its {name}")))?;
        Ok(tensor.elements().into_owned())
    }

    /// What the integer `scalar` holds, if that is known without a run.
    pub fn known_int(&mut self, scalar: Value) -> Option<i64> {
        <[i64; 1]>::try_from(&*self.known_as(scalar, DType::I64)?.elements())
            .ok()
            .map(|[only]| only)
    }

    /// What the float `scalar` holds, if that is known without a run.
    pub fn known_float(&mut self, scalar: Value) -> Option<f64> {
        <[f64; 1]>::try_from(&*self.known_as(scalar, DType::F64)?.elements())
            .ok()
            .map(|[only]| only)
    }

    /// The refusal for a node that needs `what` before it can be translated.
    pub fn not_known(&self, what: &str) -> Refusal {
        let refusal =
            Refusal::new(Reason::NotKnown, format!("{what} must be known when compiling"));
        let name = |input: Value| self.module.value_name(input).map(|name| name.to_string());
        let inputs = self.module.arguments(self.module.entry_block(self.region));
        let missed = self.missed.get();
        if let Some(Missed::Elements(value)) = missed
            && let Some(name) = self.deciding_input(value, inputs).and_then(name)
        {
            let before =
                format!("it depends on what input `{name}` holds, so load the model with ");
            return refusal.help(Advice::new(before, Fix::SetInput { name, value: None }, ""));
        }
        let is_open = |input: &Value| self.module.ty(*input).static_shape().is_none();
        let open: Vec<String> = inputs.iter().copied().filter(is_open).filter_map(name).collect();
        if open.is_empty() {
            return refusal;
        }
        refusal.help(Advice::new(
            "if it depends on sizes that the model leaves open, give those with ",
            Fix::ChooseInputShapes(open),
            "",
        ))
    }

    /// The first of `inputs` whose elements, and not only whose shape, `value` is computed from, if
    /// all such inputs may be small.
    fn deciding_input(&self, value: Value, inputs: &[Value]) -> Option<Value> {
        let (mut pending, mut seen, mut found) = (vec![value], HashSet::new(), Vec::new());
        while let Some(value) = pending.pop() {
            match self.module.defining_op(value) {
                Some(op) if !self.module.is::<Shape>(op) && seen.insert(op) => {
                    pending.extend(self.module.operands(op));
                }
                None if inputs.contains(&value)
                    && !matches!(self.known.get(&value), Some(Some(_))) =>
                {
                    found.push(value);
                }
                _ => {}
            }
        }
        let may_be_small = |&input: &Value| {
            let shape = self.module.ty(input).shape().unwrap_or_default();
            let fixed =
                shape.iter().filter_map(|extent| extent.as_constant()).fold(1, i64::saturating_mul);
            shape.len() <= 2 && fixed <= MAX_ASSUMED_ELEMENTS as i64
        };
        if found.iter().all(may_be_small) { found.first().copied() } else { None }
    }

    /// Lets evaluation rely on `input` holding `tensor`.
    pub(super) fn assume(&mut self, input: Value, tensor: &Tensor) {
        if tensor.element_count() <= MAX_ASSUMED_ELEMENTS && tensor.dtype() == self.dtype(input) {
            self.known.insert(input, Some(tensor.clone()));
        }
    }

    /// The elements of `value`, if they follow from constants, static shapes and given inputs.
    pub(super) fn known(&mut self, value: Value) -> Option<Tensor> {
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            if !self.known.contains_key(&next) {
                match self.evaluate(next) {
                    Ok(tensor) => _ = self.known.insert(next, tensor),
                    Err(operand) => {
                        pending.push(operand);
                        continue;
                    }
                }
            }
            pending.pop();
        }
        let Some(tensor) = self.known[&value].clone() else {
            self.missed.set(Some(Missed::Elements(value)));
            return None;
        };
        self.rely_on(value);
        Some(tensor)
    }

    /// Notes that what is built from now on may be right only for what is known of `value` now.
    fn rely_on(&self, value: Value) {
        if !self.independent.contains(&value) {
            self.assumes_shapes.set(true);
        }
    }

    fn known_as(&mut self, value: Value, dtype: DType) -> Option<Tensor> {
        let cast = self.emit(Cast { input: value, to: Type::from(dtype) });
        self.known(cast)
    }

    /// The elements of `value` if they can be known, or else the operand to look at first.
    fn evaluate(&self, value: Value) -> Result<Option<Tensor>, Value> {
        let Some(shape) = self.module.ty(value).static_shape() else { return Ok(None) };
        let count = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent));
        let followed =
            self.followed(value).and_then(|all| all.into_iter().map(Expr::as_constant).collect());
        if let Some(elements) = followed.or((count == 0).then(Vec::new)) {
            let dtype = self.dtype(value);
            let bytes = elements
                .iter()
                .flat_map(|element| element.to_le_bytes().into_iter().take(dtype.size()));
            return Ok(Tensor::new(dtype, shape, Blob::new(Vec::from_iter(bytes))));
        }

        let Some(op) = self.module.defining_op(value).filter(|_| count <= MAX_EVALUATED_ELEMENTS)
        else {
            return Ok(None);
        };
        let mut operands = Vec::new();
        for &operand in self.module.operands(op) {
            let Some(tensor) = self.known.get(&operand).ok_or(operand)? else { return Ok(None) };
            operands.push(Datum::Tensor(tensor.clone()));
        }
        Ok(match self.module.evaluate(op, &operands).as_deref() {
            Ok([Datum::Tensor(tensor)]) => Some(tensor.clone()),
            _ => None,
        })
    }

    /// The elements of `value` as expressions, if inference follows them all.
    fn followed(&self, value: Value) -> Option<Vec<Expr>> {
        let elements = Inference::detached(&self.module, self.node.location).ints(value)?;
        elements
            .into_iter()
            .map(|element| Some(element.expr()).filter(|expr| expr.is_known()))
            .collect()
    }

    fn describe(&self, value: Value) -> String {
        self.module.value_name(value).map_or("its input".to_owned(), |name| format!("`{name}`"))
    }
}
