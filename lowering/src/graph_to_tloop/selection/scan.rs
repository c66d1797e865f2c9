//! Finding the few elements of a line that are wanted.
//!
//! ```text
//! for each block
//!   if any element of it is wanted      a reduction, across the lanes of a vector
//!     for each element ..               in order, on scalars
//! ```

use rt_dialects::tloop::{Bound, ReduceKind, variable};
use rt_ir::Expr;
use rt_runtime::DType;

use super::super::scalars::{Number, Scalars};
use crate::nests::Body;

/// A longer block is rejected at less cost for each element, but less often.
const BLOCK: i64 = 32;

/// The positions `first..end` of a line.
pub struct Scan<'a> {
    pub first: Expr,
    pub end: Expr,
    /// Builds a bool for a position. It may turn false as the scan goes on, but never true.
    pub is_wanted: &'a dyn Fn(&mut Body, Expr) -> Number,
}

impl Scan<'_> {
    /// Builds `action` for each wanted position.
    pub fn visit(&self, body: &mut Body, action: impl FnOnce(&mut Body, Expr)) {
        self.run(body, Expr::ZERO, None, |body, position, _| {
            let is_wanted = (self.is_wanted)(body, position);
            let is_wanted = body.is_true(is_wanted.value);
            body.when(&[is_wanted], |body| action(body, position));
            Expr::ZERO
        });
    }

    /// Has `put` store each wanted position in the next slot, and gives their number. It needs as
    /// many slots as there are positions.
    pub fn collect(&self, body: &mut Body, put: impl FnOnce(&mut Body, Expr, Expr)) -> Expr {
        self.run(body, Expr::ZERO, None, self.appending(put)).1
    }

    /// Like [`Scan::collect`], from slot `filled` on, for as long as a block is sure to fit in
    /// `capacity`. Gives the position that is next, and the slots that are then filled.
    pub fn collect_until_full(
        &self,
        body: &mut Body,
        filled: Expr,
        capacity: Expr,
        put: impl FnOnce(&mut Body, Expr, Expr),
    ) -> (Expr, Expr) {
        self.run(body, filled, Some(capacity), self.appending(put))
    }

    /// Stores every position, and moves on to the next slot only after a wanted one. A branch on
    /// data would often be mispredicted.
    fn appending(
        &self,
        put: impl FnOnce(&mut Body, Expr, Expr),
    ) -> impl FnOnce(&mut Body, Expr, Expr) -> Expr {
        move |body, position, filled| {
            let is_wanted = (self.is_wanted)(body, position);
            put(body, filled, position);
            filled + body.count_if(is_wanted)
        }
    }

    /// `step` takes a position and the slots that are filled, and gives their new number.
    fn run(
        &self,
        body: &mut Body,
        filled: Expr,
        capacity: Option<Expr>,
        step: impl FnOnce(&mut Body, Expr, Expr) -> Expr,
    ) -> (Expr, Expr) {
        let start = [self.first, filled].map(|it| body.index(it));
        let blocks = (self.end - self.first).ceil_div(BLOCK);
        let last = body.for_each(blocks, &start, |body, block, state| {
            if let Some(capacity) = capacity {
                body.require(&[Bound { index: variable(state[1]) + BLOCK - 1, extent: capacity }]);
            }
            let first = self.first + block * BLOCK;
            let may_have_any = self.may_have_any(body, first);
            let filled = body.guard(&[may_have_any], &state[1..], |body| {
                let length = (self.end - first).minimum(BLOCK);
                body.for_each(length, &state[1..], |body, within, filled| {
                    let filled = step(body, first + within, variable(filled[0]));
                    vec![body.index(filled)]
                })
            });
            vec![body.index(first + BLOCK), filled[0]]
        });
        (variable(last[0]), variable(last[1]))
    }

    /// Whether the block at `first` has a wanted element, or is too short to be worth a test.
    fn may_have_any(&self, body: &mut Body, first: Expr) -> Bound {
        let is_whole = Bound { index: first + BLOCK - 1, extent: self.end };
        let yes = body.integer(1, DType::Bool);
        let has_any = body.guard(&[is_whole], &[yes.value], |body| {
            let any = body.fold(ReduceKind::Max, &[BLOCK.into()], |body, within| {
                (self.is_wanted)(body, first + within[0])
            });
            vec![any.value]
        });
        body.is_true(has_any[0])
    }
}
