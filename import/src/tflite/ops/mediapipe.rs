//! MediaPipe's custom operators. Their options are C structs of `int`.

use rt_dialects::graph::{ArgKind, ConvTranspose, ReduceKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::patches::Taps;
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::Node;

const WINDOWS: &str = "windows that overlap or leave gaps, and an activation";

pub const OPERATORS: &[Operator] = &[
    op("Convolution2DTransposeBias", transposed),
    multi("MaxPoolingWithArgmax2D", pool).limits(WINDOWS),
    op("MaxUnpooling2D", unpool).limits(WINDOWS),
];

/// The value of `TfLitePadding` that pads.
const SAME: i64 = 1;

fn options<const N: usize>(node: &Node) -> Result<[i64; N]> {
    let (fields, _) = node.operation.custom_options.as_chunks();
    let fields = fields.first_chunk::<N>().ok_or_else(|| invalid("its options are cut short"))?;
    Ok(fields.map(|bytes| i32::from_le_bytes(bytes).into()))
}

fn transposed(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, weight, bias], [padding, across, down]) = (node.first()?, options(node)?);
    let (input, weight) = (b.transpose(x, &[0, 3, 1, 2]), b.transpose(weight, &[3, 0, 1, 2]));
    let mut y = b.emit(ConvTranspose {
        bias: Some(bias),
        strides: vec![down, across],
        ..ConvTranspose::new(input, weight)
    });
    if padding == SAME {
        // What is cut is what a convolution would add to an image of the result's size.
        for (axis, stride) in [(2, down), (3, across)] {
            let taps = b.extent(weight, axis);
            let total = b.sub(taps, stride);
            let total = b.max(total, 0);
            let before = b.floor_div(total, 2);
            let (after, before) = (b.sub(before, total), b.sub(0, before));
            y = b.pad(y, axis, extents![before, after], 0);
        }
    }
    Ok(b.transpose(y, &[0, 2, 3, 1]))
}

/// The height and the width of the windows, which tile the image, and whether that is padded.
fn tiles(node: &Node) -> Result<([i64; 2], bool)> {
    let [padding, across, down, width, height, activation] = options(node)?;
    if [across, down, activation] != [width, height, 0] || width.min(height) < 1 {
        return Err(unsupported("its windows do not tile its image, or it has an activation"));
    }
    Ok(([height, width], padding == SAME))
}

fn pool(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (mut x, (sizes, is_padded)) = (node.input(0)?, tiles(node)?);
    for (axis, size) in [(2, sizes[1]), (1, sizes[0])] {
        let taps = Taps { count: size, stride: size, dilation: 1 };
        if is_padded {
            x = taps.pad_same(b, x, axis, f64::NEG_INFINITY);
        }
        x = taps.unfold(b, x, axis);
    }
    let windows = b.transpose(x, &[0, 1, 3, 5, 2, 4]);
    let windows = b.merge_axes(windows, 4, 2);
    let places = b.arg_reduce(ArgKind::Max, windows, 4, false, false);
    // MediaPipe keeps a place as a float, a little above its number.
    let places = b.cast(places, DType::F32);
    Ok(vec![b.reduce(ReduceKind::Max, windows, Over::Axes(&[4]), false), b.add(places, 0.1)])
}

fn unpool(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([values, places], ([height, width], _)) = (node.first()?, tiles(node)?);
    let (places, taps) = (b.cast(places, DType::I64), b.iota(height * width));
    let [values, places] = [values, places].map(|it| b.unsqueeze(it, &[2, 4]));
    let taps = b.reshape(taps, extents![height, 1, width, 1]);
    let is_chosen = b.equal(places, taps);
    let spread = b.select(is_chosen, values, 0);
    let spread = b.merge_axes(spread, 3, 2);
    Ok(b.merge_axes(spread, 1, 2))
}
