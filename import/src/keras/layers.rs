//! The table of Keras's layers. Each file lists a family and translates it.

mod activation;
mod attention;
mod basic;
mod function;
mod merge;
mod normalize;
mod operands;
mod recurrent;
mod reshape;
mod signature;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

pub use self::signature::is_impostor;
#[cfg(test)]
pub use self::{activation::NAMED as ACTIVATIONS, function::FUNCTIONS};
use super::call::{self, Argument, Call, Masked};
use super::config::Config;
use super::layer::Layer;
use crate::builder::Builder;
use crate::refusal::{Result, unsupported};

const FAMILIES: &[&[Kind]] = &[
    activation::KINDS,
    attention::KINDS,
    basic::KINDS,
    function::KINDS,
    merge::KINDS,
    normalize::KINDS,
    recurrent::KINDS,
    reshape::KINDS,
    window::KINDS,
];

/// Options that every layer may have, and the endings of those that matter only to training.
const COMMON_OPTIONS: &str =
    "autocast batch_input_shape dtype input_dim input_shape name seed trainable";
const TRAINING_ENDINGS: [&str; 4] = ["constraint", "dropout", "initializer", "regularizer"];

/// In place of the options of a layer whose result depends on none.
const ANY: &str = "*";

/// How the layers of one class become graph ops.
pub struct Kind {
    /// Its classes, with spaces between them.
    pub classes: &'static str,
    /// What is refused, for the support page.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page"))]
    pub limits: &'static str,
    /// Every option and keyword argument that the translation honours, or that cannot change its
    /// result. A layer with any other that is not null or false is refused.
    pub options: &'static str,
    /// Its weights in Keras's order. `bias?use_bias` is there if that option is on, `a?mode:b` if it
    /// is that string, and `a!mean` if it is null. `=a` is not trained.
    weights: &'static str,
    /// How many arguments it reads by position.
    positional: usize,
    masks: Masks,
    is_typed: bool,
    trains_by_default: bool,
    translation: Translation,
}

/// What a layer with one output does with its input's mask.
#[derive(Clone, Copy)]
enum Masks {
    Dropped,
    Kept,
    KeptSinceKeras3,
    /// It would change the result.
    Refused,
}

enum Translation {
    One(fn(&mut Builder, &Call) -> Result<Value>),
    Many(fn(&mut Builder, &Call) -> Result<Vec<Masked>>),
}

/// Layers with one output.
const fn layer(classes: &'static str, translate: fn(&mut Builder, &Call) -> Result<Value>) -> Kind {
    Kind::new(classes, Translation::One(translate))
}

/// Layers with several outputs, or which compute masks.
const fn multi(
    classes: &'static str,
    translate: fn(&mut Builder, &Call) -> Result<Vec<Masked>>,
) -> Kind {
    Kind::new(classes, Translation::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Kind> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(class: &str) -> Option<&'static Kind> {
    static BY_CLASS: LazyLock<HashMap<&str, &Kind>> = LazyLock::new(|| {
        all().flat_map(|kind| kind.classes.split(' ').map(move |class| (class, kind))).collect()
    });
    BY_CLASS.get(class).copied()
}

/// What to call `layer` if it has no translation.
pub fn lacking(layer: &Layer) -> Option<String> {
    if layer.kind.is_none() { Some(layer.class.to_owned()) } else { function::lacking(layer) }
}

impl Kind {
    const fn new(classes: &'static str, translation: Translation) -> Self {
        let masks = Masks::Dropped;
        Self {
            classes,
            limits: "",
            options: "",
            weights: "",
            positional: 1,
            masks,
            is_typed: true,
            trains_by_default: false,
            translation,
        }
    }

    const fn with(self, options: &'static str) -> Self {
        Self { options, ..self }
    }

    const fn weights(self, weights: &'static str) -> Self {
        Self { weights, ..self }
    }

    const fn positional(self, positional: usize) -> Self {
        Self { positional, ..self }
    }

    /// Says that Keras 3.0 to 3.15 save `training=True` for it unasked, and overrule that to predict.
    const fn trains_by_default(self) -> Self {
        Self { trains_by_default: true, ..self }
    }

    const fn masks(self, masks: Masks) -> Self {
        Self { masks, ..self }
    }

    /// Says that the layer does not cast its inputs to the type in its `dtype`.
    const fn untyped(self) -> Self {
        Self { is_typed: false, ..self }
    }

    const fn limits(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    /// The weights of a layer with `config`, and whether training changes each.
    pub fn slots(&self, config: Config) -> Vec<(&'static str, bool)> {
        let present = |slot: &'static str| match (slot.split_once('?'), slot.split_once('!')) {
            (Some((name, condition)), _) => {
                let is_met = match condition.split_once(':') {
                    Some((option, wanted)) => config.0[option] == wanted,
                    None => is_on(&config.0[condition]),
                };
                if is_met { Some(name) } else { None }
            }
            (_, Some((name, option))) => {
                if config.0[option].is_null() {
                    Some(name)
                } else {
                    None
                }
            }
            _ => Some(slot),
        };
        let slots = self.weights.split_whitespace().filter_map(present);
        slots.map(|slot| (slot.trim_start_matches('='), !slot.starts_with('='))).collect()
    }

    pub fn translate(&self, b: &mut Builder, mut call: Call) -> Result<Vec<Masked>> {
        self.check_options(&call)?;
        // A layer of 16-bit floats computes in f32.
        let given = call.masked().ok();
        let declared = if self.is_typed { float_type(call.config)? } else { None };
        if let Some(declared) = declared {
            call.dtype = if declared == DType::F64 { DType::F64 } else { DType::F32 };
            let dtype = call.dtype;
            let mut cast = |&x: &Masked| Ok(cast_floats(b, x, &[declared, dtype]));
            for (_, argument) in &mut call.arguments {
                *argument = argument.map(&mut cast)?;
            }
        }
        let outputs = match self.translation {
            Translation::Many(translate) => translate(b, &call)?,
            Translation::One(translate) => {
                let mask = match (self.masks, call.masked().ok().and_then(|input| input.mask)) {
                    (Masks::Refused, Some(_)) => return Err(unsupported("its input is masked")),
                    (Masks::Kept, mask) => mask,
                    (Masks::KeptSinceKeras3, mask) if call.is_keras_3() => mask,
                    _ => None,
                };
                vec![Masked { value: translate(b, &call)?, mask }]
            }
        };
        // A layer that does nothing gives back the very tensor, and so shares its mask's fate.
        let taken = call.masked().ok().map(|x| x.value);
        let given = given.filter(|x| Some(b.dtype(x.value)) == declared);
        let restore = |y: Masked| match given {
            Some(given) if Some(y.value) == taken => Masked { value: given.value, ..y },
            _ => cast_floats(b, y, declared.as_slice()),
        };
        Ok(outputs.into_iter().map(restore).collect())
    }

    fn check_options(&self, call: &Call) -> Result<()> {
        let is_overruled = self.trains_by_default && ((3, 0)..(3, 16)).contains(&call.version());
        if call.keyword("training").is_some_and(is_given) && !is_overruled {
            return Err(unsupported("it is called in training mode"));
        }
        let positional = call.arguments.iter().filter(|(keyword, _)| keyword.is_empty());
        if positional.skip(self.positional).any(|(_, argument)| is_given(argument)) {
            let help = "give a mask by its keyword, and save a model that has operators such as `+` as .keras";
            return Err(unsupported("it is given further arguments by position").help(help));
        }
        if self.options == ANY {
            Ok(())
        } else {
            check_known(call, &[self.options, "inputs mask training"])
        }
    }
}

/// Refuses an option or a keyword argument that is on, and is in none of the lists of `known` ones.
fn check_known(call: &Call, known: &[&str]) -> Result<()> {
    let options = call.config.0.as_object().into_iter().flatten();
    let options = options.filter(|(_, json)| is_on(json)).map(|(name, _)| name.as_str());
    let keywords =
        call.arguments.iter().filter(|(name, given)| !name.is_empty() && is_given(given));
    let is_known = |name: &str| {
        known.iter().chain([&COMMON_OPTIONS]).any(|list| list.split(' ').any(|known| known == name))
            || TRAINING_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    match options.chain(keywords.map(|&(name, _)| name)).find(|name| !is_known(name)) {
        Some(name) => Err(unsupported(format!("it uses `{name}`"))),
        None => Ok(()),
    }
}

fn is_given(argument: &Argument) -> bool {
    !matches!(argument, Argument::Constant(json) if !is_on(json))
}

fn is_on(option: &Json) -> bool {
    !option.is_null() && *option != false
}

/// The type of float that a layer's `dtype` has it compute in: a name, or a policy with a name.
pub fn float_type(config: Config) -> Result<Option<DType>> {
    let policy = &config.0["dtype"];
    if policy.is_null() {
        return Ok(None);
    }
    let is_plain = policy["class_name"].as_str().is_none_or(|class| !class.contains("Quantized"));
    let name = policy.as_str().or(policy["config"]["name"].as_str()).filter(|_| is_plain);
    let name = name.filter(|name| !name.contains("_from_"));
    let name = name.ok_or_else(|| unsupported("it is quantised"))?;
    Ok(Some(call::dtype(name.trim_start_matches("mixed_"))?).filter(|dtype| dtype.is_float()))
}

/// `x` cast to each of `dtypes` in turn, if it holds floats.
fn cast_floats(b: &mut Builder, x: Masked, dtypes: &[DType]) -> Masked {
    if !b.dtype(x.value).is_float() {
        return x;
    }
    Masked { value: dtypes.iter().fold(x.value, |value, &dtype| b.cast(value, dtype)), ..x }
}

/// The number of spatial axes in a class name such as `Conv2DTranspose`.
fn spatial_rank(call: &Call) -> usize {
    call.layer.class.bytes().find(u8::is_ascii_digit).map_or(2, |digit| (digit - b'0').into())
}

/// The axes of an image that are neither its batch nor its channels.
fn spatial_axes(call: &Call) -> Result<Vec<i64>> {
    let first = if call.config.has_channels_last()? { 1 } else { 2 };
    Ok((first..).take(spatial_rank(call)).collect())
}
