//! The ops of `vector` that touch no memory.
//!
//! In a team, each member holds consecutive lanes of every vector, and a copy of every scalar.
//! Only a reduction needs them to meet.

use rt_dialects::scf;
use rt_dialects::vector::{self, Combiner};
use rt_ir::Op;

use super::code::{Code, Scalar, Ty};
use super::float;
use super::kernel::Writer;

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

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

    /// `index`, moved to the first lane that this work-item holds.
    pub fn own_start(&self, index: &Code, width: usize) -> Code {
        if self.grid.team == 1 {
            return index.clone();
        }
        let member = Code::atom("member", self.index_type());
        match width {
            1 => index.infix("+", &member),
            _ => index.infix("+", &member.infix("*", &Code::constant(width as u64, member.ty))),
        }
    }

    /// The position in the whole vector of each lane that this work-item holds.
    pub fn positions(&self, width: usize) -> Code {
        let position = |lane| self.own_start(&Code::constant(lane, self.index_type()), width);
        Code::vector((0..width as u64).map(position).collect())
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
        let start = operands.get(1).cloned();
        if self.grid.team == 1 {
            let first = start.or_else(|| each.next())?;
            return each.try_fold(first, |total, lane| self.arithmetic(&name, &[total, lane]));
        }
        let first = each.next()?;
        let own = each.try_fold(first, |total, lane| self.arithmetic(&name, &[total, lane]))?;
        let total = self.combine_team(op, &name, &own)?;
        start.map_or(Some(total.clone()), |start| self.arithmetic(&name, &[start, total]))
    }

    /// Combines what each member has, as a tree in local memory.
    fn combine_team(&mut self, op: Op, name: &str, own: &Code) -> Option<Code> {
        let (team, ty) = (self.grid.team, own.ty);
        let stored = if ty.scalar == Scalar::Bool { ty.signed() } else { ty };
        let shared = self.fresh("shared", ty);
        self.declarations.push(format!("__local {stored} {shared}[{team}];"));
        let slot = |at: &str| Code::atom(format!("{shared}[{at}]"), ty);
        let pair = self.arithmetic(name, &[slot("member"), slot("member + reach")])?;
        self.line(format!("{} = {own};", slot("member")));
        self.line(BARRIER);
        self.line(format!("for (int reach = {}; reach > 0; reach /= 2) {{", team / 2));
        self.line(format!("if (member < reach) {} = {pair};", slot("member")));
        self.line(BARRIER);
        self.line("}");
        let total = self.name(slot("0"));
        // The next iteration must not overwrite the total before all have read it.
        if self.module.ancestors(op).any(|outer| self.module.is::<scf::For>(outer)) {
            self.line(BARRIER);
        }
        Some(total)
    }
}
