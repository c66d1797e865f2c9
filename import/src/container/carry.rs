//! Loops that carry sequences.
//!
//! How a sequence is carried depends on what the body does with it, which shows only once the body
//! has been built. So the loop is built on a guess, and again until the guess holds.

use std::collections::HashMap;

use rt_ir::{Type, Value};

use super::{Container, Containers};
use crate::builder::{Builder, Iteration, LoopBody};
use crate::compose::list::{Extents, List, Packed, common_extents};
use crate::refusal::{Result, invalid, unsupported};

#[derive(Clone, PartialEq)]
enum Carried {
    Tensor,
    /// A sequence that starts empty, and to which the body has not been seen to add.
    Empty,
    /// A sequence in two tensors, whose items have these extents.
    Packed(Extents),
    /// A sequence that the body only appends an item of one shape to. Those are stacked, which takes
    /// no copy of the earlier ones.
    Appended(Extents),
}

/// [`Builder::repeat`], for `states` that may be sequences.
pub fn repeat(
    b: &mut Builder,
    containers: &Containers,
    [limit, proceed]: [Option<Value>; 2],
    states: &[Value],
    body: &mut LoopBody,
) -> Result<Iteration> {
    let mut plan = Plan {
        containers,
        initial: Vec::new(),
        carried: Vec::new(),
        item_types: HashMap::new(),
        is_revised: false,
    };
    for &state in states {
        let list = containers.get(state).map(|_| containers.sequence(state)).transpose()?;
        plan.carried.push(match &list {
            Some(list) => list.extents(b)?.map_or(Carried::Empty, Carried::Appended),
            None => Carried::Tensor,
        });
        plan.initial.push(list);
    }
    loop {
        let mut tensors = Vec::new();
        for (position, &state) in states.iter().enumerate() {
            tensors.extend(plan.pack(b, position, state)?);
        }
        let ran = b.repeat(limit, proceed, &tensors, &mut |b, index, tensors| {
            let before = plan.unpack(b, tensors);
            let iteration = body(b, index, &before)?;
            plan.finish_iteration(b, &before, iteration)
        });
        if !std::mem::take(&mut plan.is_revised) {
            return plan.results(b, ran?);
        }
    }
}

/// `value`, where a loop needs a tensor of one rank.
pub fn tensor(b: &mut Builder, containers: &Containers, value: Value) -> Result<Value> {
    let value = containers.settle(b, value, None);
    match containers.get(value) {
        None => Ok(value),
        Some(_) => {
            Err(invalid("its body gives a sequence or an optional in the place of a tensor"))
        }
    }
}

struct Plan<'a> {
    containers: &'a Containers,
    /// The states that are sequences.
    initial: Vec<Option<List>>,
    carried: Vec<Carried>,
    /// By position, the type of the first item that was appended. Those of an unrolled loop may differ.
    item_types: HashMap<usize, Type>,
    is_revised: bool,
}

impl Plan<'_> {
    /// The tensors that carry `state`.
    fn pack(&self, b: &mut Builder, position: usize, state: Value) -> Result<Vec<Value>> {
        Ok(match &self.carried[position] {
            Carried::Tensor => vec![tensor(b, self.containers, state)?],
            Carried::Empty | Carried::Appended(_) => Vec::new(),
            Carried::Packed(extents) => {
                let packed = self.containers.sequence(state)?.pack(b, extents.clone());
                vec![packed.elements, packed.shapes]
            }
        })
    }

    fn unpack(&self, b: &mut Builder, tensors: &[Value]) -> Vec<Value> {
        let mut tensors = tensors.iter().copied();
        let mut next = || tensors.next().expect("each was packed");
        let mut states = Vec::new();
        for (carried, initial) in self.carried.iter().zip(&self.initial) {
            let Some(initial) = initial else {
                states.push(next());
                continue;
            };
            let packed = match carried {
                Carried::Packed(extents) => {
                    Some(Packed { elements: next(), shapes: next(), extents: extents.clone() })
                }
                // Any use of these stand-ins shows that the body does more than append.
                Carried::Appended(extents) => {
                    Some(List::of(initial.dtype, Vec::new()).pack(b, extents.clone()))
                }
                _ => None,
            };
            states.push(self.containers.add(
                b,
                Container::Sequence(List { dtype: initial.dtype, packed, items: Vec::new() }),
            ));
        }
        states
    }

    /// `iteration` in tensors. It fails, after a revision, if the plan does not suit it.
    fn finish_iteration(
        &mut self,
        b: &mut Builder,
        before: &[Value],
        iteration: Iteration,
    ) -> Result<Iteration> {
        for (position, (&before, &after)) in before.iter().zip(&iteration.states).enumerate() {
            if self.initial[position].is_some() {
                self.revise(
                    b,
                    position,
                    &self.containers.sequence(before)?,
                    &self.containers.sequence(after)?,
                )?;
            }
        }
        if self.is_revised {
            return Err(unsupported("its sequences change"));
        }
        let (mut states, mut outputs) = (Vec::new(), Vec::new());
        for &output in &iteration.outputs {
            outputs.push(tensor(b, self.containers, output)?);
        }
        for (position, &state) in iteration.states.iter().enumerate() {
            states.extend(self.pack(b, position, state)?);
            if let Carried::Appended(_) = self.carried[position] {
                outputs.extend(self.containers.sequence(state)?.items);
            }
        }
        Ok(Iteration { proceed: iteration.proceed, states, outputs })
    }

    fn revise(&mut self, b: &Builder, position: usize, before: &List, after: &List) -> Result<()> {
        let Some(extents) = common_extents(before.extents(b)?, after.extents(b)?)? else {
            return Ok(());
        };
        let mut has_one_shape = |item: Value| {
            let ty = b.module().ty(item);
            let is_known =
                ty.shape().is_some_and(|shape| shape.iter().all(|extent| extent.is_known()));
            is_known && ty == *self.item_types.entry(position).or_insert(ty)
        };
        let is_read = |packed: &Packed| {
            b.module().is_used(packed.elements) || b.module().is_used(packed.shapes)
        };
        let only_appends = after.packed == before.packed
            && after.items.len() == 1
            && has_one_shape(after.items[0])
            && !before.packed.as_ref().is_some_and(is_read);
        let revised = match self.carried[position] {
            Carried::Empty | Carried::Appended(_) if only_appends => Carried::Appended(extents),
            _ => Carried::Packed(extents),
        };
        if revised != self.carried[position] {
            (self.carried[position], self.is_revised) = (revised, true);
        }
        // An empty sequence may not have said what it will hold.
        if let Some(initial) = &mut self.initial[position] {
            initial.dtype = after.dtype;
        }
        Ok(())
    }

    fn results(&self, b: &mut Builder, mut ran: Iteration) -> Result<Iteration> {
        let mut states = self.unpack(b, &ran.states);
        for (position, state) in states.iter_mut().enumerate().rev() {
            if let (Carried::Appended(_), Some(initial)) =
                (&self.carried[position], &self.initial[position])
            {
                let appended = List::unstack(b, ran.outputs.pop().expect("it was added"))?;
                let list = initial.followed_by(b, &appended)?;
                *state = self.containers.add(b, Container::Sequence(list));
            }
        }
        Ok(Iteration { states, ..ran })
    }
}
