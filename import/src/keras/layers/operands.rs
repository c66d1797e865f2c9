//! Bringing the operands of a function to one element type.

use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

use crate::builder::Builder;
use crate::keras::call::{self, Argument, Call, literal};
use crate::keras::config::element_type;
use crate::keras::promotion::{Typed, common_type};
use crate::refusal::{Result, invalid, unsupported};

/// The position of each of two operands, and the keywords under which it may be given instead.
pub type Places = [(usize, &'static str); 2];

/// What a function makes of an operand that is a Python number.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    /// It takes the type of the other operand, if it can.
    Adapt,
    /// It is a tensor of 32 bits.
    AreTensors,
}

/// Two operands in their common type. Either may be a constant.
pub fn operands(
    b: &mut Builder,
    call: &Call,
    places: Places,
    numbers: Numbers,
) -> Result<[Value; 2]> {
    let arguments = arguments(call, places)?;
    let dtype = operand_type(b, call, arguments, numbers)?;
    converted(b, arguments, dtype)
}

pub fn arguments<'c, 'a>(call: &'c Call<'a>, places: Places) -> Result<[&'c Argument<'a>; 2]> {
    match places.map(|(position, keywords)| call.argument(position, keywords)) {
        [Some(lhs), Some(rhs)] => Ok([lhs, rhs]),
        _ => Err(invalid("it lacks an operand")),
    }
}

/// The type in which `arguments` are combined.
pub fn operand_type(
    b: &Builder,
    call: &Call,
    arguments: [&Argument; 2],
    numbers: Numbers,
) -> Result<DType> {
    let mut types = Vec::new();
    for argument in arguments {
        types.extend(argument.tensors().iter().map(|x| Typed::Strong(b.dtype(x.value))));
        let Argument::Constant(json) = argument else { continue };
        // In Keras 2 the function is TensorFlow's, which gives any constant its tensor's type.
        let adapts = !call.is_keras_3() || (numbers == Numbers::Adapt && !json.is_array());
        types.push(match element_type(json) {
            Some(name) => Typed::Strong(call::dtype(name)?),
            None if holds(json, Json::is_boolean) => Typed::Strong(DType::Bool),
            None if holds(json, is_float) && adapts => Typed::Float,
            None if holds(json, is_float) => Typed::Strong(DType::F32),
            None if adapts => Typed::Integer,
            None => Typed::Strong(DType::I32),
        });
    }
    Ok(common_type(&types))
}

/// `arguments` as tensors of `dtype`.
pub fn converted(b: &mut Builder, arguments: [&Argument; 2], dtype: DType) -> Result<[Value; 2]> {
    let mut value = |argument: &Argument| match (argument, &argument.tensors()[..]) {
        (Argument::Constant(json), _) => literal(b, json, dtype),
        (_, [x]) => Ok(b.cast(x.value, dtype)),
        _ => Err(unsupported("an operand is a list of tensors")),
    };
    Ok([value(arguments[0])?, value(arguments[1])?])
}

/// `tensors` in their common type.
pub fn in_one_type(b: &mut Builder, tensors: &[Value]) -> Vec<Value> {
    let dtype = common_type(&Vec::from_iter(tensors.iter().map(|&x| Typed::Strong(b.dtype(x)))));
    tensors.iter().map(|&x| b.cast(x, dtype)).collect()
}

/// Whether `json`, or a number in its nested lists, passes `test`.
fn holds(json: &Json, test: fn(&Json) -> bool) -> bool {
    json.as_array().map_or(test(json), |items| items.iter().any(|item| holds(item, test)))
}

/// JSON has no infinity and no NaN, so those are strings.
fn is_float(json: &Json) -> bool {
    json.is_f64() || json.is_string()
}
