//! The host's definition of a plugin's op, type or attribute.

use rt_ir::definition::{Folded, OpInfo, ParametricInfo};
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, Definition, Diagnostic, Dictionary, Module, Op, OpState, Registry, Result, Type,
    Value,
};
use serde::de::DeserializeOwned;

use super::channel::Guest;
use super::inference::Inferred;
use super::parsing::{Lender, ParsedOp};
use super::printing::{self, Printed};
use super::wire::{
    Data, Evaluated, Problem, Question, Request, Simpler, Subject, Text, numbered_values,
};
use crate::plugin::crossing;

/// The plugin that defines a dialect, which has this attached.
pub struct Owner(pub &'static Guest);

/// The one parameter of a proxy's type or attribute: what stands between its `<` and `>`.
const TEXT: &str = "text";

struct Proxy {
    op: Op,
}

pub struct Properties {
    pub needed: Dictionary,
    pub all: Dictionary,
}

/// The dialect of the op, `!type` or `#attribute` called `name`.
pub fn dialect_of(name: &str) -> &str {
    name.trim_start_matches(['!', '#']).split('.').next().unwrap_or_default()
}

fn guest(registry: &Registry, name: &str) -> &'static Guest {
    registry.dialect_interface::<Owner>(dialect_of(name)).expect("it came with the proxy").0
}

pub fn decode(module: &Module, op: Op) -> Result<Box<dyn Definition>> {
    ask::<[Text; 2]>(module, op, Question::Properties)?;
    Ok(Box::new(Proxy { op }))
}

pub fn properties(module: &Module, op: Op) -> Result<Properties> {
    let [needed, all]: [Text; 2] = ask(module, op, Question::Properties)?;
    let dialects = module.registry();
    Ok(Properties { needed: needed.dictionary(dialects)?, all: all.dictionary(dialects)? })
}

pub fn parse_op(parser: &mut dyn OpParser, info: &'static OpInfo) -> Result<OpState> {
    let guest = guest(parser.module().registry(), info.name);
    let mut lender = Lender::new(parser);
    let parsed: ParsedOp = lender.lend(guest, &Request::ParseOp(info.name.into()))?;
    lender.state(info, parsed)
}

pub fn parse_parameters(
    parser: &mut dyn OpParser,
    info: &ParametricInfo,
) -> Result<Result<Dictionary, String>> {
    let guest = guest(parser.module().registry(), info.name);
    let request = Request::ParseParameters(info.name.into());
    let text: Result<String, String> = Lender::new(parser).lend(guest, &request)?;
    Ok(text.map(|text| Dictionary::default().with(TEXT, Attribute::string(&text))))
}

pub fn print_parameters(parameters: Dictionary, out: &mut String) {
    let text = parameters.get(TEXT).and_then(|text| text.as_string());
    out.push_str(&text.expect("the proxy read it"));
}

impl Definition for Proxy {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let inferred: Inferred =
            ask_with_types(cx.module(), self.op, &|value| cx.ty(value), Question::Infer)?;
        inferred.replay(cx, self.op)
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        ask(module, op, Question::Verify)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        match ask::<Option<Simpler>>(module, op, Question::Fold).ok()?? {
            Simpler::Value(number) => Some(Folded::Value(numbered_values(module, op)[number])),
            Simpler::Constant(text) => text.attribute(module.registry()).ok().map(Folded::Constant),
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), self.op);
        let captured = module.captured_values(&[op]).into_iter();
        let captured: Option<_> = captured.map(|value| Data::of(frame.get(value))).collect();
        let captured = captured.ok_or_else(|| holds_memory(module, op))?;
        let (excerpt, _) = module.excerpt(op, &|value| module.ty(value));
        let weights = excerpt.used_weights().into_iter();
        let weights =
            weights.filter_map(|(name, _)| Some((name.to_string(), module.weight(name)?.to_vec())));

        match ask(module, op, Question::Eval { captured, weights: weights.collect() })? {
            Evaluated::Results(results) => {
                for (result, data) in module.results(op).zip(results) {
                    frame.set(result, data.datum());
                }
                Ok(Flow::Next)
            }
            Evaluated::Yield => Ok(Flow::Yield),
            Evaluated::Branch(successor, passed) => {
                let values = numbered_values(module, op);
                let passed = passed.into_iter().map(|number| values[number]);
                Ok(Flow::Branch(module.successors(op)[successor], passed.collect()))
            }
        }
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let printed = ask::<Vec<Printed>>(printer.module(), self.op, Question::Print);
        if let Err(error) = printed.and_then(|printed| printing::replay(printed, printer)) {
            // The verifier refuses such an op, so this is only seen in a dump of broken IR.
            printer.text(" ");
            printer.attribute(Attribute::string(error.message()));
        }
    }
}

pub fn holds_memory(module: &Module, op: Op) -> Diagnostic {
    let message = format!("`{}` cannot be interpreted", module.op_name(op));
    Diagnostic::error("eval::undefined", message)
        .with_label(module.location(op), "it is from a plugin, which cannot share a buffer")
}

fn ask<T: DeserializeOwned>(module: &Module, op: Op, question: Question) -> Result<T> {
    ask_with_types(module, op, &|value| module.ty(value), question)
}

fn ask_with_types<T: DeserializeOwned>(
    module: &Module,
    op: Op,
    type_of: &dyn Fn(Value) -> Type,
    question: Question,
) -> Result<T> {
    let name = module.op_name(op);
    let (excerpt, copy) = module.excerpt(op, type_of);
    let position = super::wire::position(&excerpt.walk(excerpt.root()), copy);
    let excerpt = crossing::write(excerpt);
    let ask_with_source = |source: &str, question| -> Result<T, Problem> {
        let subject = Subject {
            name: name.into(),
            excerpt: excerpt.clone(),
            position,
            source: source.into(),
        };
        guest(module.registry(), name).ask(&Request::About(subject, question), None)
    };

    // Only the labels of a verifier need the source, which is too long to send for every op.
    let may_label = matches!(question, Question::Properties | Question::Verify);
    let again = module.source().filter(|_| may_label).map(|source| (source, question.clone()));
    let reply = ask_with_source("", question).or_else(|problem| match again {
        Some((source, question)) => ask_with_source(&source.text, question),
        None => Err(problem),
    });
    reply.map_err(Problem::diagnostic)
}
