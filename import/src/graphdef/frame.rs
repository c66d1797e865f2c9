//! Loops in their dataflow form, which TensorFlow 1 builds and freezing lowers `While` to.
//!
//! Each variable runs Enter -> Merge -> Switch, and from there through the body to NextIteration
//! and back to the Merge, or else to Exit. All the Switches read one LoopCond.

use std::collections::HashMap;

use rt_ir::Value;

use super::body::{Body, Port, data_inputs, op_name};
use super::proto::Node;
use super::scope::{Model, Scope};
use crate::builder::{Builder, Iteration};
use crate::container::carry;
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
    /// Freezing removes it if only the condition reads the variable.
    switch: Option<&'a str>,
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
    let entries = body.entries(exit).ok_or_else(broken)?;
    let switches: HashMap<&str, &str> = (body.nodes().iter())
        .filter(|node| op_name(node) == "Switch" && reads(node, &test.name))
        .filter_map(|switch| Some((data_inputs(switch).next()?.node, switch.name.as_str())))
        .collect();
    let is_merge = |node: &&Node| {
        op_name(node) == "Merge" && entries.iter().any(|enter| reads(node, &enter.name))
    };
    let variable =
        |merge: &'a Node| Variable::of(body, merge, switches.get(merge.name.as_str()).copied());
    let variables = body.nodes().iter().filter(is_merge).map(variable);
    let entry = |&enter: &&'a Node| {
        let source = data_inputs(enter).next().ok_or_else(broken)?;
        Ok((enter.name.as_str(), scope.value(source)?))
    };
    let frame = Frame {
        variables: variables.collect::<Option<_>>().ok_or_else(broken)?,
        entries: entries.iter().map(entry).collect::<Result<_>>()?,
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
            scope.model,
            &initial,
            &|b, states| frame.compute(b, scope, states, &[frame.condition]),
            &|b, states| frame.compute(b, scope, states, &next),
        )
    })?;

    let result = |exit: &'a Node| {
        let index = frame
            .variables
            .iter()
            .position(|variable| variable.switch.is_some_and(|switch| reads(exit, switch)))?;
        Some((exit.name.as_str(), last[index]))
    };
    Ok(body.nodes().iter().filter(|node| op_name(node) == "Exit").filter_map(result).collect())
}

/// A function of a loop's states.
pub type StateFunction<'a> = dyn Fn(&mut Builder, &[Value]) -> Result<Vec<Value>> + 'a;

/// The states after running `body` for as long as `condition` holds.
pub fn repeat_while(
    b: &mut Builder,
    model: &Model,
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
    // A loop can read a variable, and carries what that holds now.
    let initial =
        model.only_reals(initial.iter().map(|&value| b.read_variable(value)).collect())?;
    let proceed = test(b, &initial)?;
    let ran =
        carry::repeat(b, &model.containers, [None, proceed], &initial, &mut |b, _, before| {
            let states = model.only_reals(body(b, before)?)?;
            if states.len() != before.len() {
                return Err(invalid("its body must give as many values as it takes"));
            }
            Ok(Iteration { proceed: test(b, &states)?, states, outputs: Vec::new() })
        })?;
    Ok(ran.states)
}

impl<'a> Variable<'a> {
    fn of(body: &Body<'a>, merge: &'a Node, switch: Option<&'a str>) -> Option<Self> {
        let (enter, next) = (body.source(merge, "Enter")?, body.source(merge, "NextIteration")?);
        let next = data_inputs(next).next()?;
        Some(Self { enter: &enter.name, merge: &merge.name, switch, next })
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
            if let Some(switch) = variable.switch {
                scope.define(switch, vec![None, Some(state)]);
            }
        }
        scope.compute(b, targets)
    }
}
