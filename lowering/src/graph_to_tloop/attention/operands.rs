//! Where a tile finds its queries, keys, values and masks.

use rt_dialects::graph::{Attention, BinaryKind};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::super::columns::block_length;
use super::super::lowerer::{Lowerer, broadcast_index};
use super::super::scalars::{Number, Scalars};
use super::Block;
use super::parts::Parts;
use super::tiling::{Tiling, VECTOR_ROWS};
use crate::nests::Body;

pub struct Operands {
    pub op: Attention,
    pub dtype: DType,
    /// The batch of the result.
    batch: &'static [Expr],
    /// The batch of the keys and values, which has one head for each group.
    pub shared_batch: Vec<Expr>,
    /// How many heads share their keys and values.
    pub group: i64,
    pub queries: Expr,
    pub keys: Expr,
    pub parts: Parts,
    /// The features of a query, and of a value.
    pub depth: Expr,
    pub features: Expr,
}

impl Operands {
    pub fn new(lowerer: &Lowerer, op: Attention) -> Operands {
        let matrices = |shape: &'static [Expr]| shape.split_last_chunk().expect("it was inferred");
        let (batch, &[queries, features]) = matrices(lowerer.result_shape());
        let (_, &[keys, depth]) = matrices(lowerer.shape(op.key));
        let has_one_head = |it| matches!(matrices(lowerer.shape(it)).0, [] | [.., Expr::ONE]);

        let (mut group, mut shared_batch) = (op.group, batch.to_vec());
        if let Some(heads) = shared_batch.last_mut() {
            if let Some(all @ 1..) = heads.as_constant()
                && has_one_head(op.key)
                && has_one_head(op.value)
            {
                group = all;
            }
            *heads = heads.floor_div(group);
        }
        let dtype = Number::working_type(lowerer.dtype(op.query));
        let parts = Parts::find(lowerer, &op);
        Operands { op, dtype, batch, shared_batch, group, queries, keys, parts, depth, features }
    }
}

/// The queries of one point of the nest.
pub struct Tile<'a> {
    pub operands: &'a Operands,
    pub tiling: Tiling,
    /// The index into the batch of keys.
    pub batch: &'a [Expr],
    /// Which tile this is, among the heads of the group and among the queries.
    pub place: [Expr; 2],
}

impl Tile<'_> {
    /// How many rows are computed: those that have a query, and the rest of their last vector.
    pub fn rows(&self) -> Expr {
        if !self.tiling.fills_vectors() {
            return self.capacity();
        }
        let vectors = self.used_rows().ceil_div(VECTOR_ROWS);
        vectors.minimum(self.tiling.rows / VECTOR_ROWS) * VECTOR_ROWS
    }

    /// The most rows that any tile has.
    pub fn capacity(&self) -> Expr {
        self.tiling.rows.into()
    }

    /// How many of the rows have a query.
    pub fn used_rows(&self) -> Expr {
        let axis = self.tiling.axis as usize;
        let all = [self.operands.group.into(), self.operands.queries][axis];
        if (self.capacity() - all).is_never_negative() {
            return all;
        }
        block_length(all, self.capacity(), self.place[axis])
    }

    /// The index of `row` and `column` in a tensor that has the batch and the rows of the result.
    pub fn index(&self, row: Expr, column: Expr) -> Vec<Expr> {
        let (axis, mut place) = (self.tiling.axis as usize, self.place);
        place[axis] = place[axis] * self.capacity() + row;
        let mut index = self.batch.to_vec();
        if let Some(head) = index.last_mut() {
            *head = *head * self.operands.group + place[0];
        }
        index.extend([place[1], column]);
        index
    }

    pub fn query(&self, body: &mut Body, row: Expr, feature: Expr) -> Number {
        load_from_batch(
            body,
            self.operands.op.query,
            self.operands.batch,
            &self.index(row, feature),
        )
    }

    pub fn key(&self, body: &mut Body, block: Block, key: Expr, feature: Expr) -> Number {
        let index = [self.batch, &[block.part.offset + block.first + key, feature]].concat();
        load_from_batch(body, block.part.key, &self.operands.shared_batch, &index)
    }

    pub fn value(&self, body: &mut Body, block: Block, key: Expr, feature: Expr) -> Number {
        let index = [self.batch, &[block.part.offset + block.first + key, feature]].concat();
        load_from_batch(body, block.part.value, &self.operands.shared_batch, &index)
    }

    /// `score` after the masks for `row` and `key`.
    pub fn masked(&self, body: &mut Body, mut score: Number, row: Expr, key: Expr) -> Number {
        let Operands { op, batch, queries, keys, .. } = self.operands;
        let (shape, index) = ([batch, &[*queries, *keys][..]].concat(), self.index(row, key));
        for &mask in &op.masks {
            let own = body.module.ty(mask).shape().expect("every tensor is ranked");
            let mask = body.load(mask, &broadcast_index(own, &shape, &index));
            score = if mask.dtype == DType::Bool {
                let fill = body.float(op.fill, score.dtype);
                body.select(mask, score, fill)
            } else {
                body.binary(BinaryKind::Add, score, mask)
            };
        }
        score
    }
}

/// The element at `index` of `tensor`, whose matrices broadcast to `batch`.
fn load_from_batch(body: &mut Body, tensor: Value, batch: &[Expr], index: &[Expr]) -> Number {
    let own = body.module.ty(tensor).shape().expect("every tensor is ranked");
    let (matrix, element) = index.split_at(batch.len());
    let matrix = broadcast_index(&own[..own.len() - 2], batch, matrix);
    body.load(tensor, &[&matrix[..], element].concat())
}
