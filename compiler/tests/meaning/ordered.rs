//! Ops that are lowered to ordered nests, at the sizes where their methods change.

use crate::harness::{check, check_changed_nests, check_on};

const COUNTS: &str = "%c3 = graph.constant dense<3> : tensor<i64>
                      %c40 = graph.constant dense<40> : tensor<i64>\n";

const SUPPRESS: &str = "%sides = graph.unary abs %size
     %high = graph.binary add %low, %sides
     %limit = graph.constant dense<0.1> : tensor<f32>
     %y0 = graph.suppress %low, %high, %scores, %eligible, %c3, %limit : i64
     %y1 = graph.suppress %low, %high, %scores, %eligible, %c40, %limit : i64";

/// Each query sees the keys up to its own position, so whole blocks are hidden from some.
const CAUSAL: &str = "%zero = graph.constant dense<0> : tensor<i64>
     %one = graph.constant dense<1> : tensor<i64>
     %queries = graph.constant dense<20> : tensor<i64>
     %keys = graph.constant dense<450> : tensor<i64>
     %rows = graph.range %zero, %queries, %one : i64
     %row = graph.unsqueeze %rows {axes = [1]} : i64
     %column = graph.range %zero, %keys, %one : i64
     %visible = graph.compare le %column, %row : i1
     %y = graph.attention %q, %k, %v, %visible {scale = 0.5}";

#[track_caller]
fn check_everywhere(inputs: &str, body: &str) {
    check_on(&["x86-64-v4", "x86-64", "opencl"], inputs, body, &|_, _| {});
}

/// Small integers have many ties, which must keep their order.
#[test]
fn sorts_by_insertion_and_by_digits() {
    check_everywhere(
        "%short: 3x9, %long: 70x2, %ties: 90xi64",
        "%nans = graph.unary sqrt %long
         %y0 = graph.arg_sort %short {axis = 1} : i64
         %y1 = graph.arg_sort %nans {axis = 0, descending = true} : i64
         %y2 = graph.arg_sort %ties {axis = 0} : i64",
    );
    check("%x: BxCxi8", "%y = graph.arg_sort %x {axis = 1} : i64");
}

/// The running sum of magnitudes only rises, so its candidates run out of room again and again.
#[test]
fn the_best_few_and_the_best_many() {
    let body = "%sizes = graph.unary abs %x : i32
                %rising = graph.cumulative sum %sizes {axis = 0} : i32
                %y0 = graph.top_k %f, %c3 {axis = 1, descending = true} : i64
                %y1 = graph.top_k %rising, %c40 {axis = 0, descending = true} : i64";
    check_on(
        &["x86-64-v3", "opencl"],
        "%x: 2100xi32, %f: 2x75",
        &[COUNTS, body].concat(),
        &|_, _| {},
    );
}

#[test]
fn true_positions_in_several_chunks() {
    for shape in ["2100", "C", "0"] {
        check_everywhere(&format!("%x: {shape}xi1"), "%y = graph.nonzero %x : i64");
    }
}

#[test]
fn suppression() {
    for boxes in ["45", "B"] {
        let corners = format!("%low: 2x{boxes}x2, %size: 2x{boxes}x2");
        let scores = format!("%scores: 2x2x{boxes}, %eligible: 2x2x{boxes}xi1");
        check_everywhere(&format!("{corners}, {scores}"), &[COUNTS, SUPPRESS].concat());
    }
}

#[test]
fn running_totals_along_each_axis() {
    for shape in ["5x37", "BxC"] {
        check_everywhere(
            &format!("%x: {shape}"),
            "%y0 = graph.cumulative sum %x {axis = 0}
             %y1 = graph.cumulative log_sum_exp %x {axis = 1}",
        );
    }
}

#[test]
fn scatters_with_repeated_indices() {
    for rows in ["9", "C"] {
        check_everywhere(
            &format!("%x: 4x19, %i: {rows}xi64, %updates: {rows}x19"),
            "%y0 = graph.scatter add %x, %i, %updates
             %y1 = graph.scatter replace %x, %i, %updates",
        );
    }
}

/// A power of two, mixed factors, a large prime, and any length.
#[test]
fn spectra() {
    for shape in ["3x16x2", "2x30x1", "37x1", "2xCx2"] {
        check_everywhere(&format!("%x: {shape}"), "%y = graph.fourier %x");
    }
    check("%x: 20x12x1xf64", "%y = graph.fourier %x {one_sided = true} : f64");
}

#[test]
fn attention_skips_hidden_keys() {
    check_everywhere("%q: 20x3, %k: 450x3, %v: 450x2", CAUSAL);
}

#[test]
fn attention_with_shared_heads() {
    for queries in ["1", "9", "B"] {
        check_everywhere(
            &format!("%q: 4x{queries}x5, %k: 2xCx5, %v: 2xCx3, %bias: {queries}xC"),
            "%y = graph.attention %q, %k, %v, %bias {group = 2, scale = 0.25}",
        );
    }
}

#[test]
fn a_long_row_is_normalised_in_one_kernel() {
    check(
        "%x: Ax45, %w: 45",
        "%plain = graph.normalize %x {axes = [1], epsilon = 1.0e-5}
         %y0 = graph.binary mul %plain, %w
         %y1 = graph.normalize %x {axes = [1], epsilon = 1.0e-5, center = false}",
    );
}

/// Whether each element of the first tensor is written is only known in a run.
#[test]
fn a_checked_scatter_reads_back_its_initial_tensor() {
    check_changed_nests(
        "%x: 2xCx2, %i: 3xi1, %updates: 3xCx2",
        "%spectra = graph.fourier %x
         %rows = graph.cast %i {to = i64} : i64
         %y = graph.scatter add %spectra, %rows, %updates",
        &|_| {},
    );
}
