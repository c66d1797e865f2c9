//! What is kept of a module, to check a run's inputs against and to explain its failures by.

use std::sync::Arc;

use rt_dialects::func;
use rt_ir::{Diagnostic, Location, Module, Source};
use rt_runtime::{RunError, Signature, Tensor};

use crate::error::{Error, Result};
use crate::inputs::{Mismatch, Quantization, shape_of};
use crate::original::Original;

#[derive(Default)]
pub(crate) struct Interface {
    /// The ports of `@main`, and those of them that the caller sees.
    pub step: Signature,
    pub own: Signature,
    source: Option<Arc<Source>>,
    input_locations: Vec<Location>,
    quantizations: Vec<Option<Quantization>>,
    original: Option<Original>,
}

impl Interface {
    pub fn of(module: &Module, original: Option<Original>) -> rt_ir::Result<Interface> {
        Ok(Interface::without_ports(module, original)?.with_ports(func::signature(module)?))
    }

    /// For a module whose ports are not yet as they will be once it is lowered.
    pub fn without_ports(module: &Module, original: Option<Original>) -> rt_ir::Result<Interface> {
        let (_, main) = func::main(module)?;
        let arguments = module.arguments(module.entry_block(main.body));
        Ok(Interface {
            source: module.source().cloned(),
            input_locations: arguments.iter().map(|&it| module.value_location(it)).collect(),
            quantizations: main.arg_attrs.iter().map(|&it| Quantization::of(it)).collect(),
            original,
            ..Interface::default()
        })
    }

    pub fn with_ports(self, signature: Signature) -> Interface {
        // Advice on sizes would tell the caller to change inputs that are the session's.
        let original = if signature.states.is_empty() { self.original } else { None };
        Interface { own: signature.without_states(), step: signature, original, ..self }
    }

    /// Checks that the caller's `inputs` have the declared types and shapes.
    pub fn check_own(&self, inputs: &[Tensor]) -> Result<()> {
        let Err(error) = self.own.check(inputs) else { return Ok(()) };
        let mut diagnostic = Diagnostic::error("run::input", error.to_string());
        if let RunError::Input { position, .. } = error {
            if let Some(&location) = self.input_locations.get(position) {
                diagnostic = diagnostic.with_label(location, "this input");
            }
            let mismatch = Mismatch {
                signature: &self.own,
                quantizations: &self.quantizations,
                original: self.original.as_ref(),
                arrays: inputs,
            };
            *diagnostic.help_mut() = mismatch.advice();
        }
        Err(Error::new(vec![diagnostic], self.source.as_ref()))
    }

    /// Checks that the states among the `arguments` of a step fit the caller's inputs.
    pub fn check_states(&self, arguments: &[Tensor]) -> Result<()> {
        self.step.check(arguments).map_err(|error| {
            let message = format!("the inputs do not fit the session's states: {error}");
            Diagnostic::error("run::state", message)
                .with_help("reset the session, or start another")
                .into()
        })
    }

    /// `error`, which a run on `inputs` gave, with all that can be told about it.
    pub fn explain(&self, error: Error, inputs: &[Tensor]) -> Error {
        let error = error.or_in(self.source.as_ref());
        match &self.original {
            Some(original) => {
                original.explain_run(error, &Vec::from_iter(inputs.iter().map(shape_of)))
            }
            None => error,
        }
    }
}
