//! NumPy's subscripts, as TensorFlow and TFLite encode them.

use rt_dialects::graph::Slice;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, Operand};
use crate::refusal::{Result, invalid};

/// Bit `i` of each mask is about subscript `i`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Masks {
    /// It starts at the first element that its stride meets.
    pub begin: i64,
    /// It goes on to the last.
    pub end: i64,
    /// It is `...`.
    pub ellipsis: i64,
    /// It adds an axis of extent 1.
    pub new_axis: i64,
    /// It is one index, and removes its axis.
    pub shrink: i64,
    /// Whether every end counts from its start, once that has been wrapped, clamped or opened.
    pub has_offsets: bool,
}

/// `x[begin[0]:end[0]:strides[0], ...]`
pub fn strided_slice(
    b: &mut Builder,
    x: Value,
    [begin, end]: [Value; 2],
    strides: &[i64],
    masks: Masks,
) -> Result<Value> {
    let count = strides.len();
    let has = |mask: i64, index: usize| index < 64 && mask >> index & 1 == 1;
    if (0..count).filter(|&index| has(masks.ellipsis, index)).count() > 1 {
        return Err(invalid("it has more than one ellipsis"));
    }
    let (begin, end) = (entries(b, begin, count, "begin")?, entries(b, end, count, "end")?);

    // Subscripts after the ellipsis count axes from the end, so the rank need not be known.
    let ellipsis = (0..count).find(|&index| has(masks.ellipsis, index)).unwrap_or(count);
    let before: Vec<usize> = (0..ellipsis).collect();
    let after: Vec<usize> = (ellipsis + 1..count).rev().collect();
    let (mut starts, mut ends, mut axes, mut steps) = (vec![], vec![], vec![], vec![]);
    let (mut picks, mut new_axes) = (Vec::new(), Vec::new());
    for (subscripts, first, direction) in [(before, 0, 1), (after, -1, -1)] {
        let (mut axis, mut result_axis) = (first, first);
        for index in subscripts {
            if has(masks.new_axis, index) {
                new_axes.push(result_axis);
                result_axis += direction;
                continue;
            }
            let step = strides[index];
            let (is_open_start, is_open_end) = (has(masks.begin, index), has(masks.end, index));
            if step == 0 {
                return Err(invalid(format!("its stride {index} is 0")));
            } else if has(masks.shrink, index) {
                picks.push((axis, begin[index]));
                axis += direction;
                continue;
            } else if !(is_open_start && is_open_end && step == 1) {
                let (first, last) = if step > 0 { (0, END) } else { (-1, i64::MIN) };
                let start = if is_open_start { first.into() } else { begin[index] };
                let stop = if is_open_end {
                    last.into()
                } else if masks.has_offsets {
                    let first = first_position(b, x, axis, start, step);
                    b.add(first, end[index]).into()
                } else {
                    end[index]
                };
                starts.push(start);
                ends.push(if step > 0 { stop } else { backward_stop(b, x, axis, start, stop) });
                axes.push(axis);
                steps.push(step);
            }
            axis += direction;
            result_axis += direction;
        }
    }

    let mut y = x;
    if !axes.is_empty() {
        let (starts, ends) = (b.vector(&starts), b.vector(&ends));
        y = b.emit(Slice { input: x, starts, ends, axes, steps });
    }
    // The innermost first, so that removing an axis does not renumber those still to go.
    for (axis, index) in picks.into_iter().rev() {
        y = b.pick(y, axis, index);
    }
    Ok(b.unsqueeze(y, &new_axes))
}

/// The `count` elements of `vector`: numbers if they are all known, and else i64 scalars.
fn entries(b: &mut Builder, vector: Value, count: usize, name: &str) -> Result<Vec<Operand>> {
    if let Some(length) = b.known_extent(vector, 0).filter(|&length| length != count as i64) {
        return Err(invalid(format!("its {name} has {length} elements, for {count} strides")));
    }
    if let Some(known) = b.known_ints(vector, name).ok().filter(|known| known.len() == count) {
        return Ok(known.into_iter().map(Operand::Int).collect());
    }
    let vector = b.cast(vector, DType::I64);
    Ok((0..count as i64).map(|index| b.pick(vector, 0, index).into()).collect())
}

/// Where along `axis` of `x` a walk from `start` begins, counted from its first element.
fn first_position(b: &mut Builder, x: Value, axis: i64, start: Operand, step: i64) -> Value {
    let (start, extent) = (b.value(start, DType::I64), b.extent(x, axis));
    let (is_from_end, wrapped) = (b.less(start, 0), b.add(start, extent));
    let position = b.select(is_from_end, wrapped, start);
    if step > 0 {
        return b.clamp(position, 0, extent);
    }
    let last = b.sub(extent, 1);
    b.clamp(position, -1, last)
}

/// Walking backward from before the first element, NumPy takes nothing, but `graph.slice` would
/// start at that element. Gives a `stop` that makes it take nothing too.
fn backward_stop(b: &mut Builder, x: Value, axis: i64, start: Operand, stop: Operand) -> Operand {
    let lowest = b.known_extent(x, axis).map_or(-1, |extent| -extent);
    if matches!(start, Operand::Int(start) if start >= lowest) {
        return stop;
    }
    let extent = b.extent(x, axis);
    let position = b.add(extent, start);
    let is_outside = b.less(position, 0);
    b.select(is_outside, extent, stop).into()
}
