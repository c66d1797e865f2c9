//! Whole layers: as one op, spelt out, and quantised.

use crate::harness::{check, check_text};

#[test]
fn recognised_layers() {
    let cases = include_str!("../../../lit-tests/passes/recognize-layers.mlir");
    cases.split("// -----").for_each(check_text);
}

#[test]
fn products_in_integers() {
    let cases = include_str!("../../../lit-tests/passes/compute-in-integers.mlir");
    cases.split("// -----").for_each(check_text);
}

#[test]
fn attention_with_broadcast_batches_or_no_keys() {
    check(
        "%q: 2x1x3x4, %k: 1x3x5x4, %v: 5x17, %seen: Bx5xi1, %row: 1x4, %rows: Bx4, %none: 0x4",
        "%y0 = graph.attention %q, %k, %v {scale = 0.5}
         %y1 = graph.attention %rows, %k, %v, %seen {zero_nan_rows = true}
         %y2 = graph.attention %row, %none, %none",
    );
}

#[test]
fn attention_over_padded_rows() {
    check("%q: 2x3x4, %k: 2x63x4, %v: 2x63x5", "%y = graph.attention %q, %k, %v {scale = 0.5}");
}

#[test]
fn attention_whose_weights_underflow() {
    check("%q: 9x4, %k: 40x4, %v: 40x3", "%y = graph.attention %q, %k, %v {scale = 64.0}");
}

#[test]
fn attention_whose_vanishing_weight_meets_an_infinity() {
    check_text(
        "func.func @main(%q: tensor<1x1xf32>, %k: tensor<3x1xf32>) -> tensor<1x2xf32> {
           %v = graph.constant dense<[[0x7F800000, 1.0], [1.0, 0x7F800000], [1.0, 1.0]]> : tensor<3x2xf32>
           %bias = graph.constant dense<[-90.0, -50.0, 0.0]> : tensor<3xf32>
           %y = graph.attention %q, %k, %v, %bias : tensor<1x2xf32>
           return %y : tensor<1x2xf32>
         }",
    );
}

#[test]
fn layers_of_halves() {
    check(
        "%x: 3x20xf16",
        "%y0 = graph.attention %x, %x, %x {scale = 0.25} : f16
         %y1 = graph.normalize %x {axes = [-1, 0], epsilon = 1.0e-3} : f16
         %y2 = graph.unary gelu_tanh %x : f16",
    );
}
