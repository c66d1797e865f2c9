//! Weights that are stored as blocks of narrow codes.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::interfaces::{Cost, Sizes};
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};
use rt_runtime::{DType, Tensor};

use super::Encoding;
use super::numbers::{Output, floats, run};
use super::rules::{self, Elements, bad_rank, fail};

define_op! {
    /// `(code - zero_point) * scale + offset` in `f32`, where each block of codes has its own
    /// parameters. The result's last axis has the blocks one after the other.
    ///
    /// `--fold-constants` leaves a large one as it is, so that the weights stay narrow.
    ///
    /// ```mlir
    /// func.func @main(%codes: tensor<6x2x16xui8>, %scales: tensor<6x2xf16>, %zero: tensor<ui8>)
    ///     -> tensor<6x64xf32> {
    ///   %w = graph.dequantize %codes, %scales, %zero {encoding = "u4"} : tensor<6x64xf32>
    ///   return %w : tensor<6x64xf32>
    /// }
    /// ```
    pub struct Dequantize = "graph.dequantize" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Bytes, whose last two axes are the blocks and the bytes of each.
            codes: Value,
            /// A float for each block, or a scalar.
            scales: Value,
            /// A number for each block, or a scalar.
            zero_points: Value,
            /// A float for each block, or a scalar; 0 by default.
            offsets: Option<Value>,
        }
        attributes {
            /// What the codes are: `u2`, `u4`, `u8`, `i2`, `i4`, `i8`, `e2m1`, `e4m3fn`, `e4m3fnuz`,
            /// `e5m2` or `e5m2fnuz`.
            encoding: Encoding,
        }
        constructor new(codes: Value, scales: Value, zero_points: Value, encoding: Encoding);
    }
}

define_op! {
    /// `input` times the transpose of a matrix that is given as for `graph.dequantize`.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<3x64xf32>, %codes: tensor<6x2x16xui8>, %scales: tensor<6x2xf32>,
    ///                 %zero: tensor<ui8>) -> tensor<3x6xf32> {
    ///   %y = graph.quantized_matmul %x, %codes, %scales, %zero {encoding = "u4"} : tensor<3x6xf32>
    ///   return %y : tensor<3x6xf32>
    /// }
    /// ```
    pub struct QuantizedMatMul = "graph.quantized_matmul" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Rows of `f32`.
            input: Value,
            /// Bytes: the result's columns by the blocks by the bytes of each.
            codes: Value,
            /// A float for each block, or a scalar.
            scales: Value,
            /// A number for each block, or a scalar.
            zero_points: Value,
            /// A float for each block, or a scalar; 0 by default.
            offsets: Option<Value>,
        }
        attributes {
            /// As for `graph.dequantize`.
            encoding: Encoding,
            /// First rounds each block of a row to multiples of its largest magnitude over 127, so
            /// that the products are of bytes. A block that is not finite becomes NaN. The codes
            /// must be integers, and at most 512 to a block.
            round_input: bool = false,
        }
        constructor new(input: Value, codes: Value, scales: Value, zero_points: Value, encoding: Encoding);
        interfaces { Cost }
    }
}

impl Dequantize {
    /// The operands that have a number for each block, or one for all.
    pub fn parameters(&self) -> impl Iterator<Item = Value> + use<> {
        [self.scales, self.zero_points].into_iter().chain(self.offsets)
    }

    fn check_elements(&self, cx: &mut Inference) -> Result<()> {
        require_dtype(cx, self.codes, "codes", DType::U8)?;
        rules::element(cx, &[self.zero_points], Elements::Numbers)?;
        for operand in [self.scales].into_iter().chain(self.offsets) {
            rules::element(cx, &[operand], Elements::Floats)?;
        }
        Ok(())
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let codes = cx.dims(self.codes)?;
        let [ref outer @ .., blocks, bytes] = codes[..] else {
            return fail(cx, bad_rank(self.codes, &codes, "codes", "2 or more"));
        };
        let each = &codes[..codes.len() - 1];
        for parameter in self.parameters() {
            let own = cx.dims(parameter)?;
            let fits = own.len() == each.len()
                && own.iter().zip(each).all(|(&a, &b)| rules::unify(cx, a, b).is_some());
            if !fits && !own.is_empty() {
                let (own_text, blocks) = (shape_text(&own), shape_text(each));
                let predicate = format!("has {own_text} parameters for {blocks} blocks");
                let fault = Fault::new("shape::broadcast", predicate)
                    .at_operand(parameter, format!("shape {own_text}"));
                return fail(cx, fault.because(own.iter().chain(each).copied()));
            }
        }
        let per_byte = cx.attribute("encoding", self.encoding.per_byte());
        Some([outer, &[rules::product(cx, &[blocks, bytes, per_byte])]].concat())
    }

    /// The elements of the result, in order.
    fn elements(&self, frame: &Frame) -> Result<Vec<f32>> {
        let codes = frame.tensor(self.codes)?;
        let bytes = codes.shape()[codes.shape().len() - 1];
        let (scales, zero_points) = (frame.tensor(self.scales)?, frame.tensor(self.zero_points)?);
        let (scales, zero_points) = (floats(scales), floats(zero_points));
        let offsets = self.offsets.map(|it| frame.tensor(it).map(floats)).transpose()?;
        let values: Vec<f32> = (0..=u8::MAX >> (8 - self.encoding.bits()))
            .map(|code| self.encoding.value(code))
            .collect();

        let mut elements = Vec::new();
        for (number, block) in codes.data().chunks(bytes.max(1)).enumerate() {
            let own = |all: &[f64]| all[number % all.len()] as f32;
            let (scale, zero_point) = (own(&scales), own(&zero_points));
            let offset = offsets.as_deref().map_or(-0.0, own);
            for position in 0..bytes * self.encoding.per_byte() as usize {
                let code = self.encoding.code_at(block, position);
                elements.push((values[usize::from(code)] - zero_point) * scale + offset);
            }
        }
        Ok(elements)
    }
}

fn require_dtype(cx: &mut Inference, operand: Value, role: &str, wanted: DType) -> Result<()> {
    let element = rules::element(cx, &[operand], Elements::Any)?;
    if element.dtype() != Some(wanted) {
        let predicate = format!("needs {} for its {role}, but has {element}", Type::from(wanted));
        let fault = Fault::new("type::element", predicate)
            .at_operand(operand, format!("this holds {element}"));
        cx.report(fault.because_of_type(operand));
    }
    Ok(())
}

impl Definition for Dequantize {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        self.check_elements(cx)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, DType::F32.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            Ok(Tensor::from_elements(&output.shape, &self.elements(frame)?))
        })
    }
}

impl QuantizedMatMul {
    /// The most codes in a block whose input is rounded. Its sum is then exact in `f32`.
    pub const MAX_ROUNDED_BLOCK: i64 = 512;
    /// The largest magnitude of a rounded input, in its block's steps.
    pub const STEPS: f32 = 127.0;
    /// A block with no larger magnitude rounds to zeros, since its reciprocal could overflow.
    pub const LEAST_PEAK: f32 = 1e-30;

    /// The product of `input` with the transpose of `weights`.
    pub fn of(input: Value, weights: &Dequantize) -> QuantizedMatMul {
        let &Dequantize { codes, scales, zero_points, offsets, encoding } = weights;
        QuantizedMatMul { input, codes, scales, zero_points, offsets, encoding, round_input: false }
    }

    /// The matrix, with a row for each column of the result.
    pub fn weights(&self) -> Dequantize {
        let &QuantizedMatMul { codes, scales, zero_points, offsets, encoding, .. } = self;
        Dequantize { codes, scales, zero_points, offsets, encoding }
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (input, codes) = (cx.dims(self.input)?, cx.dims(self.codes)?);
        let [columns, _, bytes] = codes[..] else {
            return fail(cx, bad_rank(self.codes, &codes, "codes", 3));
        };
        let Some((&length, rows)) = input.split_last() else {
            return fail(cx, bad_rank(self.input, &input, "input", "1 or more"));
        };
        let most_bytes = QuantizedMatMul::MAX_ROUNDED_BLOCK / self.encoding.per_byte();
        let can_round = self.encoding.float().is_none()
            && bytes.as_constant().is_some_and(|bytes| (1..=most_bytes).contains(&bytes));
        if self.round_input && !can_round {
            let must = "be false unless a block has a fixed number of integer codes, at most 512";
            return fail(cx, rules::bad_attribute("round_input", must));
        }
        let depth = self.weights().shape(cx)?[1];
        if rules::unify(cx, length, depth).is_none() {
            let predicate = format!("cannot multiply rows of {length} by weights for {depth}");
            let fault = Fault::new("shape::contraction", predicate)
                .at_operand(self.input, format!("this has {length} columns"))
                .at_operand(self.codes, format!("this has {depth} codes in a row"));
            cx.report(fault.because([length, depth]));
        }
        Some([rows, &[columns]].concat())
    }

    fn multiply(&self, frame: &Frame, output: &Output) -> Result<Tensor> {
        let (input, weights) = (frame.tensor(self.input)?, self.weights().elements(frame)?);
        let depth = input.shape()[input.shape().len() - 1];
        let &[columns, _, bytes] = frame.tensor(self.codes)?.shape() else {
            unreachable!("the rule checked")
        };
        let mut rows = floats(input);
        if self.round_input {
            rows.chunks_mut(bytes * self.encoding.per_byte() as usize).for_each(round_block);
        }
        let sum = |index: usize| {
            let row = &rows[index / columns * depth..][..depth];
            let column = &weights[index % columns * depth..][..depth];
            row.iter().zip(column).map(|(x, &weight)| x * f64::from(weight)).sum()
        };
        Ok(output.floats((0..output.shape.iter().product()).map(sum)))
    }
}

/// The steps are those of compiled code, in `f32`, so that both break ties alike.
fn round_block(block: &mut [f64]) {
    if block.iter().any(|x| !x.is_finite()) {
        return block.fill(f64::NAN);
    }
    let peak = block.iter().fold(0.0, |peak: f32, &x| peak.max(x.abs() as f32));
    let step = f64::from(peak / QuantizedMatMul::STEPS);
    let factor =
        if peak > QuantizedMatMul::LEAST_PEAK { QuantizedMatMul::STEPS / peak } else { 0.0 };
    for x in block {
        *x = f64::from((*x as f32 * factor).round_ties_even()) * step;
    }
}

impl Definition for QuantizedMatMul {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        require_dtype(cx, self.input, "input", DType::F32)?;
        self.weights().check_elements(cx)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, DType::F32.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| self.multiply(frame, output))
    }
}

impl Cost for QuantizedMatMul {
    fn flops(&self, sizes: &Sizes) -> Expr {
        sizes.elements(sizes.result()) * sizes.extent(self.input, -1) * 2
    }
}
