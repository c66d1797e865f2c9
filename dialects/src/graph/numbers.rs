//! What the ops' reference semantics share. They favour being plainly right over being fast.
//!
//! Floats are computed as `f64` and integers as `i128`, then rounded or wrapped once. An op that
//! only moves elements says which offset each one comes from.

use half::{bf16, f16};
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::{Definition, Result, Value};
use rt_runtime::{Blob, DType, Element, Tensor};

use crate::support::scalar::Scalar;

/// A larger result is refused, since computing it would take many times its size in memory.
const MAX_RESULT_ELEMENTS: usize = 1 << 29;

/// The offset of an element that lies in the padding.
pub(super) const OUTSIDE: usize = usize::MAX;

/// The type of an op's result in one run.
pub(super) struct Output {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

/// Runs `op`. Its type rule first checks this run's operands and gives the result's type, so
/// `compute` may take them to fit, and the result to have at least one element.
pub(super) fn run(
    frame: &mut Frame,
    op: &dyn Definition,
    compute: impl FnOnce(&Frame, &Output) -> Result<Tensor>,
) -> Result<Flow> {
    let ty = Inference::running(frame, op)?[0];
    let output = ty.dtype().zip(ty.static_shape()).map(|(dtype, shape)| Output { dtype, shape });
    let output = output.filter(|output| output.count().is_some_and(|n| n <= MAX_RESULT_ELEMENTS));
    let too_large = || frame.error(format!("the interpreter cannot hold a result of type {ty}"));
    let output = output.ok_or_else(too_large)?;
    let result =
        if output.count() == Some(0) { output.bytes([]) } else { compute(frame, &output)? };
    frame.finish(Datum::Tensor(result))
}

impl Output {
    fn count(&self) -> Option<usize> {
        self.shape.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent))
    }

    /// The result with the given `elements`, each as its bytes.
    pub fn bytes<'a>(&self, elements: impl IntoIterator<Item = &'a [u8]>) -> Tensor {
        let bytes: Vec<u8> = elements.into_iter().flatten().copied().collect();
        self.blob(Blob::new(bytes))
    }

    /// The result with the elements in `data`.
    pub fn blob(&self, data: Blob) -> Tensor {
        Tensor::new(self.dtype, self.shape.clone(), data).expect("the elements fill the shape")
    }

    /// The result whose elements are those of `source` at `offsets`.
    pub fn take(&self, source: &Tensor, offsets: &[usize]) -> Tensor {
        self.take_sums(source, &[0], offsets)
    }

    /// Like [`Output::take`], at every sum of one of `rows` and one of `columns`.
    pub fn take_sums(&self, source: &Tensor, rows: &[usize], columns: &[usize]) -> Tensor {
        let (size, source) = (source.dtype().size(), source.data());
        self.blob(Blob::of_rows(rows.len(), columns.len() * size, |first, run| match size {
            1 => copy_sums::<1>(run, source, &rows[first..], columns),
            2 => copy_sums::<2>(run, source, &rows[first..], columns),
            4 => copy_sums::<4>(run, source, &rows[first..], columns),
            _ => copy_sums::<8>(run, source, &rows[first..], columns),
        }))
    }

    /// `value` as compiled code holds it on the way to this result, where that rounding shows.
    pub fn intermediate(&self, value: f64) -> f64 {
        if self.dtype == DType::F64 { value } else { f64::from(value as f32) }
    }

    /// The result with `values` rounded to its element type. For integers they are truncated.
    pub fn floats(&self, values: impl IntoIterator<Item = f64>) -> Tensor {
        let values = values.into_iter();
        match self.dtype {
            DType::F16 => {
                self.collect(values.map(|it| f16::from_bits(Scalar::F16.round(it) as u16)))
            }
            DType::BF16 => {
                self.collect(values.map(|it| bf16::from_bits(Scalar::BF16.round(it) as u16)))
            }
            DType::F32 => self.collect(values.map(|value| value as f32)),
            DType::F64 => self.collect(values),
            DType::Bool => self.collect(values.map(|value| u8::from(value != 0.0))),
            DType::U64 => self.collect(values.map(|value| {
                if value < 0.0 { (value as i64).cast_unsigned() } else { value as u64 }
            })),
            DType::I64 | DType::U32 => self.wrapped(values.map(|value| (value as i64).into())),
            _ => self.wrapped(values.map(|value| (value as i32).into())),
        }
    }

    /// The result with `values` wrapped to its element type. For bools, all but 0 are true.
    pub fn ints(&self, values: impl IntoIterator<Item = i128>) -> Tensor {
        let values = values.into_iter();
        match self.dtype {
            DType::F32 => self.collect(values.map(|value| value as f32)),
            DType::F16 | DType::BF16 | DType::F64 | DType::Bool => {
                self.floats(values.map(|value| value as f64))
            }
            _ => self.wrapped(values),
        }
    }

    fn wrapped(&self, values: impl Iterator<Item = i128>) -> Tensor {
        let size = self.dtype.size();
        let bytes: Vec<u8> =
            values.flat_map(|it| it.to_le_bytes().into_iter().take(size)).collect();
        self.blob(Blob::new(bytes))
    }

    fn collect<T: Element>(&self, values: impl Iterator<Item = T>) -> Tensor {
        self.blob(Tensor::from_elements(&self.shape, &values.collect::<Vec<_>>()).data().clone())
    }
}

/// Folding the transposes of a model's weights spends all its time here. Neighbouring rows often
/// share their cache lines, so they are copied together.
fn copy_sums<const SIZE: usize>(to: &mut [u8], from: &[u8], rows: &[usize], columns: &[usize]) {
    const BAND: usize = 16;
    let (to, from) = (to.as_chunks_mut::<SIZE>().0, from.as_chunks::<SIZE>().0);
    for (band, rows) in to.chunks_mut(BAND * columns.len()).zip(rows.chunks(BAND)) {
        let rows = &rows[..band.len() / columns.len()];
        for (x, column) in columns.iter().enumerate() {
            for (y, row) in rows.iter().enumerate() {
                band[y * columns.len() + x] = from[row + column];
            }
        }
    }
}

/// The bytes of the element of `tensor` at `offset`.
pub(super) fn bytes_at(tensor: &Tensor, offset: usize) -> &[u8] {
    let size = tensor.dtype().size();
    &tensor.data()[offset * size..][..size]
}

/// The elements of `tensor`, of any type, as floats.
pub(super) fn floats(tensor: &Tensor) -> Vec<f64> {
    match tensor.dtype() {
        DType::F16 => widen::<f16, _>(tensor),
        DType::BF16 => widen::<bf16, _>(tensor),
        DType::F32 => widen::<f32, _>(tensor),
        DType::F64 => widen::<f64, _>(tensor),
        _ => ints(tensor).into_iter().map(|value| value as f64).collect(),
    }
}

/// The elements of `tensor`, of any type, as integers.
pub(super) fn ints(tensor: &Tensor) -> Vec<i128> {
    match tensor.dtype() {
        DType::Bool | DType::U8 => widen::<u8, _>(tensor),
        DType::U16 => widen::<u16, _>(tensor),
        DType::U32 => widen::<u32, _>(tensor),
        DType::U64 => widen::<u64, _>(tensor),
        DType::I8 => widen::<i8, _>(tensor),
        DType::I16 => widen::<i16, _>(tensor),
        DType::I32 => widen::<i32, _>(tensor),
        DType::I64 => widen::<i64, _>(tensor),
        _ => floats(tensor).into_iter().map(|value| value as i128).collect(),
    }
}

fn widen<T: Element + Into<Wide>, Wide>(tensor: &Tensor) -> Vec<Wide> {
    tensor.elements::<T>().iter().map(|&element| element.into()).collect()
}

/// What an op that works alike on floats and integers computes in.
pub(super) trait Number: Copy + Default + PartialOrd {
    fn read(tensor: &Tensor) -> Vec<Self>;
    fn write(output: &Output, values: Vec<Self>) -> Tensor;
    /// `self + a * b`.
    fn plus_product(self, a: Self, b: Self) -> Self;

    fn of(frame: &Frame, value: Value) -> Result<Vec<Self>> {
        frame.tensor(value).map(Self::read)
    }
}

impl Number for f64 {
    fn read(tensor: &Tensor) -> Vec<f64> {
        floats(tensor)
    }

    fn write(output: &Output, values: Vec<f64>) -> Tensor {
        output.floats(values)
    }

    fn plus_product(self, a: f64, b: f64) -> f64 {
        self + a * b
    }
}

impl Number for i128 {
    fn read(tensor: &Tensor) -> Vec<i128> {
        ints(tensor)
    }

    fn write(output: &Output, values: Vec<i128>) -> Tensor {
        output.ints(values)
    }

    fn plus_product(self, a: i128, b: i128) -> i128 {
        self.wrapping_add(a.wrapping_mul(b))
    }
}

/// Adds `scale` times `row` to `sums`.
pub(super) fn accumulate<T: Number>(sums: &mut [T], scale: T, row: &[T]) {
    for (sum, &element) in sums.iter_mut().zip(row) {
        *sum = sum.plus_product(scale, element);
    }
}

/// How far apart the neighbours along each axis of a row-major `shape` are.
pub(super) fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| count(&shape[axis + 1..])).collect()
}

/// The number of elements in `shape`.
pub(super) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
}

/// The offsets of `extent` elements that are `stride` apart.
pub(super) fn steps(extent: usize, stride: usize) -> Vec<usize> {
    (0..extent).map(|index| index * stride).collect()
}

/// Every sum of one offset from each of `axes`, in row-major order. [`OUTSIDE`] is contagious.
pub(super) fn offsets(axes: impl IntoIterator<Item = Vec<usize>>) -> Vec<usize> {
    axes.into_iter().fold(vec![0], |outer, axis| {
        let mut all = Vec::with_capacity(outer.len() * axis.len());
        for base in outer {
            all.extend(axis.iter().map(|&offset| base.saturating_add(offset)));
        }
        all
    })
}

/// For each element of the shape `to`, its offset in a tensor of shape `from` that is broadcast.
pub(super) fn broadcast_offsets(from: &[usize], to: &[usize]) -> Vec<usize> {
    let (strides, added) = (strides(from), to.len() - from.len());
    offsets(to.iter().enumerate().map(|(axis, &extent)| {
        let own = axis.checked_sub(added).filter(|&own| from[own] != 1);
        steps(extent, own.map_or(0, |own| strides[own]))
    }))
}

/// The items of `source` at `offsets`.
pub(super) fn pick<T: Copy>(source: &[T], offsets: &[usize]) -> Vec<T> {
    offsets.iter().map(|&offset| source[offset]).collect()
}

/// The elements of `value`, broadcast to `shape`.
pub(super) fn spread<T: Number>(frame: &Frame, value: Value, shape: &[usize]) -> Result<Vec<T>> {
    let tensor = frame.tensor(value)?;
    let elements = T::read(tensor);
    let is_whole = tensor.shape() == shape;
    Ok(if is_whole { elements } else { pick(&elements, &broadcast_offsets(tensor.shape(), shape)) })
}

/// Splits `shape` for a reduction over `reduced`: the offset at which each group starts, and those
/// of a group's members from its start.
pub(super) fn groups(shape: &[usize], reduced: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let strides = strides(shape);
    let over = |is_reduced: bool| {
        let axes = (0..shape.len()).filter(|axis| reduced.contains(axis) == is_reduced);
        if axes.clone().any(|axis| shape[axis] == 0) {
            Vec::new()
        } else {
            offsets(axes.map(|axis| steps(shape[axis], strides[axis])))
        }
    };
    (over(false), over(true))
}
