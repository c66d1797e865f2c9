//! The ops of `vector` that touch no memory.

use rt_dialects::vector::{self, Combiner};
use rt_ir::Op;

use super::code::{Code, Ty};
use super::float;
use super::kernel::Writer;

impl Writer<'_> {
    pub fn lanes(&mut self, op: Op, operands: &[Code], to: Ty) -> Option<Code> {
        match (self.module.op_name(op), operands) {
            ("vector.broadcast", [source])
                if self.module.ty(self.module.operands(op)[0]).shape().is_none() =>
            {
                Some(source.splat(to.width))
            }
            ("vector.step", _) => Some(self.positions(to.width)),
            ("vector.create_mask", [count]) => {
                Some(self.positions(to.width).infix("<", &count.splat(to.width)).into_truth())
            }
            ("vector.fma", _) => float::apply(self.helpers, "multiply_add", operands),
            ("vector.reduction", _) => self.reduction(op, operands),
            _ => None,
        }
    }

    /// The position of each of `width` lanes.
    pub fn positions(&self, width: usize) -> Code {
        Code::vector(
            (0..width as u64).map(|lane| Code::constant(lane, self.index_type())).collect(),
        )
    }

    fn reduction(&mut self, op: Op, operands: &[Code]) -> Option<Code> {
        let kind = self.module.view::<vector::Reduction>(op)?.kind;
        let lanes = operands[0].clone();
        let lanes = if lanes.is_variable() { lanes } else { self.name(lanes) };
        let name = match (kind, lanes.ty.is_float()) {
            (Combiner::Add, true) => "addf".into(),
            (Combiner::Mul, true) => "mulf".into(),
            (Combiner::Add | Combiner::Mul | Combiner::And | Combiner::Or | Combiner::Xor, _) => {
                format!("{kind:?}i").to_lowercase()
            }
            _ => format!("{kind:?}").to_lowercase(),
        };
        let mut each = (0..lanes.ty.width).map(|position| lanes.lane(position));
        let first = operands.get(1).cloned().or_else(|| each.next())?;
        each.try_fold(first, |total, lane| self.arithmetic(&name, &[total, lane]))
    }
}
