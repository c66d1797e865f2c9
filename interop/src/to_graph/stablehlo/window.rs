//! The ops that slide a window, other than convolutions.

use rt_dialects::fields::IntArray;
use rt_dialects::graph::{self, BinaryKind, UnaryKind};
use rt_import::{Builder, invalid, unsupported};
use rt_ir::{Attribute, Region, Value};
use rt_tensor::DType;

use super::reduce::inputs_and_initial;
use crate::stablehlo::{self as hlo, padding};
use crate::to_graph::functions::{is_neutral, starting_from};
use crate::to_graph::labelled::Labelled;
use crate::to_graph::lazy::{Extent, Lazy, operands};
use crate::to_graph::ordered::{self, Updates, combine_all, combiner};
use crate::to_graph::rules::{Rules, counted};
use crate::to_graph::scope::{Node, Result};
use crate::to_graph::slices::{self, Span};

/// The most taps along one axis that are combined one by one. A longer window is halved first.
const MAX_DIRECT_TAPS: i64 = 4;

/// The most taps of a `select_and_scatter`, each of which takes several ops.
const MAX_SELECTED_TAPS: i64 = 1024;

pub fn add_rules(rules: &mut Rules) {
    rules.add(reduce_window);
    rules.add(select_and_scatter);
}

/// The `count` positive numbers of `list`, which are 1 if it is missing. Messages call them `what`.
pub fn steps(list: Option<&IntArray>, count: usize, what: &str) -> Result<Vec<i64>> {
    let Some(IntArray(list)) = list else { return Ok(vec![1; count]) };
    if list.iter().any(|&step| !(1..=i64::from(i32::MAX)).contains(&step)) {
        return Err(invalid(format!("its {what} must be positive, and below 2^31")));
    }
    Ok(counted(list, count, what)?.to_vec())
}

/// A window along one axis.
#[derive(Clone, Copy, PartialEq)]
struct Window {
    taps: i64,
    stride: i64,
    dilation: i64,
    border: [i64; 2],
}

impl Window {
    fn along_each(
        rank: usize,
        taps: &IntArray,
        strides: Option<&IntArray>,
        dilations: Option<&IntArray>,
        borders: Option<Attribute>,
    ) -> Result<Vec<Window>> {
        let (taps, strides) =
            (steps(Some(taps), rank, "window dimensions")?, steps(strides, rank, "strides")?);
        let dilations = steps(dilations, rank, "dilations")?;
        let borders = padding(borders, rank).ok_or_else(|| invalid("its padding is malformed"))?;
        let window = |axis: usize| Window {
            taps: taps[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            border: borders[axis],
        };
        Ok((0..rank).map(window).collect())
    }

    fn changes_nothing(self) -> bool {
        (self.taps, self.stride, self.border) == (1, 1, [0, 0])
    }

    /// How many times it fits in `extent`, which includes the border.
    fn count(self, b: &mut Builder, extent: Extent) -> Extent {
        let spare =
            extent.plus(b, Extent::Fixed(self.stride - 1 - (self.taps - 1) * self.dilation));
        match spare {
            Extent::Fixed(spare) => Extent::Fixed(spare.div_euclid(self.stride).max(0)),
            Extent::Dynamic(spare) => {
                let count = b.floor_div(spare, self.stride);
                Extent::Dynamic(b.max(count, 0))
            }
        }
    }

    /// Where `tap` is in each of `count` windows.
    fn span(self, tap: i64, count: Extent) -> Span {
        Span { start: Extent::Fixed(tap * self.dilation), count, step: Extent::Fixed(self.stride) }
    }
}

fn with_borders(b: &mut Builder, x: Value, windows: &[Window], fill: Value) -> Value {
    let borders: Vec<[Extent; 2]> =
        windows.iter().map(|window| window.border.map(Extent::Fixed)).collect();
    slices::pad(b, x, &borders, fill)
}

fn reduce_window(b: &mut Builder, node: Node, op: hlo::ReduceWindow) -> Result<Vec<Value>> {
    let (inputs, initial) = inputs_and_initial(b, node, &op.operands, op.body)?;
    let rank = inputs[0].rank();
    let windows = Window::along_each(
        rank,
        &op.window_dimensions,
        op.window_strides.as_ref(),
        op.window_dilations.as_ref(),
        op.padding,
    )?;
    let spacings = steps(op.base_dilations.as_ref(), rank, "dilations")?;
    let mut values = Vec::new();
    for (input, &fill) in inputs.iter().zip(&initial) {
        let dense = input.dense(b);
        values.push(
            spacings
                .iter()
                .enumerate()
                .fold(dense, |x, (axis, &step)| slices::dilate(b, x, axis, step, fill)),
        );
    }

    let kind = combiner(node.source(), op.body);
    let moving: Vec<usize> = (0..rank).filter(|&axis| !windows[axis].changes_nothing()).collect();
    if let Some(kind) = kind
        && is_neutral(b, kind, initial[0])
    {
        if let [axis] = moving[..]
            && let Some(totals) = running_totals(b, node, op.body, values[0], axis, windows[axis])?
        {
            return Ok(vec![totals]);
        }
        if kind == BinaryKind::Max
            && let Some(largest) = max_pool(b, values[0], &windows, &moving)?
        {
            return Ok(vec![largest]);
        }
    }

    for (value, &fill) in values.iter_mut().zip(&initial) {
        *value = with_borders(b, *value, &windows, fill);
    }
    // The last axis goes first, so that the taps are combined in row-major order.
    for &axis in moving.iter().rev() {
        let extent = Extent::of_axis(b, values[0], axis);
        let count = windows[axis].count(b, extent);
        values = slide(b, node, op.body, &values, axis, windows[axis], count)?;
    }
    match kind {
        Some(kind) => Ok(vec![starting_from(b, kind, initial[0], values[0])]),
        None => combine_all(b, node, op.body, &initial, &values),
    }
}

/// The combination of the taps of each of `count` windows along `axis`.
fn slide(
    b: &mut Builder,
    node: Node,
    body: Region,
    values: &[Value],
    axis: usize,
    window: Window,
    count: Extent,
) -> Result<Vec<Value>> {
    let take = |b: &mut Builder, span: Span| -> Vec<Value> {
        values.iter().map(|&x| span.take(b, x, axis)).collect()
    };
    let (mut totals, mut done) = (take(b, window.span(0, count)), 1);
    if window.taps > MAX_DIRECT_TAPS && count != Extent::Fixed(0) {
        let length = Extent::of_axis(b, values[0], axis).minus(b, Extent::Fixed(window.dilation));
        let [left, right] =
            [0, window.dilation].map(|start| take(b, Span::new(Extent::Fixed(start), length)));
        let pairs = combine_all(b, node, body, &left, &right)?;
        let of_pairs = Window { taps: window.taps / 2, dilation: 2 * window.dilation, ..window };
        (totals, done) = (slide(b, node, body, &pairs, axis, of_pairs, count)?, 2 * of_pairs.taps);
    }
    if count == Extent::Fixed(0) {
        return Ok(totals);
    }
    for tap in done..window.taps {
        let next = take(b, window.span(tap, count));
        totals = combine_all(b, node, body, &totals, &next)?;
    }
    Ok(totals)
}

/// A scan, if `window` reaches from each element to one end of `axis`. That is how JAX writes `cumsum`.
fn running_totals(
    b: &mut Builder,
    node: Node,
    body: Region,
    x: Value,
    axis: usize,
    window: Window,
) -> Result<Option<Value>> {
    let axis = axis as i64;
    if (window.stride, window.dilation) != (1, 1) || b.known_extent(x, axis) != Some(window.taps) {
        return Ok(None);
    }
    if window.border == [window.taps - 1, 0] {
        return Ok(Some(ordered::scan(b, node, body, &[x], axis)?[0]));
    }
    if window.border != [0, window.taps - 1] {
        return Ok(None);
    }
    let reversed = b.reverse(x, axis);
    let totals = ordered::scan(b, node, body, &[reversed], axis)?[0];
    Ok(Some(b.reverse(totals, axis)))
}

/// A `graph.max_pool`, if `x` has a batch and channels beside the axes along which `windows` are `moving`.
fn max_pool(
    b: &mut Builder,
    x: Value,
    windows: &[Window],
    moving: &[usize],
) -> Result<Option<Value>> {
    let mut labels: Vec<usize> = (0..windows.len()).filter(|axis| !moving.contains(axis)).collect();
    let is_plain = |&axis: &usize| {
        let window = windows[axis];
        let fits = b
            .known_extent(x, axis as i64)
            .is_none_or(|extent| extent + window.border[0] + window.border[1] >= window.taps);
        fits && window.dilation == 1
            && window.border.iter().all(|amount| (0..window.taps).contains(amount))
    };
    if labels.len() != 2
        || !(1..=3).contains(&moving.len())
        || !moving.iter().all(is_plain)
        || !b.dtype(x).is_float()
    {
        return Ok(None);
    }
    labels.extend(moving);
    let own = Vec::from_iter(0..windows.len());
    let input = Labelled { value: x, labels: own.clone() }.arranged(b, &labels);
    let each = |field: fn(Window) -> i64| -> Vec<i64> {
        moving.iter().map(|&axis| field(windows[axis])).collect()
    };
    let value = b.emit(graph::MaxPool {
        strides: each(|window| window.stride),
        pads: [each(|window| window.border[0]), each(|window| window.border[1])].concat(),
        ..graph::MaxPool::new(input, each(|window| window.taps))
    });
    Ok(Some(Labelled { value, labels }.arranged(b, &own)))
}

fn select_and_scatter(b: &mut Builder, node: Node, op: hlo::SelectAndScatter) -> Result<Lazy> {
    let (operand, source) = (node.get(op.operand)?, node.get(op.source)?);
    let windows = Window::along_each(
        operand.rank(),
        &op.window_dimensions,
        op.window_strides.as_ref(),
        None,
        op.padding,
    )?;
    counted(&source.shape, operand.rank(), "axes in its source")?;
    let tap_count = windows.iter().map(|window| window.taps).fold(1, i64::saturating_mul);
    if tap_count > MAX_SELECTED_TAPS {
        return Err(unsupported(format!("its window has over {MAX_SELECTED_TAPS} taps")));
    }

    // Each element goes with its row-major position. The border has the one past the last.
    let total = Extent::product(b, &operand.shape);
    let (outside, initial) = (total.scalar(b), node.raw(op.init_value)?);
    let (elements, places) = (operand.dense(b), b.iota(total));
    let places = b.reshape(places, &operands(&operand.shape));
    let filler = b.value(0, b.dtype(elements));
    let padded =
        [with_borders(b, elements, &windows, filler), with_borders(b, places, &windows, outside)];

    let mut chosen: Option<[Value; 2]> = None;
    for number in 0..tap_count {
        let (mut next, mut rest) = (padded, number);
        for (axis, window) in windows.iter().enumerate().rev() {
            if !window.changes_nothing() {
                next = next
                    .map(|x| window.span(rest % window.taps, source.shape[axis]).take(b, x, axis));
            }
            rest /= window.taps;
        }
        let Some(best) = chosen.replace(next) else { continue };
        let prefers = combine_all(b, node, op.select, &best[..1], &next[..1])?[0];
        let (is_unset, is_border) = (b.equal(best[1], outside), b.equal(next[1], outside));
        let is_set = b.unary(UnaryKind::Not, is_unset);
        let stays = b.and(prefers, is_set);
        let stays = b.or(stays, is_border);
        chosen = Some([0, 1].map(|part| b.select(stays, best[part], next[part])));
    }

    let count = Extent::product(b, &source.shape);
    let rows = b.reshape(chosen.expect("a window has a tap")[1], &operands(&[count]));
    let updates = source.reshaped(b, vec![count]).dense(b);
    let table =
        Lazy { value: b.cast(initial, node.dtype()?), shape: vec![total.plus(b, Extent::ONE)] }
            .dense(b);
    let (updates, rows) = (b.cast_like(updates, table), b.cast(rows, DType::I64));
    let updated =
        ordered::scatter(b, node, (op.scatter, Updates::Last), &[table], rows, &[updates])?[0];
    let updated = ordered::without_spare_row(b, updated, total);
    Ok(operand.with(b.reshape(updated, &operands(&operand.shape))))
}
