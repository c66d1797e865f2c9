//! Functions of single elements.

use rt_dialects::graph::BinaryKind::{self, Add, Div, Max, Min, Mod, Mul, Pow, Sub};
use rt_dialects::graph::CompareKind::{self, Eq, Ge, Gt, Le, Lt, Ne};
use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Operand};
use crate::compose::activation::{Activation, leaky_relu};
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, unsupported};

const SCALAR: &str = "scalar is_int";

pub const OPERATORS: &[Operator] = &[
    op("abs", |b, node| node.unary(b, UnaryKind::Abs)),
    op("ceil", |b, node| node.unary(b, UnaryKind::Ceil)),
    op("cos", |b, node| node.unary(b, UnaryKind::Cos)),
    op("erf", |b, node| node.unary(b, UnaryKind::Erf)),
    op("exp", |b, node| node.unary(b, UnaryKind::Exp)),
    op("floor", |b, node| node.unary(b, UnaryKind::Floor)),
    op("log", |b, node| node.unary(b, UnaryKind::Log)),
    op("negative", |b, node| node.unary(b, UnaryKind::Neg)),
    op("relu", |b, node| node.unary(b, UnaryKind::Relu)),
    op("sigmoid", |b, node| node.unary(b, UnaryKind::Sigmoid)),
    op("sign", |b, node| node.unary(b, UnaryKind::Sign)),
    op("sin", |b, node| node.unary(b, UnaryKind::Sin)),
    op("sqrt", |b, node| node.unary(b, UnaryKind::Sqrt)),
    op("tanh", |b, node| node.unary(b, UnaryKind::Tanh)),
    op("rsqrt", |b, node| node.unary(b, UnaryKind::Sqrt).map(|root| b.div(1, root))),
    op("reciprocal", |b, node| Ok(b.div(1, node.input(0)?))),
    op("square", |b, node| Ok(b.mul(node.input(0)?, node.input(0)?))),
    op("_copy identity BlockGrad stop_gradient", |_, node| node.input(0)),
    op("Dropout", dropout).with("p mode axes cudnn_off").limits("the mode `always`"),
    op("Cast cast", |b, node| Ok(b.explicit_cast(node.input(0)?, node.require("dtype")?)))
        .with("dtype"),
    op("clip", |b, node| {
        Ok(b.clamp(node.input(0)?, node.require::<f64>("a_min")?, node.require::<f64>("a_max")?))
    })
    .with("a_min a_max"),
    op("Activation", activation).with("act_type"),
    op("LeakyReLU", leaky).with("act_type slope lower_bound upper_bound").limits("`rrelu`"),
    op("hard_sigmoid", hard_sigmoid).with("alpha beta"),
    op("broadcast_add broadcast_plus elemwise_add _Plus _plus _add", |b, n| binary(b, n, Add)),
    op("broadcast_sub broadcast_minus elemwise_sub _Minus _minus _sub", |b, n| binary(b, n, Sub)),
    op("broadcast_mul elemwise_mul _Mul _mul", |b, node| binary(b, node, Mul)),
    op("broadcast_div elemwise_div _Div _div", |b, node| binary(b, node, Div)),
    op("broadcast_power _power _Power", |b, node| binary(b, node, Pow)),
    op("broadcast_maximum _maximum _Maximum", |b, node| binary(b, node, Max)),
    op("broadcast_minimum _minimum _Minimum", |b, node| binary(b, node, Min)),
    op("_plus_scalar _PlusScalar", |b, node| binary(b, node, Add)).with(SCALAR),
    op("_minus_scalar _MinusScalar", |b, node| binary(b, node, Sub)).with(SCALAR),
    op("_mul_scalar _MulScalar", |b, node| binary(b, node, Mul)).with(SCALAR),
    op("_div_scalar _DivScalar", |b, node| binary(b, node, Div)).with(SCALAR),
    op("_mod_scalar", modulo).with(SCALAR),
    op("_power_scalar _PowerScalar", |b, node| binary(b, node, Pow)).with(SCALAR),
    op("_maximum_scalar _MaximumScalar", |b, node| binary(b, node, Max)).with(SCALAR),
    op("_minimum_scalar _MinimumScalar", |b, node| binary(b, node, Min)).with(SCALAR),
    op("_rminus_scalar _RMinusScalar", |b, node| reversed(b, node, Sub)).with(SCALAR),
    op("_rdiv_scalar _RDivScalar", |b, node| reversed(b, node, Div)).with(SCALAR),
    op("broadcast_equal _equal _equal_scalar", |b, node| compare(b, node, Eq)).with(SCALAR),
    op("broadcast_not_equal _not_equal _not_equal_scalar", |b, n| compare(b, n, Ne)).with(SCALAR),
    op("broadcast_greater _greater _greater_scalar", |b, node| compare(b, node, Gt)).with(SCALAR),
    op("broadcast_lesser _lesser _lesser_scalar", |b, node| compare(b, node, Lt)).with(SCALAR),
    op("broadcast_greater_equal _greater_equal _greater_equal_scalar", |b, n| compare(b, n, Ge))
        .with(SCALAR),
    op("broadcast_lesser_equal _lesser_equal _lesser_equal_scalar", |b, n| compare(b, n, Le))
        .with(SCALAR),
    op("add_n ElementWiseSum", add_n).with("num_args"),
    op("where", select),
];

/// The second input, or the attribute that stands for it.
fn second(b: &Builder, node: &Node) -> Result<Operand> {
    match node.get::<f64>("scalar")? {
        None => Ok(node.input(1)?.into()),
        // MXNet's versions differ on the type of the result.
        Some(scalar) if !b.dtype(node.input(0)?).is_float() && scalar.fract() != 0.0 => {
            Err(unsupported("it combines integers with a fraction"))
        }
        Some(scalar) => Ok(scalar.into()),
    }
}

fn binary(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    Ok(b.binary(kind, node.input(0)?, second(b, node)?))
}

/// Modulo zero is zero.
fn modulo(b: &mut Builder, node: &Node) -> Result<Value> {
    let (remainder, divisor) = (binary(b, node, Mod)?, second(b, node)?);
    let divisor = b.value(divisor, b.dtype(remainder));
    let is_zero = b.equal(divisor, 0);
    Ok(b.select(is_zero, 0, remainder))
}

fn reversed(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    Ok(b.binary(kind, second(b, node)?, node.input(0)?))
}

/// The result is 0 or 1, in the type of the operands.
fn compare(b: &mut Builder, node: &Node, kind: CompareKind) -> Result<Value> {
    let holds = b.compare(kind, node.input(0)?, second(b, node)?);
    Ok(b.cast_like(holds, node.input(0)?))
}

fn add_n(b: &mut Builder, node: &Node) -> Result<Value> {
    let terms = node.all()?;
    Ok(terms[1..].iter().fold(terms[0], |sum, &term| b.add(sum, term)))
}

/// A condition of rank 1 chooses along the first axis.
fn select(b: &mut Builder, node: &Node) -> Result<Value> {
    let [condition, on_true, on_false] = node.first()?;
    let mut condition = b.cast(condition, DType::Bool);
    if b.rank(condition)? == 1 {
        condition = b.along(condition, 0, on_true)?;
    }
    Ok(b.select(condition, on_true, on_false))
}

fn dropout(_: &mut Builder, node: &Node) -> Result<Value> {
    node.choice("mode", &[("training", ())])?;
    node.input(0)
}

fn activation(b: &mut Builder, node: &Node) -> Result<Value> {
    let kinds = [
        ("relu", Activation::Unary(UnaryKind::Relu)),
        ("sigmoid", Activation::Unary(UnaryKind::Sigmoid)),
        ("tanh", Activation::Unary(UnaryKind::Tanh)),
        ("softrelu", Activation::Unary(UnaryKind::Softplus)),
        ("softsign", Activation::Softsign),
    ];
    node.require::<String>("act_type")?;
    Ok(node.choice("act_type", &kinds)?.apply(b, node.input(0)?))
}

fn leaky(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, slope) = (node.input(0)?, node.get_or("slope", 0.25)?);
    let kinds = [
        ("leaky", Some(Activation::LeakyRelu { slope })),
        ("elu", Some(Activation::Elu { alpha: slope, gain: 1.0 })),
        ("selu", Some(Activation::SELU)),
        ("gelu", Some(Activation::Gelu)),
        ("prelu", None),
    ];
    if let Some(activation) = node.choice("act_type", &kinds)? {
        return Ok(activation.apply(b, x));
    }
    // The axes of the slopes line up with those after the batch, unless there is one for each.
    let (slopes, rank) = (node.input(1)?, b.rank(x)?);
    let slopes = b.trailing_ones(slopes, rank - 1 - b.rank(slopes)?);
    Ok(leaky_relu(b, x, slopes.into()))
}

fn hard_sigmoid(b: &mut Builder, node: &Node) -> Result<Value> {
    let (scale, shift) = (node.get_or("alpha", 0.2)?, node.get_or("beta", 0.5)?);
    Ok(Activation::HardSigmoid { scale, shift }.apply(b, node.input(0)?))
}
