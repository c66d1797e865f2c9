//! Tensors of narrow codes, with a scale for each block along one axis.

use rt_dialects::graph::{Dequantize, Encoding};
use rt_ir::Value;
use rt_runtime::{Blob, DType, Tensor};

use crate::builder::{Builder, extents};

/// Codes in row-major order, with no gap between rows.
pub struct Codes {
    pub encoding: Encoding,
    pub shape: Vec<usize>,
    pub data: Blob,
}

impl Codes {
    /// The elements of `tensor`, if they are bytes.
    pub fn of_bytes(tensor: &Tensor) -> Option<Codes> {
        let encoding = match tensor.dtype() {
            DType::U8 => Encoding::U8,
            DType::I8 => Encoding::I8,
            _ => return None,
        };
        Some(Codes { encoding, shape: tensor.shape().to_vec(), data: tensor.data().clone() })
    }

    /// The numbers themselves, in a type that holds them.
    pub fn widened(&self) -> Tensor {
        let positions = 0..self.shape.iter().product();
        let values = positions.map(|at| self.encoding.value(self.encoding.code_at(&self.data, at)));
        if self.encoding.float().is_some() || self.encoding == Encoding::U8 {
            return Tensor::from_elements(&self.shape, &values.collect::<Vec<_>>());
        }
        Tensor::from_elements(&self.shape, &values.map(|it| it as i8).collect::<Vec<_>>())
    }

    /// The real numbers, for blocks of `block` codes along `axis`. `scales` and `zero_points` are
    /// scalars, or have the codes' shape with the number of blocks at that axis.
    pub fn dequantize(
        &self,
        b: &mut Builder,
        axis: usize,
        block: usize,
        scales: Value,
        zero_points: Value,
    ) -> Value {
        let (rank, length) = (self.shape.len() as i64, self.shape[axis]);
        let block = block.min(length).max(1);
        let to_last: Vec<i64> =
            (0..rank).filter(|&it| it != axis as i64).chain([axis as i64]).collect();
        let is_last = to_last.is_sorted();
        let [scales, zero_points] = [scales, zero_points].map(|it| {
            if is_last || b.known_rank(it) == Some(0) { it } else { b.transpose(it, &to_last) }
        });
        let codes = b.constant(self.in_blocks(axis, block));
        let mut reals = b.emit(Dequantize::new(codes, scales, zero_points, self.encoding));

        let stored = block.next_multiple_of(self.encoding.per_byte() as usize);
        if stored != block {
            let blocks = b.replace_axes(
                reals,
                -1,
                1,
                extents![length.div_ceil(block) as i64, stored as i64],
            );
            let blocks = b.slice(blocks, -1, 0, block as i64);
            reals = b.merge_axes(blocks, -2, 2);
        }
        if !length.is_multiple_of(block) {
            reals = b.slice(reals, -1, 0, length as i64);
        }
        if is_last {
            return reals;
        }
        let mut back: Vec<i64> = (0..rank - 1).collect();
        back.insert(axis, rank - 1);
        b.transpose(reals, &back)
    }

    /// The bytes as `graph.dequantize` takes them, with `axis` last.
    fn in_blocks(&self, axis: usize, block: usize) -> Tensor {
        let (per_byte, length) = (self.encoding.per_byte() as usize, self.shape[axis]);
        let (blocks, bytes) = (length.div_ceil(block), block.div_ceil(per_byte));
        let inner: usize = self.shape[axis + 1..].iter().product();
        let shape = [&self.shape[..axis], &self.shape[axis + 1..], &[blocks, bytes]].concat();
        let data = if inner == 1
            && blocks * bytes * per_byte == length
            && block.is_multiple_of(per_byte)
        {
            self.data.clone()
        } else {
            Blob::filled(shape.iter().product(), |packed| {
                for (row, packed) in packed.chunks_mut((blocks * bytes).max(1)).enumerate() {
                    let first = row / inner * length * inner + row % inner;
                    for (number, packed) in packed.chunks_mut(bytes).enumerate() {
                        let start = number * block;
                        for within in 0..block.min(length - start) {
                            let code =
                                self.encoding.code_at(&self.data, first + (start + within) * inner);
                            let bit = within * self.encoding.bits() as usize;
                            packed[bit / 8] |= code << (bit % 8);
                        }
                    }
                }
            })
        };
        Tensor::new(DType::U8, shape, data).expect("the codes fill the shape")
    }
}
