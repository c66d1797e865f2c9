//! A slice by its start and its size, as TensorFlow and TFLite give it.

use rt_dialects::graph::Slice;
use rt_ir::Value;

use crate::builder::{Builder, END, Operand};

/// The part of `input` that has `sizes` from `starts` on, both i64 vectors of `rank` elements. A
/// size of -1 takes all that is left. The part must lie within `input`.
pub fn window(b: &mut Builder, input: Value, starts: Value, sizes: Value, rank: i64) -> Value {
    let mut ends = Vec::new();
    for axis in 0..rank {
        let (start, size) = (b.pick(starts, 0, axis), b.pick(sizes, 0, axis));
        let end = b.add(start, size);
        ends.push(match b.known_int(size) {
            Some(-1) => Operand::Int(END),
            Some(_) => end.into(),
            None => {
                let (is_open, extent) = (b.equal(size, -1), b.extent(input, axis));
                b.select(is_open, extent, end).into()
            }
        });
    }
    let ends = b.vector(&ends);
    let ends = b.resolve(ends);

    let (shape, lengths) = (b.shape(input), b.max(sizes, 0));
    let reach = b.add(starts, lengths);
    let conditions = [b.at_most(0, starts), b.at_most(-1, sizes), b.at_most(reach, shape)];
    let is_inside = b.concat(&conditions, 0);
    b.require(is_inside, "its start and size to lie within its input");
    b.emit(Slice { input, starts, ends, axes: Vec::new(), steps: Vec::new() })
}
