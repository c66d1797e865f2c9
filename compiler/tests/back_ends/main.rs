//! Compiled code against the interpreter, which shares no code with it.

mod arithmetic;
mod running;
mod transcendental;

use std::num::NonZeroUsize;

use rt_compiler::{CompileOptions, CompiledModel, Model, Target, Toolkit};

fn parse(text: &str) -> Model {
    rt_test_support::parse(&Toolkit::default(), text)
}

fn for_target(mut model: Model, target: &str) -> Model {
    Target::named(target, &model.toolkit().dialects).unwrap().record(model.module_mut());
    model
}

fn compile(model: Model, threads: usize) -> CompiledModel {
    let mut options = CompileOptions::default();
    options.threads = NonZeroUsize::new(threads);
    model.compile_as(&options).unwrap()
}

/// A `@main` of two arrays of `element`, with one output for each of `cases`. A case gives its
/// result's element and the ops that compute `%r` from `%a` and `%b`. In those, `<f32>` stands for
/// a vector of `lanes` of that element, or for one scalar if `lanes` is 1.
fn elementwise(element: &str, lanes: usize, cases: &[(String, String)]) -> Model {
    let shaped = |element: &str| {
        if lanes == 1 { element.into() } else { format!("vector<{lanes}x{element}>") }
    };
    let dialect = if lanes == 1 { "memref" } else { "vector" };
    let types = |element: &str| match lanes {
        1 => format!("memref<?x{element}>"),
        _ => format!("memref<?x{element}>, {}", shaped(element)),
    };
    let mut body = String::new();
    for (number, (result, ops)) in cases.iter().enumerate() {
        let all = ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64"];
        let ops = all
            .iter()
            .fold(ops.clone(), |ops, each| ops.replace(&format!("<{each}>"), &shaped(each)));
        let (loaded, stored) = (types(element), types(result));
        body += &format!(
            "scf.for %i = %c0 to %n step %lanes {{
               %a = {dialect}.load %as[%i] : {loaded}
               %b = {dialect}.load %bs[%i] : {loaded}
               {ops}
               {dialect}.store %r, %out{number}[%i] : {stored}
             }}\n"
        );
    }
    let outputs: Vec<_> = (0..cases.len()).map(|number| format!("%out{number}")).collect();
    let results: Vec<_> = cases.iter().map(|(result, _)| format!("memref<?x{result}>")).collect();
    let each = || outputs.iter().zip(&results);
    let allocations: String =
        each().map(|(name, ty)| format!("{name} = memref.alloc(%n) : {ty}\n")).collect();
    let parameters: String = each().map(|(name, ty)| format!(", {name}: {ty}")).collect();
    let array = format!("memref<?x{element}>");
    let (outputs, results) = (outputs.join(", "), results.join(", "));
    parse(&format!(
        "func.func private @kernel(%n: index, %as: {array}, %bs: {array}{parameters}) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %lanes = arith.constant {lanes} : index
           scf.parallel (%only) = (%c0) to (%c1) step (%c1) {{ {body} }}
           return
         }}
         func.func @main(%as: {array}, %bs: {array}) -> ({results}) {{
           %c0 = arith.constant 0 : index
           %n = memref.dim %as, %c0 : {array}
           {allocations}
           call @kernel(%n, %as, %bs, {outputs}) : (index, {array}, {array}, {results}) -> ()
           return {outputs} : {results}
         }}"
    ))
}
