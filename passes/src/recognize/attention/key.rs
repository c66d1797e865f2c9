//! The keys behind the first product.

use rt_dialects::graph::{Reshape, Transpose};
use rt_ir::{Builder, Module, Value};

/// The keys, with one in each row: a transpose of `source`.
pub struct Key {
    pub source: Value,
    perm: Vec<usize>,
}

impl Key {
    /// From the first product's right side, which has one key in each column.
    pub fn of(module: &Module, columns: Value) -> Option<Key> {
        let rank = module.ty(columns).shape()?.len();
        if let Some(source) = transposed_as_one_batch(module, columns) {
            return Some(Key { source, perm: (0..rank).collect() });
        }
        let (source, mut perm) = match module.producer::<Transpose>(columns) {
            Some(transpose) => (transpose.input, transpose.permutation(rank)?),
            None => (columns, (0..rank).collect()),
        };
        perm.swap(rank - 2, rank - 1);
        Some(Key { source, perm })
    }

    /// Whether `source` has the keys as the op takes them.
    pub fn is_in_order(&self) -> bool {
        self.perm.is_sorted()
    }

    pub fn build(self, b: &mut Builder) -> Value {
        if self.is_in_order() {
            return self.source;
        }
        b.value(Transpose {
            input: self.source,
            perm: self.perm.iter().map(|&axis| axis as i64).collect(),
        })
    }
}

/// PyTorch's exporter transposes by merging the batch's axes, swapping the other two, and
/// splitting the batch again. Gives what `value` is such a transpose of.
fn transposed_as_one_batch(module: &Module, value: Value) -> Option<Value> {
    let swapped = module.producer::<Reshape>(value)?.input;
    let transpose: Transpose = module.producer(swapped)?;
    let source = module.producer::<Reshape>(transpose.input)?.input;
    let (mut shape, merged) =
        (module.ty(source).shape()?.to_vec(), module.ty(transpose.input).shape()?);
    let first = shape.len().checked_sub(2)?;
    let keeps_matrices = merged.len() == 3 && merged[1..] == shape[first..];
    shape.swap(first, first + 1);
    if keeps_matrices
        && transpose.permutation(3)? == [0, 2, 1]
        && module.ty(value).shape()? == shape
    {
        Some(source)
    } else {
        None
    }
}
