//! Turning an input of a parsed `@main` into a constant.

use rt_dialects::func::{self, Func};
use rt_dialects::graph::Constant;
use rt_ir::definition::Fields;
use rt_ir::{Builder, Diagnostic, Module, Result, Type};
use rt_lowering::Stage;
use rt_runtime::Tensor;

use crate::inputs;

/// Replaces the input `name` with `value`.
pub fn fix(module: &mut Module, name: &str, value: &Tensor) -> Result<()> {
    let signature = func::signature(module)?;
    let position = signature.inputs.iter().position(|port| port.name == name);
    let position = position.ok_or_else(|| inputs::unknown(&signature, name))?;
    let (main, mut function) = func::main(module)?;
    let entry = module.entry_block(function.body);
    let input = module.arguments(entry)[position];
    let refusal = |code, message| {
        Diagnostic::error(code, message).with_label(module.value_location(input), "this input")
    };
    if Stage::of(module) != Stage::Graph {
        let message = format!("input `{name}` has been lowered, and cannot be fixed");
        return Err(
            refusal("input::fixed", message).with_help("start from the model, or from its graph")
        );
    }
    let tensor = rt_import::fixed_value(
        name,
        value,
        signature.inputs[position].dtype,
        module.ty(input).shape(),
    )
    .map_err(|why| refusal("input::value", why))?;

    let value = module.tensor_attribute(name, &tensor);
    let first = module.ops(entry).next().expect("a block has a terminator");
    let location = module.value_location(input);
    let constant =
        Builder { location, ..Builder::before(module, first) }.value(Constant::new(value));
    module.set_value_name(constant, Some(name.into()));
    module.replace_uses(input, constant);
    module.remove_arguments(entry, |other| other == position);

    let mut types = function.inputs().to_vec();
    types.remove(position);
    if position < function.arg_attrs.len() {
        function.arg_attrs.remove(position);
    }
    let function = Func { ty: Type::function(types, function.results().to_vec()), ..function };
    module.set_properties(main, function.into_state(&[]).properties);
    rt_ir::infer::infer_afresh(module, main);
    Ok(())
}
