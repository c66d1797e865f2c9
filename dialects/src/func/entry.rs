//! `@main`: the model's inputs and outputs, and running it in the interpreter.

use rt_ir::eval::{Buffer, Datum, Frame, RunOp};
use rt_ir::expr::Atom;
use rt_ir::infer::model_name;
use rt_ir::{
    Attribute, AttributeKind, Diagnostic, Dictionary, Expr, Location, Module, Op, Result, Type,
    TypeKind, Value,
};
use rt_runtime::{DType, Extent, Port, RunError, Signature, Tensor};

use super::Func;

/// The function `@main`, which has a body.
pub fn main(module: &Module) -> Result<(Op, Func)> {
    let found = module.symbol("main").and_then(|op| Some((op, module.view::<Func>(op)?)));
    found.filter(|(_, function)| !module.blocks(function.body).is_empty()).ok_or_else(|| {
        Diagnostic::error("run::entry", "there is no function `@main` to run")
            .with_help("a model is a `func.func @main` that takes and returns tensors or memrefs")
    })
}

/// The inputs and outputs of `@main`, at any stage. Without an `rt.name`, an input has the name of
/// its argument, and the outputs are `output_0` and so on.
pub fn signature(module: &Module) -> Result<Signature> {
    let (op, function) = main(module)?;
    let attributes =
        |list: &[Dictionary], position: usize| list.get(position).copied().unwrap_or_default();
    let arguments = module.arguments(module.entry_block(function.body));
    let inputs = arguments.iter().enumerate().map(|(position, &argument)| {
        let (name, location) = (model_name(module, argument), module.value_location(argument));
        port(name, module.ty(argument), attributes(&function.arg_attrs, position), location)
    });
    let outputs = function.results().iter().enumerate().map(|(position, &ty)| {
        let attributes = attributes(&function.res_attrs, position);
        let name = attributes.get("rt.name").and_then(Attribute::as_string);
        let name = name.map_or_else(|| format!("output_{position}"), |name| name.to_string());
        port(name, ty, attributes, module.location(op))
    });
    let signature = Signature {
        inputs: inputs.collect::<Result<_>>()?,
        outputs: outputs.collect::<Result<_>>()?,
        states: Vec::new(),
    };
    super::state::with_states(signature, &function).map_err(|problem| {
        Diagnostic::error(
            "run::entry",
            format!("`@main` is no step of a model with states: {problem}"),
        )
        .with_label(module.location(op), "this function")
    })
}

fn port(name: String, ty: Type, attributes: Dictionary, location: Location) -> Result<Port> {
    let refuse = |problem: String| {
        Diagnostic::error("run::entry", format!("`{name}` {problem}"))
            .with_label(location, "declared here")
    };
    let stored = match ty.kind() {
        TypeKind::Tensor { .. } | TypeKind::MemRef { .. } => ty.dtype(),
        _ => None,
    };
    let stored = stored
        .ok_or_else(|| refuse(format!("is {ty}, but must be a tensor or memref of numbers")))?;
    let dtype = match attributes.get("rt.dtype") {
        None => Some(stored),
        Some(written) => written.as_string().and_then(|name| DType::from_name(&name)),
    };
    let are_integers = |dtype: DType| !dtype.is_float() && !stored.is_float();
    let dtype =
        dtype.filter(|&it| it == stored || (it.size() == stored.size() && are_integers(it)));
    let dtype = dtype.ok_or_else(|| refuse(format!("has an `rt.dtype` that {ty} cannot hold")))?;

    let written = match attributes.get("rt.dims").map(Attribute::kind) {
        Some(AttributeKind::Array(dims)) => &dims[..],
        _ => &[],
    };
    let extent = |(axis, dim): (usize, &Expr)| match dim.as_constant().map(usize::try_from) {
        Some(Ok(size)) => Extent::Fixed(size),
        _ if dim.is_known() => Extent::Named(dim.to_string()),
        _ => match written.get(axis).and_then(|name| name.as_string()).as_deref() {
            None | Some("?") => Extent::Unknown,
            Some(name) => name.parse().map_or_else(|_| Extent::Named(name.into()), Extent::Fixed),
        },
    };
    let shape = ty.shape().map(|shape| shape.iter().enumerate().map(extent).collect());
    Ok(Port { name, dtype, shape })
}

/// `error`, which [`Signature::check`] gave, pointing at the argument of `@main` that it is about.
fn input_error(module: &Module, error: &RunError) -> Diagnostic {
    let diagnostic = Diagnostic::error("run::input", error.to_string());
    match (error, main(module)) {
        (&RunError::Input { position, .. }, Ok((_, function))) => {
            let argument = module.arguments(module.entry_block(function.body))[position];
            diagnostic.with_label(module.value_location(argument), "this input")
        }
        _ => diagnostic,
    }
}

/// Runs `@main` in the reference interpreter, at any stage.
pub fn interpret(module: &Module, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    interpret_with(module, inputs, &mut Frame::run_op)
}

/// Like [`interpret`], where `step` runs each op that is directly in `@main`.
pub fn interpret_with<'m>(
    module: &'m Module,
    inputs: &[Tensor],
    step: &mut RunOp<'_, 'm>,
) -> Result<Vec<Tensor>> {
    let (_, function) = main(module)?;
    let signature = signature(module)?;
    signature.check(inputs).map_err(|error| input_error(module, &error))?;

    let mut frame = Frame::new(module);
    let arguments = module.arguments(module.entry_block(function.body));
    bind_symbols(&mut frame, arguments, inputs)?;
    for (&argument, input) in arguments.iter().zip(inputs) {
        let datum = if module.ty(argument).is_tensor() {
            Datum::Tensor(input.clone())
        } else {
            Datum::Buffer(Buffer::read_only(input))
        };
        frame.set(argument, datum);
    }
    let returned = frame.call_with(function.body, step)?;
    let output = |(&value, port): (&Value, &Port)| match frame.get(value) {
        Datum::Buffer(buffer) => buffer.to_tensor(port.dtype).ok_or_else(|| {
            Diagnostic::error("run::failed", format!("the output `{}` has been freed", port.name))
                .with_label(module.value_location(value), "it is this memref")
        }),
        _ => frame.tensor(value).cloned(),
    };
    returned.iter().zip(&signature.outputs).map(output).collect()
}

/// Gives each symbol its size from `inputs`, and checks extents such as `2*N` against them.
fn bind_symbols(frame: &mut Frame, arguments: &[Value], inputs: &[Tensor]) -> Result<()> {
    let module = frame.module();
    let axes = arguments.iter().zip(inputs).flat_map(|(&argument, input)| {
        let dims = module.ty(argument).shape().unwrap_or_default();
        dims.iter().zip(input.shape()).map(move |(&dim, &size)| (argument, dim, size as i64))
    });
    for (_, dim, size) in axes.clone() {
        if let Some(Atom::Symbol(name)) = dim.as_atom() {
            frame.bind_symbol(name, size);
        }
    }
    for (argument, dim, size) in axes {
        let mut size_of =
            |atom| if let Atom::Symbol(name) = atom { frame.symbol(name) } else { None };
        if let Some(expected) = dim.evaluate(&mut size_of).filter(|&expected| expected != size) {
            let message = format!("an input has the extent {size} where {dim} is {expected}");
            return Err(Diagnostic::error("run::input", message)
                .with_label(module.value_location(argument), "this input"));
        }
    }
    Ok(())
}
