//! `--convert-to-graph`: a program on tensors, in other compilers' dialects, as one graph.
//!
//! The conversion runs the program symbolically. Each op's [rule](rules) takes the graph values that
//! stand for its operands, and builds those for its results. Calls are inlined, a scalar becomes a
//! tensor of rank 0, and `index` becomes `i64`.
//!
//! Those dialects spell out what the graph leaves implicit, and two ideas undo that:
//!
//! - A broadcast or a fill is only [noted](lazy), until an op needs all its elements.
//! - The body of a `linalg.generic` or a `stablehlo.reduce` is converted for all its points at once,
//!   so that each scalar op in it becomes one op on whole tensors. See [`scope::Lanes`].
//!
//! ```text
//! %b = linalg.broadcast ins(%bias) outs(%empty) ...
//! %y = linalg.generic ins(%x, %b) outs(%empty) {   =>   %y = graph.binary add %x, %bias
//!   arith.addf ...
//! }
//! ```

mod arith;
mod control;
mod functions;
mod labelled;
mod lazy;
mod linalg;
mod ordered;
mod rules;
mod scope;
mod slices;
mod special;
mod stablehlo;
mod tensor;
mod tm_tensor;

use rt_dialects::func::{self, Func};
use rt_dialects::{graph, tloop};
use rt_import::{Builder, Input};
use rt_ir::infer::model_name;
use rt_ir::interfaces::Subset;
use rt_ir::{Attribute, Diagnostic, Expr, Module, Op, Result, TypeKind, Value};
use rt_passes::{Pass, PassContext, PassInfo};

use self::lazy::Lazy;
use self::scope::{Conversion, Scope, element_of};

/// The pass `--convert-to-graph`.
pub const CONVERT_TO_GRAPH: PassInfo = PassInfo {
    name: "convert-to-graph",
    doc: "Convert a program in linalg, tensor or StableHLO to the graph dialect.\n\n\
          The entry function becomes `@main`, with all its calls inlined. Elementwise ops, \
          reductions, products and convolutions become graph ops, whether they are named or are a \
          `linalg.generic`. Any other structured op stays a `linalg.generic`, which lowers to one \
          nest. Every op that cannot be converted is reported. A module with none of these \
          dialects is left alone.",
    options: &[],
    create: |_| Ok(Box::new(ConvertToGraph)),
};

struct ConvertToGraph;

impl Pass for ConvertToGraph {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        if root != module.root() {
            let message = "`convert-to-graph` runs on the whole module";
            return Err(Diagnostic::error("pass::pipeline", message));
        }
        if !has_tensor_program(module) {
            return Ok(());
        }
        match convert_to_graph(module) {
            Ok(converted) => *module = converted,
            Err(errors) => errors.into_iter().for_each(|error| cx.emit(error)),
        }
        Ok(())
    }
}

/// Whether `module` computes on tensors in a dialect that [`convert_to_graph`] is for.
pub fn has_tensor_program(module: &Module) -> bool {
    let mut is_found = false;
    for op in module.walk(module.root()) {
        let dialect = module.kind(op).dialect();
        if dialect == tloop::DIALECT.name {
            return false;
        }
        let is_foreign = module.registry().dialect_interface::<dyn Subset>(dialect).is_some()
            && ![func::DIALECT.name, "builtin"].contains(&dialect)
            && module.attribute(op, linalg::NEST).is_none();
        let is_tensor = |value: Value| {
            matches!(
                module.ty(value).kind(),
                TypeKind::Tensor { .. } | TypeKind::EncodedTensor { .. }
            ) || module.ty(value).is_tensor()
        };
        if is_foreign
            && module.results(op).chain(module.operands(op).iter().copied()).any(is_tensor)
        {
            is_found = true;
        }
    }
    is_found
}

/// `source` with its [entry](crate::entry) as a `@main` of graph ops, or all that stands in the way.
pub fn convert_to_graph(source: &Module) -> Result<Module, Vec<Diagnostic>> {
    let (_, entry) = crate::entry(source).map_err(|error| vec![error])?;
    let conversion = Conversion::new(source);
    let built = rt_import::rebuild(source.clone(), |b| convert_entry(b, &conversion, &entry));
    let mut module = conversion.finish(built).map_err(|errors| {
        // Where an op has shape rules of its own, they trace each size to its origin.
        let faults = rt_ir::infer::diagnose(source, source.root());
        if faults.is_empty() { errors } else { faults }
    })?;
    // What stayed a nest, or was copied, may have been built for an attempt that was given up.
    let (_, main) = func::main(&module).map_err(|error| vec![error])?;
    let ops: Vec<Op> = module.ops(module.entry_block(main.body)).collect();
    for op in ops.into_iter().rev() {
        let is_own = module.attribute(op, linalg::NEST).is_some()
            || (module.kind(op).dialect() == graph::DIALECT.name && module.regions(op).is_empty());
        if is_own
            && module.results(op).len() > 0
            && !module.results(op).any(|it| module.is_used(it))
        {
            module.erase(op);
        }
    }
    module.drop_unused_weights();
    Ok(module)
}

/// Builds the [entry](crate::entry) of `source`, which has no weights, on `arguments` of `b`.
pub fn inline_entry(
    b: &mut Builder,
    source: &Module,
    arguments: &[Value],
) -> scope::Result<Vec<Value>> {
    let (_, entry) = crate::entry(source).map_err(|error| rt_import::invalid(error.message()))?;
    let conversion = Conversion::new(source);
    let arguments =
        arguments.iter().map(|&value| Lazy::of(b, value)).collect::<scope::Result<Vec<_>>>()?;
    let results = Scope::root(&conversion).run(b, entry.body, &arguments, None);
    match conversion.first_refusal() {
        Some(refusal) => Err(refusal),
        None => Ok(results?.iter().map(|result| result.dense(b)).collect()),
    }
}

fn convert_entry(b: &mut Builder, conversion: &Conversion, entry: &Func) -> scope::Result<()> {
    let source = conversion.source;
    let parameters = source.arguments(source.entry_block(entry.body));
    let mut arguments = Vec::new();
    for &parameter in parameters {
        let input = declare_input(b, source, parameter);
        let name = model_name(source, parameter);
        arguments.push(conversion.check_input(input, &name, source.value_location(parameter))?);
    }
    let results = Scope::root(conversion).run(b, entry.body, &arguments, None)?;
    for (position, result) in results.iter().enumerate() {
        let given = entry.res_attrs.get(position).and_then(|all| all.get("rt.name"));
        let name = match given.and_then(Attribute::as_string) {
            Some(name) => name.to_string(),
            None => format!("output_{position}"),
        };
        let value = b.at(&name, source.location(scope::terminator(source, entry.body)), |b| {
            Ok(result.dense(b))
        })?;
        b.output(&name, value);
    }
    Ok(())
}

/// An input of the graph for `parameter`. Each `?` gets a name, so that inference can follow it.
fn declare_input(b: &mut Builder, source: &Module, parameter: Value) -> scope::Result<Lazy> {
    let (name, ty) = (model_name(source, parameter), source.ty(parameter));
    let dtype = element_of(ty)?;
    let named = |(axis, &extent): (usize, &Expr)| {
        if extent.is_known() { extent } else { Expr::symbol(symbol_for(&name, axis).as_str()) }
    };
    let shape = scope::declared_shape(ty)?.iter().enumerate().map(named).collect();
    let value = b.inputs(&[Input { name: &name, dtype, shape: Some(shape) }])?[0];
    b.raw().module.set_value_location(value, source.value_location(parameter));
    b.at(&name, source.value_location(parameter), |b| Lazy::of(b, value))
}

fn symbol_for(input: &str, axis: usize) -> String {
    let word = input.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let prefix = if word.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "arg" };
    format!("{prefix}{word}_dim{axis}")
}
