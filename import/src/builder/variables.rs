//! Tensors that a model keeps from one run to the next, and the random numbers that depend on one.
//!
//! A variable is an input and an output, which whoever loads the model pairs up as a state. States
//! start as zeros. So if any variable starts otherwise, one more says whether a run has been made.

use rt_dialects::graph::{BinaryKind, ReduceKind};
use rt_ir::{Attribute, Dictionary, Expr, Location, Type, Value};
use rt_runtime::{DType, Tensor};

use super::{Builder, Operand, Over, extents};

/// The attribute of a variable's input. It names the output that has the next value.
pub const VARIABLE: &str = "rt.variable";

/// Counts the runs so far.
const RUN_COUNT: &str = "rt.runs";

/// The constants of SplitMix64: its increment, and each shift with the factor that follows it.
const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;
const MIXING_STEPS: [(i64, u64); 3] =
    [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)];

#[derive(Default)]
pub(super) struct Variables {
    assignments: Vec<(Dictionary, Value)>,
    run_count: Option<Value>,
    /// How many ops have asked for random numbers.
    random_count: i64,
}

impl Builder<'_> {
    /// The value at the start of a run of the variable `name`, which is first `initial`. Its next
    /// one must be [assigned](Builder::assign).
    pub fn variable(&mut self, name: &str, initial: Tensor) -> Value {
        let shape: Vec<Expr> =
            initial.shape().iter().map(|&extent| Expr::from(extent as i64)).collect();
        let kept = self.add_variable(name, Type::tensor(shape, initial.dtype().into()));
        if initial.data().iter().all(|&byte| byte == 0) {
            return kept;
        }
        let (runs, initial) = (self.run_count(), self.constant(initial));
        let is_first = self.equal(runs, 0);
        self.select(is_first, initial, kept)
    }

    /// Makes `value` what the variable `name` holds in the next run.
    pub fn assign(&mut self, name: &str, value: Value) {
        let named = Dictionary::default().with("rt.name", Attribute::string(&next_name(name)));
        self.variables.assignments.push((named, value));
    }

    /// Random `u64` in the shape `extents`. They depend on the seed, the run, the op, the iteration of
    /// each loop around it and their position, and so not on how the work is shared among threads.
    pub fn random_bits(&mut self, extents: &[Operand]) -> Value {
        self.variables.random_count += 1;
        let mut key = self.value(self.options.seed as i64, DType::U64);
        let (runs, site) = (self.run_count(), self.value(self.variables.random_count, DType::I64));
        for part in [vec![site, runs], self.loop_indices.clone()].concat() {
            key = self.mixed(key, part);
        }
        let shape = self.vector(extents);
        let count = self.reduce(ReduceKind::Prod, shape, Over::ALL, false);
        let positions = self.iota(count);
        let positions = self.reshape(positions, extents![shape]);
        self.mixed(key, positions)
    }

    /// Output `position` of SplitMix64 from the state `key`.
    fn mixed(&mut self, key: Value, position: Value) -> Value {
        let position = self.cast(position, DType::U64);
        let count = self.add(position, 1);
        let advance = self.mul(count, GOLDEN_GAMMA as i64);
        let mut bits = self.add(key, advance);
        for (shift, factor) in MIXING_STEPS {
            let high = self.binary(BinaryKind::Shr, bits, shift);
            let folded = self.binary(BinaryKind::Xor, bits, high);
            bits = self.mul(folded, factor as i64);
        }
        bits
    }

    fn run_count(&mut self) -> Value {
        if let Some(runs) = self.variables.run_count {
            return runs;
        }
        let runs = self.add_variable(RUN_COUNT, Type::tensor([], DType::I64.into()));
        self.variables.run_count = Some(runs);
        runs
    }

    fn add_variable(&mut self, name: &str, ty: Type) -> Value {
        let named = Dictionary::default().with("rt.name", Attribute::string(&state_name(name)));
        self.input_attributes.push(named.with(VARIABLE, Attribute::string(&next_name(name))));
        let value = self.module.add_argument(
            self.module.entry_block(self.region),
            ty,
            Location::named(name),
        );
        self.name(value, name);
        value
    }

    /// Puts the variables' next values after the model's own outputs.
    pub(super) fn finish_variables(&mut self) {
        if let Some(runs) = self.variables.run_count {
            let next = self.add(runs, 1);
            self.assign(RUN_COUNT, next);
        }
        self.outputs.append(&mut self.variables.assignments);
    }
}

/// In the name of a state, a `*` would be a wildcard.
fn state_name(name: &str) -> String {
    name.replace('*', "_")
}

fn next_name(name: &str) -> String {
    format!("{}.next", state_name(name))
}
