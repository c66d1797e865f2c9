//! Data on which a faster way to compute would lose what the plain way keeps.

use rt_dialects::tloop::Schedule;
use rt_ir::Expr;

use crate::harness::{check, check_with_data};

/// The weights are positive, so no result cancels if the data are too.
const CONVOLUTION: &str = "%positive = graph.unary exp %w
                           %y = graph.conv %x, %positive {pads = [1, 1, 1, 1]}";

/// Runs a convolution by each form of Winograd's method, on positive data that `spoil` has changed.
#[track_caller]
fn check_winograd(spoil: impl Fn(&mut [f32])) {
    let spoil = |elements: &mut [f32]| {
        elements.iter_mut().for_each(|element| *element = element.abs() + 0.5);
        spoil(elements);
    };
    for (shape, tile, strip) in
        [("1x3x9x10", 4, None), ("1x3x9x10", 2, Some(4)), ("Ax3xBxC", 4, Some(3))]
    {
        let edit = |schedule: &mut Schedule, _: &[Expr]| {
            (schedule.winograd, schedule.strip) = (Some(tile), strip);
        };
        check_with_data(&format!("%x: {shape}, %w: 5x3x3x3"), CONVOLUTION, &spoil, &edit);
    }
}

#[test]
fn winograd_keeps_one_odd_element_to_its_own_windows() {
    for odd in [f32::INFINITY, f32::NAN, -3.4e37, 1e7] {
        check_winograd(|elements| elements[44] = odd);
    }
}

#[test]
fn winograd_keeps_exact_zeros() {
    for scale in [1.0, 1e-25] {
        check_winograd(|elements| {
            elements.fill(0.0);
            (elements[3], elements[157]) = (0.7 * scale, 1.3 * scale);
        });
    }
}

#[test]
fn winograd_does_not_overflow_before_the_sum_does() {
    check_winograd(|elements| elements.iter_mut().for_each(|element| *element *= 1e36));
}

#[test]
fn a_norm_of_equal_elements_is_zero() {
    let norm = "%y = graph.normalize %x {axes = [1], center = true, epsilon = 1.0e-5}";
    check_with_data("%x: 3x99", norm, &|elements| elements.fill(12345.678), &|_, _| {});
}

#[test]
fn a_product_may_leave_the_range_of_f32_on_the_way() {
    let alternate = |elements: &mut [f32]| {
        (0..).zip(elements).for_each(|(at, element)| *element = [1e6, 1e-6][at % 2]);
    };
    check_with_data("%x: 2x64", "%y = graph.reduce prod %x {axes = [1]}", &alternate, &|_, _| {});
}

#[test]
fn the_last_update_of_a_row_wins() {
    // The indices are from -3 to 3, so most of them repeat.
    for count in ["2", "700", "B"] {
        check(
            &format!("%x: 4x5, %rows: {count}xi64, %new: {count}x5"),
            "%y = graph.scatter replace %x, %rows, %new",
        );
    }
}

#[test]
fn sixteen_bit_floats_do_not_overflow_between_ops() {
    check(
        "%x: 3x40xf16",
        "%scale = graph.constant dense<1000.0> : tensor<f16>
         %large = graph.binary mul %x, %scale : f16
         %square = graph.binary mul %large, %large : f16
         %sum = graph.reduce sum %square {axes = [1], keep_dims = true} : f16
         %root = graph.unary sqrt %sum : f16
         %y = graph.binary div %large, %root : f16",
    );
}
