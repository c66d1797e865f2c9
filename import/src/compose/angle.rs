//! The angle of a point.

use std::f64::consts::PI;

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;

use crate::builder::Builder;

/// The angle of the point at `x` and `y`, from -pi to pi.
pub fn atan2(b: &mut Builder, [y, x]: [Value; 2]) -> Value {
    // Dividing by a zero tells its sign.
    let [is_below, is_left] = [y, x].map(|coordinate| {
        let inverse = b.div(1, coordinate);
        let lesser = b.min(coordinate, inverse);
        b.less(lesser, 0)
    });
    let [height, width] = [y, x].map(|coordinate| b.unary(UnaryKind::Abs, coordinate));
    let (slope, is_diagonal) = (b.div(height, width), b.equal(height, width));
    let unit = b.unary(UnaryKind::Sign, height);
    let slope = b.select(is_diagonal, unit, slope);
    let acute = b.unary(UnaryKind::Atan, slope);
    let obtuse = b.sub(PI, acute);
    let angle = b.select(is_left, obtuse, acute);
    let mirrored = b.unary(UnaryKind::Neg, angle);
    b.select(is_below, mirrored, angle)
}
