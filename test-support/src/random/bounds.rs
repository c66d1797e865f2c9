//! How far each float may be from the reference: a running error analysis, element by element.
//!
//! A result inherits the errors of the elements that it is computed from, and adds its own rounding.
//! So a large or a coarse value excuses nothing that it does not reach, and a sum of zeros must be
//! zero. Most rules run the op itself, in `f64`, on magnitudes or on bounds.

use rt_dialects::graph::{
    Attention, AvgPool, BatchNorm, Binary, BinaryKind, Cast, Conv, ConvTranspose, Cumulative,
    CumulativeKind, Dequantize, Fourier, MatMul, Normalize, QuantizedMatMul, Reduce, ReduceKind,
    Scatter, ScatterKind, Softmax, Unary, UnaryKind,
};
use rt_ir::eval::{Datum, Frame};
use rt_ir::{Module, Op, Value};
use rt_runtime::{DType, Tensor};
use rustc_hash::FxHashMap;

use super::data::floats;

/// One op may be off by this many roundings of the magnitudes that it combines. That covers a long
/// sum in any order, Winograd's transforms, and the polynomials of the transcendental functions.
const ROUNDINGS: f64 = 64.0;
/// The largest exponent whose power is not negligible in a softmax. Its rounding is amplified.
const EXPONENT_RANGE: f64 = 32.0;
/// Past this, whether a step overflows depends on the order of its terms.
const NEARLY_OVERFLOWING: f64 = 1e30;

#[derive(Default)]
pub struct Bounds {
    /// For each float tensor that an op has made. An input is exact.
    errors: FxHashMap<Value, Vec<f64>>,
    pub nearly_overflows: bool,
}

/// An op that has just run.
struct EvaluatedOp<'a, 'm> {
    frame: &'a Frame<'m>,
    module: &'m Module,
    op: Op,
    bounds: &'a Bounds,
    /// The magnitudes of its result, and their shape.
    sizes: Vec<f64>,
    shape: Vec<usize>,
    /// Its own relative error.
    rounding: f64,
}

impl Bounds {
    /// The bound of each element of `value`, which holds `count` floats.
    pub fn of(&self, value: Value, count: usize) -> Vec<f64> {
        self.errors.get(&value).cloned().unwrap_or_else(|| vec![0.0; count])
    }

    /// Takes in the results of `op`, which `frame` has just run.
    pub fn add(&mut self, frame: &Frame, op: Op) {
        let module = frame.module();
        for result in module.results(op) {
            let tensor = frame.tensor(result).unwrap();
            let Some(sizes) = magnitudes(tensor) else { continue };
            self.nearly_overflows |= largest(&sizes) > NEARLY_OVERFLOWING;
            let rounding = ROUNDINGS * unit_roundoff(tensor.dtype());
            let shape = tensor.shape().to_vec();
            let step = EvaluatedOp { frame, module, op, bounds: self, sizes, shape, rounding };
            // A NaN or an infinity must be just that. Where one has reached the analysis of a
            // finite element, nothing is known.
            let settle = |size: f64, error: f64| match error {
                _ if !size.is_finite() => 0.0,
                _ if error.is_nan() => f64::INFINITY,
                _ => error.max(0.0),
            };
            let errors = zip(&step.sizes, &step.errors(tensor.dtype()), settle);
            self.errors.insert(result, errors);
        }
    }
}

impl EvaluatedOp<'_, '_> {
    fn errors(&self, dtype: DType) -> Vec<f64> {
        let (module, op) = (self.module, self.op);
        if let Some(Cast { input, .. }) = module.view(op) {
            self.cast(input, dtype)
        } else if let Some(unary) = module.view(op) {
            self.unary(&unary, dtype)
        } else if let Some(binary) = module.view(op) {
            self.binary(&binary, dtype)
        } else if let Some(Reduce { kind, .. }) = module.view(op) {
            match kind {
                ReduceKind::Max => self.selected(1.0),
                ReduceKind::Min => self.selected(-1.0),
                _ => self.sum_of_products(),
            }
        } else if let Some(Scatter { kind, .. }) = module.view(op) {
            match kind {
                ScatterKind::Add | ScatterKind::Mul => self.sum_of_products(),
                ScatterKind::Min => self.selected(-1.0),
                _ => self.selected(1.0),
            }
        } else if let Some(Cumulative { kind: CumulativeKind::LogSumExp, .. }) = module.view(op) {
            self.sizes.iter().map(|size| self.rounding * (size + 1.0)).collect()
        } else if module.is::<Conv>(op)
            || module.is::<ConvTranspose>(op)
            || module.is::<MatMul>(op)
            || module.is::<AvgPool>(op)
            || module.is::<Cumulative>(op)
        {
            self.sum_of_products()
        } else if let Some(softmax) = module.view(op) {
            self.softmax(&softmax)
        } else if let Some(normalize) = module.view(op) {
            self.normalize(&normalize)
        } else if let Some(norm) = module.view(op) {
            self.batch_norm(&norm)
        } else if let Some(attention) = module.view(op) {
            self.attention(&attention)
        } else if let Some(fourier) = module.view(op) {
            self.fourier(&fourier)
        } else if let Some(weights) = module.view(op) {
            vec![self.rounding * self.largest_weight(&weights); self.sizes.len()]
        } else if let Some(product) = module.view(op) {
            self.quantized_product(&product)
        } else if !module.regions(op).is_empty() {
            self.control(dtype)
        } else if self.float_operands().next().is_some() {
            self.selected(1.0)
        } else {
            vec![0.0; self.sizes.len()]
        }
    }

    /// An op that moves elements, or takes the greatest (`sign` 1) or the least (-1) of them.
    fn selected(&self, sign: f64) -> Vec<f64> {
        let signed = self.run_on(|it| self.error(it).iter().map(|error| sign * error).collect());
        signed.into_iter().map(|error| sign * error).collect()
    }

    /// An op that only adds and multiplies, and so grows with the magnitudes of its operands.
    fn sum_of_products(&self) -> Vec<f64> {
        let plain = self.run_on(|it| self.size(it));
        let inflated = self.run_on(|it| zip(&self.size(it), &self.error(it), |x, error| x + error));
        zip(&plain, &inflated, |plain, inflated| {
            inflated - plain + self.rounding * plain + underflow(plain)
        })
    }

    /// At least the magnitude of all that goes into one finite weight. The operands are exact.
    fn largest_weight(&self, weights: &Dequantize) -> f64 {
        let codes = 0..=u8::MAX >> (8 - weights.encoding.bits());
        let values: Vec<f64> =
            codes.map(|code| weights.encoding.value(code).abs().into()).collect();
        let offset = weights.offsets.map_or(0.0, |offsets| largest(&self.size(offsets)));
        // A zero point is at most 8, and lowering may shift it and the codes by their range.
        (2.0 * largest(&values) + 8.0) * largest(&self.size(weights.scales)) + offset
    }

    fn quantized_product(&self, product: &QuantizedMatMul) -> Vec<f64> {
        let (weight, columns) =
            (self.largest_weight(&product.weights()), self.shape[self.shape.len() - 1]);
        let (input, rows) = (self.size(product.input), self.sizes.len() / columns.max(1));
        let length = input.len() / rows.max(1);
        let bound = |index: usize| {
            let size = weight * input[index / columns * length..][..length].iter().sum::<f64>();
            self.rounding * size + underflow(size)
        };
        (0..self.sizes.len()).map(bound).collect()
    }

    fn cast(&self, input: Value, to: DType) -> Vec<f64> {
        let from = self.frame.tensor(input).unwrap().dtype();
        if !from.is_float() {
            return vec![0.0; self.sizes.len()];
        }
        let (spacing, greatest) = match to {
            DType::F16 => (2f64.powi(-24), 65504.0),
            _ => (1e-37, f64::INFINITY),
        };
        // An exact value rounds in one way. Any other may fall to either neighbour.
        zip(&self.sizes, &self.error(input), |size, error| match error {
            0.0 => 0.0,
            _ if size + error > greatest => f64::INFINITY,
            _ if to.size() > from.size() => error,
            _ => error + 2.0 * unit_roundoff(to) * (size + error) + spacing,
        })
    }

    fn unary(&self, &Unary { kind, input }: &Unary, dtype: DType) -> Vec<f64> {
        use UnaryKind::*;
        let floor = smallest_normal(dtype);
        let own: Vec<_> = match kind {
            Neg | Abs | Relu => return self.error(input),
            Sign | Floor | Ceil | Round => return vec![0.0; self.sizes.len()],
            // These multiply by `1 + erf`, which cancels below zero.
            Gelu | GeluTanh => self.size(input).iter().map(|x| self.rounding * x + floor).collect(),
            _ => self.sizes.iter().map(|y| self.rounding * y + floor).collect(),
        };
        match kind {
            // No slope of these reaches 1.2. The others are only given exact operands.
            Sigmoid | Tanh | Erf | Erfc | Gelu | GeluTanh | Softplus | Atan | Asinh => {
                zip(&own, &self.error(input), |own, error| own + 1.2 * error)
            }
            _ => own,
        }
    }

    fn binary(&self, &Binary { kind, lhs, rhs }: &Binary, dtype: DType) -> Vec<f64> {
        let both = |of: &dyn Fn(Value) -> Vec<f64>| {
            zip(&self.broadcast(lhs, &of(lhs)), &self.broadcast(rhs, &of(rhs)), |a, b| a + b)
        };
        let inherited = both(&|it| self.error(it));
        match kind {
            BinaryKind::Mul => self.sum_of_products(),
            BinaryKind::Min | BinaryKind::Max => inherited,
            BinaryKind::Add | BinaryKind::Sub => {
                zip(&inherited, &both(&|it| self.size(it)), |error, size| {
                    error + self.rounding * size
                })
            }
            // The others are only given exact operands.
            _ => self.sizes.iter().map(|y| self.rounding * y + smallest_normal(dtype)).collect(),
        }
    }

    fn softmax(&self, &Softmax { input, axis, log }: &Softmax) -> Vec<f64> {
        let shift = self.largest_along(&self.error(input), axis);
        zip(&self.sizes, &shift, |y, shift| {
            if log {
                2.0 * shift + self.rounding * (y + 1.0)
            } else {
                (y + 1e-37) * ((2.0 * shift).exp_m1() + self.rounding * EXPONENT_RANGE) + 1e-37
            }
        })
    }

    fn normalize(&self, op: &Normalize) -> Vec<f64> {
        let rounded = |size, error| error + self.rounding * size;
        let noise = zip(&self.size(op.input), &self.error(op.input), rounded);
        // The deviation that it divides by is at least the root of epsilon.
        let slope = 2.0 / op.epsilon.sqrt();
        zip(&self.sizes, &self.largest_along(&noise, op.axes[0]), |y, noise| {
            slope * noise * (1.0 + y)
        })
    }

    fn batch_norm(&self, op: &BatchNorm) -> Vec<f64> {
        let worst_case = |input: Vec<f64>| {
            self.run_on(|operand| match operand {
                _ if operand == op.input => input.clone(),
                _ if operand == op.mean => self.size(operand).iter().map(|mean| -mean).collect(),
                _ => self.size(operand),
            })
        };
        let plain = worst_case(self.size(op.input));
        let inflated = worst_case(zip(&self.size(op.input), &self.error(op.input), |x, e| x + e));
        zip(&plain, &inflated, |plain, inflated| inflated - plain + self.rounding * plain)
    }

    /// One bound for all its elements, from the largest of each operand.
    fn attention(&self, op: &Attention) -> Vec<f64> {
        let [(query, query_error), (key, key_error), (value, value_error)] =
            [op.query, op.key, op.value]
                .map(|it| (largest(&self.size(it)), worst(&self.error(it))));
        let features = *self.frame.tensor(op.query).unwrap().shape().last().unwrap() as f64;
        let product =
            (query + query_error) * (key + key_error) * (1.0 + self.rounding) - query * key;
        let mut shift = op.scale * features * product;
        for mask in self.float_operands().filter(|it| op.masks.contains(it)) {
            shift += worst(&self.error(mask)) + self.rounding * largest(&self.size(mask));
        }
        let weights = (2.0 * shift).exp_m1().min(2.0) + self.rounding * EXPONENT_RANGE;
        vec![value * weights + value_error; self.sizes.len()]
    }

    /// Every sample of a signal reaches each of its bins, with a factor of at most 1.
    fn fourier(&self, op: &Fourier) -> Vec<f64> {
        let rounded = |size, error| error + self.rounding * size + underflow(size);
        let noise = zip(&self.size(op.input), &self.error(op.input), rounded);
        let signals: usize = self.shape[..self.shape.len() - 2].iter().product();
        if noise.is_empty() {
            return vec![0.0; self.sizes.len()];
        }
        let sums = noise.chunks(noise.len() / signals).map(|signal| signal.iter().sum());
        sums.flat_map(|sum| vec![sum; self.sizes.len() / signals]).collect()
    }

    /// A branch negates a tensor from outside, and a loop takes up to three differences with it.
    fn control(&self, dtype: DType) -> Vec<f64> {
        let used = self.module.walk(self.op).into_iter().flat_map(|op| self.module.operands(op));
        let outer = used.filter(|it| self.bounds.errors.contains_key(it) && !self.is_inside(**it));
        let inherited = outer.map(|&it| worst(&self.error(it))).fold(0.0, f64::max);
        if inherited == 0.0 {
            return vec![0.0; self.sizes.len()];
        }
        let size = self
            .float_operands()
            .map(|it| largest(&self.size(it)))
            .fold(largest(&self.sizes), f64::max);
        vec![4.0 * inherited + 8.0 * unit_roundoff(dtype) * size; self.sizes.len()]
    }

    fn is_inside(&self, value: Value) -> bool {
        let maker = self.module.defining_op(value);
        maker.is_some_and(|maker| self.module.ancestors(maker).any(|outer| outer == self.op))
    }

    fn float_operands(&self) -> impl Iterator<Item = Value> {
        let is_float = |operand: &Value| self.frame.tensor(*operand).unwrap().dtype().is_float();
        self.module.operands(self.op).iter().copied().filter(is_float)
    }

    fn size(&self, value: Value) -> Vec<f64> {
        magnitudes(self.frame.tensor(value).unwrap()).unwrap()
    }

    fn error(&self, value: Value) -> Vec<f64> {
        self.bounds.of(value, self.frame.tensor(value).unwrap().element_count())
    }

    /// The op's result, when each of its float operands has the elements that `replace` gives.
    fn run_on(&self, replace: impl Fn(Value) -> Vec<f64>) -> Vec<f64> {
        let mut frame = Frame::new(self.module);
        for &operand in self.module.operands(self.op) {
            let mut tensor = self.frame.tensor(operand).unwrap().clone();
            if tensor.dtype().is_float() {
                tensor = Tensor::from_elements(tensor.shape(), &replace(operand));
            }
            frame.set(operand, Datum::Tensor(tensor));
        }
        frame.run_op(self.op).unwrap();
        floats(frame.tensor(self.module.result(self.op)).unwrap()).unwrap()
    }

    /// `elements`, which have the shape of `operand`, in that of the result.
    fn broadcast(&self, operand: Value, elements: &[f64]) -> Vec<f64> {
        let shape = self.frame.tensor(operand).unwrap().shape();
        let source = |mut position: usize| {
            let (mut offset, mut stride) = (0, 1);
            for (&own, &full) in shape.iter().rev().zip(self.shape.iter().rev()) {
                offset += position % full % own * stride;
                (position, stride) = (position / full, stride * own);
            }
            elements[offset]
        };
        (0..self.sizes.len()).map(source).collect()
    }

    /// For each of `elements`, which have the result's shape, the largest in its line along `axis`.
    fn largest_along(&self, elements: &[f64], axis: i64) -> Vec<f64> {
        let axis = axis.rem_euclid(self.shape.len() as i64) as usize;
        let (length, stride) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let line_of = |position: usize| position / (length * stride) * stride + position % stride;
        let mut lines = vec![0.0f64; elements.len()];
        for (position, &element) in elements.iter().enumerate() {
            lines[line_of(position)] = lines[line_of(position)].max(element);
        }
        (0..elements.len()).map(|position| lines[line_of(position)]).collect()
    }
}

fn unit_roundoff(dtype: DType) -> f64 {
    let bits = match dtype {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 => 24,
        _ => 53,
    };
    0.5f64.powi(bits)
}

fn smallest_normal(dtype: DType) -> f64 {
    if dtype == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
}

/// What terms of this magnitude may lose below the normal numbers. Zeros lose nothing.
fn underflow(magnitude: f64) -> f64 {
    if magnitude == 0.0 { 0.0 } else { smallest_normal(DType::F32) }
}

fn magnitudes(tensor: &Tensor) -> Option<Vec<f64>> {
    Some(floats(tensor)?.into_iter().map(f64::abs).collect())
}

/// The largest of the finite `elements`.
fn largest(elements: &[f64]) -> f64 {
    elements.iter().copied().filter(|it| it.is_finite()).fold(0.0, f64::max)
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}

fn zip(a: &[f64], b: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}
