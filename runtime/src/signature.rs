//! What a model takes and gives.

use std::fmt;

use crate::state::Update;
use crate::{DType, RunError, Tensor};

/// The inputs and outputs of a model, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// What the caller provides.
    pub inputs: Vec<Port>,
    /// What the model computes.
    pub outputs: Vec<Port>,
    /// How each state changes in a step, if the model has any. Its ports then end in those that a
    /// session provides and takes, as [`state`](crate::state) describes.
    pub states: Vec<Update>,
}

/// One input or output.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The name that the model gives it.
    pub name: String,
    /// The element type.
    pub dtype: DType,
    /// The extent of each axis, or `None` if even the rank is unknown.
    pub shape: Option<Vec<Extent>>,
}

/// What is known of one axis before a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// Always this size.
    Fixed(usize),
    /// Any size, but the same on all axes with this name.
    Named(String),
    /// Any size.
    Unknown,
}

impl Signature {
    /// Checks that `inputs` have the types and shapes that the model takes.
    pub fn check(&self, inputs: &[Tensor]) -> Result<(), RunError> {
        if inputs.len() != self.inputs.len() {
            return Err(RunError::InputCount { expected: self.inputs.len(), given: inputs.len() });
        }
        for (position, (port, input)) in self.inputs.iter().zip(inputs).enumerate() {
            if let Some(reason) = self.mismatch(port, input, &inputs[..=position]) {
                let (name, dtype, shape) = (&port.name, input.dtype(), input.shape());
                let message =
                    format!("the input `{name}` is {port}, but was given {dtype}{shape:?}{reason}");
                return Err(RunError::Input { position, message });
            }
        }
        Ok(())
    }

    /// `Some` if `input` does not fit `port`, with whatever a reader could not see at a glance.
    fn mismatch(&self, port: &Port, input: &Tensor, so_far: &[Tensor]) -> Option<String> {
        if port.dtype != input.dtype() || !port.allows(input.shape()) {
            return Some(String::new());
        }
        port.named_axes(input).find_map(|(name, _, size)| {
            // The earlier inputs agree with the first that has this name.
            let (other, axis, first) =
                self.inputs.iter().zip(so_far).find_map(|(other, tensor)| {
                    let (_, axis, first) =
                        other.named_axes(tensor).find(|&(same, ..)| same == name)?;
                    Some((other, axis, first))
                })?;
            if first == size {
                return None;
            }
            Some(format!(", and axis {axis} of `{}` has {name} = {first}", other.name))
        })
    }
}

impl Port {
    /// Whether `sizes` agree with the rank and the extents that are fixed.
    pub fn allows(&self, sizes: &[usize]) -> bool {
        let agrees = |(extent, size): (&Extent, &usize)| match extent {
            Extent::Fixed(fixed) => fixed == size,
            Extent::Named(_) | Extent::Unknown => true,
        };
        let shape = self.shape.as_deref();
        shape.is_none_or(|shape| shape.len() == sizes.len() && shape.iter().zip(sizes).all(agrees))
    }

    /// The name, position and size in `tensor` of each named axis.
    pub(crate) fn named_axes<'a>(
        &'a self,
        tensor: &'a Tensor,
    ) -> impl Iterator<Item = (&'a str, usize, usize)> {
        let axes = self.shape.iter().flatten().zip(tensor.shape()).enumerate();
        axes.filter_map(|(axis, (extent, &size))| match extent {
            Extent::Named(name) => Some((name.as_str(), axis, size)),
            _ => None,
        })
    }
}

/// The type alone, as in `f32[N, 3, ?]`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(shape) = &self.shape else { return write!(f, "{}[...]", self.dtype) };
        let extents: Vec<_> = shape.iter().map(Extent::to_string).collect();
        write!(f, "{}[{}]", self.dtype, extents.join(", "))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Extent::Fixed(size) => write!(f, "{size}"),
            Extent::Named(name) => f.write_str(name),
            Extent::Unknown => f.write_str("?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(shapes: &[&[usize]]) -> Result<(), String> {
        let shape = Some(vec![Extent::Named("N".into()), Extent::Fixed(2), Extent::Unknown]);
        let port = |name: &str| Port { name: name.into(), dtype: DType::F32, shape: shape.clone() };
        let signature = Signature { inputs: vec![port("a"), port("b")], ..Signature::default() };
        let zeros =
            |shape: &&[usize]| Tensor::from_elements(shape, &vec![0f32; shape.iter().product()]);
        signature
            .check(&shapes.iter().map(zeros).collect::<Vec<_>>())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn only_named_axes_must_agree() {
        assert_eq!(check(&[&[3, 2, 1], &[3, 2, 5]]), Ok(()));
        assert_eq!(
            check(&[&[3, 2, 1], &[4, 2, 1]]).unwrap_err(),
            "the input `b` is f32[N, 2, ?], but was given f32[4, 2, 1], and axis 0 of `a` has N = 3"
        );
    }

    #[test]
    fn count_rank_and_fixed_extents_are_checked() {
        assert!(check(&[&[3, 2, 1]]).is_err());
        assert!(check(&[&[3, 2, 1], &[3, 2]]).is_err());
        assert!(check(&[&[3, 2, 1], &[3, 3, 1]]).is_err());
    }
}
