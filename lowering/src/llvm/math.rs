//! The `math` dialect.

use inkwell::IntPredicate::{EQ, NE, SGE};
use inkwell::types::BasicType;
use inkwell::values::InstructionOpcode::{And, FDiv, LShr, Mul, Or};
use rt_ir::{Op, Result};

use super::emitter::{Val, element, float, int, int_width, result_of};
use super::function::Lowering;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn math(&self, op: Op, name: &str) -> Result<Val<'c>> {
        let operands = self.get_all(self.ir.operands(op));
        match name {
            "absi" => Ok(self.magnitude(operands[0])),
            "ipowi" => Ok(self.integer_power(operands[0], operands[1])),
            _ => {
                let wide: Vec<_> = operands.iter().map(|&operand| self.widen(operand)).collect();
                let result = self.float_function(name, &wide).ok_or_else(|| self.no_rule(op))?;
                Ok(self.narrow(result, operands[0].get_type()))
            }
        }
    }

    fn float_function(&self, name: &str, operands: &[Val<'c>]) -> Option<Val<'c>> {
        let x = operands[0];
        let is_f32 = element(x.get_type()) == self.context.f32_type().into();
        Some(match name {
            "exp" if is_f32 => self.exp(x, self.target.features().any(|name| name == "avx512f")),
            "log" if is_f32 => self.log(x),
            "tanh" if is_f32 => self.tanh(x),
            "erf" if is_f32 => self.erf(x),
            "rsqrt" => {
                self.binary(FDiv, float(x.get_type(), 1.0), self.intrinsic("llvm.sqrt", &[x]))
            }
            "absf" => self.intrinsic("llvm.fabs", operands),
            "powf" => self.intrinsic("llvm.pow", operands),
            // LLVM uses an instruction where there is one, and otherwise calls libm for each lane.
            "ceil" | "floor" | "trunc" | "round" | "roundeven" | "sqrt" | "copysign" | "fma"
            | "exp" | "exp2" | "log" | "log2" | "log10" | "sin" | "cos" | "tan" | "asin"
            | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" => {
                self.intrinsic(&format!("llvm.{name}"), operands)
            }
            "cbrt" | "expm1" | "log1p" | "erf" | "erfc" | "asinh" | "acosh" | "atanh" => {
                let (symbol, ty) =
                    (format!("{name}{}", if is_f32 { "f" } else { "" }), element(x.get_type()));
                let function = (self.module.get_function(&symbol)).unwrap_or_else(|| {
                    self.module.add_function(&symbol, ty.fn_type(&[ty.into()], false), None)
                });
                self.each_lane(x, |lane| result_of(self.call(function, &[lane])))
            }
            _ => return None,
        })
    }

    fn magnitude(&self, x: Val<'c>) -> Val<'c> {
        let most_negative_is_poison = int(self.integer(1), 0);
        self.intrinsic("llvm.abs", &[x, most_negative_is_poison])
    }

    /// Squares and multiplies for every bit of the exponent, so that lanes need no branch.
    fn integer_power(&self, base: Val<'c>, exponent: Val<'c>) -> Val<'c> {
        let ty = base.get_type();
        let (zero, one) = (int(ty, 0), int(ty, 1));
        let power = (0..int_width(ty)).rev().fold(one, |power, bit| {
            let bit = self.binary(And, self.binary(LShr, exponent, int(ty, bit.into())), one);
            self.binary(
                Mul,
                self.binary(Mul, power, power),
                self.select(self.compare_ints(NE, bit, zero), base, one),
            )
        });
        let is_whole = self.binary(
            Or,
            self.compare_ints(SGE, exponent, zero),
            self.compare_ints(EQ, self.magnitude(base), one),
        );
        self.select(is_whole, power, zero)
    }
}
