//! Activations, as layers and as other layers' options.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use serde_json::Value as Json;

use super::{Kind, Masks, layer};
use crate::builder::{Builder, Over};
use crate::compose::activation::{Activation, leaky_relu};
use crate::compose::normalize::finite_peak;
use crate::keras::call::Call;
use crate::keras::layer::Layer;
use crate::refusal::{Refusal, Result, invalid, unsupported};

pub const KINDS: &[Kind] = &[
    layer("Activation", |b, call| {
        let x = call.masked()?.value;
        activate(b, call, x)
    })
    .with("activation")
    .masks(Masks::Kept),
    layer("ELU", |b, call| {
        apply(b, call, Activation::Elu { alpha: call.config.get_or("alpha", 1.0)?, gain: 1.0 })
    })
    .with("alpha")
    .masks(Masks::Kept),
    layer("LeakyReLU", |b, call| {
        let slope = call.config.get_or("negative_slope", call.config.get_or("alpha", 0.3)?)?;
        apply(b, call, Activation::LeakyRelu { slope })
    })
    .with("alpha negative_slope")
    .masks(Masks::Kept),
    layer("PReLU", |b, call| {
        let (x, slope) = (call.input(b)?, call.weight(b, "alpha")?);
        Ok(leaky_relu(b, x, slope.into()))
    })
    .with("shared_axes")
    .weights("alpha")
    .masks(Masks::Kept),
    layer("ReLU", relu).with("max_value negative_slope threshold").masks(Masks::Kept),
    layer("Softmax", softmax).with("axis").masks(Masks::Refused).limits("Masks"),
    layer("ThresholdedReLU", |b, call| {
        apply(b, call, Activation::ThresholdedRelu { threshold: call.config.get_or("theta", 1.0)? })
    })
    .with("theta")
    .masks(Masks::Kept),
];

#[derive(Clone, Copy)]
pub enum Named {
    Shared(Activation),
    Own(fn(&mut Builder, Value) -> Value),
}

const fn unary(kind: UnaryKind) -> Named {
    Named::Shared(Activation::Unary(kind))
}

const SWISH: Named = Named::Shared(Activation::Swish { alpha: 1.0 });

/// The activation functions, with their default parameters.
pub const NAMED: &[(&str, Named)] = &[
    ("celu", Named::Shared(Activation::Celu { alpha: 1.0 })),
    ("elu", Named::Shared(Activation::Elu { alpha: 1.0, gain: 1.0 })),
    ("exponential", unary(UnaryKind::Exp)),
    ("gelu", Named::Shared(Activation::Gelu)),
    ("hard_shrink", Named::Own(hard_shrink)),
    ("hard_sigmoid", Named::Shared(Activation::HardSigmoid { scale: 1.0 / 6.0, shift: 0.5 })),
    ("hard_silu", Named::Shared(Activation::HardSwish)),
    ("hard_swish", Named::Shared(Activation::HardSwish)),
    ("hard_tanh", Named::Own(|b, x| b.clamp(x, -1, 1))),
    ("leaky_relu", Named::Shared(Activation::LeakyRelu { slope: 0.2 })),
    ("linear", Named::Shared(Activation::Affine { scale: 1.0, shift: 0.0 })),
    ("log_sigmoid", Named::Own(log_sigmoid)),
    ("log_softmax", Named::Own(|b, x| b.softmax(x, -1, true))),
    ("mish", Named::Shared(Activation::Mish)),
    ("relu", unary(UnaryKind::Relu)),
    ("relu6", Named::Own(|b, x| b.clamp(x, 0, 6))),
    ("selu", Named::Shared(Activation::SELU)),
    ("sigmoid", unary(UnaryKind::Sigmoid)),
    ("silu", SWISH),
    ("soft_shrink", Named::Own(soft_shrink)),
    ("softmax", Named::Own(|b, x| b.softmax(x, -1, false))),
    ("softplus", unary(UnaryKind::Softplus)),
    ("softsign", Named::Shared(Activation::Softsign)),
    ("squareplus", Named::Own(squareplus)),
    ("swish", SWISH),
    ("tanh", unary(UnaryKind::Tanh)),
    ("tanh_shrink", Named::Own(tanh_shrink)),
];

impl Named {
    pub fn find(call: &Call, name: &str) -> Option<Self> {
        if name == "hard_sigmoid" && !call.is_keras_3() {
            return Some(Self::Shared(Activation::HardSigmoid { scale: 0.2, shift: 0.5 }));
        }
        NAMED.iter().find(|(known, _)| *known == name).map(|&(_, named)| named)
    }

    /// The function in the layer's `option`: a name, or a reference to one of the library's own.
    pub fn of(call: &Call, option: &str) -> Result<Self> {
        let json = &call.config.0[option];
        let is_ours = |module: &str| {
            matches!(module.split('.').next(), Some("keras" | "tensorflow" | "tf_keras"))
        };
        let name = json.as_str().or(json["config"].as_str());
        let name = if json.is_null() { Some("linear") } else { name };
        // Unlike the activation of that name, the function approximates by default.
        let module = json["module"].as_str().unwrap_or_default();
        let is_function = module.starts_with("keras.") && module.split('.').any(|it| it == "ops");
        if name == Some("gelu") && is_function && call.is_keras_3() {
            return Ok(Self::Shared(Activation::GeluTanh));
        }
        let is_custom = json.is_object() && !json["module"].as_str().is_some_and(is_ours);
        let found = name.filter(|_| !is_custom).and_then(|name| Self::find(call, name));
        found.ok_or_else(|| custom(option, name.or(json["class_name"].as_str()).unwrap_or("?")))
    }

    pub fn apply(self, b: &mut Builder, x: Value) -> Value {
        match self {
            Self::Shared(activation) => activation.apply(b, x),
            Self::Own(apply) => apply(b, x),
        }
    }
}

fn custom(option: &str, name: &str) -> Refusal {
    unsupported(format!("its {option} is a custom or unknown `{name}`"))
        .help("docs/keras.md lists the activations; the code of a custom one is never run")
}

/// Applies the layer's `activation`, which may be a layer itself.
pub fn activate(b: &mut Builder, call: &Call, x: Value) -> Result<Value> {
    let json: &Json = &call.config.0["activation"];
    if !json["config"].is_object() {
        return Ok(Named::of(call, "activation")?.apply(b, x));
    }
    let inner = Layer::new(json);
    if inner.kind.is_none() {
        return Err(custom("activation", inner.class));
    }
    if !inner.slots().is_empty() {
        return Err(unsupported(format!("its activation is a {} with weights", inner.class))
            .help("make that a layer of its own"));
    }
    let outputs = call.inner(&inner, &[x.into()]).run(b)?;
    outputs.first().map(|y| y.value).ok_or_else(|| invalid("its activation has no output"))
}

fn apply(b: &mut Builder, call: &Call, activation: Activation) -> Result<Value> {
    let x = call.input(b)?;
    Ok(activation.apply(b, x))
}

fn relu(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, config) = (call.input(b)?, call.config);
    let (slope, threshold) =
        (config.get_or("negative_slope", 0.0)?, config.get_or("threshold", 0.0)?);
    let mut y = if threshold == 0.0 {
        b.unary(UnaryKind::Relu, x)
    } else {
        Activation::ThresholdedRelu { threshold }.apply(b, x)
    };
    if let Some(ceiling) = config.get::<f64>("max_value")? {
        y = b.min(y, ceiling);
    }
    if slope == 0.0 {
        return Ok(y);
    }
    let shifted = b.affine(x, 1.0, -threshold);
    let below = b.min(shifted, 0);
    let leak = b.mul(below, slope);
    Ok(b.add(y, leak))
}

fn softmax(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, axes) = (call.input(b)?, call.config.get_or("axis", vec![-1])?);
    if let [axis] = axes[..] {
        return Ok(b.softmax(x, axis, false));
    }
    let peak = finite_peak(b, x, Over::Axes(&axes));
    let lowered = b.sub(x, peak);
    let powers = b.unary(UnaryKind::Exp, lowered);
    let total = b.sum(powers, Over::Axes(&axes), true);
    Ok(b.div(powers, total))
}

fn hard_shrink(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.unary(UnaryKind::Abs, x);
    let passes = b.less(0.5, magnitude);
    b.select(passes, x, 0)
}

fn soft_shrink(b: &mut Builder, x: Value) -> Value {
    let core = b.clamp(x, -0.5, 0.5);
    b.sub(x, core)
}

fn tanh_shrink(b: &mut Builder, x: Value) -> Value {
    let tanh = b.unary(UnaryKind::Tanh, x);
    b.sub(x, tanh)
}

fn log_sigmoid(b: &mut Builder, x: Value) -> Value {
    [UnaryKind::Neg, UnaryKind::Softplus, UnaryKind::Neg]
        .into_iter()
        .fold(x, |x, kind| b.unary(kind, x))
}

fn squareplus(b: &mut Builder, x: Value) -> Value {
    let square = b.mul(x, x);
    let raised = b.add(square, 4);
    let root = b.unary(UnaryKind::Sqrt, raised);
    let sum = b.add(x, root);
    b.mul(sum, 0.5)
}
