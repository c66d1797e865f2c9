//! The `vector` dialect.

mod dot;
mod fixed_point;

use inkwell::IntPredicate::SLT;
use inkwell::attributes::AttributeLoc;
use inkwell::types::VectorType;
use inkwell::values::InstructionOpcode::{BitCast, Trunc};
use rt_dialects::vector::{self, Combiner};
use rt_ir::{Op, Result, Value};

pub(super) use self::dot::ShortSum;
use super::emitter::{Ty, Val, element, float, int, lanes, result_of, with_lanes};
use super::function::Lowering;
use super::memory::Reach;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn vector(&self, op: Op, name: &str) -> Result<Option<Val<'c>>> {
        let operands = self.ir.operands(op);
        let operand = |position: usize| self.get(operands[position]);
        let result_lanes = || lanes(self.result_ty(op)).expect("the result is a vector");
        Ok(Some(match name {
            "load" => self.read(op, operands[0], &operands[1..]),
            "store" => {
                self.write(operands[0], operands[1], &operands[2..]);
                return Ok(None);
            }
            "maskedload" | "maskedstore" | "gather" | "scatter" => {
                return Ok(self.masked(name, operands));
            }
            "broadcast" => match lanes(operand(0).get_type()) {
                None => self.splat(operand(0), result_lanes()),
                Some(1) => self.shuffle(operand(0), operand(0), (0..result_lanes()).map(|_| 0)),
                Some(_) => operand(0),
            },
            "step" => lane_numbers(self.i64(), result_lanes()),
            "create_mask" => self.prefix_mask(operand(0), result_lanes()),
            "constant_mask" => {
                let bound = self.view::<vector::ConstantMask>(op).sizes.0[0];
                self.prefix_mask(self.index(bound), result_lanes())
            }
            "fma" => {
                let [a, b, c] = [0, 1, 2].map(|position| self.widen(operand(position)));
                self.narrow(self.multiply_add(a, b, c), self.result_ty(op))
            }
            "shape_cast" => operand(0),
            "contract" => self.contract(op),
            "reduction" => self.reduction(op),
            "extract" => {
                let extract: vector::Extract = self.view(op);
                self.extract(
                    operand(0),
                    self.mixed(&extract.dynamic_position, &extract.static_position)[0],
                )
            }
            "insert" => {
                let insert: vector::Insert = self.view(op);
                self.insert(
                    operand(1),
                    self.mixed(&insert.dynamic_position, &insert.static_position)[0],
                    operand(0),
                )
            }
            "shuffle" => self.uneven_shuffle(
                operand(0),
                operand(1),
                &self.view::<vector::Shuffle>(op).mask.0,
            ),
            "bitcast" => self.cast(BitCast, operand(0), self.result_ty(op)),
            _ => return Err(self.no_rule(op)),
        }))
    }

    /// `operands` are the base, its indices, any offsets, the mask, and a vector of elements.
    fn masked(&self, name: &str, operands: &[Value]) -> Option<Val<'c>> {
        let (base, rest) = (operands[0], &operands[1..]);
        let (indices, rest) = rest.split_at(self.ir.ty(base).shape().map_or(0, <[_]>::len));
        let start = self.address(base, indices, Reach::Anywhere);
        let (address, mask, elements) = match self.get_all(rest)[..] {
            [mask, elements] => (start.into(), mask, elements),
            [offsets, mask, elements] => {
                (self.offsets(self.ty(self.ir.ty(base).element()), start, offsets), mask, elements)
            }
            _ => unreachable!("the verifier counted the operands"),
        };
        let (intrinsic, is_read) = match name {
            "maskedload" => ("llvm.masked.load", true),
            "maskedstore" => ("llvm.masked.store", false),
            "gather" => ("llvm.masked.gather", true),
            _ => ("llvm.masked.scatter", false),
        };
        let arguments = if is_read { [address, mask, elements] } else { [elements, address, mask] };
        let call =
            self.call_intrinsic(intrinsic, &[elements.get_type(), address.get_type()], &arguments);
        call.set_alignment_attribute(
            AttributeLoc::Param(u32::from(!is_read)),
            self.alignment(base),
        );
        if is_read { Some(result_of(call)) } else { None }
    }

    /// Clamps `bound` first, so that the lanes can be compared as 32-bit numbers.
    fn prefix_mask(&self, bound: Val<'c>, lanes: u32) -> Val<'c> {
        let bound = match bound.into_int_value().get_sign_extended_constant() {
            Some(known) => int(with_lanes(self.i32(), Some(lanes)), known.clamp(0, lanes.into())),
            None => {
                let bound = self.intrinsic("llvm.smax", &[bound, self.index(0)]);
                let bound = self.intrinsic("llvm.smin", &[bound, self.index(lanes.into())]);
                self.splat(self.cast(Trunc, bound, self.i32()), lanes)
            }
        };
        self.compare_ints(SLT, lane_numbers(self.i32(), lanes), bound)
    }

    /// LLVM shuffles only vectors of one length, so the shorter is padded first.
    fn uneven_shuffle(&self, first: Val<'c>, second: Val<'c>, mask: &[i64]) -> Val<'c> {
        let length = |vector: Val| lanes(vector.get_type()).map_or(1, i64::from);
        let longer = length(first).max(length(second));
        let pad = |vector| match length(vector) {
            own if own == longer => vector,
            own => self.shuffle(
                vector,
                vector,
                (0..longer).map(|lane| if lane < own { lane } else { -1 }),
            ),
        };
        let moved = mask
            .iter()
            .map(|&lane| if lane < length(first) { lane } else { lane - length(first) + longer });
        self.shuffle(pad(first), pad(second), moved)
    }

    fn reduction(&self, op: Op) -> Val<'c> {
        let reduction: vector::Reduction = self.view(op);
        let is_float = self.ir.ty(reduction.vector).element().is_float();
        let operand = |value| if is_float { self.widen(self.get(value)) } else { self.get(value) };
        let (vector, acc) = (operand(reduction.vector), reduction.acc.map(operand));
        let reduce = |name: &str, arguments: &[Val<'c>]| {
            let call = self.call_intrinsic(
                &format!("llvm.vector.reduce.{name}"),
                &[vector.get_type()],
                arguments,
            );
            self.with_fastmath(op, result_of(call))
        };
        let from = |neutral| acc.unwrap_or_else(|| float(element(vector.get_type()), neutral));
        let result = match (reduction.kind, is_float) {
            (Combiner::Add, true) => reduce("fadd", &[from(-0.0), vector]),
            (Combiner::Mul, true) => reduce("fmul", &[from(1.0), vector]),
            (kind, _) => {
                let (intrinsic, combine) = combiner_names(kind);
                let lanes = reduce(intrinsic, &[vector]);
                let with_acc = |acc| {
                    if is_float {
                        self.float_binary(combine, acc, lanes)
                    } else {
                        self.integer_binary(combine, acc, lanes, false)
                    }
                };
                acc.and_then(with_acc).unwrap_or(lanes)
            }
        };
        if is_float { self.narrow(result, self.result_ty(op)) } else { result }
    }
}

/// What LLVM calls the reduction, and what `arith` calls one step of it.
fn combiner_names(kind: Combiner) -> (&'static str, &'static str) {
    match kind {
        Combiner::Add => ("add", "addi"),
        Combiner::Mul => ("mul", "muli"),
        Combiner::And => ("and", "andi"),
        Combiner::Or => ("or", "ori"),
        Combiner::Xor => ("xor", "xori"),
        Combiner::MinUI => ("umin", "minui"),
        Combiner::MaxUI => ("umax", "maxui"),
        Combiner::MinSI => ("smin", "minsi"),
        Combiner::MaxSI => ("smax", "maxsi"),
        Combiner::MinNumF => ("fmin", "minnumf"),
        Combiner::MaxNumF => ("fmax", "maxnumf"),
        Combiner::MinimumF => ("fminimum", "minimumf"),
        Combiner::MaximumF => ("fmaximum", "maximumf"),
    }
}

fn lane_numbers(element: Ty<'_>, lanes: u32) -> Val<'_> {
    VectorType::const_vector(&(0..lanes).map(|lane| int(element, lane.into())).collect::<Vec<_>>())
        .into()
}
