//! Loops in their dataflow form, which TensorFlow 1 builds and freezing lowers `While` to.
//!
//! Each variable runs Enter -> Merge -> Switch, and from there through the body to NextIteration
//! and back to the Merge, or else to Exit. All the Switches read one LoopCond.

use rt_ir::Value;

use super::body::{Body, Port, data_inputs, op_name};
use super::proto::Node;
use super::scope::Scope;
use crate::builder::{Builder, Iteration};
use crate::refusal::{Result, invalid};

struct Frame<'a> {
    variables: Vec<Variable<'a>>,
    /// Each Enter node, with its value.
    entries: Vec<(&'a str, Value)>,
    condition: Port<'a>,
}

struct Variable<'a> {
    enter: &'a str,
    merge: &'a str,
    switch: &'a str,
    next: Port<'a>,
}

/// Builds the loop that `exit` leaves, and gives the value of each of its exits.
pub fn translate<'a>(
    b: &mut Builder,
    scope: &Scope<'a>,
    exit: &Node,
    name: &str,
) -> Result<Vec<(&'a str, Value)>> {
    let (body, broken) = (scope.body, || invalid("its loop is incomplete"));
    let test = body.source(exit, "Switch").and_then(|switch| body.source(switch, "LoopCond"));
    let test = test.ok_or_else(broken)?;
    let reads = |node: &Node, source: &str| data_inputs(node).any(|port| port.node == source);
    let is_switch = |node: &&Node| op_name(node) == "Switch" && reads(node, &test.name);
    let variables = body.nodes().iter().filter(is_switch).map(|switch| Variable::of(body, switch));
    let entry = |&enter: &&'a Node| {
        let source = data_inputs(enter).next().ok_or_else(broken)?;
        Ok((enter.name.as_str(), scope.value(source)?))
    };
    let frame = Frame {
        variables: variables.collect::<Option<_>>().ok_or_else(broken)?,
        entries: body.entries(exit).ok_or_else(broken)?.iter().map(entry).collect::<Result<_>>()?,
        condition: data_inputs(test).next().ok_or_else(broken)?,
    };

    let initial = |variable: &Variable| {
        frame.entries.iter().find(|(name, _)| *name == variable.enter).map(|&(_, value)| value)
    };
    let initial: Vec<Value> =
        frame.variables.iter().map(initial).collect::<Option<_>>().ok_or_else(broken)?;
    let next = Vec::from_iter(frame.variables.iter().map(|variable| variable.next));
    let last = b.node(name, |b| {
        repeat_while(
            b,
            &initial,
            &|b, states| frame.compute(b, scope, states, &[frame.condition]),
            &|b, states| frame.compute(b, scope, states, &next),
        )
    })?;

    let result = |exit: &'a Node| {
        let index = frame.variables.iter().position(|variable| reads(exit, variable.switch))?;
        Some((exit.name.as_str(), last[index]))
    };
    Ok(body.nodes().iter().filter(|node| op_name(node) == "Exit").filter_map(result).collect())
}

/// A function of a loop's states.
pub type StateFunction<'a> = dyn Fn(&mut Builder, &[Value]) -> Result<Vec<Value>> + 'a;

/// The states after running `body` for as long as `condition` holds.
pub fn repeat_while(
    b: &mut Builder,
    initial: &[Value],
    condition: &StateFunction,
    body: &StateFunction,
) -> Result<Vec<Value>> {
    let test = |b: &mut Builder, states: &[Value]| match condition(b, states)?[..] {
        [verdict] => {
            let verdict = b.cast(verdict, rt_runtime::DType::Bool);
            Ok(Some(b.only_element(verdict)))
        }
        _ => Err(invalid("its condition must give one value")),
    };
    let proceed = test(b, initial)?;
    let ran = b.repeat(None, proceed, initial, &mut |b, _, before| {
        let states = body(b, before)?;
        if states.len() != before.len() {
            return Err(invalid("its body must give as many values as it takes"));
        }
        Ok(Iteration { proceed: test(b, &states)?, states, outputs: Vec::new() })
    })?;
    Ok(ran.states)
}

impl<'a> Variable<'a> {
    fn of(body: &Body<'a>, switch: &'a Node) -> Option<Self> {
        let merge = body.source(switch, "Merge")?;
        let (enter, next) = (body.source(merge, "Enter")?, body.source(merge, "NextIteration")?);
        let next = data_inputs(next).next()?;
        Some(Self { enter: &enter.name, merge: &merge.name, switch: &switch.name, next })
    }
}

impl Frame<'_> {
    /// The values of `targets` in an iteration that begins with `states`.
    fn compute(
        &self,
        b: &mut Builder,
        outer: &Scope,
        states: &[Value],
        targets: &[Port],
    ) -> Result<Vec<Value>> {
        let mut scope = outer.nested(outer.body, None)?;
        for &(enter, value) in &self.entries {
            scope.define(enter, vec![Some(value)]);
        }
        for (variable, &state) in self.variables.iter().zip(states) {
            scope.define(variable.merge, vec![Some(state)]);
            scope.define(variable.switch, vec![None, Some(state)]);
        }
        scope.compute(b, targets)
    }
}
