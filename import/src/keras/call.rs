//! One call of a layer, as its translation sees it.

use rt_ir::Value;
use rt_runtime::{DType, Tensor};
use serde_json::Value as Json;

use super::config::{self, Config, FromJson};
use super::files::Saved;
use super::layer::Layer;
use super::layers::float_type;
use crate::builder::Builder;
use crate::refusal::{Result, invalid, unsupported};

/// A tensor, and which of its steps are not padding.
#[derive(Clone, Copy)]
pub struct Masked {
    pub value: Value,
    /// Bools, shaped like `value` without its last axis.
    pub mask: Option<Value>,
}

impl From<Value> for Masked {
    fn from(value: Value) -> Self {
        Self { value, mask: None }
    }
}

/// An argument of a call. A `T` is a tensor, or at first the name of one.
#[derive(Clone)]
pub enum Argument<'a, T = Masked> {
    Tensor(T),
    /// It has a tensor somewhere inside.
    List(Vec<Self>),
    /// The same, in the order of its keys, as Keras flattens it.
    Dictionary(Vec<(&'a str, Self)>),
    Constant(&'a Json),
}

impl<'a, T: Clone> Argument<'a, T> {
    pub fn tensors(&self) -> Vec<T> {
        match self {
            Self::Tensor(tensor) => vec![tensor.clone()],
            Self::List(items) => items.iter().flat_map(Self::tensors).collect(),
            Self::Dictionary(items) => items.iter().flat_map(|(_, item)| item.tensors()).collect(),
            Self::Constant(_) => Vec::new(),
        }
    }

    pub fn map<U>(&self, convert: &mut impl FnMut(&T) -> Result<U>) -> Result<Argument<'a, U>> {
        Ok(match self {
            Self::Tensor(tensor) => Argument::Tensor(convert(tensor)?),
            Self::List(items) => {
                Argument::List(items.iter().map(|item| item.map(convert)).collect::<Result<_>>()?)
            }
            Self::Dictionary(items) => {
                let items = items.iter().map(|(key, item)| Ok((*key, item.map(convert)?)));
                Argument::Dictionary(items.collect::<Result<_>>()?)
            }
            Self::Constant(json) => Argument::Constant(json),
        })
    }
}

/// The arguments of a call, each with its keyword, which is empty for those given by position.
pub type Arguments<'a, T = Masked> = Vec<(&'a str, Argument<'a, T>)>;

#[derive(Clone)]
pub struct Call<'a> {
    pub saved: &'a Saved,
    pub layer: &'a Layer<'a>,
    pub config: Config<'a>,
    pub arguments: Arguments<'a>,
    /// The type of float that the layer computes in.
    pub dtype: DType,
}

impl<'a> Call<'a> {
    pub fn new(saved: &'a Saved, layer: &'a Layer, arguments: Arguments<'a>) -> Self {
        Self { saved, layer, config: layer.config, arguments, dtype: DType::F32 }
    }

    /// A call of `layer`, which is inside this one's, on `inputs`.
    pub fn inner(&self, layer: &'a Layer, inputs: &[Masked]) -> Self {
        let inputs = Argument::List(inputs.iter().copied().map(Argument::Tensor).collect());
        Self { dtype: self.dtype, ..Self::new(self.saved, layer, vec![("", inputs)]) }
    }

    /// Builds the call, under its layer's name.
    pub fn run(mut self, b: &mut Builder) -> Result<Vec<Masked>> {
        let Layer { class, name, kind, .. } = *self.layer;
        self.follow_unmasking(b)?;
        let mut outputs = Vec::new();
        b.node(name, |b| {
            outputs =
                kind.ok_or_else(|| unsupported("it has no translation"))?.translate(b, self)?;
            Ok(outputs.iter().map(|output| output.value).collect())
        })
        .map_err(|refusal| refusal.about(&format!("{class} layer"), name))?;
        Ok(outputs)
    }

    /// Since Keras 3.8, `MultiHeadAttention` takes the masks off the very tensors that it is given,
    /// so a layer that runs after it finds none on them.
    fn follow_unmasking(&mut self, b: &Builder) -> Result<()> {
        let mut unmasked = self.saved.unmasked.borrow_mut();
        let mut strip =
            |&x: &Masked| Ok(if unmasked.contains(&x.value) { x.value.into() } else { x });
        for (_, argument) in &mut self.arguments {
            *argument = argument.map(&mut strip)?;
        }
        if self.layer.class != "MultiHeadAttention" || self.version() < (3, 8) {
            return Ok(());
        }
        // A tensor of another type is cast first, and only that copy loses its mask.
        let own_type = float_type(self.config)?.unwrap_or(DType::F32);
        for (position, keyword) in ["query", "value", "key"].into_iter().enumerate() {
            for x in self.argument(position, keyword).map_or(Vec::new(), Argument::tensors) {
                if x.mask.is_some() && b.dtype(x.value) == own_type {
                    unmasked.insert(x.value);
                }
            }
        }
        Ok(())
    }

    pub fn is_keras_3(&self) -> bool {
        self.saved.version >= 3
    }

    /// Whether a recurrent or time-distributed layer passes its mask on. Since Keras 3.16, the
    /// next layer only gets it if its call names it.
    pub fn passes_sequence_masks(&self) -> bool {
        self.version() < (3, 16)
    }

    /// The major and minor version of the Keras that wrote the file.
    pub fn version(&self) -> (u32, u32) {
        (self.saved.version, self.saved.minor_version)
    }

    pub fn keyword(&self, name: &str) -> Option<&Argument<'a>> {
        let found = self.arguments.iter().find(|(keyword, _)| *keyword == name);
        found.map(|(_, argument)| argument).filter(|a| !matches!(a, Argument::Constant(Json::Null)))
    }

    /// The argument at `position`, or else that with one of the `keywords`.
    pub fn argument(&self, position: usize, keywords: &str) -> Option<&Argument<'a>> {
        let mut positional = self.arguments.iter().filter(|(keyword, _)| keyword.is_empty());
        let given = positional.nth(position).map(|(_, argument)| argument);
        given.or_else(|| keywords.split_whitespace().find_map(|keyword| self.keyword(keyword)))
    }

    /// A constant that is an argument, or else an option under the first of the `keywords`.
    pub fn setting<T: FromJson<'a>>(&self, position: usize, keywords: &str) -> Result<Option<T>> {
        let name = keywords.split(' ').next().unwrap_or_default();
        match self.argument(position, keywords) {
            Some(Argument::Constant(json)) => config::read(name, json),
            Some(_) => Err(unsupported(format!("its `{name}` is computed"))),
            None => {
                keywords.split(' ').find_map(|key| self.config.get(key).transpose()).transpose()
            }
        }
    }

    /// The tensors of the first argument.
    pub fn inputs(&self) -> Vec<Masked> {
        self.argument(0, "inputs x sequences").map_or(Vec::new(), Argument::tensors)
    }

    /// The first input, with the mask that the call gives it, or else its own.
    pub fn masked(&self) -> Result<Masked> {
        let input = *self.inputs().first().ok_or_else(|| invalid("it has no input"))?;
        Ok(Masked { mask: self.tensor("mask").or(input.mask), ..input })
    }

    /// The first input, as floats.
    pub fn input(&self, b: &mut Builder) -> Result<Value> {
        Ok(b.cast(self.masked()?.value, self.dtype))
    }

    pub fn tensor(&self, keyword: &str) -> Option<Value> {
        Some(self.keyword(keyword)?.tensors().first()?.value)
    }

    /// The weight in `slot`, if the layer's options give it one.
    pub fn optional_weight(&self, b: &mut Builder, slot: &str) -> Result<Option<Value>> {
        let Some(index) = self.layer.slots().iter().position(|(name, _)| *name == slot) else {
            return Ok(None);
        };
        let paths = self.layer.weights.as_ref().map_err(Clone::clone)?;
        let path = paths.get(index).ok_or_else(|| invalid(format!("it lacks its {slot}")))?;
        let tensor = self.saved.store.tensor(path)?;
        let weight =
            b.node(&format!("{}/{slot}", self.layer.name), |b| Ok(vec![b.constant(tensor)]))?;
        Ok(Some(b.cast(weight[0], self.dtype)))
    }

    pub fn weight(&self, b: &mut Builder, slot: &str) -> Result<Value> {
        self.optional_weight(b, slot)?.ok_or_else(|| invalid(format!("it lacks its {slot}")))
    }
}

/// A number or a nested list of numbers, as a tensor of `dtype`.
pub fn literal(b: &mut Builder, json: &Json, dtype: DType) -> Result<Value> {
    let uneven = || invalid("it has a constant that is not an array of numbers");
    let (mut shape, mut level) = (Vec::new(), vec![config::elements(json)]);
    while let Some(Json::Array(first)) = level.first() {
        let rows = level.iter().map(|row| row.as_array().filter(|row| row.len() == first.len()));
        shape.push(first.len());
        level =
            rows.collect::<Option<Vec<_>>>().ok_or_else(uneven)?.into_iter().flatten().collect();
    }
    let whole = |json: &&Json| json.as_i64().or_else(|| json.as_bool().map(i64::from));
    let tensor = match level.iter().map(whole).collect::<Option<Vec<_>>>() {
        Some(numbers) => Tensor::from_elements(&shape, &numbers),
        None => {
            let numbers: Option<Vec<f64>> = level.into_iter().map(f64::read).collect();
            Tensor::from_elements(&shape, &numbers.ok_or_else(uneven)?)
        }
    };
    let constant = b.constant(tensor);
    // A number for 16-bit floats keeps the digits of an f32.
    let is_half = matches!(dtype, DType::F16 | DType::BF16);
    let cast = b.cast(constant, if is_half { DType::F32 } else { dtype });
    let folded = b.fold(cast);
    Ok(b.cast(folded, dtype))
}

/// The element type that Keras calls `name`.
pub fn dtype(name: &str) -> Result<DType> {
    let short = [("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("bool", "bool")]
        .into_iter()
        .find_map(|(long, short)| Some(format!("{short}{}", name.strip_prefix(long)?)));
    let found = short.and_then(|short| DType::from_name(&short));
    found.ok_or_else(|| unsupported(format!("its element type is `{name}`")))
}
