//! A dialect plugin's side of the boundary, for `export_dialects!`.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::{Definition, Module, Name, Op, Registry, Result, Source};
use rt_runtime::Blob;
use serde::Serialize;

use super::channel::{Callback, Guest, decode, encode};
use super::inference::Inferred;
use super::wire::{
    Catalogue, Data, Evaluated, Field, OpEntry, Problem, Question, Request, Simpler, Subject, Text,
    aligned, numbered_values, position,
};
use super::{parsing, printing};
use crate::plugin::abi::{self, Bytes, Loan};
use crate::plugin::guest::DIALECTS;
use crate::plugin::{RELEASE, crossing, panics};

static REGISTER: OnceLock<fn(&mut Registry)> = OnceLock::new();

/// The description of this library, whose dialects `register` adds.
pub fn describe(register: fn(&mut Registry)) -> *const c_void {
    static GUEST: OnceLock<Guest> = OnceLock::new();
    REGISTER.get_or_init(|| register);
    // A panic is reported when the host asks for the catalogue.
    _ = panics::catch("register", dialects);
    let header = abi::Header { version: abi::VERSION, release: RELEASE.into() };
    std::ptr::from_ref(GUEST.get_or_init(|| Guest { header, answer })).cast()
}

fn dialects() -> &'static Registry {
    DIALECTS.get_or_init(|| {
        let mut registry = rt_dialects::registry();
        REGISTER.wait()(&mut registry);
        registry
    })
}

extern "C" fn answer(request: Bytes, parser: Option<&mut Callback>) -> Loan {
    let parser = || parser.expect("the host lends it for each text");
    let reply = match decode(request.items()) {
        Request::Catalogue => reply("register", || Ok(catalogue())),
        Request::ParseOp(name) => reply(&name, || parsing::parse_op(parser(), dialects(), &name)),
        Request::ParseParameters(name) => {
            reply(&name, || parsing::parse_parameters(parser(), dialects(), &name))
        }
        Request::About(subject, question) => answer_about(&subject, question),
    };
    Loan::new(Blob::new(reply))
}

fn reply<T: Serialize>(culprit: &str, work: impl FnOnce() -> Result<T>) -> Vec<u8> {
    encode(&panics::catch(culprit, work).flatten().map_err(Problem::from))
}

fn catalogue() -> Catalogue {
    let (built_in, all) = (rt_dialects::registry(), dialects());
    let dialects = all.dialects()[built_in.dialects().len()..].iter().map(|dialect| {
        let ops = dialect.ops.iter().map(|info| OpEntry::of(info));
        (Field::new(dialect.name, dialect.doc), ops.collect())
    });
    let parametrics = all.parametrics()[built_in.parametrics().len()..].iter();
    let parametrics =
        parametrics.map(|it| (Field::new(it.name, it.doc), Field::all(it.parameters)));
    Catalogue { dialects: dialects.collect(), parametrics: parametrics.collect() }
}

fn answer_about(subject: &Subject, question: Question) -> Vec<u8> {
    match question {
        Question::Properties => with_op(subject, |module, op| {
            let info = module.kind(op).info().expect("the plugin defines it");
            let needed = (info.needed_properties)(&module, op)?;
            Ok([needed, (info.all_properties)(&module, op)?].map(Text::of_dictionary))
        }),
        Question::Verify => with_op(subject, |module, op| {
            rt_ir::verify_definition(&module, op)?;
            // Printing has no way to fail, so a panic in it is found now.
            printing::record(&module, op, &*definition(&module, op)?);
            Ok(())
        }),
        Question::Infer => with_op(subject, |module, op| Inferred::of(&module, op)),
        Question::Fold => with_op(subject, |module, op| {
            Ok(definition(&module, op)?.fold(&module, op).map(|folded| match folded {
                Folded::Value(value) => {
                    Simpler::Value(position(&numbered_values(&module, op), value))
                }
                Folded::Constant(attribute) => Simpler::Constant(Text::of(attribute)),
            }))
        }),
        Question::Print => with_op(subject, |module, op| {
            Ok(printing::record(&module, op, &*definition(&module, op)?))
        }),
        Question::Eval { captured, weights } => with_op(subject, |mut module, op| {
            for (name, bytes) in weights {
                module.set_weight(Name::new(&name), aligned(&bytes));
            }
            evaluate(&module, op, captured)
        }),
    }
}

fn with_op<T: Serialize>(subject: &Subject, work: impl FnOnce(Module, Op) -> Result<T>) -> Vec<u8> {
    reply(&subject.name, || {
        let text = |text: &str| Source::new("", text);
        let source = Arc::new(text(&subject.source));
        let module = crossing::read(text(&subject.excerpt), Some(source), dialects());
        let module = module.map_err(|mut errors| errors.swap_remove(0))?;
        let op = module.walk(module.root())[subject.position];
        work(module, op)
    })
}

fn definition(module: &Module, op: Op) -> Result<Box<dyn Definition>> {
    (module.kind(op).info().expect("the plugin defines it").decode)(module, op)
}

fn evaluate(module: &Module, op: Op, captured: Vec<Data>) -> Result<Evaluated> {
    let (mut frame, values) = (Frame::new(module), numbered_values(module, op));
    for (&value, data) in values.iter().zip(captured) {
        frame.set(value, data.datum());
    }
    match frame.run_op(op)? {
        Flow::Yield => Ok(Evaluated::Yield),
        Flow::Branch(block, passed) => {
            let passed = passed.into_iter().map(|value| position(&values, value));
            Ok(Evaluated::Branch(position(module.successors(op), block), passed.collect()))
        }
        _ => {
            let results = module.results(op).map(|result| Data::of(frame.get(result)));
            let results: Option<_> = results.collect();
            results.map(Evaluated::Results).ok_or_else(|| super::proxy::holds_memory(module, op))
        }
    }
}
