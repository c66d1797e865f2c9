//! From other compilers' dialects to one of rt's own stages.
//!
//! A program on tensors becomes a graph, which gets the whole pipeline. Any other is lowered by
//! upstream's passes to loops on memrefs. Those are the vector stage if they keep to our subset, and
//! are otherwise left for upstream's engine.

use std::sync::Arc;

use rt_dialects::{graph, tloop};
use rt_import::{Builder, Refusal, invalid};
use rt_interop::{chlo, stablehlo, tm_tensor};
use rt_ir::{Attribute, AttributeKind, Diagnostic, Module, Op, Source, Type, Value};
use rt_parser::ParseOptions;

/// TOSA to linalg. The first passes are those that upstream's own pipeline starts with.
const FROM_TOSA: &str = "func.func(tosa-optional-decompositions,canonicalize,tosa-infer-shapes,\
    tosa-make-broadcastable,tosa-to-linalg-named,canonicalize,tosa-make-broadcastable,tosa-to-linalg,\
    tosa-to-arith{include-apply-rescale},tosa-to-tensor,tosa-to-scf,canonicalize)";

/// The named ops that we lack become `linalg.generic`, which is converted just as well.
const GENERALIZE: &str = "func.func(linalg-generalize-named-ops,lower-affine),canonicalize";

const BUFFERIZE: &str = "convert-elementwise-to-linalg,empty-tensor-to-alloc-tensor,\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},\
    convert-bufferization-to-memref";

const TO_LOOPS: &str = "convert-linalg-to-loops,scf-forall-to-parallel,lower-affine,fold-memref-alias-ops,lower-affine,canonicalize";

/// Whether `module` has ops that no stage of rt has, and that [`legalize`] is for.
pub fn has_foreign_ops(module: &Module) -> bool {
    rt_interop::has_tensor_program(module) || has_upstream_ops(module)
}

/// Converts the foreign ops of `module`.
pub fn legalize(module: &mut Module) -> Result<(), Vec<Diagnostic>> {
    if rt_upstream::is_available() && rt_upstream::has_opaque_ops(module) {
        if has_dialect(module, &["tosa"]) {
            rt_upstream::run_passes(module, FROM_TOSA)?;
        }
        if rt_interop::has_tensor_program(module) && rt_upstream::has_opaque_ops(module) {
            rt_upstream::run_passes(module, GENERALIZE)?;
        }
    }
    if rt_interop::has_tensor_program(module) {
        match rt_interop::convert_to_graph(module) {
            Ok(converted) => *module = converted,
            // Why it is no graph says more than why upstream cannot bufferize it either.
            Err(errors) => to_loops(module).map_err(|_| errors)?,
        }
    } else if has_upstream_ops(module) {
        to_loops(module)?;
    }
    Ok(())
}

fn to_loops(module: &mut Module) -> Result<(), Vec<Diagnostic>> {
    let ours =
        [graph::DIALECT, stablehlo::DIALECT, chlo::DIALECT, tm_tensor::DIALECT].map(|it| it.name);
    if has_dialect(module, &ours) {
        return Err(Vec::new());
    }
    let mut lowered = module.clone();
    rt_interop::adapt_entry(&mut lowered, true);
    let has_tensors =
        |op| lowered.operands(op).iter().any(|&operand| lowered.ty(operand).is_tensor());
    if lowered.walk(lowered.root()).into_iter().any(has_tensors) {
        protect_inputs(&mut lowered);
        rt_upstream::run_passes(&mut lowered, BUFFERIZE)?;
    }
    rt_upstream::run_passes(&mut lowered, TO_LOOPS)?;
    *module = lowered;
    Ok(())
}

/// Keeps bufferization from reusing the memory of the caller's tensors.
fn protect_inputs(module: &mut Module) {
    let Ok((op, main)) = rt_dialects::func::main(module) else { return };
    let protected = |position: usize| {
        let own = main.arg_attrs.get(position).copied().unwrap_or_default();
        Attribute::new(AttributeKind::Dictionary(
            own.with("bufferization.writable", Attribute::integer(0, Type::int(1))),
        ))
    };
    let all =
        Attribute::new(AttributeKind::Array((0..main.inputs().len()).map(protected).collect()));
    module.set_properties(op, module.properties(op).with("arg_attrs", all));
}

/// Whether it has ops of upstream's that its passes may bring into our subset.
fn has_upstream_ops(module: &Module) -> bool {
    let is_graph = has_dialect(module, &[graph::DIALECT.name, tloop::DIALECT.name]);
    let is_on_memrefs = |op: Op| {
        ["linalg", "affine"].contains(&module.kind(op).dialect())
            && module.results(op).all(|it| !module.ty(it).is_tensor())
    };
    let is_high_level = |op: Op| {
        is_on_memrefs(op)
            && module.parent_op(op).is_some_and(|parent| module.kind(parent).dialect() != "linalg")
    };
    !is_graph
        && (module.walk(module.root()).into_iter().any(is_high_level)
            || rt_upstream::has_opaque_ops(module))
}

fn has_dialect(module: &Module, names: &[&str]) -> bool {
    module.walk(module.root()).into_iter().any(|op| names.contains(&module.kind(op).dialect()))
}

/// Builds the function in `text`, which an importer has written in StableHLO, on `arguments`.
pub fn inline(b: &mut Builder, text: &str, arguments: &[Value]) -> Result<Vec<Value>, Refusal> {
    let mut registry = rt_dialects::registry();
    rt_interop::register(&mut registry);
    let source = Arc::new(Source::new("<stablehlo>", text));
    let checked = |module| rt_ir::verify(&module).map(|()| module);
    let function = rt_parser::parse(&source, &registry, &ParseOptions::default()).and_then(checked);
    let function = function.map_err(|errors| invalid(errors[0].message()))?;
    rt_interop::inline_entry(b, &function, arguments)
}
