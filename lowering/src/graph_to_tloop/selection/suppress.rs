//! Non-maximum suppression. For each image and class, the eligible boxes are collected and sorted.
//! Each is then compared with all the kept ones, a vector of them at a time.

use rt_dialects::graph::{BinaryKind, CompareKind, Suppress, UnaryKind};
use rt_dialects::tloop::{Bound, ReduceKind, variable};
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::super::lowerer::Lowerer;
use super::super::scalars::{Number, Scalars};
use super::entries::{Entries, sort_key};
use super::scan::Scan;
use crate::nests::Body;

/// The two coordinates of the least corner, and then those of the greatest.
type Corners = [Number; 4];

pub fn suppress(lowerer: &mut Lowerer, op: Suppress) -> Result<Value> {
    let (shape, limit) = (lowerer.shape(op.scores), lowerer.ints(op.count)?[0]);
    lowerer.settle(&lowerer.result_shape()[2..], &[limit])?;
    let (boxes, limit) = (shape[2], lowerer.result_shape()[2]);
    let (score_type, dtype) =
        (lowerer.dtype(op.scores), Number::working_type(lowerer.dtype(op.low)));
    lowerer.result_over(&shape[..2], |body, line, output| {
        let at = |last: Expr| [line[0], line[1], last];
        let entries = Entries::new(body, boxes, score_type);
        let is_wanted = |body: &mut Body, number| body.load(op.eligible, &at(number));
        let scan = Scan { first: Expr::ZERO, end: boxes, is_wanted: &is_wanted };
        let candidates = scan.collect(body, |body, slot, number| {
            let score = body.load(op.scores, &at(number));
            let (key, number) = (sort_key(body, score, true), body.position(number));
            entries.set(body, slot, key, number);
        });
        entries.sort(body, candidates);

        let (kept, none_kept) = (body.array(&[4.into(), limit], dtype), body.index(Expr::ZERO));
        let count = body.for_each(candidates, &[none_kept], |body, candidate, count| {
            let count = variable(count[0]);
            body.require(&[Bound { index: count, extent: limit }]);
            let number = entries.position(body, candidate);
            let own = corners(body, &op, line[0], number);
            let is_dropped = overlaps_any(body, &op, own, kept, count);
            // The next candidate overwrites one that is dropped.
            body.store(number, output, &at(count));
            for (coordinate, value) in (0..).zip(own) {
                body.store(value, kept, &[coordinate.into(), count]);
            }
            let count = count + 1 - body.count_if(is_dropped);
            vec![body.index(count)]
        });
        let count = variable(count[0]);
        body.for_all(&[limit - count], |body, unused| {
            let none = body.integer(-1, DType::I64);
            body.store(none, output, &at(count + unused[0]));
        });
    })
}

fn corners(body: &mut Body, op: &Suppress, image: Expr, number: Number) -> Corners {
    let number = body.as_index(number);
    let coordinates = [(op.low, 0), (op.low, 1), (op.high, 0), (op.high, 1)];
    coordinates.map(|(corner, axis)| body.load(corner, &[image, number, axis.into()]))
}

/// Whether `own` overlaps too much with any of the first `count` boxes of `kept`.
fn overlaps_any(body: &mut Body, op: &Suppress, own: Corners, kept: Value, count: Expr) -> Number {
    let (own_area, max_overlap) = (area(body, own), body.load(op.max_overlap, &[]));
    body.fold(ReduceKind::Max, &[count], |body, slot| {
        let other = [0, 1, 2, 3].map(|it: i64| body.load_back(kept, &[it.into(), slot[0]]));
        let shared = [0, 1, 2, 3].map(|it| {
            let kind = if it < 2 { BinaryKind::Max } else { BinaryKind::Min };
            body.binary(kind, own[it], other[it])
        });
        let (other_area, shared_area) = (area(body, other), area(body, shared));
        let both = body.binary(BinaryKind::Add, own_area, other_area);
        let union = body.binary(BinaryKind::Sub, both, shared_area);
        let overlap = body.binary(BinaryKind::Div, shared_area, union);
        body.compare(CompareKind::Gt, overlap, max_overlap)
    })
}

fn area(body: &mut Body, corners: Corners) -> Number {
    let [height, width] = [0, 1].map(|axis| {
        let side = body.binary(BinaryKind::Sub, corners[axis + 2], corners[axis]);
        body.unary(UnaryKind::Relu, side)
    });
    body.binary(BinaryKind::Mul, height, width)
}
