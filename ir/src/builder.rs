//! Creating ops at a place.

use crate::definition::{Definition, Fields, constraints};
use crate::infer::Inference;
use crate::{Block, Location, Module, Op, OpState, Place, Result, Type, Value};

/// Creates ops one after another, all with the same location.
pub struct Builder<'m> {
    /// The module being changed.
    pub module: &'m mut Module,
    /// Where the next op goes.
    pub place: Place,
    /// The location that the next op gets.
    pub location: Location,
}

impl<'m> Builder<'m> {
    /// Builds at the end of `block`.
    pub fn at_end(module: &'m mut Module, block: Block, location: Location) -> Builder<'m> {
        Builder { module, place: Place::End(block), location }
    }

    /// Builds just before `op`, with its location: the usual start of a rewrite.
    pub fn before(module: &'m mut Module, op: Op) -> Builder<'m> {
        Builder { place: Place::Before(op), location: module.location(op), module }
    }

    /// A builder for the end of `block`, with this one's location.
    pub fn inside(&mut self, block: Block) -> Builder<'_> {
        Builder::at_end(self.module, block, self.location)
    }

    /// Creates `op` with the result types that it infers, or that its constraints decide.
    pub fn try_build<T: Definition + Fields>(&mut self, op: T) -> Result<Op> {
        let types = op.infer(&mut Inference::detached(self.module, self.location))?;
        let mut state = op.into_state(&types);
        if types.is_empty()
            && let Some(derived) = constraints::derive_results(self.module, &state)
        {
            state.result_types.extend(derived);
        }
        Ok(self.create(state))
    }

    /// Creates `op`, whose operands the caller knows to fit.
    ///
    /// # Panics
    /// If inference refuses them.
    #[track_caller]
    pub fn build<T: Definition + Fields>(&mut self, op: T) -> Op {
        match self.try_build(op) {
            Ok(op) => op,
            Err(error) => panic!("built an invalid {}: {}", T::INFO.name, error.message()),
        }
    }

    /// Like [`Builder::build`], giving the op's first result.
    #[track_caller]
    pub fn value<T: Definition + Fields>(&mut self, op: T) -> Value {
        let op = self.build(op);
        self.module.result(op)
    }

    /// Creates `op` with the given result types.
    pub fn build_typed<T: Fields>(&mut self, op: T, result_types: &[Type]) -> Op {
        self.create(op.into_state(result_types))
    }

    /// Creates `op` with one result of type `ty`, and gives that result.
    pub fn value_typed<T: Fields>(&mut self, op: T, ty: Type) -> Value {
        let op = self.build_typed(op, &[ty]);
        self.module.result(op)
    }

    /// Creates an op from its parts, if they obey its definition. Without result types, it gets those
    /// that it infers, or that its constraints decide.
    pub fn try_create(&mut self, mut state: OpState) -> Result<Op> {
        if let Some(info) = state.kind.info() {
            // A definition is decoded from an op, and an op cannot be given results afterwards.
            let draft = self.create(state.clone());
            let read = (info.needed_properties)(self.module, draft)
                .and_then(|properties| Ok((properties, Inference::checked(self.module, draft)?)));
            self.module.erase_keeping_regions(draft);
            let (properties, inferred) = read?;
            state.properties = properties;
            if state.result_types.is_empty() {
                state.result_types.extend(inferred);
            }
            if state.result_types.is_empty() {
                state
                    .result_types
                    .extend(constraints::derive_results(self.module, &state).into_iter().flatten());
            }
        }
        let op = self.create(state);
        crate::verify_rules(self.module, op).inspect_err(|_| self.module.erase(op))?;
        Ok(op)
    }

    /// Creates an op from its parts.
    pub fn create(&mut self, state: OpState) -> Op {
        let op = self.module.create_op(state, self.location);
        self.module.insert(op, self.place);
        op
    }
}
