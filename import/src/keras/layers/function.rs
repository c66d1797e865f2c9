//! Functions of `keras.ops` and of TensorFlow, which a functional model records as layers.
//!
//! A function's parameters are arguments of its call or, in Keras 3, options of its layer.

use rt_dialects::graph::{BinaryKind, CompareKind, ReduceKind, Squeeze, Transpose, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

use super::activation::Named;
use super::operands::{Numbers, Places, arguments, converted, in_one_type, operand_type, operands};
use super::{ANY, Kind, layer};
use crate::builder::{Builder, Over};
use crate::compose::activation::Activation;
use crate::compose::strided_slice::{Masks, strided_slice};
use crate::keras::call::{self, Argument, Call};
use crate::keras::config::{FromJson, read};
use crate::keras::layer::{Layer, Origin, origin, snake_case};
use crate::keras::promotion::float_type;
use crate::refusal::{Result, invalid, unsupported};

pub const KINDS: &[Kind] = &[layer("SlicingOpLambda TFOpLambda keras.ops", translate)
    .with(ANY)
    .untyped()
    .positional(usize::MAX)
    .limits("Functions that are not listed below")];

pub struct Function {
    /// Its names in Keras and in TensorFlow, without their modules.
    pub names: &'static str,
    /// The parameters that it honours. Any other that is not null or false is refused.
    parameters: &'static str,
    translate: fn(&mut Builder, &Call) -> Result<Value>,
}

const fn function(
    names: &'static str,
    parameters: &'static str,
    translate: fn(&mut Builder, &Call) -> Result<Value>,
) -> Function {
    Function { names, parameters, translate }
}

/// The keywords under which the first and the second operand may be given.
const FIRST: &str = "a condition features input input_tensor logits t tensor values x x1 xs";
const SECOND: &str = "b x2 y";
const OPERANDS: Places = [(0, FIRST), (1, SECOND)];

macro_rules! of_floats {
    ($names:literal, $kind:ident) => {
        function($names, "", |b, call| {
            let x = floats(b, call)?;
            Ok(b.unary(UnaryKind::$kind, x))
        })
    };
}

macro_rules! logical {
    ($names:literal, $kind:ident) => {
        function($names, SECOND, |b, call| {
            let [lhs, rhs] = converted(b, arguments(call, OPERANDS)?, DType::Bool)?;
            Ok(b.binary(BinaryKind::$kind, lhs, rhs))
        })
    };
}

macro_rules! comparison {
    ($names:literal, $kind:ident) => {
        function($names, SECOND, |b, call| {
            let [lhs, rhs] = operands(b, call, OPERANDS, Numbers::AreTensors)?;
            Ok(b.compare(CompareKind::$kind, lhs, rhs))
        })
    };
}

macro_rules! binary {
    ($names:literal, $kind:ident) => {
        function($names, SECOND, |b, call| {
            let [lhs, rhs] = operands(b, call, OPERANDS, Numbers::Adapt)?;
            Ok(b.binary(BinaryKind::$kind, lhs, rhs))
        })
    };
}

macro_rules! reduction {
    ($names:literal, $kind:ident) => {
        function($names, "axis keepdims", |b, call| reduce(b, call, ReduceKind::$kind))
    };
}

pub const FUNCTIONS: &[Function] = &[
    function("abs absolute", "", |b, call| {
        let x = first(call)?;
        Ok(if b.dtype(x) == DType::Bool { x } else { b.unary(UnaryKind::Abs, x) })
    }),
    of_floats!("cos", Cos),
    of_floats!("exp", Exp),
    of_floats!("floor", Floor),
    of_floats!("log", Log),
    function("logical_not", "", |b, call| {
        let x = b.cast(first(call)?, DType::Bool);
        Ok(b.unary(UnaryKind::Not, x))
    }),
    function("negative", "", |b, call| Ok(b.unary(UnaryKind::Neg, first(call)?))),
    of_floats!("sin", Sin),
    of_floats!("sqrt", Sqrt),
    binary!("add", Add),
    logical!("logical_and", And),
    logical!("logical_or", Or),
    binary!("maximum", Max),
    binary!("minimum", Min),
    binary!("multiply", Mul),
    function("pow power", SECOND, |b, call| {
        let [base, exponent] = operands(b, call, OPERANDS, Numbers::Adapt)?;
        if !b.dtype(exponent).is_float() {
            b.not_negative(exponent, "integer exponent");
        }
        Ok(b.pow(base, exponent))
    }),
    binary!("subtract", Sub),
    comparison!("eq equal", Eq),
    comparison!("greater", Gt),
    comparison!("greater_equal", Ge),
    comparison!("less", Lt),
    comparison!("less_equal", Le),
    comparison!("ne not_equal", Ne),
    reduction!("max reduce_max", Max),
    reduction!("mean reduce_mean", Mean),
    reduction!("min reduce_min", Min),
    reduction!("sum reduce_sum", Sum),
    reduction!("all reduce_all", Min),
    reduction!("any reduce_any", Max),
    function("bias_add", "bias data_format value", |b, call| {
        let [x, bias] = operands(b, call, [(0, "value"), (1, "bias")], Numbers::Adapt)?;
        let has_channels_first =
            call.setting::<&str>(2, "data_format")?.is_some_and(|it| it.starts_with("NC"));
        let bias = if has_channels_first { b.along(bias, 1, x)? } else { bias };
        Ok(b.add(x, bias))
    }),
    function("broadcast_to", "shape", |b, call| {
        let shape = b.ints(&required::<Vec<i64>>(call, 1, "shape")?);
        Ok(b.broadcast_to(first(call)?, shape))
    }),
    function("cast", "", |b, call| {
        Ok(b.explicit_cast(first(call)?, call::dtype(required(call, 1, "dtype")?)?))
    }),
    function("clip clip_by_value", "clip_value_max clip_value_min x_max x_min", |b, call| {
        let low: f64 = required(call, 1, "x_min clip_value_min")?;
        let x = counted(b, call)?;
        Ok(b.clamp(x, low, required::<f64>(call, 2, "x_max clip_value_max")?))
    }),
    function("concat concatenate", "axis", |b, call| {
        let parts = in_one_type(b, &list(call)?);
        Ok(b.concat(&parts, call.setting(1, "axis")?.unwrap_or(0)))
    }),
    function("identity stop_gradient", "", |_, call| first(call)),
    function("divide true_divide truediv", SECOND, |b, call| {
        let arguments = arguments(call, OPERANDS)?;
        let dtype = match operand_type(b, call, arguments, Numbers::Adapt)? {
            // TensorFlow's own division keeps every digit of these.
            DType::I32 | DType::U32 if !call.is_keras_3() => DType::F64,
            dtype => float_type(dtype),
        };
        let [lhs, rhs] = converted(b, arguments, dtype)?;
        Ok(b.div(lhs, rhs))
    }),
    function("expand_dims", "axis", |b, call| {
        Ok(b.unsqueeze(first(call)?, &required::<Vec<i64>>(call, 1, "axis")?))
    }),
    function("gelu", "approximate", |b, call| {
        let is_approximate = call.setting(1, "approximate")?.unwrap_or(false);
        let gelu = if is_approximate { Activation::GeluTanh } else { Activation::Gelu };
        let x = floats(b, call)?;
        Ok(gelu.apply(b, x))
    }),
    function("get_item getitem", "key slice_spec", subscript),
    function("matmul", "b transpose_a transpose_b x2", |b, call| {
        let mut factors = operands(b, call, OPERANDS, Numbers::AreTensors)?;
        let is_byte_matrix = |&x: &Value| b.dtype(x) == DType::I8 && b.known_rank(x) != Some(1);
        if call.is_keras_3() && factors.iter().all(is_byte_matrix) {
            factors = factors.map(|x| b.cast(x, DType::I32));
        }
        for (position, keyword) in [(0, "transpose_a"), (1, "transpose_b")] {
            if call.setting(2 + position, keyword)? == Some(true) {
                factors[position] = b.move_axis(factors[position], -1, -2)?;
            }
        }
        Ok(b.matmul(factors[0], factors[1]))
    }),
    function("ones_like", "", |b, call| fill_like(b, call, 1)),
    function("zeros_like", "", |b, call| fill_like(b, call, 0)),
    function("hard_sigmoid hard_silu relu relu6 selu sigmoid silu softplus tanh", "", |b, call| {
        let name = name(call.layer).unwrap_or_default();
        let x = if name.starts_with("relu") { first(call)? } else { floats(b, call)? };
        Ok(Named::find(call, &name).ok_or_else(|| invalid("it is no activation"))?.apply(b, x))
    }),
    function("reshape", "newshape shape", |b, call| {
        let shape = b.ints(&required::<Vec<i64>>(call, 1, "newshape shape")?);
        Ok(b.reshape(first(call)?, &[shape.into()]))
    }),
    function("softmax", "axis", |b, call| {
        let default = if origin(call.layer.entry) != Origin::Ops { Some(-1) } else { None };
        let axis = call.setting(1, "axis")?.or(default);
        let x = floats(b, call)?;
        Ok(b.softmax(x, axis.ok_or_else(|| unsupported("it spans all axes"))?, false))
    }),
    function("square", "", |b, call| counted(b, call).map(|x| b.mul(x, x))),
    function("compat.v1.squeeze squeeze", "axis", |b, call| {
        Ok(b.emit(Squeeze {
            input: first(call)?,
            axes: call.setting(1, "axis")?.unwrap_or_default(),
        }))
    }),
    function("stack", "axis", |b, call| {
        let parts = in_one_type(b, &list(call)?);
        Ok(b.stack(&parts, call.setting(1, "axis")?.unwrap_or(0)))
    }),
    function("compat.v1.transpose transpose", "axes perm", |b, call| {
        let perm = call.setting(1, "axes perm")?.unwrap_or_default();
        Ok(b.emit(Transpose { input: first(call)?, perm }))
    }),
    function("where", "x2 y", |b, call| {
        let [on_true, on_false] = operands(b, call, [(1, "x x1"), (2, "y x2")], Numbers::Adapt)?;
        let condition = b.cast(first(call)?, DType::Bool);
        Ok(b.select(condition, on_true, on_false))
    }),
];

/// The name of the function that `layer` stands for, if it stands for one.
fn name(layer: &Layer) -> Option<String> {
    if origin(layer.entry) == Origin::Ops {
        return Some(snake_case(layer.class));
    }
    let path = layer.config.0["function"].as_str().filter(|_| layer.class.ends_with("OpLambda"))?;
    // Other modules have functions of the same names, with other meanings.
    let modules = ["__operators__.", "linalg.", "math.", "nn."];
    Some(modules.iter().find_map(|module| path.strip_prefix(module)).unwrap_or(path).to_owned())
}

fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.names.split(' ').any(|known| known == name))
}

/// The function that `layer` stands for, if that has no translation.
pub fn lacking(layer: &Layer) -> Option<String> {
    let name = name(layer).filter(|name| find(name).is_none())?;
    Some(match layer.config.0["function"].as_str() {
        Some(path) => format!("tf.{path}"),
        None => format!("keras.ops.{name}"),
    })
}

fn translate(b: &mut Builder, call: &Call) -> Result<Value> {
    let function = name(call.layer).and_then(|name| find(&name));
    let function = function.ok_or_else(|| invalid("it names no function"))?;
    super::check_known(call, &[function.parameters, FIRST, "function"])?;
    (function.translate)(b, call)
}

fn list(call: &Call) -> Result<Vec<Value>> {
    let is_tensor = |item: &Argument| matches!(item, Argument::Tensor(_));
    match call.argument(0, FIRST) {
        Some(Argument::Tensor(x)) => Ok(vec![x.value]),
        Some(all @ Argument::List(items)) if items.iter().all(is_tensor) => {
            Ok(all.tensors().into_iter().map(|x| x.value).collect())
        }
        _ => Err(unsupported("its input is or includes a constant")),
    }
}

fn first(call: &Call) -> Result<Value> {
    list(call)?.first().copied().ok_or_else(|| invalid("it has no input"))
}

fn required<'a, T: FromJson<'a>>(call: &Call<'a>, position: usize, keywords: &str) -> Result<T> {
    let lacking =
        || invalid(format!("it lacks its `{}`", keywords.split(' ').next().unwrap_or("")));
    call.setting(position, keywords)?.ok_or_else(lacking)
}

/// The first operand, as the floats that a function of floats takes it for.
fn floats(b: &mut Builder, call: &Call) -> Result<Value> {
    let x = first(call)?;
    Ok(b.cast(x, float_type(b.dtype(x))))
}

/// The first operand, with bools as integers.
fn counted(b: &mut Builder, call: &Call) -> Result<Value> {
    let x = first(call)?;
    Ok(if b.dtype(x) == DType::Bool { b.cast(x, DType::I32) } else { x })
}

fn fill_like(b: &mut Builder, call: &Call, number: i64) -> Result<Value> {
    let x = first(call)?;
    // In Keras 2 the option of that name is the layer's, not the function's.
    let is_given = call.is_keras_3() || call.keyword("dtype").is_some();
    let dtype = call.setting(1, "dtype")?.filter(|_| is_given).map(call::dtype).transpose()?;
    let fill = b.value(number, dtype.unwrap_or(b.dtype(x)));
    Ok(b.broadcast_like(fill, x))
}

fn reduce(b: &mut Builder, call: &Call, kind: ReduceKind) -> Result<Value> {
    let x = first(call)?;
    let x = match name(call.layer).as_deref() {
        Some("all" | "any") => b.cast(x, DType::Bool),
        Some("mean") if !b.dtype(x).is_float() => b.cast(x, DType::F32),
        Some("sum") if b.dtype(x) == DType::Bool => b.cast(x, DType::I32),
        Some("sum") if origin(call.layer.entry) == Origin::Ops => match b.dtype(x) {
            DType::U8 | DType::U16 => b.cast(x, DType::U32),
            DType::I8 | DType::I16 => b.cast(x, DType::I32),
            _ => x,
        },
        _ => x,
    };
    let axes: Option<Vec<i64>> = call.setting(1, "axis")?;
    let over = axes.as_deref().map_or(Over::ALL, Over::Axes);
    Ok(b.reduce(kind, x, over, call.setting(2, "keepdims")?.unwrap_or(false)))
}

/// `x[...]` with constant subscripts.
fn subscript(b: &mut Builder, call: &Call) -> Result<Value> {
    let Some(Argument::Constant(key)) = call.argument(1, "key slice_spec") else {
        return Err(unsupported("its subscripts are computed"));
    };
    let subscripts = key.as_array().map_or(std::slice::from_ref(*key), Vec::as_slice);
    let (mut masks, mut bounds, mut strides) = (Masks::default(), [vec![], vec![]], Vec::new());
    for (bit, json) in (0..63).map(|index| 1 << index).zip(subscripts) {
        let slice = if json["class_name"] == "__slice__" { &json["config"] } else { json };
        let [mut start, stop, step] =
            ["start", "stop", "step"].map(|name| read::<i64>(name, &slice[name]));
        match json {
            Json::Null => masks.new_axis |= bit,
            _ if json["class_name"] == "__ellipsis__" => masks.ellipsis |= bit,
            Json::Object(_) => {}
            _ => (masks.shrink, start) = (masks.shrink | bit, read("subscript", json)),
        }
        for ((bound, open), bounds) in
            [(start?, &mut masks.begin), (stop?, &mut masks.end)].into_iter().zip(&mut bounds)
        {
            *open |= if bound.is_none() { bit } else { 0 };
            bounds.push(bound.unwrap_or(0));
        }
        strides.push(step?.unwrap_or(1));
    }
    let bounds = bounds.map(|bounds| b.ints(&bounds));
    strided_slice(b, first(call)?, bounds, &strides, masks)
}
