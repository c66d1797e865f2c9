//! Sessions of a model with states.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use rt_compiler::{Result, inputs};

use crate::arrays::{self, Input, Output};
use crate::errors::unlocked;

/// Calls from several threads take turns.
#[pyclass(frozen, module = "rtir._native")]
pub struct Session(Mutex<rt_compiler::Session>);

impl Session {
    pub fn new(session: rt_compiler::Session) -> Session {
        Session(Mutex::new(session))
    }

    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut rt_compiler::Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        unlocked(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Session {
    fn step(&self, py: Python, given: Vec<Input>) -> PyResult<Vec<Output>> {
        let given = arrays::borrowed(given)?;
        let (outputs, placement) = self.with(py, |session| {
            let inputs = inputs::in_order(session.model().signature(), &given)?;
            Ok((session.step(&inputs)?.to_vec(), session.model().placement()))
        })?;
        Output::of_run(outputs, &placement)
    }

    fn advance(&self, py: Python, given: Vec<Input>) -> PyResult<()> {
        let given = arrays::borrowed(given)?;
        self.with(py, |session| {
            session.advance(&inputs::in_order(session.model().signature(), &given)?)
        })
    }

    fn reset(&self, py: Python) -> PyResult<()> {
        self.with(py, |session| {
            session.reset();
            Ok(())
        })
    }

    fn length(&self, py: Python) -> PyResult<usize> {
        self.with(py, |session| Ok(session.length()))
    }

    fn roll_back(&self, py: Python, length: usize) -> PyResult<()> {
        self.with(py, |session| session.roll_back(length))
    }

    fn copy(&self, py: Python) -> PyResult<Session> {
        self.with(py, |session| Ok(Session::new(session.clone())))
    }

    fn state_names(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |session| Ok(session.state_names().map(str::to_owned).collect()))
    }

    fn state(&self, py: Python, name: &str) -> PyResult<Option<Output>> {
        self.with(py, |session| session.state(name))?.as_ref().map(Output::copied).transpose()
    }

    fn set_state(&self, py: Python, value: Input) -> PyResult<()> {
        let (name, tensor) = arrays::borrowed(vec![value])?.swap_remove(0);
        let tensor = arrays::copy(&tensor)?;
        self.with(py, |session| session.set_state(&name, &tensor))
    }
}
