//! Running a model step by step, with states that last from one step to the next.

use rt_ir::Diagnostic;
use rt_runtime::Tensor;
use rt_runtime::state::States;

use super::CompiledModel;
use crate::error::{Error, Result, catch};

/// The states of one sequence of steps. Sessions share their model's code and weights.
///
/// A call that fails leaves the session as it was. A clone is an independent copy, which shares the
/// states' memory until either takes a step.
#[derive(Clone)]
pub struct Session {
    model: CompiledModel,
    states: States,
    /// Empty between steps. Like `results`, it is kept so that a step needs no allocation.
    arguments: Vec<Tensor>,
    results: Vec<Tensor>,
}

impl Session {
    pub(super) fn new(model: CompiledModel) -> Session {
        let states = States::new(&model.interface.step);
        Session { model, states, arguments: Vec::new(), results: Vec::new() }
    }

    /// The model that it runs.
    pub fn model(&self) -> &CompiledModel {
        &self.model
    }

    /// Takes a step on `inputs`, which are in the model's order, and gives its outputs.
    pub fn step(&mut self, inputs: &[Tensor]) -> Result<&[Tensor]> {
        self.run(inputs, true)?;
        Ok(&self.results[..self.model.signature().outputs.len()])
    }

    /// Takes a step that updates the states, and computes nothing else.
    pub fn advance(&mut self, inputs: &[Tensor]) -> Result<()> {
        self.run(inputs, false)
    }

    /// Makes it as new.
    pub fn reset(&mut self) {
        self.states.reset();
    }

    /// How many rows its growing states have: for a language model, the tokens so far.
    pub fn length(&self) -> usize {
        self.states.length(&self.model.interface.step)
    }

    /// Keeps only the first `length` of those rows. No state may be one that a step replaces.
    pub fn roll_back(&mut self, length: usize) -> Result<()> {
        Ok(self.states.roll_back(&self.model.interface.step, length)?)
    }

    /// The names of the states, which are those of their inputs.
    pub fn state_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.model.interface.step.state_inputs().iter().map(|port| port.name.as_str())
    }

    /// The value of the state `name`, or `None` before it has got one.
    pub fn state(&self, name: &str) -> Result<Option<Tensor>> {
        let number = self.number(name)?;
        catch(|| Ok::<_, Error>(self.states.get(&self.model.interface.step, number)))
    }

    /// Gives the state `name` this `value`.
    pub fn set_state(&mut self, name: &str, value: &Tensor) -> Result<()> {
        let number = self.number(name)?;
        catch(|| self.states.set(&self.model.interface.step, number, value))
    }

    fn number(&self, name: &str) -> Result<usize> {
        self.state_names().position(|it| it == name).ok_or_else(|| {
            let error =
                Diagnostic::error("run::state", format!("the model has no state called `{name}`"));
            error.with_suggestion(name, self.state_names()).into()
        })
    }

    fn run(&mut self, inputs: &[Tensor], wants_outputs: bool) -> Result<()> {
        let Session { model, states, arguments, results } = self;
        let signature = &model.interface.step;
        model.interface.check_own(inputs)?;
        let outcome = catch(|| states.lend(signature, inputs, wants_outputs, arguments))
            .and_then(|()| model.execute_into(arguments, states, results));
        states.take_back(arguments);
        outcome?;
        catch(|| states.commit(signature, results))
    }
}
