//! Scaled dot-product attention.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation, shape_text};
use rt_ir::interfaces::Cost;
use rt_ir::interfaces::Sizes;
use rt_ir::{Definition, Result, Type, Value, define_op};
use rt_runtime::{DType, Tensor};

use super::numbers::{Number, Output, accumulate, broadcast_offsets, count, run};
use super::rules::{self, Elements, bad_rank, fail};

define_op! {
    /// `softmax(query * transpose(key) * scale) * value`, with masks applied before the softmax.
    ///
    /// Axes before the last two, such as the heads, are a batch, and broadcast. A score more than
    /// 70 below its row's largest (680 in `f64`) gets a weight of zero.
    ///
    /// ```mlir
    /// func.func @main(%q: tensor<4x2x8xf32>, %k: tensor<4x3x8xf32>, %v: tensor<4x3x5xf32>,
    ///                 %visible: tensor<2x3xi1>) -> tensor<4x2x5xf32> {
    ///   %y = graph.attention %q, %k, %v, %visible {scale = 0.35} : tensor<4x2x5xf32>
    ///   return %y : tensor<4x2x5xf32>
    /// }
    /// ```
    pub struct Attention = "graph.attention" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// A batch of queries by features.
            query: Value,
            /// A batch of keys by features.
            key: Value,
            /// A batch of keys by the result's features.
            value: Value,
            /// Each broadcasts to the scores, which are a batch of queries by keys. In order, one
            /// of floats is added, and one of bools replaces the scores where it is false.
            masks: Vec<Value>,
        }
        attributes {
            /// What each product of a query and a key is multiplied by; 1 by default.
            scale: f64 = 1.0,
            /// What a mask of bools replaces scores with; minus infinity by default.
            fill: f64 = f64::NEG_INFINITY,
            /// Gives weights of 0 to a row whose softmax is NaN, as when all its keys are masked.
            zero_nan_rows: bool = false,
            /// Gives weights of 0 to a row whose scores are all minus infinity, and to no other.
            zero_masked_rows: bool = false,
            /// How many neighbouring heads share one key and one value; 1 by default. The heads are
            /// the last axis of the batch.
            group: i64 = 1,
        }
        constructor new(query: Value, key: Value, value: Value);
        interfaces { Cost }
    }
}

/// The batch, the rows and the columns of `operand`, which is the op's `role`.
fn matrices(cx: &mut Inference, operand: Value, role: &str) -> Option<(Vec<Dim>, Dim, Dim)> {
    match &cx.dims(operand)?[..] {
        [batch @ .., rows, columns] => Some((batch.to_vec(), *rows, *columns)),
        dims => fail(cx, bad_rank(operand, dims, role, "2 or more")),
    }
}

/// Checks that two operands, each given with its role, have as many of what is `counted`.
fn agree(cx: &mut Inference, counted: &str, sides: [(Value, &str, Dim); 2]) {
    let [(first, first_role, a), (second, second_role, b)] = sides;
    if rules::unify(cx, a, b).is_none() {
        let predicate =
            format!("has {a} {counted} in its {first_role}, but {b} in its {second_role}");
        let fault = Fault::new("shape::contraction", predicate)
            .at_operand(first, format!("this has {a}"))
            .at_operand(second, format!("this has {b}"));
        cx.report(fault.because([a, b]));
    }
}

fn check_mask(cx: &mut Inference, mask: Value, scores: &[Dim]) {
    let Some(dims) = cx.dims(mask) else { return };
    if dims.len() > scores.len() {
        return cx.report(bad_rank(mask, &dims, "mask", format!("{} or less", scores.len())));
    }
    let mut pairs = dims.iter().rev().zip(scores.iter().rev());
    let clash = pairs.find(|(a, b)| !cx.require(a.expr(), Relation::BroadcastsTo, b.expr()));
    if let Some((&a, &b)) = clash {
        let (own, scores) = (shape_text(&dims), shape_text(scores));
        let predicate = format!("cannot broadcast mask {own} to scores {scores}: {a} vs {b}");
        let fault =
            Fault::new("shape::broadcast", predicate).at_operand(mask, format!("shape {own}"));
        cx.report(fault.because([a, b]));
    }
}

impl Attention {
    /// The lowest score that has a weight, relative to its row's largest. Any other weight is far
    /// below the rounding of the sum, and its product with a value could be subnormal, which is a
    /// hundred times as slow on Intel's cores.
    pub fn least_score(dtype: DType) -> f64 {
        if dtype == DType::F64 { -680.0 } else { -70.0 }
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (query_batch, queries, query_features) = matrices(cx, self.query, "query")?;
        let (key_batch, keys, key_features) = matrices(cx, self.key, "key")?;
        let (value_batch, values, features) = matrices(cx, self.value, "value")?;
        agree(
            cx,
            "features",
            [(self.query, "query", query_features), (self.key, "key", key_features)],
        );
        agree(cx, "positions", [(self.key, "key", keys), (self.value, "value", values)]);
        let key_batch = self.with_shared_heads(cx, key_batch)?;
        let value_batch = self.with_shared_heads(cx, value_batch)?;
        let batches = [(self.query, query_batch), (self.key, key_batch), (self.value, value_batch)];
        let batch = rules::broadcast_shapes(cx, "batch", &batches);
        let scores = [&batch[..], &[queries, keys]].concat();
        self.masks.iter().for_each(|&mask| check_mask(cx, mask, &scores));
        Some([&batch[..], &[queries, features]].concat())
    }

    /// The `batch` of the keys or the values, as if each head were repeated for its group.
    fn with_shared_heads(&self, cx: &mut Inference, mut batch: Vec<Dim>) -> Option<Vec<Dim>> {
        if self.group == 1 {
            return Some(batch);
        }
        let Some(heads) = batch.last_mut().filter(|_| self.group > 1) else {
            let must = "be positive, and 1 unless the keys and values have an axis of heads";
            return fail(cx, rules::bad_attribute("group", must));
        };
        let group = cx.attribute("group", self.group);
        *heads = rules::product(cx, &[*heads, group]);
        Some(batch)
    }

    fn attend(&self, frame: &Frame, output: &Output) -> Result<Tensor> {
        let (rows_shape, last) = output.shape.split_at(output.shape.len() - 1);
        let (batch, queries) =
            (&rows_shape[..rows_shape.len() - 1], rows_shape[rows_shape.len() - 1]);
        let key_shape = frame.tensor(self.key)?.shape();
        let (keys, depth) = (key_shape[key_shape.len() - 2], key_shape[key_shape.len() - 1]);
        let (group, mut shared) = (self.group as usize, batch.to_vec());
        if let Some(heads) = shared.last_mut() {
            *heads /= group;
        }
        let query = Rows::of(frame, self.query, batch)?;
        let key = Rows::of(frame, self.key, &shared)?;
        let value = Rows::of(frame, self.value, &shared)?;
        let masks = self.masks.iter().map(|&mask| {
            let is_bools = frame.tensor(mask)?.dtype() == DType::Bool;
            Ok((is_bools, Rows::of(frame, mask, batch)?))
        });
        let masks = masks.collect::<Result<Vec<_>>>()?;

        let least = Attention::least_score(output.dtype);
        let mut sums = vec![0.0; count(&output.shape)];
        for (index, sums) in sums.chunks_mut(last[0]).enumerate() {
            let (matrix, row) = (index / queries, index % queries);
            let score = |column| {
                let (query, key) = (query.row(matrix, row), key.row(matrix / group, column));
                let product: f64 = (0..depth).map(|at| query[at] * key[at]).sum();
                // A large bias absorbs the score, which makes a wholly masked row uniform.
                masks.iter().fold(product * self.scale, |score, (is_bools, mask)| {
                    let mask = mask.row(matrix, row);
                    match (is_bools, mask[column % mask.len()]) {
                        (true, 0.0) => output.intermediate(self.fill),
                        (true, _) => score,
                        (false, bias) => output.intermediate(score + bias),
                    }
                })
            };
            let scores: Vec<f64> = (0..keys).map(score).collect();
            let largest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let power =
                |score: f64| if score - largest < least { 0.0 } else { (score - largest).exp() };
            let total: f64 = scores.iter().copied().map(power).sum();
            let is_masked = scores.iter().all(|&score| score == f64::NEG_INFINITY);
            for (column, score) in scores.into_iter().enumerate() {
                let weight = power(score) / total;
                let is_zero =
                    (self.zero_nan_rows && weight.is_nan()) || (self.zero_masked_rows && is_masked);
                let weight = if is_zero { 0.0 } else { weight };
                accumulate(sums, weight, value.row(matrix / group, column));
            }
        }
        Ok(output.floats(sums))
    }
}

/// An operand as a batch of matrices, broadcast along all but its last axis.
struct Rows {
    elements: Vec<f64>,
    matrices: Vec<usize>,
    rows: usize,
    columns: usize,
}

impl Rows {
    fn of(frame: &Frame, operand: Value, batch: &[usize]) -> Result<Rows> {
        let tensor = frame.tensor(operand)?;
        let mut shape = tensor.shape().to_vec();
        let (columns, rows) = (shape.pop().unwrap_or(1), shape.pop().unwrap_or(1));
        Ok(Rows {
            elements: f64::read(tensor),
            matrices: broadcast_offsets(&shape, batch),
            rows,
            columns,
        })
    }

    fn row(&self, matrix: usize, row: usize) -> &[f64] {
        let row = self.matrices[matrix] * self.rows + row % self.rows;
        &self.elements[row * self.columns..][..self.columns]
    }
}

impl Definition for Attention {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let is_bools = |mask| cx.ty(mask).is_tensor() && cx.ty(mask).dtype() == Some(DType::Bool);
        let mut floats = vec![self.query, self.key, self.value];
        floats.extend(self.masks.iter().filter(|&&mask| !is_bools(mask)));
        let element = rules::element(cx, &floats, Elements::Floats)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| self.attend(frame, output))
    }
}

impl Cost for Attention {
    fn flops(&self, sizes: &Sizes) -> rt_ir::Expr {
        let queries = sizes.elements_of_axes(sizes.result(), |axis, rank| axis + 1 < rank);
        let scores = queries * sizes.extent(self.key, -2);
        // One product makes each score, and another weighs the values by it.
        scores * (sizes.extent(self.query, -1) + sizes.extent(self.value, -1)) * 2
    }
}
