//! Resizing, cropping, and suppressing boxes.

use rt_dialects::graph::Suppress;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::boxes::halves;
use crate::compose::image::{Method, resize};
use crate::compose::indexing::gather_in_batches;
use crate::compose::resize::{Coordinates, Filter, within};
use crate::compose::sample::{Outside, Pixels, sample};
use crate::compose::select::Suppression;
use crate::compose::soft_suppression::SoftSuppression;
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

const RESIZE: &str = "align_corners half_pixel_centers";

pub const OPERATORS: &[Operator] = &[
    multi("CombinedNonMaxSuppression", 6, suppress_combined)
        .with("clip_boxes pad_per_class")
        .gives("nmsed_boxes nmsed_scores nmsed_classes valid_detections"),
    op("CropAndResize", 4, crop_and_resize)
        .with("extrapolation_value method")
        .limits("The method `nearest`"),
    op("NonMaxSuppressionV2", 4, suppress),
    op("NonMaxSuppressionV3", 5, suppress),
    multi("NonMaxSuppressionV4", 5, |b, node| {
        let kept = suppress(b, node)?;
        padded(b, node, vec![kept])
    })
    .with("pad_to_max_output_size")
    .gives("selected_indices valid_outputs"),
    multi("NonMaxSuppressionV5", 6, |b, node| {
        if b.known_float(node.input(5)?) != Some(0.0) {
            return suppress_softly(b, node);
        }
        let kept = suppress(b, node)?;
        let scores = b.gather(node.input(1)?, 0, kept);
        padded(b, node, vec![kept, scores])
    })
    .with("pad_to_max_output_size")
    .gives("selected_indices selected_scores valid_outputs"),
    op("ResizeBicubic", 2, |b, node| resize_image(b, node, Method::Bicubic)).with(RESIZE),
    op("ResizeBilinear", 2, |b, node| resize_image(b, node, Method::Bilinear)).with(RESIZE),
    op("ResizeNearestNeighbor", 2, |b, node| resize_image(b, node, Method::Nearest)).with(RESIZE),
];

fn resize_image(b: &mut Builder, node: &Node, method: Method) -> Result<Value> {
    let grid = match (node.flag("align_corners")?, node.flag("half_pixel_centers")?) {
        (false, false) => Coordinates::Asymmetric,
        (true, false) => Coordinates::AlignCorners,
        (false, true) => Coordinates::HalfPixel,
        (true, true) => {
            return Err(invalid("`align_corners` and `half_pixel_centers` exclude each other"));
        }
    };
    let (mut image, size) = (node.input(0)?, node.sizes(b, 1)?);
    for axis in [2, 1] {
        let extent = b.pick(size, 0, axis - 1);
        image = resize(b, image, (axis, extent), method, grid)?;
    }
    Ok(image)
}

fn crop_and_resize(b: &mut Builder, node: &Node) -> Result<Value> {
    node.choice("method", &[("bilinear", ())])?;
    let ([image, boxes], owners, size) = (node.first()?, node.sizes(b, 2)?, node.sizes(b, 3)?);
    let owners = b.not_negative(owners, "image numbers");
    let (mut positions, mut inside) = (Vec::new(), b.value(1, DType::Bool));
    for axis in 0..2 {
        let (extent, count) = (b.extent(image, axis + 1), b.pick(size, 0, axis));
        let (last, gaps, steps) = (b.sub(extent, 1), b.sub(count, 1), b.iota(count));
        let [last, gaps, steps] = [last, gaps, steps].map(|x| b.cast(x, DType::F32));
        let [start, end] = [axis, axis + 2].map(|column| b.slice(boxes, 1, column, column + 1));
        // A lone sample lies in the middle of its box.
        let is_lone = b.equal(gaps, 0);
        let (steps, gaps) = (b.select(is_lone, 1, steps), b.select(is_lone, 2, gaps));
        let (origin, fraction) = (b.mul(start, last), b.sub(end, start));
        let width = b.mul(fraction, last);
        let pitch = b.div(width, gaps);
        let travelled = b.mul(steps, pitch);
        let position = b.add(origin, travelled);
        let position = b.unsqueeze(position, &[2 - axis]);
        let is_within = within(b, position, last);
        inside = b.and(inside, is_within);
        positions.push(position);
    }
    let (image, owners) = (b.cast(image, DType::F32), b.trailing_ones(owners, 2));
    let image = b.transpose(image, &[0, 3, 1, 2]);
    let pixels = Pixels::of(b, image)?;
    let crops = sample(b, pixels, owners, &positions, Filter::Linear, Outside::Edge)?;
    let inside = b.trailing_ones(inside, 1);
    Ok(b.select(inside, crops, node.get_or("extrapolation_value", 0.0)?))
}

/// The numbers of the boxes that are kept, best first.
fn suppress(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([boxes, scores, _, max_overlap], limit) = (node.first()?, node.sizes(b, 2)?);
    let (boxes, scores) = (b.unsqueeze(boxes, &[0]), b.unsqueeze(scores, &[0, 1]));
    let (front, back) = (b.slice(boxes, 2, 0, 2), b.slice(boxes, 2, 2, END));
    let corners = [b.min(front, back), b.max(front, back)];
    let eligible = match node.inputs.get(4) {
        Some(&threshold) => {
            let threshold = b.cast_like(threshold, scores);
            b.less(threshold, scores)
        }
        None => b.less(f64::NEG_INFINITY, scores),
    };
    let max_overlap = b.cast_like(max_overlap, boxes);
    let rows = Suppression { corners, scores, eligible, limit, max_overlap }.apply(b)?;
    let kept = b.pick(rows, 1, 2);
    Ok(b.cast(kept, DType::I32))
}

fn suppress_softly(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let ([boxes, scores, _, max_overlap, least_score, sigma], limit) =
        (node.first()?, node.sizes(b, 2)?);
    let is_soft = b.less(0, sigma);
    let max_overlap = b.select(is_soft, f64::INFINITY, max_overlap);
    let kept =
        SoftSuppression { boxes, scores, limit, least_score, max_overlap, sigma }.apply(b)?;
    padded(b, node, kept.to_vec())
}

/// Suppresses within each class, and then keeps each image's best boxes.
fn suppress_combined(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [boxes, scores, _, _, max_overlap, least_score] = node.first()?;
    let (per_class, mut total) = (node.sizes(b, 2)?, node.sizes(b, 3)?);
    let [images, count, classes] = [0, 1, 2].map(|axis| b.extent(scores, axis));
    if node.flag("pad_per_class")? {
        let most = b.mul(per_class, classes);
        total = b.min(total, most);
    }
    // Each class of each image is suppressed as an image of its own.
    let (boxes, scores) = (b.transpose(boxes, &[0, 2, 1, 3]), b.transpose(scores, &[0, 2, 1]));
    let boxes = b.broadcast(boxes, extents![images, classes, count, 4]);
    let (each_boxes, each_scores) = (b.merge_axes(boxes, 0, 2), b.merge_axes(scores, 0, 2));
    let ([first, second], each_scores) = (halves(b, each_boxes), b.unsqueeze(each_scores, &[1]));
    let (low, high, eligible) =
        (b.min(first, second), b.max(first, second), b.less(least_score, each_scores));
    let per_class = b.clamp(per_class, 0, count);
    let per_class = b.resolve(per_class);
    let kept = b.emit(Suppress {
        low,
        high,
        scores: each_scores,
        eligible,
        count: per_class,
        max_overlap,
    });
    let kept = b.reshape(kept, extents![images, classes, per_class]);

    // A candidate is a class and a box, as one number. -1 is none.
    let (is_kept, class) = (b.at_most(0, kept), b.positions(kept, 1)?);
    let skipped = b.mul(class, count);
    let candidates = b.add(skipped, kept);
    let candidates = b.select(is_kept, candidates, -1);
    let candidates = b.merge_axes(candidates, 1, 2);
    let candidates = b.pad(candidates, 1, extents![0, total], -1);
    let [boxes, scores] = [(boxes, 0.0), (scores, f64::NEG_INFINITY)].map(|(all, none)| {
        let all = b.merge_axes(all, 1, 2);
        b.pad(all, 1, extents![0, 1], none)
    });
    let merits = gather_in_batches(b, [scores, candidates], 1, 1)?;
    let places = b.top_k(merits, total, 1, true);
    let best = gather_in_batches(b, [candidates, places], 1, 1)?;

    let (is_found, mut boxes) = (b.at_most(0, best), gather_in_batches(b, [boxes, best], 1, 1)?);
    if node.get_or("clip_boxes", true)? {
        boxes = b.clamp(boxes, 0, 1);
    }
    let (scores, divisor) = (gather_in_batches(b, [scores, best], 1, 1)?, b.max(count, 1));
    let classes = b.floor_div(best, divisor);
    let (classes, ones) = (b.cast(classes, DType::F32), b.cast(is_found, DType::I32));
    let [scores, classes] = [scores, classes].map(|all| b.select(is_found, all, 0));
    Ok(vec![boxes, scores, classes, b.sum(ones, Over::Axes(&[1]), false)])
}

/// `lists`, filled up with zeros if the node says so, and then their true length.
fn padded(b: &mut Builder, node: &Node, mut lists: Vec<Value>) -> Result<Vec<Value>> {
    let (count, limit) = (b.extent(lists[0], 0), node.sizes(b, 2)?);
    if node.flag("pad_to_max_output_size")? {
        let missing = b.sub(limit, count);
        for list in &mut lists {
            let filled = b.pad(*list, 0, extents![0, missing], 0);
            *list = b.reshape(filled, extents![limit]);
        }
    }
    lists.push(b.cast(count, DType::I32));
    Ok(lists)
}
