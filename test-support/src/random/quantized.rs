//! Weights in blocks of narrow codes.

use rt_dialects::graph::{Cast, Dequantize, Encoding, Pad, QuantizedMatMul};
use rt_ir::Value;
use rt_runtime::{DType, Tensor};

use super::graph::Graph;

impl Graph {
    pub(super) fn quantized(&mut self, x: Value) -> Option<Value> {
        let length = self.shape(x).last()?.as_constant()?;
        let (encoding, bytes) = (self.one_of(Encoding::ALL), self.one_of(&[1, 3, 4, 16]));
        let block = bytes * encoding.per_byte();
        let each_block = [self.one_of(&[1, 5, 16, 37]), (length + block - 1) / block];
        let weights = self.blocks(encoding, each_block, bytes)?;
        if self.rng.u8(..3) == 0 {
            return self.add_rounding(weights);
        }
        let input = self.add(Cast { input: self.exact(x)?, to: DType::F32.into() })?;
        let pads = self.ints(&[0, each_block[1] * block - length]);
        let input = self.add(Pad { axes: vec![-1], ..Pad::new(input, pads) })?;
        let round_input = encoding.float().is_none() && self.rng.bool();
        self.add_rounding(QuantizedMatMul { round_input, ..QuantizedMatMul::of(input, &weights) })
    }

    fn blocks(
        &mut self,
        encoding: Encoding,
        each_block: [i64; 2],
        bytes: i64,
    ) -> Option<Dequantize> {
        let mut random_bytes = |shape: &[i64], limit: u8| {
            let shape: Vec<usize> = shape.iter().map(|&extent| extent as usize).collect();
            let bytes: Vec<u8> =
                (0..shape.iter().product()).map(|_| self.rng.u8(..=limit)).collect();
            Tensor::from_elements(&shape, &bytes)
        };
        let codes = random_bytes(&[each_block[0], each_block[1], bytes], u8::MAX);
        let zero_points = [random_bytes(&[], 8), random_bytes(&each_block, 8)];
        let zero_points = zero_points.into_iter().nth(self.rng.usize(..2))?;
        let (codes, zero_points) = (self.constant(codes), self.constant(zero_points));
        let scale_type = self.one_of(&[DType::F32, DType::F16]);
        let scales = self.weight(scale_type, &each_block, 1 << 12);
        let offsets = if self.rng.u8(..3) == 0 {
            Some(self.weight(DType::F32, &each_block, 64))
        } else {
            None
        };
        Some(Dequantize { codes, scales, zero_points, offsets, encoding })
    }
}
