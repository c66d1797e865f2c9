//! The anchors, box decoding and suppression of SSD and its relatives.
//!
//! A detection is a row of numbers of one type, its class among them. Unused rows are all -1.

use rt_dialects::graph::{ArgKind, ReduceKind, ScatterKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::boxes::{Centered, halves, just_under};
use crate::compose::indexing::Rows;
use crate::compose::select::Suppression;
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("_contrib_MultiBoxPrior MultiBoxPrior", priors).with("sizes ratios clip steps offsets"),
    op("_contrib_MultiBoxDetection MultiBoxDetection", detections)
        .with("clip threshold background_id nms_threshold force_suppress variances nms_topk")
        .limits("a `background_id` other than 0, which MXNet itself ignores"),
    op("_contrib_box_nms _contrib_box_non_maximum_suppression", box_nms)
        .with(
            "overlap_thresh valid_thresh topk coord_start score_index id_index background_id \
             force_suppress in_format out_format",
        )
        .limits("an `out_format` that is not the `in_format`"),
];

fn numbers<const N: usize>(node: &Node, name: &str, default: [f64; N]) -> Result<[f64; N]> {
    <[f64; N]>::try_from(node.get_or(name, default.to_vec())?)
        .map_err(|_| invalid(format!("its `{name}` must have {N} numbers")))
}

fn clipped(b: &mut Builder, boxes: Value, clip: bool) -> Value {
    if clip { b.clamp(boxes, 0, 1) } else { boxes }
}

/// Each pixel has a box of each size with the first ratio, and of each other ratio with the first
/// size. A box is left, top, right and bottom, as fractions of the image.
fn priors(b: &mut Builder, node: &Node) -> Result<Value> {
    let (sizes, ratios) = (node.get_or("sizes", vec![1.0])?, node.get_or("ratios", vec![1.0])?);
    let (Some(&first_size), Some((&first_ratio, other_ratios))) =
        (sizes.first(), ratios.split_first())
    else {
        return Err(invalid("it has no sizes or no ratios"));
    };
    let kinds = sizes.iter().map(|&size| (size, first_ratio));
    let kinds = Vec::from_iter(kinds.chain(other_ratios.iter().map(|&ratio| (first_size, ratio))));
    let widths =
        Vec::from_iter(kinds.iter().map(|&(size, ratio): &(f64, f64)| size * ratio.sqrt()));
    let heights = Vec::from_iter(kinds.iter().map(|&(size, ratio)| size / ratio.sqrt()));

    let (steps, offsets) =
        (numbers(node, "steps", [-1.0; 2])?, numbers(node, "offsets", [0.5; 2])?);
    let map = node.input(0)?;
    let counts = [2, 3].map(|axis| b.extent(map, axis));
    let lengths = counts.map(|count| b.cast(count, DType::F32));
    let [y, x] = [0, 1].map(|index| {
        let pixels = b.iota(counts[index]);
        let pixels = b.cast(pixels, DType::F32);
        let pixels = b.add(pixels, offsets[index]);
        let is_stated = steps.iter().all(|&step| step > 0.0);
        let centers =
            if is_stated { b.mul(pixels, steps[index]) } else { b.div(pixels, lengths[index]) };
        b.trailing_ones(centers, 2 - index as i64)
    });
    let (aspect, widths, heights) =
        (b.div(lengths[0], lengths[1]), b.floats(&widths), b.floats(&heights));
    let [left, right] = Centered { center: x, size: b.mul(widths, aspect) }.corners(b);
    let [top, bottom] = Centered { center: y, size: heights }.corners(b);
    let grid = extents![counts[0], counts[1], kinds.len() as i64];
    let sides = [left, top, right, bottom].map(|side| b.broadcast(side, grid));
    let boxes = b.stack(&sides, -1);
    let boxes = b.reshape(boxes, extents![1, -1, 4]);
    let boxes = clipped(b, boxes, node.flag("clip")?);
    Ok(b.cast_like(boxes, map))
}

/// A row is the class, the score and the box. One that is suppressed gets the class -1.
fn detections(b: &mut Builder, node: &Node) -> Result<Value> {
    node.only("background_id", 0_i64)?;
    let [odds, offsets, anchors] = node.first()?.map(|x| b.cast(x, DType::F32));
    let foreground = b.slice(odds, 1, 1, END);
    let scores = b.reduce(ReduceKind::Max, foreground, Over::Axes(&[1]), false);
    let classes = b.arg_reduce(ArgKind::Max, foreground, 1, false, false);
    let is_valid = b.at_most(node.get_or("threshold", 0.01)?, scores);

    let (count, variances) = (b.extent(odds, 2), numbers(node, "variances", [0.1, 0.1, 0.2, 0.2])?);
    let (offsets, variances) =
        (b.replace_axes(offsets, 1, 1, extents![count, 4]), b.floats(&variances));
    let (offsets, anchors) = (b.mul(offsets, variances), halves(b, anchors));
    let corners = Centered::between(b, anchors).decode(b, offsets).corners(b);
    let boxes = b.concat(&corners, 2);
    let boxes = clipped(b, boxes, node.get_or("clip", true)?);

    let mut order = trues_first(b, is_valid);
    let is_used = pick_rows(b, is_valid, order)?;
    let mut is_kept = is_used;
    let threshold = node.get_or("nms_threshold", 0.5)?;
    if threshold > 0.0 && threshold <= 1.0 {
        // Only the best are sorted. The rows after them stay in the anchors' order, as suppressed.
        let best = best_first(b, scores, is_valid, node.get_or("nms_topk", -1)?);
        let (best_count, best_boxes) = (b.extent(best, 1), pick_rows(b, boxes, best)?);
        let candidates = Candidates {
            corners: halves(b, best_boxes),
            classes: (!node.flag("force_suppress")?).then_some(pick_rows(b, classes, best)?),
            is_valid: pick_rows(b, is_valid, best)?,
            max_overlap: just_under(b, threshold as f32),
        };
        let (survives, rest) = (candidates.survivors(b)?, b.slice(order, 1, best_count, END));
        let rest_count = b.extent(rest, 1);
        is_kept = b.pad(survives, 1, extents![0, rest_count], 0);
        order = b.concat(&[best, rest], 1);
    }

    // A class is an integer until here, where it joins the floats.
    let classes = pick_rows(b, classes, order)?;
    let classes = b.select(is_kept, classes, -1);
    let columns = [b.cast(classes, DType::F32), pick_rows(b, scores, order)?];
    let parts = [b.stack(&columns, 2), pick_rows(b, boxes, order)?];
    let (rows, is_used) = (b.concat(&parts, 2), b.trailing_ones(is_used, 1));
    let rows = b.select(is_used, rows, -1);
    Ok(b.cast_like(rows, node.input(0)?))
}

/// The rows that survive, best first.
fn box_nms(b: &mut Builder, node: &Node) -> Result<Value> {
    let formats = [("corner", false), ("center", true)];
    let is_centered = node.choice("in_format", &formats)?;
    if node.choice("out_format", &formats)? != is_centered {
        return Err(unsupported("it changes the format of its boxes"));
    }
    let (x, limit) = (node.input(0)?, node.get_or("topk", -1)?);
    if limit == 0 {
        return Ok(x);
    }
    let (images, table) = (b.volume(x, 0, -2), b.shape_part(x, -2, END));
    let rows = b.reshape(x, extents![images, table]);
    let scores = b.pick(rows, 2, node.get_or("score_index", 1_i64)?);
    let mut is_valid = b.less(node.get_or("valid_thresh", 0.0)?, scores);
    let class_column = node.get("id_index")?.filter(|&column: &i64| column >= 0);
    if let Some(column) = class_column {
        let classes = b.pick(rows, 2, column);
        let is_background = b.equal(classes, node.get_or("background_id", -1_i64)?);
        is_valid = b.select(is_background, 0, is_valid);
    }

    let best = best_first(b, scores, is_valid, limit);
    let (best_rows, start) = (pick_rows(b, rows, best)?, node.get_or("coord_start", 2_i64)?);
    let (boxes, is_forced) =
        (b.slice(best_rows, 2, start, start + 4), node.flag("force_suppress")?);
    let candidates = Candidates {
        corners: if is_centered { Centered::of(b, boxes).corners(b) } else { halves(b, boxes) },
        classes: class_column.filter(|_| !is_forced).map(|column| {
            let classes = b.pick(best_rows, 2, column);
            b.cast(classes, DType::I64)
        }),
        is_valid: pick_rows(b, is_valid, best)?,
        max_overlap: b.value(node.get_or("overlap_thresh", 0.5)?, b.dtype(x)),
    };
    let survives = candidates.survivors(b)?;
    let (order, marks) = (trues_first(b, survives), b.trailing_ones(survives, 1));
    let marked = b.select(marks, best_rows, -1);
    let (packed, all, some) = (pick_rows(b, marked, order)?, b.extent(rows, 1), b.extent(best, 1));
    let rest = b.sub(all, some);
    let padded = b.pad(packed, 1, extents![0, rest], -1);
    Ok(b.reshape_like(padded, x))
}

/// For each image, the rows of `table` that `order` lists.
fn pick_rows(b: &mut Builder, table: Value, order: Value) -> Result<Value> {
    let images = b.positions(order, 0)?;
    Ok(Rows::at(b, table, &[images, order]).gather(b))
}

/// For each image, the positions that are flagged and then the others, each in order.
fn trues_first(b: &mut Builder, flags: Value) -> Value {
    let numbers = b.cast(flags, DType::I32);
    b.arg_sort(numbers, 1, true)
}

/// For each image, the valid positions by falling score and then the others: `limit` of them, if
/// that is positive.
fn best_first(b: &mut Builder, scores: Value, is_valid: Value, limit: i64) -> Value {
    let keys = b.select(is_valid, scores, f64::NEG_INFINITY);
    let order = b.arg_sort(keys, 1, true);
    if limit > 0 { b.slice(order, 1, 0, limit) } else { order }
}

/// Boxes by image, best first.
struct Candidates {
    corners: [Value; 2],
    /// Absent if a box suppresses those of other classes too.
    classes: Option<Value>,
    is_valid: Value,
    max_overlap: Value,
}

impl Candidates {
    /// Whether each is valid and overlaps no better one that survives.
    fn survivors(&self, b: &mut Builder) -> Result<Value> {
        let mut eligible = b.unsqueeze(self.is_valid, &[1]);
        if let Some(classes) = self.classes {
            // The classes are suppressed side by side, from the least that occurs to the greatest.
            let classes = b.select(self.is_valid, classes, 0);
            let [least, greatest] = [ReduceKind::Min, ReduceKind::Max]
                .map(|kind| b.reduce(kind, classes, Over::ALL, false));
            let (spread, groups) = (b.sub(greatest, least), b.sub(classes, least));
            let count = b.add(spread, 1);
            let (all, groups) = (b.iota(count), b.unsqueeze(groups, &[1]));
            let all = b.trailing_ones(all, 1);
            let is_member = b.equal(groups, all);
            eligible = b.and(eligible, is_member);
        }
        // No class takes more rounds than it has boxes. Equal scores go in order.
        let members = b.cast(eligible, DType::I64);
        let sizes = b.sum(members, Over::Axes(&[2]), false);
        let limit = b.reduce(ReduceKind::Max, sizes, Over::ALL, false);
        let (scores, corners, max_overlap) =
            (b.cast(eligible, DType::F32), self.corners, self.max_overlap);
        let kept = Suppression { corners, scores, eligible, limit, max_overlap }.apply(b)?;

        let [images, boxes] = [0, 2].map(|column| b.pick(kept, 1, column));
        let [no, yes] = [0, 1].map(|flag| b.value(flag, DType::Bool));
        let (blank, marks) = (b.broadcast_like(no, self.is_valid), b.broadcast_like(yes, boxes));
        let marked = Rows::at(b, blank, &[images, boxes]).scatter(b, ScatterKind::Replace, marks);
        Ok(b.reshape_like(marked, blank))
    }
}
