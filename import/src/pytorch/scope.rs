//! Walks a graph, and keeps what each name stands for.

use std::collections::{HashMap, HashSet};

use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

use super::memory::{Memory, Slot, View};
use super::node::{Argument, Node};
use super::ops::{self, Aliasing};
use super::schema::{self, Origin, items, text, union};
use crate::builder::{Builder, Iteration, Operand};
use crate::refusal::{Result, invalid, unsupported};

const HIGHER_ORDER: [&str; 4] =
    ["cond", "while_loop", "wrap_with_autocast", "wrap_with_set_grad_enabled"];

/// Whether `target` is an operator with graphs for arguments, which a scope runs itself.
pub fn is_higher_order(target: &str) -> bool {
    target.strip_prefix("torch.ops.higher_order.").is_some_and(|name| HIGHER_ORDER.contains(&name))
}

pub struct Scope<'a, 'm> {
    graph: &'a Json,
    memory: &'m mut Memory<'a>,
    slots: HashMap<&'a str, Slot>,
    read: HashSet<&'a str>,
}

impl<'a, 'm> Scope<'a, 'm> {
    pub fn new(graph: &'a Json, memory: &'m mut Memory<'a>) -> Self {
        Scope { graph, memory, slots: HashMap::new(), read: schema::names_read(graph) }
    }

    pub fn define(&mut self, name: &'a str, value: Value) {
        self.slots.insert(name, self.memory.add(value, None));
    }

    fn slot(&self, name: &str) -> Result<Slot> {
        self.slots
            .get(name)
            .copied()
            .ok_or_else(|| invalid(format!("it reads `{name}`, which nothing defines")))
    }

    pub fn read(&mut self, b: &mut Builder, name: &str) -> Result<Value> {
        self.memory.read(b, self.slot(name)?)
    }

    /// The tensor or number `argument`, unless it is neither.
    pub fn output(&mut self, b: &mut Builder, argument: &'a Json) -> Result<Option<Value>> {
        Ok(match self.argument(b, argument)? {
            Some(Argument::Tensor(value)) => Some(value),
            Some(Argument::Scalar(number)) => Some(b.value(number, literal_type(argument))),
            _ => None,
        })
    }

    pub fn run(&mut self, b: &mut Builder) -> Result<()> {
        for node in items(&self.graph["nodes"]) {
            let (origin, target) = (Origin::of(node), text(&node["target"]));
            let built =
                b.at(&origin.name, origin.location(), |b| match target.rsplit('.').next() {
                    Some(name) if is_higher_order(target) => self.higher_order(b, node, name),
                    _ => self.build(b, node, &origin.name),
                });
            built.map_err(|refusal| {
                refusal
                    .about(target.trim_start_matches("torch.ops."), &origin.name)
                    .at(origin.location())
            })?;
        }
        Ok(())
    }

    fn build(&mut self, b: &mut Builder, json: &'a Json, name: &str) -> Result<()> {
        let found = ops::find(text(&json["target"])).expect("the operators have been checked");
        let meta =
            &self.graph["tensor_values"][text(&json["inputs"][0]["arg"]["as_tensor"]["name"])];
        let mut node = Node { arguments: Vec::new(), results: Vec::new(), meta };
        for input in items(&json["inputs"]) {
            let argument = self.argument(b, &input["arg"])?;
            node.arguments.extend(argument.map(|argument| (text(&input["name"]), argument)));
        }
        let mut outputs = Vec::new();
        for output in items(&json["outputs"]) {
            let names = schema::names(output);
            for &own in &names {
                let dtype = match schema::scalar_dtype(union(output)?.0) {
                    Some(dtype) => dtype,
                    None => schema::dtype(&self.graph["tensor_values"][own]["dtype"])?,
                };
                node.results.push((dtype, self.read.contains(own)));
            }
            outputs.extend(names);
        }

        let named = |key: &str| {
            items(&json["inputs"])
                .iter()
                .find(|input| input["name"] == key)
                .map(|input| &input["arg"])
        };
        let slot_of = |argument: Option<&Json>| {
            argument
                .and_then(|it| it["as_tensor"]["name"].as_str())
                .map(|name| self.slot(name))
                .transpose()
        };
        let first = slot_of(items(&json["inputs"]).first().map(|input| &input["arg"]))?;
        let aliasing = found.operator.particulars.aliasing;
        let is_view = !matches!(aliasing, Aliasing::Fresh);
        let parent = first
            .filter(|_| (found.is_in_place && is_view) || found.shares_memory(json, self.graph));
        let target = if found.is_in_place && !is_view { first } else { slot_of(named("out"))? };
        let values = found.operator.apply(b, &node)?;

        for (output, (&own, &(dtype, is_read))) in outputs.iter().zip(&node.results).enumerate() {
            let Some(&value) = values.get(output) else {
                if is_read {
                    return Err(unsupported(format!("its result {output} is read")));
                }
                continue;
            };
            let value = b.cast(value, dtype);
            b.name(value, name);
            let slot = match (target, parent) {
                (Some(target), _) => self.memory.write(b, target, value).map(|()| target)?,
                (_, Some(parent)) if matches!(aliasing, Aliasing::Same | Aliasing::SameOrCopy) => {
                    parent
                }
                _ => {
                    let view = parent.map(|parent| View {
                        parent,
                        operator: found.operator,
                        node: node.clone(),
                        output,
                    });
                    self.memory.add(value, view)
                }
            };
            self.slots.insert(own, slot);
        }
        Ok(())
    }

    fn argument(&mut self, b: &mut Builder, json: &'a Json) -> Result<Option<Argument<'a>>> {
        let (kind, value) = union(json)?;
        Ok(Some(match kind {
            "as_none" => return Ok(None),
            "as_optional_tensor" => return self.argument(b, value),
            "as_tensor" => Argument::Tensor(self.read(b, text(&value["name"]))?),
            "as_string" => Argument::Text(text(value)),
            "as_int" | "as_float" | "as_bool" | "as_sym_int" | "as_sym_float" | "as_sym_bool" => {
                Argument::Scalar(
                    self.item(b, value)?.ok_or_else(|| invalid("it has a malformed number"))?,
                )
            }
            _ if value.is_array() => Argument::List(
                items(value).iter().map(|item| self.item(b, item)).collect::<Result<_>>()?,
            ),
            "as_complex" => return Err(unsupported("it uses complex numbers")),
            _ => Argument::Other,
        }))
    }

    /// The number or the named value that `json` holds, at any depth.
    fn item(&mut self, b: &mut Builder, json: &Json) -> Result<Option<Operand>> {
        if let Some(name) = schema::names(json).first() {
            return Ok(Some(self.read(b, name)?.into()));
        }
        Ok(match json {
            Json::Bool(flag) => Some(Operand::Int((*flag).into())),
            Json::Number(number) => {
                number.as_i64().map(Operand::Int).or(number.as_f64().map(Operand::Float))
            }
            // JSON has no infinity and no NaN.
            Json::String(word) => word.parse().ok().map(Operand::Float),
            Json::Object(fields) if !fields.contains_key("as_none") => {
                self.item(b, union(json)?.1)?
            }
            _ => None,
        })
    }

    fn higher_order(&mut self, b: &mut Builder, node: &'a Json, name: &str) -> Result<()> {
        let inputs: Vec<&Json> = items(&node["inputs"]).iter().map(|input| &input["arg"]).collect();
        let graphs: Vec<&Json> = schema::subgraphs(node).collect();
        let after_graphs = inputs
            .iter()
            .rposition(|input| input.get("as_graph").is_some())
            .map_or(0, |last| last + 1);
        let mut groups = Vec::new();
        for input in &inputs[after_graphs..] {
            groups.push(self.slots_of(b, input)?);
        }
        let results = match (name, &graphs[..]) {
            ("cond", &[on_true, on_false]) => {
                let condition =
                    self.output(b, inputs[0])?.ok_or_else(|| invalid("it lacks its condition"))?;
                let (condition, operands) =
                    (b.cast(condition, DType::Bool), self.read_all(b, &groups.concat())?);
                let results = b.branch(condition, &mut |b, holds| {
                    call(b, if holds { on_true } else { on_false }, &operands)
                })?;
                results.into_iter().map(|value| self.memory.add(value, None)).collect()
            }
            ("while_loop", &[test, body]) if !groups.is_empty() => {
                let (initial, fixed) =
                    (self.read_all(b, &groups[0])?, self.read_all(b, &groups[1..].concat())?);
                let proceeds = |b: &mut Builder, states: &[Value]| {
                    let verdict = *call(b, test, &[states, &fixed].concat())?
                        .first()
                        .ok_or_else(|| invalid("its condition gives nothing"))?;
                    let verdict = b.cast(verdict, DType::Bool);
                    Ok(b.only_element(verdict))
                };
                let starts = proceeds(b, &initial)?;
                let last = b.repeat(None, Some(starts), &initial, &mut |b, _, states| {
                    let states = call(b, body, &[states, &fixed].concat())?;
                    Ok(Iteration {
                        proceed: Some(proceeds(b, &states)?),
                        states,
                        outputs: Vec::new(),
                    })
                })?;
                last.states.into_iter().map(|value| self.memory.add(value, None)).collect()
            }
            // Under autocast, each result has the type that its node records.
            ("wrap_with_autocast" | "wrap_with_set_grad_enabled", &[body]) => {
                inline(b, self.memory, body, &groups.concat())?
            }
            _ => return Err(invalid("it lacks its graphs")),
        };
        self.slots.extend(schema::names(&node["outputs"]).into_iter().zip(results));
        Ok(())
    }

    /// A slot for each tensor or number in `argument`.
    fn slots_of(&mut self, b: &mut Builder, argument: &'a Json) -> Result<Vec<Slot>> {
        let names = schema::names(argument);
        if !names.is_empty() {
            return names.into_iter().map(|name| self.slot(name)).collect();
        }
        Ok(self
            .output(b, argument)?
            .map(|number| self.memory.add(number, None))
            .into_iter()
            .collect())
    }

    fn read_all(&mut self, b: &mut Builder, slots: &[Slot]) -> Result<Vec<Value>> {
        slots.iter().map(|&slot| self.memory.read(b, slot)).collect()
    }
}

/// Runs `graph` on the tensors in `arguments`, which it may write.
fn inline<'a>(
    b: &mut Builder,
    memory: &mut Memory<'a>,
    graph: &'a Json,
    arguments: &[Slot],
) -> Result<Vec<Slot>> {
    let (mut scope, parameters) = (Scope::new(graph, memory), items(&graph["inputs"]));
    if parameters.len() != arguments.len() {
        return Err(invalid(format!(
            "its graph takes {} arguments, but is given {}",
            parameters.len(),
            arguments.len()
        )));
    }
    for (parameter, &slot) in parameters.iter().zip(arguments) {
        scope.slots.extend(schema::names(parameter).into_iter().map(|name| (name, slot)));
    }
    scope.run(b)?;
    let results = items(&graph["outputs"]).iter().map(|output| scope.slots_of(b, output));
    Ok(results.collect::<Result<Vec<_>>>()?.concat())
}

/// Runs the graph of a branch or a loop, which PyTorch does not let write its arguments.
fn call(b: &mut Builder, graph: &Json, arguments: &[Value]) -> Result<Vec<Value>> {
    let mut memory = Memory::default();
    let slots: Vec<Slot> = arguments.iter().map(|&value| memory.add(value, None)).collect();
    inline(b, &mut memory, graph, &slots)?.into_iter().map(|slot| memory.read(b, slot)).collect()
}

/// The type that holds the Python number `argument`.
fn literal_type(argument: &Json) -> DType {
    match union(argument).map_or("", |(kind, _)| kind) {
        "as_float" | "as_sym_float" => DType::F64,
        "as_bool" | "as_sym_bool" => DType::Bool,
        _ => DType::I64,
    }
}
