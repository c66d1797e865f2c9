//! Ops that combine many elements.

use rt_dialects::graph::{
    ArgKind, ArgReduce, AvgPool, BatchNorm, Binary, BinaryKind, Cast, Concat, Conv, ConvTranspose,
    Cumulative, CumulativeKind, MatMul, MaxPool, Normalize, Padding, Reduce, ReduceKind, Softmax,
    Unary, UnaryKind,
};
use rt_ir::Value;
use rt_runtime::DType;

use super::graph::{Graph, Theme};

impl Graph {
    pub(super) fn layer(&mut self, input: Value) -> Option<Value> {
        let ((axis, position), keep_dims) = (self.axis(input)?, self.rng.bool());
        match self.rng.u8(..18) {
            0..3 => self.matmul(input),
            3..5 => self.image_layer(input),
            5..8 => {
                let (kind, except) = (self.one_of(ReduceKind::ALL), self.rng.u8(..4) == 0);
                let is_wild = self.is_wild_product(input, Some(position).filter(|_| !except));
                let input = Some(input).filter(|_| kind != ReduceKind::Prod || !is_wild)?;
                self.add_rounding(Reduce { kind, input, axes: vec![axis], except, keep_dims })
            }
            8 => {
                let (kind, last) = (self.one_of(ArgKind::ALL), self.rng.bool());
                self.add(ArgReduce { kind, input: self.exact(input)?, axis, keep_dims, last })
            }
            9 => {
                let kind = self.one_of(CumulativeKind::ALL);
                let is_wild =
                    kind == CumulativeKind::Prod && self.is_wild_product(input, Some(position));
                let input = self.exact(input).filter(|_| !is_wild)?;
                self.add_rounding(Cumulative { kind, input, axis })
            }
            10 => self.add_rounding(Softmax { input, axis, log: keep_dims }),
            11 => self.add_rounding(Normalize {
                input,
                axes: vec![axis],
                epsilon: 0.25,
                center: keep_dims,
            }),
            12 => self.batch_norm(input, position),
            _ if self.rng.u8(..4) == 0 => self.quantized(input),
            _ => self.ordered(input),
        }
    }

    /// A long product of floats overflows or not by its order. Without `axis`, it is along several.
    fn is_wild_product(&self, input: Value, axis: Option<usize>) -> bool {
        let length = axis.and_then(|axis| self.shape(input)[axis].as_constant());
        self.dtype_of(input).is_float() && length.is_none_or(|it| it >= 5)
    }

    pub(super) fn image_layer(&mut self, input: Value) -> Option<Value> {
        let rank = self.shape(input).len().checked_sub(2).filter(|&rank| rank > 0)?;
        let is_usual = self.rng.u8(..4) > 0 && self.theme != Theme::Anything;
        let (kernel, strides, dilations, pads) = if is_usual {
            let (size, stride) = (self.one_of(&[1, 1, 3, 3, 3, 5]), self.one_of(&[1, 1, 1, 2]));
            let pads = if self.rng.u8(..4) > 0 {
                vec![size / 2; 2 * rank]
            } else {
                self.list(2 * rank, 0, size / 2)
            };
            (vec![size; rank], vec![stride; rank], vec![1; rank], pads)
        } else {
            (
                self.list(rank, 1, 4),
                self.list(rank, 1, 3),
                self.list(rank, 1, 2),
                self.list(2 * rank, 0, 2),
            )
        };
        let padding = if is_usual { Padding::Explicit } else { self.one_of(Padding::ALL) };
        let pads = if padding == Padding::Explicit { pads } else { Vec::new() };
        let (channels, flag) = (self.shape(input)[1].as_constant()?, self.rng.bool());
        let (groups, outputs) = match self.rng.u8(..8) {
            0..3 if kernel[0] > 1 => (channels.max(1), self.one_of(&[1, 1, 1, 2])),
            3 if channels % 2 == 0 => (2, self.one_of(&[3, 8, 16])),
            _ => (1, self.one_of(&[1, 5, 8, 16, 24, 32, 37])),
        };
        let (dtype, terms) =
            (self.dtype_of(input), channels / groups * kernel.iter().product::<i64>());
        match self.rng.u8(..14) {
            0 => self.add_rounding(MaxPool {
                input,
                kernel,
                strides,
                dilations,
                pads,
                padding,
                ceil_mode: flag,
            }),
            1 => {
                let (ceil_mode, count_padding) = (self.rng.bool(), flag);
                self.add_rounding(AvgPool {
                    input,
                    kernel,
                    strides,
                    dilations,
                    pads,
                    padding,
                    ceil_mode,
                    count_padding,
                })
            }
            2 => self.batch_norm(input, 1),
            3 => {
                let other = self.one_of(&self.tensors.clone());
                self.add(Concat { inputs: vec![other, input], axis: 1 })
            }
            4 => {
                let weight = self.weight(dtype, &[vec![channels, outputs], kernel].concat(), terms);
                let (output_padding, output_shape, bias) =
                    (self.list(rank, 0, 1), Vec::new(), None);
                self.add_rounding(ConvTranspose {
                    input,
                    weight,
                    bias,
                    strides,
                    dilations,
                    pads,
                    padding,
                    groups,
                    output_padding,
                    output_shape,
                })
            }
            choice => {
                let shape = [vec![groups * outputs, channels / groups], kernel].concat();
                let (input, weight) = match choice {
                    5 | 6 => (self.quantised(input)?, self.quantised_weight(&shape)?),
                    _ => (input, self.weight(dtype, &shape, terms)),
                };
                let bias = if flag {
                    Some(self.weight(self.dtype_of(input), &shape[..1], 1))
                } else {
                    None
                };
                self.add_rounding(Conv {
                    input,
                    weight,
                    bias,
                    strides,
                    dilations,
                    pads,
                    padding,
                    groups,
                })
            }
        }
    }

    pub(super) fn wide_convolution(&mut self, input: Value) -> Option<Value> {
        let (channels, outputs) = (self.shape(input)[1].as_constant()?, self.one_of(&[24, 32, 37]));
        let weight = self.weight(DType::F32, &[outputs, channels, 3, 3], 9 * channels);
        let pads = if self.rng.bool() { vec![1; 4] } else { self.list(4, 0, 2) };
        self.add_rounding(Conv {
            input,
            weight,
            bias: None,
            strides: vec![1, 1],
            dilations: vec![1, 1],
            pads,
            padding: Padding::Explicit,
            groups: 1,
        })
    }

    /// A stage of a U-Net: each extent is about halved and doubled, and so wrapped once more.
    pub(super) fn down_and_up(&mut self, input: Value) -> Option<Value> {
        let (size, ceil_mode) = (self.rng.i64(2..=3), self.rng.bool());
        let (strides, dilations, padding) = (vec![2, 2], vec![1, 1], Padding::Explicit);
        let pads = vec![1, 1, size - 2, size - 2];
        let input = self.add(MaxPool {
            input,
            kernel: vec![size; 2],
            strides: strides.clone(),
            dilations: dilations.clone(),
            pads,
            padding,
            ceil_mode,
        })?;
        let weight = self.weight(DType::F32, &[2, 2, 2, 2], 2);
        let pads = [self.list(2, 0, 1), vec![0, 0]].concat();
        self.add_rounding(ConvTranspose {
            input,
            weight,
            bias: None,
            strides,
            dilations,
            pads,
            padding,
            groups: 1,
            output_padding: vec![0, 0],
            output_shape: Vec::new(),
        })
    }

    fn matmul(&mut self, lhs: Value) -> Option<Value> {
        let (shape, columns) = (self.shape(lhs), self.extent());
        let depth = shape[shape.len() - 1];
        let fixed = depth.as_constant().zip(columns.as_constant());
        let (lhs, rhs) = match (self.rng.u8(..4), fixed) {
            (0, Some((depth, columns))) => {
                (self.quantised(lhs)?, self.quantised_weight(&[depth, columns])?)
            }
            (1, Some((depth, columns))) => {
                (lhs, self.weight(self.dtype_of(lhs), &[depth, columns], depth))
            }
            _ => {
                let batch = &shape[..shape.len().saturating_sub(2)];
                let batch = &batch[self.rng.usize(..=batch.len())..];
                (lhs, self.operand(self.dtype_of(lhs), [batch, &[depth, columns]].concat())?)
            }
        };
        self.add_rounding(MatMul { lhs, rhs })
    }

    /// Bytes in the shape of `x`, widened and less a zero point.
    fn quantised(&mut self, x: Value) -> Option<Value> {
        let dtype = self.one_of(&[DType::I8, DType::U8]);
        let input = if self.dtype_of(x).is_float() {
            self.operand(dtype, self.shape(x).to_vec())?
        } else {
            self.add(Cast { input: x, to: dtype.into() })?
        };
        self.centred(input)
    }

    fn quantised_weight(&mut self, shape: &[i64]) -> Option<Value> {
        let dtype = self.one_of(&[DType::I8, DType::I8, DType::U8]);
        let codes = self.weight(dtype, shape, 1);
        self.centred(codes)
    }

    fn centred(&mut self, codes: Value) -> Option<Value> {
        let (dtype, to) = (self.dtype_of(codes), DType::I32.into());
        let lhs = self.add(Cast { input: codes, to })?;
        let input = match self.rng.u8(..4) {
            0 => return Some(lhs),
            1 => self.partner(codes, dtype)?,
            _ => self.operand(dtype, Vec::new())?,
        };
        let rhs = self.add(Cast { input, to })?;
        self.add(Binary { kind: BinaryKind::Sub, lhs, rhs })
    }

    fn batch_norm(&mut self, input: Value, axis: usize) -> Option<Value> {
        let (dtype, channels) = (self.dtype_of(input), self.shape(input)[axis].as_constant()?);
        let [scale, bias, mean, variance] = [(); 4].map(|()| self.weight(dtype, &[channels], 4));
        let variance = self.add(Unary { kind: UnaryKind::Abs, input: variance })?;
        self.add_rounding(BatchNorm {
            input,
            scale,
            bias,
            mean,
            variance,
            epsilon: 0.25,
            axis: axis as i64,
        })
    }
}
