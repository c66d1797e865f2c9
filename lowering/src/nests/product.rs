//! Sums of products of narrow numbers, as quantised models have them.

use rt_dialects::arith;
use rt_dialects::tloop::{Index, Reduce, ReduceKind};
use rt_ir::{Expr, Module, Op, Type, Value};
use rt_runtime::DType;

use super::{Access, NestView};

/// One side of a product: an element that is widened to 32 bits, less any zero point.
#[derive(Clone, Copy)]
pub struct Factor<'v> {
    /// Where the element comes from.
    pub read: &'v Access,
    /// Whether it is widened with its sign.
    pub is_signed: bool,
    /// What is subtracted from it.
    pub zero: Option<Value>,
    /// What is widened: the element, or a bit field that shifts and masks take from it.
    pub narrow: Value,
}

impl Factor<'_> {
    /// Whether the element is widened as it is stored.
    pub fn is_whole(&self, module: &Module) -> bool {
        module.defining_op(self.narrow) == Some(self.read.op)
    }

    /// The type that it is widened from.
    pub fn dtype(&self, module: &Module) -> Option<DType> {
        if module.ty(self.narrow).is_float() {
            return module.ty(self.narrow).dtype();
        }
        match (self.read.element_bytes(module), self.is_signed) {
            (1, true) => Some(DType::I8),
            (1, false) => Some(DType::U8),
            (2, true) => Some(DType::I16),
            (2, false) => Some(DType::U16),
            _ => None,
        }
    }
}

/// The op that gives `value`, if it shifts or masks its first operand by a number that is not data.
pub fn bit_field_step(module: &Module, value: Value) -> Option<Op> {
    let op = module.defining_op(value)?;
    let is_step = module.is::<arith::ShRUI>(op)
        || module.is::<arith::AndI>(op)
        || module.is::<arith::XOrI>(op);
    if is_step && index_of(module, module.operands(op)[1]).is_some() { Some(op) } else { None }
}

/// The expression that the integer `value` has the low bits of, if it is a constant or an index.
pub fn index_of(module: &Module, value: Value) -> Option<Expr> {
    if let Some(constant) = arith::Constant::integer_of(module, value) {
        return Some(constant.into());
    }
    let wide = module.producer::<arith::TruncI>(value)?.operand;
    let index = module.producer::<arith::IndexCast>(wide)?.operand;
    Some(module.producer::<Index>(index)?.expr())
}

/// The two values whose product the reduction `op` adds up, if those have 32 bits.
pub fn multiplicands(module: &Module, op: Op) -> Option<[Value; 2]> {
    let reduce = module.view::<Reduce>(op).filter(|it| it.kind == ReduceKind::Add)?;
    let term = module.operands(module.last_op(module.entry_block(reduce.body))?)[0];
    let product = module.defining_op(term)?;
    let is_product = module.is::<arith::MulI>(product) || module.is::<arith::MulF>(product);
    match *module.operands(product) {
        [lhs, rhs] if is_product && module.ty(term).bit_width() == Some(32) => Some([lhs, rhs]),
        _ => None,
    }
}

/// The narrower number that `value` extends, and whether it does so with the sign.
pub fn widened(module: &Module, value: Value) -> Option<(Value, bool)> {
    if let Some(float) = module.producer::<arith::ExtF>(value) {
        return Some((float.operand, true));
    }
    let signed = module.producer::<arith::ExtSI>(value).map(|it| (it.operand, true));
    signed.or_else(|| module.producer::<arith::ExtUI>(value).map(|it| (it.operand, false)))
}

impl NestView {
    /// The factors of the reduction `op`, if it is such a sum.
    pub fn factors(&self, module: &Module, op: Op) -> Option<[Factor<'_>; 2]> {
        let factor = |value| {
            let difference = module.producer::<arith::SubI>(value);
            let (code, zero) = difference.map_or((value, None), |it| (it.lhs, Some(it.rhs)));
            let (narrow, is_signed) = widened(module, code)?;
            let mut element = narrow;
            while let Some(step) = bit_field_step(module, element) {
                element = module.operands(step)[0];
            }
            let read = self.read_behind(module, element)?;
            let is_plain = module.parent_op(read.op) == Some(op) && !self.is_indirect(read);
            if is_plain && module.ty(element) != Type::int(1) {
                Some(Factor { read, is_signed, zero, narrow })
            } else {
                None
            }
        };
        let [lhs, rhs] = multiplicands(module, op)?;
        Some([factor(lhs)?, factor(rhs)?])
    }

    /// The read that gives `value`, if one does.
    pub fn read_behind(&self, module: &Module, value: Value) -> Option<&Access> {
        self.reads.iter().find(|read| module.defining_op(value) == Some(read.op))
    }
}
