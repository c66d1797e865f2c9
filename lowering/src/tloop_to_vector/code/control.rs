//! Loops and branches.

use rt_dialects::scf;
use rt_ir::{Expr, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::{Code, Scope};

/// A loop whose body is being emitted.
#[must_use]
pub struct OpenLoop {
    pub index: Value,
    /// The values that the last iteration left.
    pub carried: Vec<Value>,
    /// The start, the end and the step.
    range: [Value; 3],
    initial: Vec<Value>,
    body: Region,
}

/// A branch whose body is being emitted.
#[must_use]
pub struct OpenIf {
    condition: Value,
    body: Region,
    outer_floor: usize,
}

impl Code<'_> {
    pub fn open_for(&mut self, first: Expr, end: Expr, initial: &[Value]) -> OpenLoop {
        let range = [first, end, Expr::ONE].map(|bound| self.index(bound));
        let types = initial.iter().map(|&value| self.module.ty(value));
        let (body, arguments) =
            self.open_scope(&[Type::index()].into_iter().chain(types).collect::<Vec<_>>());
        OpenLoop {
            index: arguments[0],
            carried: arguments[1..].to_vec(),
            range,
            initial: initial.to_vec(),
            body,
        }
    }

    /// Ends the body with the `next` carried values, and gives the last ones.
    pub fn close_for(&mut self, open: OpenLoop, next: Vec<Value>) -> Vec<Value> {
        let types: Vec<_> = next.iter().map(|&value| self.module.ty(value)).collect();
        self.here().build_typed(scf::Yield { values: next }, &[]);
        self.scopes.pop();
        let OpenLoop { range: [lower, upper, step], initial, body, .. } = open;
        let op = self.here().build_typed(scf::For { lower, upper, step, initial, body }, &types);
        self.module.results(op).collect()
    }

    /// Opens a loop over `count` tasks. Its body becomes a function of its own, so it takes as
    /// little as it can from outside.
    pub fn open_parallel(&mut self, count: Expr) -> OpenLoop {
        let open = self.open_for(Expr::ZERO, count, &[]);
        self.floor = self.scopes.len() - 1;
        open
    }

    pub fn close_parallel(&mut self, open: OpenLoop) {
        self.here().build_typed(scf::Reduce {}, &[]);
        self.scopes.pop();
        self.floor = 0;
        let [lower, upper, step] = open.range;
        self.here().build_typed(scf::Parallel::new(lower, upper, step, open.body), &[]);
    }

    /// Opens a body that runs if `condition` holds. Nothing is hoisted out of it, since it is
    /// there to save work.
    pub fn open_if(&mut self, condition: Value) -> OpenIf {
        let (body, _) = self.open_scope(&[]);
        let outer_floor = std::mem::replace(&mut self.floor, self.scopes.len() - 1);
        OpenIf { condition, body, outer_floor }
    }

    pub fn close_if(&mut self, open: OpenIf) {
        self.here().build_typed(scf::Yield { values: Vec::new() }, &[]);
        self.scopes.pop();
        self.floor = open.outer_floor;
        let else_region = self.module.create_region();
        let branch = scf::If { condition: open.condition, then_region: open.body, else_region };
        self.here().build_typed(branch, &[]);
    }

    /// What `then` gives if `condition` holds, and `otherwise` if not.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        then: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let then_region = self.arm(then);
        let else_region = match otherwise {
            Some(_) => self.arm(|_| otherwise),
            None => self.module.create_region(),
        };
        let ty = otherwise.map(|value| self.module.ty(value));
        let op =
            self.here().build_typed(scf::If { condition, then_region, else_region }, ty.as_slice());
        self.module.results(op).next()
    }

    fn arm(&mut self, emit: impl FnOnce(&mut Self) -> Option<Value>) -> Region {
        let (region, _) = self.open_scope(&[]);
        let values = emit(self).into_iter().collect();
        self.here().build_typed(scf::Yield { values }, &[]);
        self.scopes.pop();
        region
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    /// Starts to emit into a new region, and gives that and its arguments.
    pub fn open_scope(&mut self, arguments: &[Type]) -> (Region, Vec<Value>) {
        let (region, block) = self.module.create_body(arguments);
        self.scopes.push(Scope { block, emitted: FxHashMap::default() });
        (region, self.module.arguments(block).to_vec())
    }
}
