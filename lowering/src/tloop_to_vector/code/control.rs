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

/// A loop whose test or body is being emitted.
#[must_use]
pub struct OpenWhile {
    initial: Vec<Value>,
    types: Vec<Type>,
    regions: Vec<Region>,
}

impl Code<'_> {
    pub fn open_for(&mut self, first: Expr, end: Expr, initial: &[Value]) -> OpenLoop {
        self.open_strided_for([first, end, Expr::ONE], initial)
    }

    /// Like [`Code::open_for`], where `range` is the start, the end and the step.
    pub fn open_strided_for(&mut self, range: [Expr; 3], initial: &[Value]) -> OpenLoop {
        let range = range.map(|bound| self.index(bound));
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
        self.close_scope();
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
        self.close_scope();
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

    /// Ends the body with `values`, and gives those, or `otherwise` if it did not run.
    pub fn close_if(
        &mut self,
        open: OpenIf,
        values: Vec<Value>,
        otherwise: &[Value],
    ) -> Vec<Value> {
        let types: Vec<_> = values.iter().map(|&value| self.module.ty(value)).collect();
        self.here().build_typed(scf::Yield { values }, &[]);
        self.close_scope();
        self.floor = open.outer_floor;
        let else_region = if otherwise.is_empty() {
            self.module.create_region()
        } else {
            self.arm(|_| otherwise.to_vec())
        };
        let branch = scf::If { condition: open.condition, then_region: open.body, else_region };
        let op = self.here().build_typed(branch, &types);
        self.module.results(op).collect()
    }

    /// Opens the test of a loop that carries values from `initial` on, and gives those.
    pub fn open_while(&mut self, initial: Vec<Value>) -> (OpenWhile, Vec<Value>) {
        let types: Vec<_> = initial.iter().map(|&value| self.module.ty(value)).collect();
        let (before, values) = self.open_scope(&types);
        (OpenWhile { initial, types, regions: vec![before] }, values)
    }

    /// Ends the test, and opens the body that runs on `values` if `condition` holds.
    pub fn open_while_body(
        &mut self,
        open: &mut OpenWhile,
        condition: Value,
        values: Vec<Value>,
    ) -> Vec<Value> {
        self.here().build_typed(scf::Condition { condition, values }, &[]);
        self.close_scope();
        let (after, values) = self.open_scope(&open.types);
        open.regions.push(after);
        values
    }

    /// Ends the body with the `next` values, and gives the last ones.
    pub fn close_while(&mut self, open: OpenWhile, next: Vec<Value>) -> Vec<Value> {
        self.here().build_typed(scf::Yield { values: next }, &[]);
        self.close_scope();
        let OpenWhile { initial, types, regions } = open;
        let repeat = scf::While { initial, before: regions[0], after: regions[1] };
        let op = self.here().build_typed(repeat, &types);
        self.module.results(op).collect()
    }

    /// What `then` gives if `condition` holds, and `otherwise` if not.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        then: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let then_region = self.arm(|code| Vec::from_iter(then(code)));
        let else_region = match otherwise {
            Some(value) => self.arm(|_| vec![value]),
            None => self.module.create_region(),
        };
        let ty = otherwise.map(|value| self.module.ty(value));
        let op =
            self.here().build_typed(scf::If { condition, then_region, else_region }, ty.as_slice());
        self.module.results(op).next()
    }

    fn arm(&mut self, emit: impl FnOnce(&mut Self) -> Vec<Value>) -> Region {
        let (region, _) = self.open_scope(&[]);
        let values = emit(self);
        self.here().build_typed(scf::Yield { values }, &[]);
        self.close_scope();
        region
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
        self.reloaded.clear();
    }

    /// Starts to emit into a new region, and gives that and its arguments.
    pub fn open_scope(&mut self, arguments: &[Type]) -> (Region, Vec<Value>) {
        let (region, block) = self.module.create_body(arguments);
        self.reloaded.clear();
        self.scopes.push(Scope { block, emitted: FxHashMap::default() });
        (region, self.module.arguments(block).to_vec())
    }
}
