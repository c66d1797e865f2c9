//! Which function of a module is the program, and how it meets its caller.

use rt_dialects::func::{self, Func};
use rt_dialects::{arith, memref};
use rt_ir::definition::Fields;
use rt_ir::infer::model_name;
use rt_ir::{
    Attribute, Builder, Diagnostic, Dictionary, Module, Op, Result, Type, TypeKind, Value,
};

use crate::linalg::Structure;

/// `@main`, or else the only public function that has a body.
pub fn entry(module: &Module) -> Result<(Op, Func)> {
    let missing = match func::main(module) {
        Ok(main) => return Ok(main),
        Err(missing) => missing,
    };
    let mut public = Vec::new();
    for op in module.ops(module.body()) {
        let visibility = module.attribute(op, "sym_visibility").and_then(|it| it.as_string());
        if let Some(function) = module.view::<Func>(op)
            && !module.blocks(function.body).is_empty()
            && visibility.is_none_or(|word| &*word == "public")
        {
            public.push((op, function));
        }
    }
    if public.len() <= 1 {
        return public.pop().ok_or(missing);
    }
    let mut error = Diagnostic::error("run::entry", "there is no function `@main` to run");
    for (op, _) in &public[..2] {
        error = error.with_label(module.location(*op), "this is one of several public functions");
    }
    Err(error.with_help("call one of them `@main`, or make the others `private`"))
}

/// Makes the [entry] a `@main` that takes and returns arrays, and changes none that it is given.
///
/// - A scalar becomes a memref of rank 0.
/// - If the function has no results, each memref that it writes is an out-parameter: it works on a
///   copy, which it then returns under the same name. With `has_foreign_ops`, that goes for a
///   function with results too.
///
/// A module that has no entry is left alone.
pub fn adapt_entry(module: &mut Module, has_foreign_ops: bool) {
    let Ok((op, function)) = entry(module) else { return };
    let parameters = module.arguments(module.entry_block(function.body)).to_vec();
    let may_write = function.results().is_empty() || has_foreign_ops;
    let is_out = |&parameter: &Value| {
        may_write
            && is_memref(module.ty(parameter))
            && is_written(module, parameter, &mut Vec::new())
    };
    let written: Vec<Value> = parameters.iter().copied().filter(is_out).collect();
    let has_scalar =
        function.inputs().iter().chain(function.results()).any(|&ty| stored_as(ty).is_some());
    if &*function.name == "main" && written.is_empty() && !has_scalar {
        return;
    }

    let mut name = function.name.to_string();
    while name == "main" || (name != *function.name && module.symbol(&name).is_some()) {
        name.push('_');
    }
    rename(module, op, &function.name, &name);
    let main = wrapper(module, &function, &name, &written);
    let (body, location) = (module.body(), module.location(op));
    Builder::at_end(module, body, location).build_typed(main, &[]);
}

/// Makes `function`, which is called `old`, a private one called `new`.
fn rename(module: &mut Module, function: Op, old: &str, new: &str) {
    for op in module.walk(module.root()) {
        if let Some(call) = module.view::<func::Call>(op)
            && &*call.callee.0 == old
        {
            let results: Vec<Type> = module.results(op).map(|result| module.ty(result)).collect();
            module.set_properties(
                op,
                func::Call::new(new, call.arguments).into_state(&results).properties,
            );
        }
    }
    let properties = module.properties(function).with("sym_name", Attribute::string(new));
    module
        .set_properties(function, properties.with("sym_visibility", Attribute::string("private")));
}

/// A `@main` that calls `function`, which now has `name`.
fn wrapper(module: &mut Module, function: &Func, name: &str, written: &[Value]) -> Func {
    let parameters = module.arguments(module.entry_block(function.body)).to_vec();
    let boxed = |ty: Type| stored_as(ty).map_or(ty, |element| Type::memref(&[], element));
    let (body, block) = module.create_body(&[]);
    let (mut arguments, mut arg_attrs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    for (position, &parameter) in parameters.iter().enumerate() {
        let (ty, location) = (module.ty(parameter), module.value_location(parameter));
        let named = Dictionary::default()
            .with("rt.name", Attribute::string(&model_name(module, parameter)));
        arg_attrs.push(
            function
                .arg_attrs
                .get(position)
                .filter(|own| own.get("rt.name").is_some())
                .copied()
                .unwrap_or(named),
        );
        let given = module.add_argument(block, boxed(ty), location);
        let mut builder = Builder::at_end(module, block, location);
        if stored_as(ty).is_some() {
            let scalar = builder.value(memref::Load { base: given, indices: Vec::new() });
            arguments.push(converted(&mut builder, scalar, ty));
        } else if written.contains(&parameter) {
            let copy = copy_of(&mut builder, given);
            arguments.push(copy);
            outputs.push((named, copy));
        } else {
            arguments.push(given);
        }
    }

    let location = module.location(module.region_owner(function.body).expect("it is a function's"));
    let mut builder = Builder::at_end(module, block, location);
    let call = builder.build_typed(func::Call::new(name, arguments), function.results());
    let (mut res_attrs, mut values) = (Vec::new(), Vec::new());
    for (position, result) in builder.module.results(call).enumerate() {
        res_attrs.push(function.res_attrs.get(position).copied().unwrap_or_default());
        let Some(element) = stored_as(builder.module.ty(result)) else {
            values.push(result);
            continue;
        };
        let scalar = converted(&mut builder, result, element);
        let memory =
            builder.value_typed(memref::Alloc::new(Vec::new()), Type::memref(&[], element));
        builder
            .build_typed(memref::Store { value: scalar, base: memory, indices: Vec::new() }, &[]);
        values.push(memory);
    }
    for (attributes, copy) in outputs {
        res_attrs.push(attributes);
        values.push(copy);
    }
    builder.build_typed(func::Return { values: values.clone() }, &[]);
    let types = |values: &[Value]| values.iter().map(|&value| module.ty(value)).collect();
    let ty = Type::function(types(module.arguments(block)), types(&values));
    Func { arg_attrs, res_attrs, ..Func::new("main", ty, body) }
}

fn copy_of(builder: &mut Builder, memory: Value) -> Value {
    let ty = builder.module.ty(memory);
    let mut sizes = Vec::new();
    for (axis, extent) in (0..).zip(ty.ranked_parts().map_or(&[][..], |(shape, _)| shape)) {
        if extent.as_constant().is_none() {
            let axis = builder.value(arith::Constant::integer(axis, Type::index()));
            sizes.push(builder.value(memref::Dim { source: memory, axis }));
        }
    }
    let copy = builder.value_typed(memref::Alloc::new(sizes), ty);
    builder.build_typed(memref::Copy { source: memory, target: copy }, &[]);
    copy
}

/// The element type of the array that holds a scalar of `ty`, if `ty` is a scalar.
fn stored_as(ty: Type) -> Option<Type> {
    match ty.kind() {
        TypeKind::Index => Some(Type::int(64)),
        TypeKind::Integer { .. } | TypeKind::Float(_) => Some(ty),
        _ => None,
    }
}

fn converted(builder: &mut Builder, scalar: Value, to: Type) -> Value {
    if builder.module.ty(scalar) == to {
        scalar
    } else {
        builder.value_typed(arith::IndexCast::new(scalar), to)
    }
}

fn is_memref(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MemRef { .. })
}

/// Whether `memory` may be written. Many of these ops are opaque, so only their names can tell.
fn is_written(module: &Module, memory: Value, seen: &mut Vec<Value>) -> bool {
    if seen.contains(&memory) {
        return false;
    }
    seen.push(memory);
    module.uses(memory).any(|used| {
        let (op, position) = (used.op, used.index);
        if let Some(structure) = Structure::of(module, op) {
            return position >= structure.inputs.len();
        }
        if let Some(call) = module.view::<func::Call>(op)
            && let Ok((_, callee)) = call.function(module, op)
            && let Some(&block) = module.blocks(callee.body).first()
        {
            return is_written(module, module.arguments(block)[position], seen);
        }
        match module.op_name(op) {
            "memref.load"
            | "memref.dim"
            | "memref.rank"
            | "affine.load"
            | "affine.vector_load"
            | "vector.load"
            | "vector.maskedload"
            | "vector.gather"
            | "vector.transfer_read"
            | "func.return" => false,
            "memref.copy" => position > 0,
            "memref.subview"
            | "memref.cast"
            | "memref.reinterpret_cast"
            | "memref.collapse_shape"
            | "memref.expand_shape"
            | "memref.transpose"
            | "memref.view"
            | "memref.reshape" => module.results(op).any(|view| is_written(module, view, seen)),
            _ => true,
        }
    })
}
