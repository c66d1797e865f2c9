//! Functions of `keras.ops` and of TensorFlow, which a functional model records as layers.
//!
//! A function's parameters are arguments of its call or, in Keras 3, options of its layer.

use rt_dialects::graph::{BinaryKind, CompareKind, ReduceKind, Squeeze, Transpose, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

use super::activation::Named;
use super::{ANY, Kind, layer};
use crate::builder::{Builder, Over};
use crate::compose::activation::Activation;
use crate::compose::strided_slice::{Masks, strided_slice};
use crate::keras::call::{self, Argument, Call, literal};
use crate::keras::config::{FromJson, read};
use crate::keras::layer::{Layer, Origin, origin, snake_case};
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

macro_rules! unary {
    ($names:literal, $kind:ident) => {
        function($names, "", |b, call| Ok(b.unary(UnaryKind::$kind, first(call)?)))
    };
}

macro_rules! binary {
    ($names:literal, $method:ident, $kind:expr) => {
        function($names, SECOND, |b, call| {
            let [lhs, rhs] = operands(b, call, [(0, FIRST), (1, SECOND)])?;
            Ok(b.$method($kind, lhs, rhs))
        })
    };
}

macro_rules! reduction {
    ($names:literal, $kind:ident) => {
        function($names, "axis keepdims", |b, call| reduce(b, call, ReduceKind::$kind))
    };
}

pub const FUNCTIONS: &[Function] = &[
    unary!("abs absolute", Abs),
    unary!("cos", Cos),
    unary!("exp", Exp),
    unary!("floor", Floor),
    unary!("log", Log),
    unary!("logical_not", Not),
    unary!("negative", Neg),
    unary!("sin", Sin),
    unary!("sqrt", Sqrt),
    binary!("add", binary, BinaryKind::Add),
    binary!("logical_and", binary, BinaryKind::And),
    binary!("logical_or", binary, BinaryKind::Or),
    binary!("maximum", binary, BinaryKind::Max),
    binary!("minimum", binary, BinaryKind::Min),
    binary!("multiply", binary, BinaryKind::Mul),
    binary!("pow power", binary, BinaryKind::Pow),
    binary!("subtract", binary, BinaryKind::Sub),
    binary!("eq equal", compare, CompareKind::Eq),
    binary!("greater", compare, CompareKind::Gt),
    binary!("greater_equal", compare, CompareKind::Ge),
    binary!("less", compare, CompareKind::Lt),
    binary!("less_equal", compare, CompareKind::Le),
    binary!("ne not_equal", compare, CompareKind::Ne),
    reduction!("max reduce_max", Max),
    reduction!("mean reduce_mean", Mean),
    reduction!("min reduce_min", Min),
    reduction!("sum reduce_sum", Sum),
    reduction!("all reduce_all", Min),
    reduction!("any reduce_any", Max),
    function("broadcast_to", "shape", |b, call| {
        let shape = b.ints(&required::<Vec<i64>>(call, 1, "shape")?);
        Ok(b.broadcast(first(call)?, &[shape.into()]))
    }),
    function("cast", "", |b, call| {
        Ok(b.cast(first(call)?, call::dtype(required(call, 1, "dtype")?)?))
    }),
    function("clip clip_by_value", "clip_value_max clip_value_min x_max x_min", |b, call| {
        let low: f64 = required(call, 1, "x_min clip_value_min")?;
        Ok(b.clamp(first(call)?, low, required::<f64>(call, 2, "x_max clip_value_max")?))
    }),
    function("concat concatenate", "axis", |b, call| {
        Ok(b.concat(&list(call)?, call.setting(1, "axis")?.unwrap_or(0)))
    }),
    function("identity stop_gradient", "", |_, call| first(call)),
    function("divide true_divide truediv", SECOND, |b, call| {
        let [lhs, rhs] = promoted(b, call, [(0, FIRST), (1, SECOND)], true)?;
        Ok(b.div(lhs, rhs))
    }),
    function("expand_dims", "axis", |b, call| {
        Ok(b.unsqueeze(first(call)?, &required::<Vec<i64>>(call, 1, "axis")?))
    }),
    function("gelu", "approximate", |b, call| {
        let is_approximate = call.setting(1, "approximate")?.unwrap_or(false);
        let gelu = if is_approximate { Activation::GeluTanh } else { Activation::Gelu };
        Ok(gelu.apply(b, first(call)?))
    }),
    function("get_item getitem", "key slice_spec", subscript),
    function("matmul", "b transpose_a transpose_b x2", |b, call| {
        let mut factors = operands(b, call, [(0, FIRST), (1, SECOND)])?;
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
        let named = Named::find(call, &name(call.layer).unwrap_or_default());
        Ok(named.ok_or_else(|| invalid("it is no activation"))?.apply(b, first(call)?))
    }),
    function("reshape", "newshape shape", |b, call| {
        let shape = b.ints(&required::<Vec<i64>>(call, 1, "newshape shape")?);
        Ok(b.reshape(first(call)?, &[shape.into()]))
    }),
    function("softmax", "axis", |b, call| {
        let default = (origin(call.layer.entry) != Origin::Ops).then_some(-1);
        let axis = call.setting(1, "axis")?.or(default);
        Ok(b.softmax(first(call)?, axis.ok_or_else(|| unsupported("it spans all axes"))?, false))
    }),
    function("square", "", |b, call| Ok(b.mul(first(call)?, first(call)?))),
    function("compat.v1.squeeze squeeze", "axis", |b, call| {
        Ok(b.emit(Squeeze {
            input: first(call)?,
            axes: call.setting(1, "axis")?.unwrap_or_default(),
        }))
    }),
    function("stack", "axis", |b, call| {
        Ok(b.stack(&list(call)?, call.setting(1, "axis")?.unwrap_or(0)))
    }),
    function("compat.v1.transpose transpose", "axes perm", |b, call| {
        let perm = call.setting(1, "axes perm")?.unwrap_or_default();
        Ok(b.emit(Transpose { input: first(call)?, perm }))
    }),
    function("where", "x2 y", |b, call| {
        let [on_true, on_false] = operands(b, call, [(1, "x x1"), (2, "y x2")])?;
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

/// Two operands in one element type: the wider of theirs. Either may be a constant.
fn operands(b: &mut Builder, call: &Call, places: [(usize, &str); 2]) -> Result<[Value; 2]> {
    promoted(b, call, places, false)
}

/// Like [`operands`]. With `to_floats`, integers are not wide enough.
fn promoted(
    b: &mut Builder,
    call: &Call,
    places: [(usize, &str); 2],
    to_floats: bool,
) -> Result<[Value; 2]> {
    let [Some(lhs), Some(rhs)] = places.map(|(position, names)| call.argument(position, names))
    else {
        return Err(invalid("it lacks an operand"));
    };
    let tensors = [lhs, rhs].into_iter().flat_map(Argument::tensors).map(|x| b.dtype(x.value));
    let widest =
        tensors.max_by_key(|&dtype| (dtype.is_float(), dtype != DType::Bool, dtype.size()));
    let has_fraction = to_floats
        || [lhs, rhs].iter().any(|x| matches!(x, Argument::Constant(json) if has_floats(json)));
    let dtype = match widest {
        Some(dtype) if dtype.is_float() || !has_fraction => dtype,
        _ if has_fraction => DType::F32,
        _ => DType::I32,
    };
    let mut value = |operand: &Argument| match (operand, &operand.tensors()[..]) {
        (Argument::Constant(json), _) => literal(b, json, dtype),
        (_, [x]) => Ok(b.cast(x.value, dtype)),
        _ => Err(unsupported("an operand is a list of tensors")),
    };
    Ok([value(lhs)?, value(rhs)?])
}

fn has_floats(json: &Json) -> bool {
    json.as_array().map_or(json.is_f64(), |items| items.iter().any(has_floats))
}

fn as_floats(b: &mut Builder, x: Value) -> Value {
    if b.dtype(x).is_float() { x } else { b.cast(x, DType::F32) }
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
        Some("mean") => as_floats(b, x),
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
