//! The `math` dialect.

use inkwell::types::BasicType;
use inkwell::values::InstructionOpcode::FDiv;
use rt_ir::{Op, Result};

use super::emitter::{Val, element, float, int, result_of};
use super::function::Lowering;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn math(&self, op: Op, name: &str) -> Result<Val<'c>> {
        let operands = self.get_all(self.ir.operands(op));
        match name {
            "absi" => Ok(self.magnitude(operands[0])),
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
}
