//! States: tensors that one step of a model gives to the next.
//!
//! Compiled code never changes its inputs. A step reads the states and returns their changes, and
//! those are applied only if it succeeds. Its ports are, in order:
//!
//! | Inputs | Outputs |
//! |---|---|
//! | The caller's | The caller's |
//! | Each state's storage | Each state's [`Update`] |
//! | For each group, an empty tensor of shape `[length, spare, 0]` | For each state that is overwritten, where its new rows start |
//! | A bool: whether the caller's outputs are wanted | |
//!
//! The states of a group grow together. Their storage has `length + spare` rows along the axis that
//! grows, and doubles when it is full, so a step writes only its new rows.

mod revision;
mod slot;

use std::fmt;

pub use self::revision::Revision;
use self::slot::Slot;
use crate::{Blob, DType, Extent, OutOfMemory, Port, Signature, Tensor};

/// What a step returns for one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// Its next value.
    Replace,
    /// Nothing of use: the state stays as it is.
    Keep,
    /// The rows that it gains.
    Append {
        /// The axis that grows.
        axis: usize,
        /// The number of the group of states that have its length.
        group: usize,
    },
    /// Rows that replace some of its own. They start at an `i64`, or at one for each position of
    /// the first axis.
    Overwrite {
        /// The axis of the rows.
        axis: usize,
    },
}

impl Update {
    /// The axis of the rows that a step returns, if it returns rows.
    pub fn axis(self) -> Option<usize> {
        match self {
            Update::Append { axis, .. } | Update::Overwrite { axis } => Some(axis),
            Update::Replace | Update::Keep => None,
        }
    }
}

/// Why a change to the states was refused. They are as they were.
#[derive(Clone, Debug, PartialEq)]
pub struct StateError(String);

impl fmt::Display for StateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StateError {}

impl Signature {
    /// How many groups of states grow.
    pub fn group_count(&self) -> usize {
        let groups = self.states.iter().filter_map(|update| match update {
            Update::Append { group, .. } => Some(group + 1),
            _ => None,
        });
        groups.max().unwrap_or(0)
    }

    /// How many states are overwritten.
    pub fn start_count(&self) -> usize {
        self.states.iter().filter(|update| matches!(update, Update::Overwrite { .. })).count()
    }

    /// The inputs that the caller provides.
    pub fn own_inputs(&self) -> &[Port] {
        let hidden =
            if self.states.is_empty() { 0 } else { self.states.len() + self.group_count() + 1 };
        &self.inputs[..self.inputs.len() - hidden]
    }

    /// The outputs that the caller gets.
    pub fn own_outputs(&self) -> &[Port] {
        &self.outputs[..self.outputs.len() - self.states.len() - self.start_count()]
    }

    /// The input for each state's storage.
    pub fn state_inputs(&self) -> &[Port] {
        &self.inputs[self.own_inputs().len()..][..self.states.len()]
    }

    /// What the caller sees: no state, and none of the ports for one.
    pub fn without_states(&self) -> Signature {
        let (inputs, outputs) = (self.own_inputs().to_vec(), self.own_outputs().to_vec());
        Signature { inputs, outputs, states: Vec::new() }
    }
}

/// The states of one session. Clones share memory until either changes.
///
/// Every method takes the signature that it was made for. A lack of memory unwinds with
/// [`OutOfMemory`], and leaves the states as they were.
#[derive(Clone)]
pub struct States {
    slots: Vec<Slot>,
    /// The rows that each group has room for.
    capacities: Vec<usize>,
    /// The shapes of earlier arguments, kept so that a step needs no allocation.
    spare_shapes: Vec<Vec<usize>>,
    /// Those of the last step.
    revisions: Vec<Revision>,
    /// The byte 0, the byte 1, and no bytes.
    constants: [Blob; 3],
}

impl States {
    /// States that are empty along any open axis, and else zeros.
    pub fn new(signature: &Signature) -> States {
        States {
            slots: signature.states.iter().map(|_| Slot::default()).collect(),
            capacities: vec![0; signature.group_count()],
            spare_shapes: Vec::new(),
            revisions: Vec::new(),
            constants: [Blob::new([0]), Blob::new([1]), Blob::new([])],
        }
    }

    /// Fills `arguments` for a step on the caller's `inputs`.
    pub fn lend(
        &mut self,
        signature: &Signature,
        inputs: &[Tensor],
        wants_outputs: bool,
        arguments: &mut Vec<Tensor>,
    ) -> Result<(), StateError> {
        for input in inputs {
            arguments.push(tensor(
                &mut self.spare_shapes,
                input.dtype(),
                input.shape(),
                input.data(),
            ));
        }
        if signature.states.is_empty() {
            return Ok(());
        }
        let ports = signature.state_inputs();
        self.revisions.clear();
        for (number, (port, &update)) in ports.iter().zip(&signature.states).enumerate() {
            if self.slots[number].is_blank(update) {
                let known = signature.inputs.iter().zip(&arguments[..]);
                self.slots[number].start(port, update, |extent| first_size(extent, known.clone()));
            }
            let slot = &mut self.slots[number];
            if let Update::Append { axis, group } = update {
                slot.reserve(port.dtype, axis, self.capacities[group]);
            }
            let output = signature.own_outputs().len() + number;
            let replacement = if update == Update::Replace { Some(output) } else { None };
            self.revisions.push(slot.revision.lend(arguments.len(), replacement));
            arguments.push(tensor(&mut self.spare_shapes, port.dtype, &slot.shape, &slot.data()));
        }
        for (group, &capacity) in self.capacities.iter().enumerate() {
            let length = self.group_length(signature, group)?;
            let shape = [length, capacity - length, 0];
            arguments.push(tensor(&mut self.spare_shapes, DType::U8, &shape, &self.constants[2]));
        }
        let flag = &self.constants[usize::from(wants_outputs)];
        arguments.push(tensor(&mut self.spare_shapes, DType::Bool, &[], flag));
        Ok(())
    }

    /// How the states that were last lent differ from those of the step before.
    #[doc(hidden)]
    pub fn revisions(&self) -> &[Revision] {
        &self.revisions
    }

    /// Empties `arguments`, which [`States::lend`] filled, so that the storage is ours alone again.
    pub fn take_back(&mut self, arguments: &mut Vec<Tensor>) {
        self.spare_shapes.extend(arguments.drain(..).rev().map(Tensor::into_shape));
    }

    /// Applies the changes among the `results` of a step.
    pub fn commit(&mut self, signature: &Signature, results: &[Tensor]) -> Result<(), StateError> {
        let (changes, starts) = results[signature.own_outputs().len()..].split_at(self.slots.len());
        let changes = || signature.states.iter().zip(changes);
        // All that can fail comes first.
        let mut unchecked_starts = starts.iter();
        for (number, (slot, (&update, rows))) in self.slots.iter().zip(changes()).enumerate() {
            let Some(axis) = update.axis() else { continue };
            let mut fits = slot.agrees_with(axis, rows);
            if let Update::Overwrite { .. } = update {
                let starts = unchecked_starts.next().expect("the signature counts them");
                fits = fits && slot.has_room_at(axis, rows, starts);
            }
            if !fits {
                let (name, shape) = (&signature.state_inputs()[number].name, rows.shape());
                let message = format!("rows of shape {shape:?} do not fit the state `{name}`");
                return Err(StateError(message));
            }
        }
        for (slot, (&update, rows)) in self.slots.iter_mut().zip(changes()) {
            if let Update::Append { axis, group } = update {
                let (needed, room) = (slot.length + rows.shape()[axis], self.capacities[group]);
                let capacity = if needed > room { needed.next_power_of_two() } else { room };
                slot.reserve(rows.dtype(), axis, capacity);
                slot.unshare(rows.dtype(), axis);
            } else if let Update::Overwrite { .. } = update {
                slot.make_writable();
            }
        }
        let mut starts = starts.iter();
        for (slot, (&update, change)) in self.slots.iter_mut().zip(changes()) {
            match update {
                Update::Replace => {
                    slot.replace(change);
                    slot.revision.take_output();
                }
                Update::Keep => slot.is_set = true,
                Update::Overwrite { axis } => {
                    slot.overwrite(axis, change, starts.next().expect("it has been checked"));
                }
                Update::Append { axis, group } => {
                    slot.append(axis, change);
                    self.capacities[group] = self.capacities[group].max(slot.shape[axis]);
                }
            }
        }
        Ok(())
    }

    /// Makes the states as new, and keeps their memory.
    pub fn reset(&mut self) {
        self.slots.iter_mut().for_each(Slot::clear);
    }

    /// The rows of the first state that grows, or 0 if none does.
    pub fn length(&self, signature: &Signature) -> usize {
        let mut states = self.slots.iter().zip(&signature.states);
        states
            .find(|(_, update)| matches!(update, Update::Append { .. }))
            .map_or(0, |it| it.0.length)
    }

    /// Drops all but the first `length` rows of each state that grows.
    pub fn roll_back(&mut self, signature: &Signature, length: usize) -> Result<(), StateError> {
        let states = || self.slots.iter().zip(&signature.states).zip(signature.state_inputs());
        let present = self.length(signature);
        for ((slot, update), port) in states() {
            let why = match update {
                Update::Replace => "is replaced in each step, so its past is gone",
                Update::Overwrite { .. } => "is overwritten in each step, so its past is gone",
                Update::Append { .. } if slot.length != present => {
                    "has another length than the first"
                }
                _ => continue,
            };
            return Err(StateError(format!("cannot roll back: the state `{}` {why}", port.name)));
        }
        if length > present {
            return Err(StateError(format!(
                "cannot roll back to {length} rows: there are {present}"
            )));
        }
        self.slots.iter_mut().for_each(|slot| slot.length = slot.length.min(length));
        Ok(())
    }

    /// The value of state `number`, unless no step has given it one.
    pub fn get(&self, signature: &Signature, number: usize) -> Option<Tensor> {
        self.slots[number].value(signature.state_inputs()[number].dtype, signature.states[number])
    }

    /// Gives state `number` this `value`.
    pub fn set(
        &mut self,
        signature: &Signature,
        number: usize,
        value: &Tensor,
    ) -> Result<(), StateError> {
        let port = &signature.state_inputs()[number];
        if value.dtype() != port.dtype || !port.allows(value.shape()) {
            let (name, dtype, shape) = (&port.name, value.dtype(), value.shape());
            return Err(StateError(format!(
                "the state `{name}` is {port}, but was given {dtype}{shape:?}"
            )));
        }
        let mut slot = Slot::default();
        if let Update::Append { axis, group } = signature.states[number] {
            let capacity = self.capacities[group].max(value.shape()[axis]);
            slot.shape = value.shape().to_vec();
            slot.shape[axis] = 0;
            slot.reserve(port.dtype, axis, capacity);
            slot.unshare(port.dtype, axis);
            slot.append(axis, value);
            self.capacities[group] = capacity;
        } else {
            slot.replace(value);
        }
        self.slots[number] = slot;
        Ok(())
    }

    fn group_length(&self, signature: &Signature, wanted: usize) -> Result<usize, StateError> {
        let is_member = |&number: &usize| matches!(signature.states[number], Update::Append { group, .. } if group == wanted);
        let mut members = (0..self.slots.len()).filter(is_member);
        let first = members.next().unwrap_or(0);
        let length = self.slots[first].length;
        let Some(other) = members.find(|&it| self.slots[it].length != length) else {
            return Ok(length);
        };
        let [first_name, other_name] = [first, other].map(|it| &signature.state_inputs()[it].name);
        Err(StateError(format!(
            "the states `{first_name}` and `{other_name}` must have one length, but have {length} and {}",
            self.slots[other].length
        )))
    }
}

/// The size that a new state has for `extent`, given the arguments that are `known` so far.
fn first_size<'a>(
    extent: &Extent,
    mut known: impl Iterator<Item = (&'a Port, &'a Tensor)>,
) -> usize {
    match extent {
        Extent::Fixed(size) => *size,
        Extent::Unknown => 0,
        Extent::Named(name) => {
            let size_in = |(port, tensor): (&Port, &Tensor)| {
                port.named_axes(tensor).find(|(same, ..)| same == name).map(|(_, _, size)| size)
            };
            known.find_map(size_in).unwrap_or(0)
        }
    }
}

fn tensor(
    spare_shapes: &mut Vec<Vec<usize>>,
    dtype: DType,
    shape: &[usize],
    data: &Blob,
) -> Tensor {
    let mut own = spare_shapes.pop().unwrap_or_default();
    own.clear();
    own.extend_from_slice(shape);
    Tensor::new(dtype, own, data.clone()).expect("the data fill the shape")
}

/// The bytes of a tensor of `dtype` and `shape`.
fn byte_count(dtype: DType, shape: &[usize]) -> usize {
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &extent| bytes.checked_mul(extent));
    bytes.unwrap_or_else(|| OutOfMemory { bytes: usize::MAX }.unwind())
}
