//! Tensors over NumPy's memory, and NumPy's arrays over ours.

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use rt_compiler::Placement;
use rt_compiler::ir::Diagnostic;
use rt_compiler::runtime::{Blob, DType, Tensor};

/// A name, an element type, a shape, and the bytes in row-major order.
pub type Input = (String, String, Vec<usize>, PyBuffer<u8>);

/// Contiguous bytes that Python keeps in place until this is dropped.
struct Lent(PyBuffer<u8>);

impl AsRef<[u8]> for Lent {
    #[expect(unsafe_code, reason = "reads an array without a copy")]
    fn as_ref(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the buffer is contiguous and this long. That no other thread writes to an
            // array during a call is the caller's duty, as it is for NumPy's own functions.
            len => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), len) },
        }
    }
}

/// Tensors that read the arrays where they are.
pub fn borrowed(inputs: Vec<Input>) -> PyResult<Vec<(String, Tensor)>> {
    let tensor = |(name, dtype, shape, bytes): Input| {
        let dtype = DType::from_name(&dtype).ok_or_else(|| {
            let message = format!("the input `{name}` holds {dtype}, not plain numbers");
            crate::errors::raised(Diagnostic::error("run::input", message))
        })?;
        let data = if bytes.is_c_contiguous() { Some(Blob::new(Lent(bytes))) } else { None };
        let tensor = data.and_then(|data| Tensor::new(dtype, shape, data));
        Ok((name, tensor.ok_or_else(|| PyValueError::new_err("the bytes do not fit the shape"))?))
    };
    inputs.into_iter().map(tensor).collect()
}

pub fn copy(tensor: &Tensor) -> PyResult<Tensor> {
    let data = Blob::try_filled(tensor.data().len(), |bytes| bytes.copy_from_slice(tensor.data()));
    let copy = data.and_then(|data| Tensor::new(tensor.dtype(), tensor.shape().into(), data));
    copy.ok_or_else(|| PyMemoryError::new_err("out of memory for a copy of a tensor"))
}

/// Owns the memory of an array. Unless that is shared, the array may be written to.
#[pyclass(frozen, module = "rtir._native")]
pub struct Output(Tensor);

impl Output {
    /// For the `outputs` of compiled code. On a CPU, each has a block of its own.
    pub fn of_run(outputs: Vec<Tensor>, placement: &Placement) -> PyResult<Vec<Output>> {
        match placement {
            Placement::Threads(_) => Ok(outputs.into_iter().map(Output).collect()),
            Placement::Device { .. } => outputs.iter().map(Output::copied).collect(),
        }
    }

    /// For an array that will be read-only.
    pub fn shared(tensor: Tensor) -> Output {
        Output(tensor)
    }

    /// For one that may be an input or a weight.
    pub fn copied(tensor: &Tensor) -> PyResult<Output> {
        copy(tensor).map(Output)
    }
}

#[pymethods]
impl Output {
    /// The element type, the shape and the address.
    fn layout(&self) -> (&'static str, Vec<usize>, usize) {
        (self.0.dtype().name(), self.0.shape().into(), self.0.data().as_ptr().expose_provenance())
    }
}
