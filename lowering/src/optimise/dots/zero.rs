//! The zero point of one side of a product.

use rt_dialects::arith::Constant;
use rt_dialects::tloop::Write;
use rt_ir::{Module, Type, Value};

use crate::nests::{Access, Body, Factor, NestView, widened};

#[derive(Clone, Copy)]
pub enum Zero<'v> {
    Constant(i64),
    /// An element that is the same for all the terms of a sum.
    Read(&'v Access),
}

impl<'v> Zero<'v> {
    pub fn of(module: &Module, view: &'v NestView, factor: Factor) -> Option<Zero<'v>> {
        let Some(zero) = factor.zero else { return Some(Zero::Constant(0)) };
        Constant::integer_of(module, zero).map(Zero::Constant).or_else(|| {
            let read = view.read_behind(module, zero).filter(|read| !view.is_indirect(read))?;
            let is_shared = read.inner_loops.iter().all(|each| !read.depends_on(each));
            // It will be read outside the sum's conditions.
            let is_safe = view.is_always_in_range(module, read);
            if is_shared && is_safe { Some(Zero::Read(read)) } else { None }
        })
    }

    /// Whether it is one code for the whole tensor, so that it can stand for padding.
    pub fn can_pad(self, module: &Module, is_signed: bool) -> bool {
        match self {
            Zero::Constant(zero) if is_signed => i8::try_from(zero).is_ok(),
            Zero::Constant(zero) => u8::try_from(zero).is_ok(),
            Zero::Read(read) => {
                let is_code = |write: &Access| {
                    let value = module.view::<Write>(write.op).map(|write| write.value);
                    value.and_then(|value| widened(module, value)).is_some_and(|(narrow, sign)| {
                        module.ty(narrow) == Type::int(8) && sign == is_signed
                    })
                };
                let producer = NestView::defining(module, read.tensor);
                read.indices.iter().all(|index| index.as_constant().is_some())
                    && producer.is_some_and(|it| {
                        module.operands(it.op).is_empty() && it.writes.iter().all(is_code)
                    })
            }
        }
    }

    /// Its value as an `i32`.
    pub fn emit(self, body: &mut Body) -> Value {
        match self {
            Zero::Constant(zero) => body.value(Constant::integer(zero, Type::int(32))),
            Zero::Read(read) => body.read(read.tensor, &read.indices),
        }
    }
}
