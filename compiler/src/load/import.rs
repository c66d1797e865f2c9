//! Importing a model so that a fault is reported at its cause.
//!
//! An importer folds the sizes that it is given into constants, and refuses a node whose sizes it
//! cannot tell. With shapes that do not fit, the first hides where a size came from, and the second
//! blames a node far from the fault. So such a model is imported again at its own shapes, and only
//! then given the user's.

use rt_dialects::func;
use rt_import::{Importer, ModelFile, ONLY_INPUT, Options, Refused};
use rt_ir::infer::{assumes_input_shapes, diagnose, fits, set_input_shape};
use rt_ir::{Advice, Diagnostic, Expr, Fix, Module};
use rt_runtime::{DType, Signature, Tensor};

use crate::error::{Error, Result};
use crate::toolkit::Toolkit;

pub struct Import<'a> {
    pub file: &'a ModelFile,
    pub importer: &'a dyn Importer,
    pub toolkit: &'a Toolkit,
}

impl Import<'_> {
    pub fn run(&self, options: &Options) -> Result<Module> {
        let first = self.once(options);
        let may_hide_cause = match &first {
            Ok(module) => {
                !options.input_shapes.is_empty()
                    && func::main(module).is_ok_and(|(main, _)| assumes_input_shapes(module, main))
                    && !fits(module, module.root())
            }
            Err(refused) => refused.partial.is_some() && !options.input_shapes.is_empty(),
        };
        if may_hide_cause
            && let Some(module) = self.at_own_shapes(options)
            && !fits(&module, module.root())
        {
            return Ok(module);
        }
        first.map_err(|refused| self.explain(refused, options))
    }

    fn once(&self, options: &Options) -> Result<Module, Refused> {
        let mut module = rt_import::import_with(self.importer, self.file, options)?;
        self.finish(&mut module);
        Ok(module)
    }

    /// A pipe can be read only once.
    fn again(&self, options: &Options) -> Option<Module> {
        self.file.head()?;
        self.once(options).ok()
    }

    fn finish(&self, module: &mut Module) {
        module.set_registry(&self.toolkit.dialects);
        rt_parser::attach_source(module, format!("{} (imported)", self.file.path().display()));
    }

    /// The model as it declares itself, with the shapes of `options` set afterwards.
    fn at_own_shapes(&self, options: &Options) -> Option<Module> {
        let mut own = options.clone();
        own.input_shapes.clear();
        own.input_values.retain(|(_, value)| value.shape().len() <= 1);
        let mut module = self.again(&own)?;
        set_input_shapes(&mut module, &options.input_shapes).ok()?;
        Some(module)
    }

    /// The refusal, after any fault in the shapes of what came before it.
    fn explain(&self, Refused { mut diagnostics, partial }: Refused, options: &Options) -> Error {
        if let Some(signature) = partial.as_ref().and_then(|it| func::signature(it).ok()) {
            for advice in diagnostics.iter_mut().flat_map(Diagnostic::help_mut) {
                self.try_flag(advice, &signature, options);
            }
        }
        // A flag that decides a branch also decides whether the operators in it are needed.
        let is_solved = |diagnostic: &Diagnostic| {
            diagnostic
                .help()
                .iter()
                .any(|it| matches!(it.fix(), Some(Fix::SetInput { value: Some(_), .. })))
        };
        if diagnostics.iter().any(is_solved) {
            diagnostics.retain(is_solved);
        }
        let Some(mut partial) = partial.filter(|it| !fits(it, it.root())) else {
            return diagnostics.into();
        };
        self.finish(&mut partial);
        let mut faults = diagnose(&partial, partial.root());
        for fault in &mut faults {
            fault
                .help_mut()
                .retain(|advice| advice.fix().is_none_or(|fix| self.mends(fix, options)));
        }
        for diagnostic in &mut diagnostics {
            *diagnostic.help_mut() = vec!["this may follow from the fault above".into()];
        }
        Error::new([faults, diagnostics].concat(), partial.source())
    }

    /// Whether the whole model imports and fits with `fix`, which was tried on a part of it.
    fn mends(&self, fix: &Fix, options: &Options) -> bool {
        let Fix::Inputs(changes) = fix else { return false };
        let mut changed = options.clone();
        changed.input_shapes.extend(changes.iter().map(|it| (it.name.clone(), it.shape.clone())));
        self.again(&changed).is_some_and(|module| fits(&module, module.root()))
    }

    /// Makes `advice` to fix a flag say to turn it off, if the model then imports. A training flag
    /// is the usual one.
    fn try_flag(&self, advice: &mut Advice, signature: &Signature, options: &Options) {
        let Some(Fix::SetInput { name, value: None }) = advice.fix().cloned() else { return };
        if !signature.inputs.iter().any(|port| port.name == name && port.dtype == DType::Bool) {
            return;
        }
        let mut changed = options.clone();
        changed.fixed_inputs.push((name.clone(), Tensor::from_elements(&[], &[0_u8])));
        if self.again(&changed).is_some() {
            let before = format!("input `{name}` is a flag, which must be fixed: with ");
            *advice = Advice::new(
                before,
                Fix::SetInput { name, value: Some(false) },
                " the model imports",
            );
        }
    }
}

/// Gives the inputs of an imported `module` these `shapes`.
pub fn set_input_shapes(module: &mut Module, shapes: &[(String, Vec<Expr>)]) -> rt_ir::Result<()> {
    let (main, _) = func::main(module)?;
    let inputs = func::signature(module)?.inputs;
    for (name, shape) in shapes {
        let name = match inputs.first() {
            Some(only) if name == ONLY_INPUT => &only.name,
            _ => name,
        };
        set_input_shape(module, main, name, shape)?;
    }
    Ok(())
}
