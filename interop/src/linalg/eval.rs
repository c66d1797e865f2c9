//! Running a structured op on tensors, one point after another.

use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::expr::Atom;
use rt_ir::{Expr, Result};
use rt_tensor::{Blob, Tensor};

use super::{Index, Structure};

/// One operand while the loops run.
struct Operand {
    bytes: Vec<u8>,
    element_size: usize,
    /// The row-major position that a point touches.
    offset: Expr,
}

pub fn run(frame: &mut Frame, structure: &Structure) -> Result<Flow> {
    let (module, op) = (frame.module(), frame.op());
    let (mut shapes, mut operands) = (Vec::new(), Vec::new());
    for (number, value) in structure.operands().enumerate() {
        let (shape, bytes, element_size) = match frame.get(value) {
            Datum::Lanes(scalar) => (Vec::new(), scalar[0].to_le_bytes().to_vec(), 8),
            _ => {
                let tensor = frame.tensor(value)?;
                let shape = tensor.shape().iter().map(|&extent| extent as i64).collect();
                (shape, tensor.data().to_vec(), tensor.dtype().size())
            }
        };
        let axes = shape.iter().zip(structure.indices(number));
        let offset = axes.fold(Expr::ZERO, |outer, (&extent, index)| outer * extent + index);
        shapes.push(shape);
        operands.push(Operand { bytes, element_size, offset });
    }

    let extents = structure.extents(&shapes);
    let mut point = vec![0; extents.len()];
    let mut has_point = !extents.contains(&0);
    while has_point {
        run_point(frame, structure, &point, &mut operands)?;
        has_point = advance(&mut point, &extents);
    }

    let outputs = operands.drain(structure.inputs.len()..).zip(&structure.outputs);
    for (result, (operand, &output)) in module.results(op).zip(outputs) {
        let old = frame.tensor(output)?;
        let new = Tensor::new(old.dtype(), old.shape().to_vec(), Blob::new(operand.bytes));
        frame.set(result, Datum::Tensor(new.expect("it has the size of the old one")));
    }
    Ok(Flow::Next)
}

fn run_point(
    frame: &mut Frame,
    structure: &Structure,
    point: &[i64],
    operands: &mut [Operand],
) -> Result<()> {
    let (module, block) = (frame.module(), structure.block(frame.module()));
    for (operand, &argument) in operands.iter_mut().zip(module.arguments(block)) {
        let mut bits = [0; 8];
        let element = operand.element(frame, point)?;
        bits[..element.len()].copy_from_slice(element);
        frame.set(argument, scalar(u64::from_le_bytes(bits)));
    }
    for op in module.ops(block) {
        match module.view::<Index>(op).and_then(|index| point.get(index.dim as usize)) {
            Some(&position) => frame.set(module.result(op), scalar(position as u64)),
            None => _ = frame.run_op(op)?,
        }
    }
    let outputs = &mut operands[structure.inputs.len()..];
    for (operand, &value) in outputs.iter_mut().zip(structure.yielded(module)) {
        let bits = frame.scalar(value)?.to_le_bytes();
        let element = operand.element(frame, point)?;
        element.copy_from_slice(&bits[..element.len()]);
    }
    Ok(())
}

impl Operand {
    fn element(&mut self, frame: &Frame, point: &[i64]) -> Result<&mut [u8]> {
        let offset = self.offset.evaluate(&mut |atom| match atom {
            Atom::Variable(position) => point.get(position as usize).copied(),
            _ => None,
        });
        let offset = offset.and_then(|offset| usize::try_from(offset).ok());
        let element = offset.and_then(|at| self.bytes.chunks_exact_mut(self.element_size).nth(at));
        element.ok_or_else(|| frame.error("an index of this op is out of range"))
    }
}

fn scalar(bits: u64) -> Datum {
    Datum::Lanes(Lanes::from_elem(bits, 1))
}

/// Moves `point` to the next in row-major order. Gives whether there is one.
fn advance(point: &mut [i64], extents: &[i64]) -> bool {
    for (position, &extent) in point.iter_mut().zip(extents).rev() {
        *position += 1;
        if *position < extent {
            return true;
        }
        *position = 0;
    }
    false
}
