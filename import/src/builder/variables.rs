//! Tensors that a model keeps from one run to the next, and the random numbers that depend on one.
//!
//! A variable is an input and an output, which whoever loads the model pairs up as a state. States
//! start as zeros. So if any variable starts otherwise, one more says whether a run has been made.

use std::collections::HashMap;

use rt_dialects::graph::{BinaryKind, Cast, ReduceKind};
use rt_ir::{Attribute, Dictionary, Expr, Location, Type, Value};
use rt_runtime::DType;

use super::{Builder, Operand, Over, extents};
use crate::refusal::{Result, unsupported};

/// The attribute of a variable's input. It names the output that has the next value.
pub const VARIABLE: &str = "rt.variable";

const IN_REGION: &str = "it changes a variable inside a loop or a branch";

/// Counts the runs so far.
const RUN_COUNT: &str = "rt.runs";

/// The constants of SplitMix64: its increment, and each shift with the factor that follows it.
const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;
const MIXING_STEPS: [(i64, u64); 3] =
    [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)];

#[derive(Default)]
pub(super) struct Variables {
    /// Each one's name, and what it holds by now.
    declared: Vec<(String, Value)>,
    /// Where in `declared` the variable with this handle is.
    handles: HashMap<Value, usize>,
    run_count: Option<Value>,
    /// How many ops have asked for random numbers.
    random_count: i64,
}

impl Builder<'_> {
    /// Declares a variable that holds `initial` when the first run starts, and gives its handle.
    pub fn variable(&mut self, name: &str, initial: Value) -> Result<Value> {
        self.require_straight_code()?;
        self.rank(initial)?;
        let ty = self.module.ty(initial);
        let shape = ty
            .shape()
            .unwrap_or_default()
            .iter()
            .map(|it| it.as_constant().map_or(Expr::UNKNOWN, Expr::from));
        // In the name of a state, a `*` would be a wildcard.
        let mut name = name.replace('*', "_");
        if self.variables.declared.iter().any(|(earlier, _)| *earlier == name) {
            name = format!("{name}.{}", self.variables.declared.len());
        }
        let kept = self.add_variable(&name, Type::tensor(Vec::from_iter(shape), ty.element()));

        let is_static = ty.static_shape().is_some();
        let tensor = self.stored(initial).or_else(|| self.known(initial));
        let mut current = kept;
        if !is_static || tensor.is_none_or(|tensor| tensor.data().iter().any(|&byte| byte != 0)) {
            let runs = self.run_count();
            let is_first = self.equal(runs, 0);
            current = if is_static {
                self.select(is_first, initial, kept)
            } else {
                let chosen = self.branch(is_first, &mut |_, is_first| {
                    Ok(vec![if is_first { initial } else { kept }])
                })?;
                self.reshape_like(chosen[0], initial)
            };
        }
        // An op of its own tells the handle from what is read through it.
        let handle = self.emit(Cast { input: current, to: ty.element() });
        self.variables.handles.insert(handle, self.variables.declared.len());
        self.variables.declared.push((name, current));
        Ok(handle)
    }

    /// What the variable with `handle` holds by now. Any other value stands for itself.
    pub fn read_variable(&self, handle: Value) -> Value {
        self.variables
            .handles
            .get(&handle)
            .map_or(handle, |&number| self.variables.declared[number].1)
    }

    /// Makes the variable with `handle` hold `value`, for later reads and for the next run.
    pub fn write_variable(&mut self, handle: Value, value: Value) -> Result<()> {
        self.require_straight_code()?;
        let &number = self.variables.handles.get(&handle).ok_or_else(|| unsupported(IN_REGION))?;
        self.variables.declared[number].1 = value;
        Ok(())
    }

    fn require_straight_code(&self) -> Result<()> {
        if self.block == self.module.entry_block(self.region) {
            Ok(())
        } else {
            Err(unsupported(IN_REGION))
        }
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
        let named = Dictionary::default().with("rt.name", Attribute::string(name));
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
            self.variables.declared.push((RUN_COUNT.to_owned(), next));
        }
        for (name, value) in std::mem::take(&mut self.variables.declared) {
            self.output(&next_name(&name), value);
        }
    }
}

fn next_name(name: &str) -> String {
    format!("{name}.next")
}
