//! The graph as it was before any pass ran, kept to explain later failures by.
//!
//! A compiled check can only say which two numbers differ. Inference on this graph, at the sizes of
//! the run, traces them to the inputs and finds the sizes that would work.

use std::sync::Arc;

use rt_dialects::func;
use rt_dialects::graph::IndexCheck;
use rt_ir::infer::{
    Shapes, describe_value, diagnose, fits, inputs_behind, model_name, set_input_shape,
};
use rt_ir::{Advice, Diagnostic, Expr, Fix, Module, Value};
use rt_lowering::Stage;

use crate::error::Error;

/// No model has more ops, and a copy of a larger module would cost as much as a pass.
const MAX_OPS: usize = 200_000;

/// Inference reads no constant that is larger.
const MAX_KEPT_WEIGHT_BYTES: usize = 512;

#[derive(Clone)]
pub(crate) struct Original(Arc<Module>);

/// What inference says of some shapes for the inputs.
pub(crate) enum Trial {
    Fits,
    Faults(Vec<Diagnostic>),
    /// The graph has constants that were computed for other shapes.
    Unknown,
}

impl Original {
    /// A copy of `module`, if that is the graph of a model.
    pub fn of(module: &Module) -> Option<Original> {
        if module.op_count() > MAX_OPS
            || func::signature(module).is_err()
            || Stage::of(module) != Stage::Graph
        {
            return None;
        }
        Some(Original(Arc::new(module.without_weights_over(MAX_KEPT_WEIGHT_BYTES))))
    }

    /// Tries `shapes`, of which there is one for each input.
    pub fn try_shapes(&self, shapes: &[Vec<Expr>]) -> Trial {
        match with_shapes(&self.0, shapes) {
            None => Trial::Unknown,
            Some(module) if fits(&module, module.root()) => Trial::Fits,
            Some(module) => Trial::Faults(diagnose(&module, module.root())),
        }
    }

    /// Whether the model fits `shapes`, and its outputs then keep their first extents.
    pub fn keeps_samples(&self, shapes: &[Vec<Expr>]) -> bool {
        let firsts = |module: &Module| {
            let signature = func::signature(module).ok()?;
            Some(Vec::from_iter(
                signature.outputs.into_iter().map(|port| port.shape?.into_iter().next()),
            ))
        };
        with_shapes(&self.0, shapes)
            .is_some_and(|it| fits(&it, it.root()) && firsts(&it) == firsts(&self.0))
    }

    /// The advice to make the batch symbolic, if that can be done and `shapes` then fit.
    pub fn offer_symbolic_batch(&self, shapes: &[Vec<Expr>]) -> Option<Advice> {
        let mut module = Module::clone(&self.0);
        rt_passes::make_batch_symbolic(&mut module).ok()?;
        let module = with_shapes(&module, shapes)?;
        if !fits(&module, module.root()) {
            return None;
        }
        let before = "the model was exported for one sample, but treats each on its own: with ";
        Some(Advice::new(before, Fix::MakeBatchSymbolic, " it takes any batch"))
    }

    /// `error`, which a pass gave, as this graph explains it.
    pub fn explain_pass(&self, error: Error) -> Error {
        let module = &*self.0;
        if !error.code().starts_with("shape::") || fits(module, module.root()) {
            return error;
        }
        // A fault that only showed after folding has been traced no further than a constant.
        let mut diagnostics = if Shapes::of(module).is_sound() {
            diagnose(module, module.root())
        } else {
            error.diagnostics().to_vec()
        };
        let shapes = arguments(module).iter().map(|&it| Some(module.ty(it).shape()?.to_vec()));
        if let Some(shapes) = shapes.collect::<Option<Vec<_>>>() {
            self.add_symbolic_batch(&mut diagnostics, &shapes);
        }
        Error::new(diagnostics, error.text())
    }

    /// `error`, which a run on arrays of these `shapes` gave, with its trace and its fix.
    pub fn explain_run(&self, error: Error, shapes: &[Vec<Expr>]) -> Error {
        let [failure] = error.diagnostics() else { return error };
        // The interpreter applies each op's type rule as it goes.
        if failure.code() != "run::failed" && !failure.code().starts_with("shape::") {
            return error;
        }
        let Trial::Faults(mut faults) = self.try_shapes(shapes) else {
            return Error::new(vec![self.with_sources(failure.clone())], error.text());
        };
        self.add_symbolic_batch(&mut faults, shapes);
        let mut traced =
            faults.swap_remove(0).restated(failure.code(), failure.message()).with_arrays(|_| true);
        // The headline gives the first rule already.
        traced.help_mut().retain(|advice| !failure.message().starts_with(&advice.to_string()));
        Error::new(vec![traced], self.0.source())
    }

    /// Puts that advice first, wherever the fix is to run one sample at a time.
    fn add_symbolic_batch(&self, diagnostics: &mut [Diagnostic], shapes: &[Vec<Expr>]) {
        let takes_one_sample = |advice: &Advice| {
            let Some(Fix::Inputs(changes)) = advice.fix() else { return false };
            changes.iter().all(|it| {
                it.shape.first() == Some(&Expr::ONE) && it.shape.get(1..) == it.given.get(1..)
            })
        };
        for help in diagnostics.iter_mut().map(Diagnostic::help_mut) {
            if let Some(position) = help.iter().position(takes_one_sample)
                && let Some(offer) = self.offer_symbolic_batch(shapes)
            {
                help[position].make_alternative();
                help.insert(position, offer);
            }
        }
    }

    /// `failure`, with the table and the inputs that its indices belong to, if it is about those.
    fn with_sources(&self, mut failure: Diagnostic) -> Diagnostic {
        let module = &*self.0;
        let Some(place) = failure.labels().first().and_then(|label| label.location.span()) else {
            return failure;
        };
        let mut ops = module.walk(module.root()).into_iter();
        let found = ops.find(|&op| {
            module.location(op).span() == Some(place) && IndexCheck::of(module, op).is_some()
        });
        let Some(&[table, indices, ..]) = found.map(|op| module.operands(op)) else {
            return failure;
        };
        if !failure.message().contains("whose size is") {
            return failure;
        }
        if let Some(&input) = inputs_behind(module, indices).first() {
            let text = format!("the indices come from {}", describe_value(module, input));
            failure = failure.with_label(module.value_location(input), text);
        }
        if module.constant(table).is_some() {
            failure =
                failure.with_label(module.value_location(table), "this is what they pick from");
        }
        failure
            .with_help("an index must be less than that size; a negative one counts from the end")
    }
}

fn arguments(module: &Module) -> &[Value] {
    func::main(module).map_or(&[], |(_, main)| module.arguments(module.entry_block(main.body)))
}

/// A copy of `module` whose inputs have `shapes`, if it can take those.
fn with_shapes(module: &Module, shapes: &[Vec<Expr>]) -> Option<Module> {
    let (mut copy, (main, _)) = (module.clone(), func::main(module).ok()?);
    for (&input, shape) in arguments(module).iter().zip(shapes) {
        set_input_shape(&mut copy, main, &model_name(module, input), shape).ok()?;
    }
    Some(copy)
}
