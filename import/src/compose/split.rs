//! Cutting an axis into consecutive parts.

use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::Builder;

pub fn evenly(b: &mut Builder, x: Value, axis: i64, count: i64) -> Vec<Value> {
    let extent = b.extent(x, axis);
    let size = b.floor_div(extent, count);
    cut(b, x, axis, &vec![size; count as usize])
}

/// One of the `count` elements of `sizes` may be -1, for all that the others leave.
pub fn by_sizes(b: &mut Builder, x: Value, axis: i64, sizes: Value, count: i64) -> Vec<Value> {
    let (sizes, extent) = (b.expect_extent(sizes, 0, count), b.extent(x, axis));
    let sizes = Vec::from_iter((0..count).map(|index| b.pick(sizes, 0, index)));
    let left = sizes.iter().fold(extent, |left, &size| b.sub(left, size));
    let rest = b.sub(left, 1);
    let sizes = Vec::from_iter(sizes.into_iter().map(|size| unless_open(b, size, rest)));
    cut(b, x, axis, &sizes)
}

/// `size`, or `otherwise` if it is negative.
pub fn unless_open(b: &mut Builder, size: Value, otherwise: Value) -> Value {
    match b.known_int(size) {
        Some(0..) => size,
        Some(_) => otherwise,
        None => {
            let is_open = b.less(size, 0);
            b.select(is_open, otherwise, size)
        }
    }
}

/// Parts of `sizes`, which must add up to the extent of `axis`.
fn cut(b: &mut Builder, x: Value, axis: i64, sizes: &[Value]) -> Vec<Value> {
    let mut bounds = vec![b.value(0, DType::I64)];
    for (index, &size) in sizes.iter().enumerate() {
        let end = b.add(bounds[index], size);
        bounds.push(b.resolve(end));
    }
    let x = b.expect_extent(x, axis, bounds[sizes.len()]);
    bounds.windows(2).map(|pair| b.slice(x, axis, pair[0], pair[1])).collect()
}
