//! Products of bytes, for each kind of dot-product instruction.

use crate::harness::check_on;

/// VNNI at two widths, `pmaddwd` at two, `sdot`, and none.
const TARGETS: [&str; 6] =
    ["cascadelake", "alderlake", "x86-64-v3", "x86-64", "cortex-a76", "cortex-a53"];

/// Checks `%y = product` on `%a = %x - %zx` and `%b = %w - %zw`, all widened to `i32`.
#[track_caller]
fn check_product(inputs: &str, zero_points: &str, product: &str) {
    let body = format!(
        "{zero_points}
         %x32 = graph.cast %x {{to = i32}} : i32
         %w32 = graph.cast %w {{to = i32}} : i32
         %a = graph.binary sub %x32, %zx : i32
         %b = graph.binary sub %w32, %zw : i32
         %y = {product} : i32"
    );
    check_on(&TARGETS, inputs, &body, &|_, _| {});
}

fn constants(x: i32, w: i32) -> String {
    format!(
        "%zx = graph.constant dense<{x}> : tensor<i32>
         %zw = graph.constant dense<{w}> : tensor<i32>"
    )
}

const COMPUTED: &str = "%zx = graph.cast %p {to = i32} : i32
                        %zw = graph.cast %q {to = i32} : i32";

#[test]
fn matmul_of_each_signedness() {
    for (x, w, zero_points) in [
        ("i8", "i8", constants(-128, 0)),
        ("ui8", "ui8", constants(3, 200)),
        ("i8", "ui8", constants(0, 128)),
    ] {
        check_product(&format!("%x: 7x10x{x}, %w: 10x19x{w}"), &zero_points, "graph.matmul %a, %b");
    }
}

#[test]
fn zero_points_by_row_and_by_column() {
    for depth in [8, 7] {
        let inputs = format!("%x: Ax{depth}xui8, %w: {depth}x18xi8, %p: Ax1xui8, %q: 18xi8");
        check_product(&inputs, COMPUTED, "graph.matmul %a, %b");
    }
}

#[test]
fn neither_side_is_a_weight() {
    let body = "%a = graph.cast %x {to = i32} : i32
                %b = graph.cast %z {to = i32} : i32
                %y = graph.matmul %a, %b : i32";
    check_on(&TARGETS, "%x: 2x5x6xui8, %z: 2x6x17xi8", body, &|_, _| {});
}

#[test]
fn padding_stands_for_the_zero_point() {
    let conv = "graph.conv %a, %b {pads = [1, 0, 1, 2], strides = [1, 2]}";
    check_product("%x: 1x3x4x5xi8, %w: 17x3x3x3xi8", &constants(-5, 0), conv);
    check_product("%x: 1x3xBx4xui8, %w: 16x3x3x2xui8, %p: 1xui8, %q: 1xui8", COMPUTED, conv);
    // No byte holds this one.
    check_product("%x: 1x4x3x3xi8, %w: 16x4x3x3xi8", &constants(300, 0), conv);
}

#[test]
fn grouped_depthwise_and_transposed() {
    let zero_points = constants(7, -2);
    let grouped = "graph.conv %a, %b {groups = 2}";
    check_product("%x: 1x6x3x3xi8, %w: 32x3x2x2xi8", &zero_points, grouped);
    let depthwise = "graph.conv %a, %b {groups = 16, pads = [1, 1, 1, 1]}";
    check_product("%x: 1x16x1x3xi8, %w: 16x1x3x3xi8", &zero_points, depthwise);
    let transposed = "graph.conv_transpose %a, %b {strides = [2, 2]}";
    check_product("%x: 1x3x2x3xi8, %w: 3x16x3x3xi8", &zero_points, transposed);
}

#[test]
fn the_high_half_of_a_wide_product() {
    let body = "%big = graph.constant dense<715827882> : tensor<i32>
                %c32 = graph.constant dense<32> : tensor<i64>
                %sum = graph.binary mul %x, %big : i32
                %factor = graph.binary mul %w, %big : i32
                %a = graph.cast %sum {to = i64} : i64
                %b = graph.cast %factor {to = i64} : i64
                %product = graph.binary mul %a, %b : i64
                %nudged = graph.binary add %product, %b : i64
                %high = graph.binary shr %nudged, %c32 : i64
                %y = graph.cast %high {to = i32} : i32";
    check_on(&TARGETS, "%x: 3x37xi32, %w: 37xi32", body, &|_, _| {});
}

/// With one column, the loop over a byte's codes may be the one that runs across lanes.
#[test]
fn multiplies_by_one_column_of_narrow_codes() {
    crate::harness::check(
        "%x: 8x4, %codes: 1x1x1xui8, %scales: 1x1",
        "%zero = graph.constant dense<1> : tensor<ui8>
         %y = graph.quantized_matmul %x, %codes, %scales, %zero {encoding = \"i2\"}",
    );
}

/// Without VNNI, products are added in 16 bits for as long as they cannot overflow.
#[test]
fn the_largest_codes_meet_the_largest_inputs_in_long_blocks() {
    for (encoding, length) in [("u4", 256), ("i4", 256), ("u2", 512)] {
        let body = format!(
            "%least = graph.constant dense<254> : tensor<ui8>
             %codes = graph.binary max %w, %least : tensor<*xui8>
             %peak = graph.constant dense<-100.0> : tensor<f32>
             %flat = graph.binary min %x, %peak
             %zero = graph.constant dense<0> : tensor<ui8>
             %y = graph.quantized_matmul %flat, %codes, %wscales, %zero \
                  {{encoding = \"{encoding}\", round_input = true}}"
        );
        let inputs = format!("%x: Ax{length}, %w: 16x2x64xui8, %wscales: 16x2");
        check_on(&TARGETS, &inputs, &body, &|_, _| {});
    }
}
