//! The model's inputs and outputs.

use rt_dialects::func::state::capture;
use rt_dialects::graph::Cast;
use rt_ir::{Attribute, AttributeKind, Dictionary, Expr, FloatKind, Location, Type, Value};
use rt_runtime::DType;

use super::Builder;
use crate::refusal::{Reason, Refusal, Result, list};
use crate::{ONLY_INPUT, fixed_value};

const DECLARED: &str = "rt.declared";

/// An input as the model declares it.
pub struct Input<'a> {
    /// What the user calls it.
    pub name: &'a str,
    /// Its element type.
    pub dtype: DType,
    /// `None` if even the rank is unknown.
    pub shape: Option<Vec<Expr>>,
}

impl Builder<'_> {
    /// Adds the model's inputs, with the shapes and values that the options give them.
    pub fn inputs(&mut self, inputs: &[Input]) -> Result<Vec<Value>> {
        let options = self.options;
        let names = || inputs.iter().map(|input| input.name);
        if let Some(name) = options.input_names().find(|&name| names().all(|known| known != name)) {
            return Err(Refusal::new(
                Reason::UnknownName,
                format!("the model has no input called `{name}`"),
            )
            .help(format!("its inputs are {}", list(names())))
            .suggest(name, names()));
        }
        let fixed =
            |input: &Input| options.fixed_inputs.iter().rfind(|(name, _)| name == input.name);
        let is_only = inputs.iter().filter(|input| fixed(input).is_none()).count() == 1;
        let mut values = Vec::new();
        for input in inputs {
            let Some((name, value)) = fixed(input) else {
                values.push(self.input(input, is_only));
                continue;
            };
            let given = options.input_shapes.iter().rfind(|(named, _)| named == name);
            let shape = given.map(|(_, shape)| shape.as_slice()).or(input.shape.as_deref());
            let tensor = fixed_value(name, value, input.dtype, shape)
                .map_err(|why| Refusal::new(Reason::BadValue, why))?;
            values.extend(self.node(name, |builder| Ok(vec![builder.constant(tensor)]))?);
        }
        Ok(values)
    }

    fn input(&mut self, input: &Input, is_only: bool) -> Value {
        let is_meant = |name: &str| name == input.name || (is_only && name == ONLY_INPUT);
        let element = Type::from(input.dtype);
        let declared = match &input.shape {
            Some(shape) => Type::tensor(shape.clone(), element),
            None => Type::unranked_tensor(element),
        };
        let chosen = self.options.input_shapes.iter().rfind(|(name, _)| is_meant(name));
        let ty = chosen.map_or(declared, |(_, shape)| Type::tensor(shape.clone(), element));
        let mut attributes = port(input.name);
        if ty != declared {
            attributes = attributes.with(DECLARED, Attribute::new(AttributeKind::Type(declared)));
        }
        self.input_attributes.push(attributes);

        let value = self.module.add_argument(self.block, ty, Location::named(input.name));
        self.module.set_value_name(value, Some(input.name.into()));
        if let Some((_, tensor)) =
            self.options.input_values.iter().rfind(|(name, _)| is_meant(name))
        {
            self.assume(value, tensor);
        }
        value
    }

    /// Whether `value` is one of the model's inputs.
    pub fn is_input(&self, value: Value) -> bool {
        self.module.arguments(self.module.entry_block(self.region)).contains(&value)
    }

    /// Whether `value` is an input that a session will keep, perhaps after a cast.
    pub fn is_state(&self, value: Value) -> bool {
        let input = self.module.producer::<Cast>(value).map_or(value, |cast| cast.input);
        let Some(name) = self.module.value_name(input).filter(|_| self.is_input(input)) else {
            return false;
        };
        self.options.state_inputs.iter().any(|pattern| capture(pattern, &name).is_some())
    }

    /// Says that each integer `q` of `value` stands for `scale * (q - zero_point)`. If `value` is an
    /// input, a user who gives it floats is told that.
    pub fn mark_quantized(&mut self, value: Value, scale: f32, zero_point: i64) {
        let inputs = self.module.arguments(self.module.entry_block(self.region));
        if let Some(position) = inputs.iter().position(|&input| input == value) {
            self.input_attributes[position] = self.input_attributes[position]
                .with("rt.scale", Attribute::float(scale.into(), Type::float(FloatKind::F32)))
                .with("rt.zero_point", Attribute::integer(zero_point, Type::int(64)));
        }
    }

    /// Makes `value` the next output of the model.
    pub fn output(&mut self, name: &str, value: Value) {
        self.outputs.push((port(name), value));
    }

    /// Like [`Builder::output`], for one that the model declares to have `shape`. Nothing is
    /// checked against that, since it is often stale, but advice on sizes prefers to keep it.
    pub fn declared_output(&mut self, name: &str, value: Value, shape: &[Expr]) {
        let ty = self.module.ty(value);
        let numbers: Vec<Expr> =
            shape.iter().map(|it| it.as_constant().map_or(Expr::UNKNOWN, Expr::from)).collect();
        let inferred = ty.shape().unwrap_or_default();
        let is_news =
            |(axis, size): (usize, &Expr)| size.is_known() && inferred.get(axis) != Some(size);
        let mut attributes = port(name);
        if numbers.iter().enumerate().any(is_news) {
            let declared = Type::tensor(numbers, ty.element());
            attributes = attributes.with(DECLARED, Attribute::new(AttributeKind::Type(declared)));
        }
        self.outputs.push((attributes, value));
    }
}

fn port(name: &str) -> Dictionary {
    Dictionary::default().with("rt.name", Attribute::string(name))
}
