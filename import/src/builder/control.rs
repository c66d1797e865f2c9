//! Branches and loops, expanded in place.

use rt_ir::Value;
use rt_runtime::DType;

use super::Builder;
use crate::refusal::{Result, invalid, unsupported};

/// The most iterations that a loop is unrolled for. Compile time grows with each.
const MAX_UNROLLED: i64 = 1024;

/// What one iteration of a loop computes, or, with `outputs` stacked on a new first axis, all do.
pub struct Iteration {
    /// Whether to run another iteration, if the body decides that.
    pub proceed: Option<Value>,
    pub states: Vec<Value>,
    pub outputs: Vec<Value>,
}

/// Builds one iteration from its i64 index and the states that the one before it left.
pub type LoopBody<'a> = dyn FnMut(&mut Builder, Value, &[Value]) -> Result<Iteration> + 'a;

/// Builds the branch for a condition that is true or false.
pub type Branches<'a> = dyn FnMut(&mut Builder, bool) -> Result<Vec<Value>> + 'a;

impl Builder<'_> {
    /// The results of the branch that `condition` chooses. A known condition builds only that one.
    pub fn branch(&mut self, condition: Value, branches: &mut Branches) -> Result<Vec<Value>> {
        let condition = self.only_element(condition);
        if let Some(known) = self.known_int(condition) {
            return branches(self, known != 0);
        }
        let (on_true, on_false) = (branches(self, true)?, branches(self, false)?);
        if on_true.len() != on_false.len() {
            return Err(invalid("its branches have different numbers of outputs"));
        }
        let mut results = Vec::new();
        for (&on_true, &on_false) in on_true.iter().zip(&on_false) {
            let (first, second) = (self.shape(on_true), self.shape(on_false));
            if !self.provably_equal(first, second) {
                return Err(self.not_known("its branches may differ in shape, so its condition"));
            }
            results.push(self.select(condition, on_true, on_false));
        }
        Ok(results)
    }

    /// Runs `body` up to `limit` times, for as long as `proceed` and then its own verdict hold.
    pub fn repeat(
        &mut self,
        limit: Option<Value>,
        mut proceed: Option<Value>,
        states: &[Value],
        body: &mut LoopBody,
    ) -> Result<Iteration> {
        let decide = |b: &mut Self, value| {
            b.known_int(value).ok_or_else(|| b.not_known("its number of iterations"))
        };
        let limit = limit.map_or(Ok(i64::MAX), |limit| decide(self, limit))?;
        let mut states = states.to_vec();
        let mut history = Vec::new();
        for index in 0..limit {
            if proceed.map_or(Ok(1), |proceed| decide(self, proceed))? == 0 {
                break;
            }
            if index == MAX_UNROLLED {
                return Err(unsupported(format!("it has more than {MAX_UNROLLED} iterations")));
            }
            let index = self.value(index, DType::I64);
            let iteration = body(self, index, &states)?;
            (proceed, states) = (iteration.proceed, iteration.states);
            history.push(iteration.outputs);
        }

        let outputs = match history.first() {
            Some(first) => (0..first.len())
                .map(|output| self.stack(&Vec::from_iter(history.iter().map(|all| all[output])), 0))
                .collect(),
            None => {
                // The body is built once all the same, for the shapes of the empty outputs.
                // Its index comes from a float, so that inference does not find it out of range.
                let index = self.value(0, DType::F32);
                let index = self.cast(index, DType::I64);
                let outputs = body(self, index, &states)?.outputs;
                outputs.into_iter().map(|output| self.stack_of_none(output)).collect()
            }
        };
        Ok(Iteration { proceed: None, states, outputs })
    }

    fn stack_of_none(&mut self, like: Value) -> Value {
        let shape = self.shape(like);
        let shape = self.known(shape).map_or(shape, |known| self.constant(known));
        self.zeros(super::extents![0, shape], self.dtype(like))
    }
}
