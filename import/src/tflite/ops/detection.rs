//! Non-maximum suppression, alone and as the tail of an SSD detector.
//!
//! Results have a fixed number of rows. Those after the last detection are zeros.

use rt_dialects::graph::ReduceKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::boxes::{Centered, halves, just_under, padded_rows};
use crate::compose::indexing::Rows;
use crate::compose::select::Suppression;
use crate::compose::soft_suppression::SoftSuppression;
use crate::node::Inputs;
use crate::refusal::{Result, unsupported};
use crate::tflite::node::Node;
use crate::tflite::settings::Settings;

pub const OPERATORS: &[Operator] = &[
    multi("NON_MAX_SUPPRESSION_V4", suppression),
    multi("NON_MAX_SUPPRESSION_V5", suppression),
    multi("TFLite_Detection_PostProcess", post_process).with(
        "max_detections max_classes_per_detection detections_per_class use_regular_nms \
         nms_score_threshold nms_iou_threshold num_classes y_scale x_scale h_scale w_scale",
    ),
];

const DEFAULT_DETECTIONS_PER_CLASS: f64 = 100.0;

fn suppression(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let ([boxes, scores, _, overlap, least_score], limit) = (node.first()?, node.sizes(b, 2)?);
    let overlap = b.known_float(overlap).ok_or_else(|| b.not_known("its overlap threshold"))?;
    if let Some(sigma) = node.optional(5).filter(|&sigma| b.known_float(sigma) != Some(0.0)) {
        let [limit, least_score, sigma] = [limit, least_score, sigma].map(|it| b.only_element(it));
        let max_overlap = just_under(b, overlap as f32);
        let kept =
            SoftSuppression { boxes, scores, limit, least_score, max_overlap, sigma }.apply(b)?;
        let ([numbers, scores], count) =
            (kept.map(|rows| padded_rows(b, rows, limit)), b.extent(kept[0], 0));
        return Ok(vec![numbers, scores, b.cast(count, DType::I32)]);
    }
    let (limit, boxes) = (b.only_element(limit), b.unsqueeze(boxes, &[0]));
    let ([first, second], table) = (halves(b, boxes), b.unsqueeze(scores, &[0, 1]));
    let kept = Suppression {
        corners: [b.min(first, second), b.max(first, second)],
        scores: table,
        eligible: b.less(least_score, table),
        limit,
        max_overlap: just_under(b, overlap as f32),
    };
    let kept = kept.apply(b)?;
    let kept = b.pick(kept, 1, 2);
    let (count, mut columns) = (b.extent(kept, 0), vec![b.cast(kept, DType::I32)]);
    columns.extend(node.optional(5).map(|_| b.gather(scores, 0, kept)));
    let mut outputs = Vec::from_iter(columns.into_iter().map(|rows| padded_rows(b, rows, limit)));
    outputs.push(b.cast(count, DType::I32));
    Ok(outputs)
}

impl Settings<'_> {
    /// The class and the number of each box that is kept, best first within a class.
    fn suppress(
        &self,
        b: &mut Builder,
        corners: [Value; 2],
        scores: Value,
        limit: i64,
    ) -> Result<[Value; 2]> {
        let scores = b.unsqueeze(scores, &[0]);
        let kept = Suppression {
            corners: corners.map(|corner| b.unsqueeze(corner, &[0])),
            scores,
            eligible: b.at_most(self.number("nms_score_threshold")?, scores),
            limit: b.value(limit, DType::I64),
            max_overlap: b.value(self.number("nms_iou_threshold")?, DType::F32),
        };
        let kept = kept.apply(b)?;
        Ok([1, 2].map(|column| b.pick(kept, 1, column)))
    }
}

fn post_process(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let ([offsets, scores, anchors], settings) = (node.first()?, Settings::of(node)?);
    let [offsets, scores] = [offsets, scores].map(|x| b.squeeze(x, &[0]));
    let scales = ["y_scale", "x_scale", "h_scale", "w_scale"].map(|name| settings.number(name));
    let scales = b.floats(&scales.into_iter().collect::<Result<Vec<_>>>()?);
    // Key points may follow a box's four numbers, and a background class may precede the others.
    let offsets = b.slice(offsets, 1, 0, 4);
    let offsets = b.div(offsets, scales);
    let corners = Centered::of(b, anchors).decode(b, offsets).corners(b);
    let class_count = settings.count("num_classes", None)?;
    let scores = b.slice(scores, 1, -class_count, END);
    let scores = b.expect_extent(scores, 1, class_count);

    let limit = settings.count("max_detections", None)?;
    let per_box = settings.count("max_classes_per_detection", None)?;
    let (classes, boxes, found) = if settings.get_or("use_regular_nms", Some(0.0))? != 0.0 {
        let per_class =
            settings.count("detections_per_class", Some(DEFAULT_DETECTIONS_PER_CLASS))?;
        let by_class = b.transpose(scores, &[1, 0]);
        let [classes, boxes] = settings.suppress(b, corners, by_class, per_class.min(limit))?;
        let kept_scores = Rows::at(b, scores, &[boxes, classes]).gather(b);
        let order = b.arg_sort(kept_scores, 0, true);
        let best = b.slice(order, 0, 0, limit);
        (b.gather(classes, 0, best), b.gather(boxes, 0, best), b.extent(best, 0))
    } else {
        if per_box > class_count {
            return Err(unsupported("it asks for more classes for each box than there are"));
        }
        let top = b.reduce(ReduceKind::Max, scores, Over::Axes(&[1]), false);
        let top = b.unsqueeze(top, &[0]);
        let [_, boxes] = settings.suppress(b, corners, top, limit)?;
        let kept_scores = b.gather(scores, 0, boxes);
        let order = b.arg_sort(kept_scores, 1, true);
        let classes = b.slice(order, 1, 0, per_box);
        (b.merge_axes(classes, 0, 2), b.repeat_each(boxes, 0, per_box), b.extent(boxes, 0))
    };

    let (places, rows) = (b.concat(&corners, 1), b.value(limit * per_box, DType::I64));
    let columns = [
        b.gather(places, 0, boxes),
        b.cast(classes, DType::F32),
        Rows::at(b, scores, &[boxes, classes]).gather(b),
    ];
    let mut outputs = Vec::from_iter(columns.map(|column| {
        let padded = padded_rows(b, column, rows);
        b.unsqueeze(padded, &[0])
    }));
    let found = b.reshape(found, extents![1]);
    outputs.push(b.cast(found, DType::F32));
    Ok(outputs)
}
