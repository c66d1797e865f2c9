//! The three matrices of F(m, 3), and applying them on both sides of a square.
//!
//! They come from Toom-Cook multiplication: evaluate at 0, at pairs of points ±p and at infinity,
//! multiply, and interpolate. Each pair shares half of its arithmetic.

use rt_dialects::arith::{self, FastMath};
use rt_ir::{FloatKind, Type, Value};
use rt_runtime::{Blob, DType, Tensor};

use super::weights::Weights;
use crate::nests::Body;

pub struct Transforms {
    /// The side of a tile of results.
    tile: usize,
    /// 0, then each pair as `p, -p`.
    points: Vec<f64>,
}

impl Transforms {
    pub fn new(tile: i64) -> Transforms {
        // Points near 1, with few bits, round less than the textbook's ±1 and ±2.
        let points =
            if tile == 2 { vec![0.0, 1.0, -1.0] } else { vec![0.0, 0.625, -0.625, 1.5, -1.5] };
        Transforms { tile: tile as usize, points }
    }

    fn side(&self) -> usize {
        self.tile + 2
    }

    /// `Bᵀ patch B`, where `read` gives the patch and `write` takes the result.
    pub fn patch(
        &self,
        body: &mut Body,
        read: impl FnMut(&mut Body, [i64; 2]) -> Value,
        write: impl FnMut(&mut Body, [i64; 2], Value),
    ) {
        self.on_both_sides(body, Self::patch_line, read, write);
    }

    /// `Aᵀ products A`, where `read` gives the products and `write` takes the results.
    pub fn results(
        &self,
        body: &mut Body,
        read: impl FnMut(&mut Body, [i64; 2]) -> Value,
        write: impl FnMut(&mut Body, [i64; 2], Value),
    ) {
        self.on_both_sides(body, Self::result_line, read, write);
    }

    /// `G filter Gᵀ` for each filter, by input channel, place in the patch and output channel.
    pub fn filters(&self, weights: Weights) -> Tensor {
        let Weights { input_count, output_count, .. } = weights;
        let side = self.side();
        let matrix: Vec<_> = (0..side).map(|row| self.filter_row(row)).collect();

        // Each step handles all output channels of one input channel, as a line of floats.
        let blend = |factors: &[f32; 3], lines: [&[f32]; 3], result: &mut [f32]| {
            for (((result, a), b), c) in result.iter_mut().zip(lines[0]).zip(lines[1]).zip(lines[2])
            {
                *result = factors[0] * a + factors[1] * b + factors[2] * c;
            }
        };
        let line = side * side * output_count;
        let data =
            Blob::of_rows_later(input_count, line * size_of::<f32>(), move |first, bytes| {
                let filter = weights.filters();
                let filters: &mut [f32] = bytemuck::cast_slice_mut(bytes);
                let mut half = [(); 3].map(|()| vec![0.0; output_count]);
                let mut taps = [(); 3].map(|()| half.clone());
                for (input, filters) in (first..).zip(filters.chunks_mut(line)) {
                    // A filter's taps are neighbours, so each is fetched once.
                    for output in 0..output_count {
                        let filter = filter(input, output);
                        for (column, taps) in taps.iter_mut().enumerate() {
                            for (values, taps) in filter.iter().zip(taps) {
                                taps[output] = values[column];
                            }
                        }
                    }
                    for (factors, row) in matrix.iter().zip(filters.chunks_mut(side * output_count))
                    {
                        for (taps, half) in taps.iter().zip(&mut half) {
                            blend(factors, taps.each_ref().map(Vec::as_slice), half);
                        }
                        for (factors, place) in matrix.iter().zip(row.chunks_mut(output_count)) {
                            blend(factors, half.each_ref().map(Vec::as_slice), place);
                        }
                    }
                }
            });
        Tensor::new(DType::F32, vec![input_count, side * side, output_count], data)
            .expect("the data fill the shape")
    }

    fn on_both_sides(
        &self,
        body: &mut Body,
        line: fn(&Self, &mut Body, &[Value]) -> Vec<Value>,
        mut read: impl FnMut(&mut Body, [i64; 2]) -> Value,
        mut write: impl FnMut(&mut Body, [i64; 2], Value),
    ) {
        let side = self.side() as i64;
        let transform_column = |column| {
            let values: Vec<_> = (0..side).map(|row| read(body, [row, column])).collect();
            line(self, body, &values)
        };
        let columns: Vec<_> = (0..side).map(transform_column).collect();
        for row in 0..columns[0].len() {
            let values: Vec<_> = columns.iter().map(|column| column[row]).collect();
            for (column, value) in (0..).zip(line(self, body, &values)) {
                write(body, [row as i64, column], value);
            }
        }
    }

    /// `Bᵀ line`. Each row of `Bᵀ` is the polynomial that vanishes at all other points.
    fn patch_line(&self, body: &mut Body, line: &[Value]) -> Vec<Value> {
        let terms =
            |point: usize| self.vanishing_except(point).into_iter().zip(line.iter().copied());
        let mut results = vec![combine(body, terms(0))];
        for point in (1..self.points.len()).step_by(2) {
            let (even, odd) = (
                combine(body, terms(point).step_by(2)),
                combine(body, terms(point).skip(1).step_by(2)),
            );
            results.extend([1.0, -1.0].map(|sign| combine(body, [(1.0, even), (sign, odd)])));
        }
        results.push(combine(body, terms(self.points.len())));
        results
    }

    /// `Aᵀ line`. Row `i` of `Aᵀ` holds the points to the power of `i`.
    fn result_line(&self, body: &mut Body, line: &[Value]) -> Vec<Value> {
        let pairs = (1..self.points.len()).step_by(2);
        let sum_and_difference = |at: usize| {
            (
                self.points[at],
                [1.0, -1.0].map(|sign| combine(body, [(1.0, line[at]), (sign, line[at + 1])])),
            )
        };
        let pairs: Vec<_> = pairs.map(sum_and_difference).collect();
        let result = |power: usize| {
            let at_zero = if power == 0 { Some((1.0, line[0])) } else { None };
            let at_infinity =
                if power == self.tile - 1 { Some((1.0, line[self.points.len()])) } else { None };
            let at_pairs =
                pairs.iter().map(|(point, parts)| (point.powi(power as i32), parts[power % 2]));
            combine(body, at_zero.into_iter().chain(at_infinity).chain(at_pairs))
        };
        (0..self.tile).map(result).collect()
    }

    /// One row of `G`: the powers of a point, over the value there of its vanishing polynomial.
    fn filter_row(&self, row: usize) -> [f32; 3] {
        let Some(&point) = self.points.get(row) else { return [0.0, 0.0, 1.0] };
        let scale: f64 = self
            .points
            .iter()
            .filter(|&&other| other != point)
            .map(|other| point - other)
            .product();
        [0, 1, 2].map(|power| (point.powi(power) / scale) as f32)
    }

    /// The coefficients, lowest first, of the product of `x - p` over all points but one.
    fn vanishing_except(&self, skipped: usize) -> Vec<f64> {
        let roots = self.points.iter().enumerate().filter(|&(position, _)| position != skipped);
        roots.fold(vec![1.0], |so_far, (_, root)| {
            let shifted = [0.0].iter().chain(&so_far);
            shifted
                .zip(so_far.iter().chain(&[0.0]))
                .map(|(lower, same)| lower - root * same)
                .collect()
        })
    }
}

/// The sum of `factor * value` over `terms`, as multiply-adds.
fn combine(body: &mut Body, terms: impl IntoIterator<Item = (f64, Value)>) -> Value {
    let mut terms: Vec<_> = terms.into_iter().filter(|&(factor, _)| factor != 0.0).collect();
    terms.sort_by_key(|&(factor, _)| factor != 1.0);
    let fastmath = FastMath::CONTRACT;
    let mut total = None;
    for (factor, mut rhs) in terms {
        let is_subtracted = factor < 0.0 && total.is_some();
        let factor = if is_subtracted { -factor } else { factor };
        if factor != 1.0 {
            let lhs = body.value(arith::Constant::float(factor, Type::float(FloatKind::F32)));
            rhs = body.value(arith::MulF { lhs, rhs, fastmath });
        }
        total = Some(match total {
            None => rhs,
            Some(lhs) if is_subtracted => body.value(arith::SubF { lhs, rhs, fastmath }),
            Some(lhs) => body.value(arith::AddF { lhs, rhs, fastmath }),
        });
    }
    total.expect("no row of a transform is zero")
}
