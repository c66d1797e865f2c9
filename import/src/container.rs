//! The values that are no tensors. Each goes by a [placeholder](Builder::placeholder).

pub mod carry;

use std::cell::RefCell;
use std::collections::HashMap;

use rt_ir::Value;

use crate::builder::{Branches, Builder};
use crate::compose::list::{List, Packed, common_extents};
use crate::refusal::{Result, invalid, unsupported};

#[derive(Clone)]
pub enum Container {
    Sequence(List),
    /// An optional that is empty. One that is not is just its value.
    Nothing,
    /// The second value if `condition` holds, and else the first. They differ in rank or in kind, so
    /// a node that reads this is built once for each.
    Either {
        condition: Value,
        values: [Value; 2],
    },
}

#[derive(Default)]
pub struct Containers(RefCell<HashMap<Value, Container>>);

impl Containers {
    pub fn add(&self, b: &mut Builder, container: Container) -> Value {
        let placeholder = b.placeholder();
        self.0.borrow_mut().insert(placeholder, container);
        placeholder
    }

    /// What `value` stands for, unless it is a tensor.
    pub fn get(&self, value: Value) -> Option<Container> {
        self.0.borrow().get(&value).cloned()
    }

    pub fn sequence(&self, value: Value) -> Result<List> {
        match self.get(value) {
            Some(Container::Sequence(list)) => Ok(list),
            _ => Err(invalid("its input must be a sequence")),
        }
    }

    /// [`Builder::branch`], for results of any kind and rank.
    pub fn choose(
        &self,
        b: &mut Builder,
        condition: Value,
        build: &mut Branches,
    ) -> Result<Vec<Value>> {
        let condition = b.only_element(condition);
        if let Some(known) = b.known_int(condition) {
            return build(b, known != 0);
        }

        // One `graph.if` serves if the branches give tensors of the same ranks.
        let (mut earlier, mut is_plain) = (None, true);
        let plain = b.branch(condition, &mut |b, holds| {
            let results = build(b, holds)?;
            let ranks: Vec<Option<i64>> =
                results.iter().map(|&result| b.known_rank(result)).collect();
            let agrees = |(first, second): (&Option<i64>, &Option<i64>)| {
                first == second || first.is_none() || second.is_none()
            };
            is_plain = results.iter().all(|&result| self.get(result).is_none())
                && earlier.get_or_insert(ranks.clone()).iter().zip(&ranks).all(agrees);
            if is_plain { Ok(results) } else { Err(unsupported("its branches differ")) }
        });
        if is_plain { plain } else { self.branch(b, condition, build) }
    }

    /// The results of `build` for whether `condition` holds. They may be of any kind and rank.
    ///
    /// If one of the two cannot be built, a run that would need it stops.
    pub fn branch(
        &self,
        b: &mut Builder,
        condition: Value,
        build: &mut Branches,
    ) -> Result<Vec<Value>> {
        let sides =
            [false, true].map(|holds| self.when(b, condition, holds, &mut |b| build(b, holds)));
        let (holds, refusal) = match sides {
            [Ok(on_false), Ok(on_true)] if on_false.len() == on_true.len() => {
                let pairs = on_false.into_iter().zip(on_true);
                return pairs
                    .map(|(first, second)| self.either(b, condition, [first, second]))
                    .collect();
            }
            [Ok(_), Ok(_)] => {
                return Err(invalid("its branches give different numbers of results"));
            }
            [Err(refusal), Err(_)] => return Err(refusal),
            [Err(refusal), Ok(_)] => (true, refusal),
            [Ok(_), Err(refusal)] => (false, refusal),
        };
        let is_taken = b.equal(condition, i64::from(holds));
        b.require(
            is_taken,
            &format!("another rank or branch, since with this one {}", refusal.message),
        );
        build(b, holds)
    }

    /// [`Builder::when`], for values of any kind.
    fn when(
        &self,
        b: &mut Builder,
        condition: Value,
        wanted: bool,
        build: &mut dyn FnMut(&mut Builder) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let mut inside = Vec::new();
        let tensors = b.when(condition, wanted, &mut |b| {
            inside = build(b)?;
            let mut tensors = Vec::new();
            for &value in &inside {
                self.map_tensors(b, value, &mut |tensor| {
                    tensors.push(tensor);
                    tensor
                });
            }
            Ok(tensors)
        })?;
        let mut tensors = tensors.into_iter();
        let mut next = |_| tensors.next().expect("each was yielded");
        Ok(inside.into_iter().map(|value| self.map_tensors(b, value, &mut next)).collect())
    }

    /// `value`, with each tensor in it replaced.
    fn map_tensors(
        &self,
        b: &mut Builder,
        value: Value,
        replace: &mut dyn FnMut(Value) -> Value,
    ) -> Value {
        let container = match self.get(value) {
            None => return replace(value),
            Some(Container::Nothing) => return value,
            Some(Container::Either { condition, values }) => Container::Either {
                condition: replace(condition),
                values: values.map(|it| self.map_tensors(b, it, replace)),
            },
            Some(Container::Sequence(mut list)) => {
                let packed =
                    list.packed.iter_mut().flat_map(|it| [&mut it.elements, &mut it.shapes]);
                for tensor in packed.chain(&mut list.items) {
                    *tensor = replace(*tensor);
                }
                Container::Sequence(list)
            }
        };
        self.add(b, container)
    }

    /// The second of `values` if `condition` holds, and else the first.
    pub fn either(&self, b: &mut Builder, condition: Value, values: [Value; 2]) -> Result<Value> {
        let container = match values.map(|value| self.get(value)) {
            [None, None] if b.known_rank(values[0]) == b.known_rank(values[1]) => {
                return Ok(
                    b.branch(condition, &mut |_, holds| Ok(vec![values[usize::from(holds)]]))?[0]
                );
            }
            [Some(Container::Sequence(first)), Some(Container::Sequence(second))] => {
                let Some(extents) = common_extents(first.extents(b)?, second.extents(b)?)? else {
                    return Ok(values[0]);
                };
                let parts = b.branch(condition, &mut |b, holds| {
                    let packed = if holds { &second } else { &first }.pack(b, extents.clone());
                    Ok(vec![packed.elements, packed.shapes])
                })?;
                Container::Sequence(List::of_packed(
                    b,
                    Packed { elements: parts[0], shapes: parts[1], extents },
                ))
            }
            _ => Container::Either { condition, values },
        };
        Ok(self.add(b, container))
    }

    /// One of the things that `value` may be, for a place that needs one rank: that `wanted`, or else
    /// the one of a first branch. A run in which it is another stops.
    pub fn settle(&self, b: &mut Builder, mut value: Value, wanted: Option<i64>) -> Value {
        while let Some(Container::Either { condition, values }) = self.get(value) {
            let ranks = values.map(|value| b.known_rank(value));
            let side = usize::from(wanted.is_none() || ranks[0] != wanted);
            let is_taken = b.equal(condition, side as i64);
            let rank = ranks[side].map_or("a fixed rank".to_owned(), |rank| format!("rank {rank}"));
            b.require(
                is_taken,
                &format!("{rank}, as it was compiled for; these inputs give it another"),
            );
            value = values[side];
        }
        value
    }
}
