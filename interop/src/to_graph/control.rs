//! The rules for calls, checks, branches and loops.

use rt_dialects::func::{self, Func};
use rt_dialects::graph::{self, UnaryKind};
use rt_dialects::{cf, scf};
use rt_import::{Builder, Iteration, invalid, unsupported};
use rt_ir::{Name, Region, Value};
use rt_tensor::DType;

use super::lazy::Lazy;
use super::rules::{Rules, counted};
use super::scope::{Lanes, Node, Result, only_block, terminator};

/// The most iterations that are unrolled so that each has its own constant weights.
const MAX_UNROLLED_LAYERS: i64 = 128;

/// The fewest elements in one iteration's slice of a constant for that to pay: a matrix of 64 by 64.
const MIN_LAYER_ELEMENTS: usize = 4096;

pub fn add_rules(rules: &mut Rules) {
    rules.in_lanes(|b, node, op: func::Call| call(b, node, op.callee.0, &op.arguments));
    rules.in_lanes(|b, node, op: cf::Assert| {
        assert(b, node, node.raw(op.condition)?, op.message);
        Ok(())
    });
    rules.in_lanes(|b, node, op: scf::If| {
        let regions = [op.then_region, op.else_region];
        branch(b, node, node.get(op.condition)?, &mut |b, lanes, is_true| {
            let region = regions[usize::from(!is_true)];
            if node.source().blocks(region).is_empty() {
                return Ok(Vec::new());
            }
            node.scope.run(b, region, &[], lanes)
        })
    });
    rules.in_lanes(for_loop);
    rules.in_lanes(while_loop);
}

/// The results of the function `name`, inlined.
pub fn call(b: &mut Builder, node: Node, name: Name, arguments: &[Value]) -> Result<Vec<Lazy>> {
    let source = node.source();
    let callee = source.lookup_symbol(node.op, &name).and_then(|op| source.view::<Func>(op));
    let callee = callee.ok_or_else(|| invalid(format!("there is no function `@{name}`")))?;
    if source.blocks(callee.body).is_empty() {
        return Err(unsupported(format!("it calls `@{name}`, which has no body")));
    }
    if node.scope.is_inside(callee.body) {
        return Err(unsupported(format!("it calls `@{name}` recursively on tensors")));
    }
    node.run(b, callee.body, &node.all(arguments)?)
}

/// Stops the run with `message` unless `condition` holds in each active lane.
pub fn assert(b: &mut Builder, node: Node, mut condition: Value, message: Name) {
    if let Some(active) = node.lanes().and_then(|lanes| lanes.active) {
        let is_idle = b.unary(UnaryKind::Not, active);
        condition = b.or(condition, is_idle);
    }
    b.raw().build_typed(graph::Assert::new(condition, message), &[]);
}

/// Converts the branch for a condition that is true or false, in these lanes if not the node's own.
pub type Branches<'a> = dyn FnMut(&mut Builder, Option<&Lanes>, bool) -> Result<Vec<Lazy>> + 'a;

/// The results of the branch that `condition` chooses. Where lanes disagree, both are computed.
pub fn branch(
    b: &mut Builder,
    node: Node,
    condition: &Lazy,
    branches: &mut Branches,
) -> Result<Vec<Lazy>> {
    if let Some(lanes) = node.lanes()
        && condition.varies(b)
    {
        let mut run = |b: &mut Builder, is_true: bool| {
            let taken =
                if is_true { condition.value } else { b.unary(UnaryKind::Not, condition.value) };
            let active = lanes.active.map_or(taken, |outer| b.and(outer, taken));
            branches(b, Some(&Lanes { active: Some(active), ..lanes.clone() }), is_true)
        };
        let (on_true, on_false) = (run(b, true)?, run(b, false)?);
        if on_true.iter().any(|result| result.rank() > 0) {
            return Err(unsupported("it chooses a tensor at each point of the op around it"));
        }
        let choose =
            |(x, y): (&Lazy, &Lazy)| Lazy::scalar(b.select(condition.value, x.value, y.value));
        return Ok(on_true.iter().zip(&on_false).map(choose).collect());
    }
    let results = b.branch(condition.value, &mut |b, is_true| {
        Ok(branches(b, None, is_true)?.iter().map(|result| node.pack(b, result)).collect())
    })?;
    let originals: Vec<Value> = node.source().results(node.op).collect();
    counted(&originals, results.len(), "results")?;
    results
        .into_iter()
        .zip(originals)
        .map(|(value, original)| node.unpack(b, value, original))
        .collect()
}

/// The values that a loop passes from one iteration to the next.
pub struct States<'a> {
    node: Node<'a>,
    initial: Vec<Lazy>,
    /// The arguments of the loop's body, which have the states' types.
    parameters: &'a [Value],
    /// The positions of those that the graph's loop carries. The others keep their first value.
    carried: Vec<usize>,
}

/// Gives the next states, for the `i64` number of an iteration and its states.
pub type Step<'a> = dyn FnMut(&mut Builder, Value, Vec<Lazy>) -> Result<Vec<Lazy>> + 'a;

impl<'a> States<'a> {
    /// The states of a loop whose `body` takes them last and yields the next ones.
    pub fn new(node: Node<'a>, initial: &[Value], body: Region) -> Result<Self> {
        let source = node.source();
        let all = source.arguments(only_block(source, body)?);
        let parameters = counted(
            &all[all.len().saturating_sub(initial.len())..],
            initial.len(),
            "arguments of its body",
        )?;
        let yielded = counted(
            source.operands(terminator(source, body)),
            initial.len(),
            "results of its body",
        )?;
        let carried = (0..initial.len()).filter(|&it| yielded[it] != parameters[it]).collect();
        Ok(States { node, initial: node.all(initial)?, parameters, carried })
    }

    pub fn is_invariant(&self, position: usize) -> bool {
        !self.carried.contains(&position)
    }

    /// Stops carrying a state that the caller can compute from the iteration's number.
    pub fn drop_counter(&mut self, position: usize) {
        self.carried.retain(|&other| other != position);
    }

    /// The states after `count` iterations of `step`.
    pub fn repeat(&self, b: &mut Builder, count: Value, step: &mut Step) -> Result<Vec<Lazy>> {
        if let Some(count) = b.known_int(count)
            && (count <= 0 || self.has_layers(b, count))
        {
            let mut states = self.initial.clone();
            for number in 0..count {
                let number = b.value(number, DType::I64);
                states = step(b, number, states)?;
            }
            return Ok(states);
        }
        let initial = self.pack(b, &self.initial);
        let last = b.repeat(Some(count), None, &initial, &mut |b, number, states| {
            let states = self.unpack(b, states)?;
            let next = step(b, number, states)?;
            Ok(Iteration { proceed: None, states: self.pack(b, &next), outputs: Vec::new() })
        })?;
        self.unpack(b, &last.states)
    }

    /// The states after as many iterations of `step` as `proceeds` allows.
    pub fn repeat_while(
        &self,
        b: &mut Builder,
        proceeds: &dyn Fn(&mut Builder, &[Lazy]) -> Result<Lazy>,
        step: &mut Step,
    ) -> Result<Vec<Lazy>> {
        let verdict = |b: &mut Builder, states: &[Lazy]| {
            let verdict = proceeds(b, states)?;
            if verdict.varies(b) || verdict.rank() > 0 {
                return Err(unsupported(
                    "its condition differs between the points of the op around it",
                ));
            }
            Ok(verdict.value)
        };
        let (first, initial) = (verdict(b, &self.initial)?, self.pack(b, &self.initial));
        let last = b.repeat(None, Some(first), &initial, &mut |b, number, states| {
            let states = self.unpack(b, states)?;
            let next = step(b, number, states)?;
            Ok(Iteration {
                proceed: Some(verdict(b, &next)?),
                states: self.pack(b, &next),
                outputs: Vec::new(),
            })
        })?;
        self.unpack(b, &last.states)
    }

    /// Whether the loop scans over the stacked weights of `count` layers. Unrolled, each layer's
    /// weights are packed when compiling, and not in every run.
    fn has_layers(&self, b: &Builder, count: i64) -> bool {
        let is_stack = |state: &Lazy| {
            let shape = b.module().ty(state.value).static_shape().unwrap_or_default();
            b.is_constant(state.value)
                && shape.first() == Some(&(count as usize))
                && shape[1..].iter().product::<usize>() >= MIN_LAYER_ELEMENTS
        };
        let mut invariant = (0..self.initial.len()).filter(|&it| self.is_invariant(it));
        count <= MAX_UNROLLED_LAYERS && invariant.any(|position| is_stack(&self.initial[position]))
    }

    fn pack(&self, b: &mut Builder, states: &[Lazy]) -> Vec<Value> {
        self.carried.iter().map(|&position| self.node.pack(b, &states[position])).collect()
    }

    fn unpack(&self, b: &mut Builder, carried: &[Value]) -> Result<Vec<Lazy>> {
        let mut states = self.initial.clone();
        for (&position, &value) in self.carried.iter().zip(carried) {
            states[position] = self.node.unpack(b, value, self.parameters[position])?;
        }
        Ok(states)
    }
}

fn for_loop(b: &mut Builder, node: Node, op: scf::For) -> Result<Vec<Lazy>> {
    let bounds = node.all(&[op.lower, op.upper, op.step])?;
    if bounds.iter().any(|bound| bound.varies(b)) {
        return Err(unsupported("its bounds differ between the points of the op around it"));
    }
    let [lower, upper, step] = [0, 1, 2].map(|position| b.cast(bounds[position].value, DType::I64));
    let (distance, spare) = (b.sub(upper, lower), b.sub(step, 1));
    let rounded = b.add(distance, spare);
    let count = b.floor_div(rounded, step);
    let count = b.max(count, 0);
    States::new(node, &op.initial, op.body)?.repeat(b, count, &mut |b, number, mut states| {
        let offset = b.mul(number, step);
        let position = b.add(offset, lower);
        states.insert(0, Lazy::scalar(b.cast_like(position, bounds[0].value)));
        node.run(b, op.body, &states)
    })
}

/// The graph's loop carries what `scf.condition` gives: the verdict, and then the values.
fn while_loop(b: &mut Builder, node: Node, op: scf::While) -> Result<Vec<Lazy>> {
    let source = node.source();
    let initial = node.run(b, op.before, &node.all(&op.initial)?)?;
    let parameters = source.operands(terminator(source, op.before));
    let states = States { node, carried: (0..initial.len()).collect(), initial, parameters };
    if node.lanes().is_some() {
        return Err(unsupported("it is inside the body of an op on tensors"));
    }
    let last =
        states.repeat_while(b, &|_, states| Ok(states[0].clone()), &mut |b, _, states| {
            let next = node.run(b, op.after, &states[1..])?;
            node.run(b, op.before, &next)
        })?;
    Ok(last[1..].to_vec())
}
