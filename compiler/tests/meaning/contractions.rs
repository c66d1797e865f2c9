use rt_dialects::tloop::Schedule;
use rt_ir::Expr;

use crate::harness::{check, check_on, check_rescheduled};

#[test]
fn matmul_with_ragged_tiles() {
    check("%x: 17x9, %w: 9x70", "%y = graph.matmul %x, %w");
    check("%x: 17x9, %b: 9x21", "%y = graph.matmul %x, %b");
}

#[test]
fn matmul_whose_operand_is_packed_because_its_rows_crowd_the_cache() {
    let product = "%y = graph.matmul %x, %b";
    check_on(&["x86-64-v3"], "%x: 256x65, %b: 65x128", product, &|_, _| {});
}

#[test]
fn matmul_of_few_long_rows_by_a_transpose_is_tiled_both_ways() {
    for inputs in ["%x: 5x261, %b: 7x261", "%x: Ax261, %b: Bx261", "%x: 2x3x264, %b: 11x264"] {
        check(inputs, "%t = graph.transpose %b {perm = [1, 0]}\n %y = graph.matmul %x, %t");
    }
}

#[test]
fn matmul_of_vectors_and_broadcast_batches() {
    check(
        "%v: 19, %m: 3x19x5, %n: 2x1x4x19",
        "%y0 = graph.matmul %v, %m
         %y1 = graph.matmul %n, %v
         %y2 = graph.matmul %n, %m
         %y3 = graph.matmul %v, %v",
    );
}

#[test]
fn matmul_with_symbolic_and_empty_extents() {
    check("%x: AxBx6, %w: 6x20, %z: Ax6xC", "%y0 = graph.matmul %x, %w\n%y1 = graph.matmul %x, %z");
    check("%x: 3x0, %z: 0x4, %v: 4x2", "%y0 = graph.matmul %x, %z\n%y1 = graph.matmul %z, %v");
    check(
        "%x: 0x5x8, %z: 0x24x8",
        "%t = graph.transpose %z {perm = [0, 2, 1]}\n%y = graph.matmul %x, %t",
    );
}

#[test]
fn matmul_of_other_element_types() {
    for element in ["i32", "ui8", "f16", "f64"] {
        check(
            &format!("%x: 3x5x{element}, %w: 5x18x{element}"),
            &format!("%y = graph.matmul %x, %w : {element}"),
        );
    }
}

#[test]
fn attention_packs_its_keys_at_run_time() {
    check(
        "%x: 1x9x8, %wq: 8x8, %wk: 8x8",
        "%heads = graph.constant dense<[1, 9, 2, 4]> : tensor<4xi64>
         %q = graph.matmul %x, %wq
         %k = graph.matmul %x, %wk
         %q4 = graph.reshape %q, %heads
         %k4 = graph.reshape %k, %heads
         %qt = graph.transpose %q4 {perm = [0, 2, 1, 3]}
         %kt = graph.transpose %k4 {perm = [0, 2, 3, 1]}
         %scores = graph.matmul %qt, %kt
         %p = graph.softmax %scores {axis = -1}
         %mixed = graph.matmul %p, %qt
         %back = graph.transpose %mixed {perm = [0, 2, 1, 3]}
         %y = graph.flatten %back {axis = 2}",
    );
}

#[test]
fn residual_block() {
    check(
        "%x: 1x3x7x9, %w0: 18x3x3x3, %wb: 18, %w1: 18x18x1x1, %w2: 18x1x3x3",
        "%a = graph.conv %x, %w0, %wb {pads = [1, 1, 1, 1]}
         %b = graph.unary relu %a
         %c = graph.conv %b, %w2 {pads = [1, 1, 1, 1], groups = 18}
         %d = graph.conv %c, %w1
         %e = graph.binary add %d, %b
         %f = graph.unary relu %e
         %y = graph.reduce mean %f {axes = [2, 3]}",
    );
}

#[test]
fn conv_with_symbolic_image() {
    check(
        "%x: Ax2xBxC, %w0: 5x2x3x3, %w1: 5x1x3x3",
        "%a = graph.conv %x, %w0 {pads = [1, 1, 1, 1], strides = [2, 1]}
         %y = graph.conv %a, %w1 {padding = \"same_upper\", strides = [1, 2], groups = 5}",
    );
}

#[test]
fn conv_in_one_and_three_dimensions() {
    check("%x: 2x3x21, %w: 4x3x5", "%y = graph.conv %x, %w {pads = [4, 1], dilations = [2]}");
    check("%x: 1x2x4x3x5, %f: 3x2x2x3x2", "%y = graph.conv %x, %f {pads = [1, 1, 0, 0, 1, 1]}");
}

#[test]
fn transposed_conv() {
    for attributes in [
        "strides = [2, 2]",
        "strides = [2, 3], pads = [1, 0, 0, 2], output_padding = [1, 1]",
        "strides = [2, 1], dilations = [2, 2], groups = 2",
        "strides = [3, 2], padding = \"same_upper\"",
    ] {
        check(
            "%x: 1x4x3x5, %w: 4x3x2x3",
            &format!("%y = graph.conv_transpose %x, %w {{{attributes}}}"),
        );
    }
}

#[test]
fn winograd_with_partial_tiles() {
    let images =
        [("1x2x6x7", "[1, 1, 1, 1]"), ("2x2x4x5", "[0, 1, 0, 1]"), ("Ax2xBxC", "[2, 1, 0, 1]")];
    let cases = images.into_iter().zip([4, 2, 4]);
    for (((shape, pads), tile), strip) in cases.flat_map(|it| [(it, None), (it, Some(3))]) {
        check_rescheduled(
            &format!("%x: {shape}, %w: 3x2x3x3, %wb: 3"),
            &format!("%a = graph.conv %x, %w, %wb {{pads = {pads}}}\n%y = graph.unary relu %a"),
            &|schedule, _| (schedule.winograd, schedule.strip) = (Some(tile), strip),
        );
    }
}

#[test]
fn winograd_strips_write_into_a_concatenation() {
    check_rescheduled(
        "%x: 1x2x6x5, %w: 3x2x3x3",
        "%a = graph.conv %x, %w {pads = [1, 1, 1, 1]}\n%y = graph.concat %x, %a {axis = 1}",
        &|schedule, extents| {
            if extents.contains(&3.into()) {
                (schedule.winograd, schedule.strip) = (Some(2), Some(4));
            }
        },
    );
}

/// The sum runs across the lanes, so the first load starts before the input.
#[test]
fn a_masked_load_keeps_its_mask() {
    check(
        "%x: Ax1x16x4, %w: 1x1x5x5",
        "%y = graph.conv %x, %w {pads = [2, 2, 2, 2], strides = [2, 2]}",
    );
}

#[test]
fn sums_in_stretches() {
    let edit = |schedule: &mut Schedule, _: &[Expr]| {
        (schedule.prefetch_results, schedule.prefetch_steps) = (true, Some(3));
    };
    for (rows, terms) in [("15", "48"), ("A", "34"), ("7", "37")] {
        check_rescheduled(
            &format!("%x: {rows}x{terms}, %w: {terms}x19, %r: {rows}x19"),
            "%a = graph.matmul %x, %w\n%y = graph.binary add %a, %r",
            &edit,
        );
    }
    check_rescheduled("%x: 7xB, %v: Bx19", "%y = graph.matmul %x, %v", &edit);
    check_rescheduled("%x: 1x4x6x9, %w: 19x4x4x2", "%y = graph.conv %x, %w", &edit);
}

#[test]
fn sums_in_blocks() {
    for blocks in [1, 3, 64] {
        let edit = |schedule: &mut Schedule, extents: &[Expr]| {
            schedule.blocks = if extents.contains(&19.into()) { Some(blocks) } else { None };
        };
        check_rescheduled(
            "%x: Ax7, %w: 7x19, %r: Ax19",
            "%a = graph.matmul %x, %w\n%y = graph.binary add %a, %r",
            &edit,
        );
        check_rescheduled(
            "%x: 1x2x5x6, %w: 19x2x3x4",
            "%y = graph.conv %x, %w {pads = [1, 2, 1, 1], strides = [2, 1]}",
            &edit,
        );
    }
}

/// The scores outgrow the smaller targets' caches; `lit-tests/tloop/fuse-strips.mlir` shows the cut.
#[test]
fn attention_in_strips() {
    check(
        "%q: 2x96x2, %k: 2x2x350, %v: 2x350x8",
        "%scores = graph.matmul %q, %k
         %p = graph.softmax %scores {axis = -1}
         %y = graph.matmul %p, %v",
    );
}

/// Neighbouring strips both compute the rows of `%a` that their windows share.
#[test]
fn strips_that_overlap() {
    for window in ["strides = [2, 2], pads = [0, 0, 1, 1]", "pads = [1, 1, 1, 1]"] {
        check_on(
            &["x86-64-v3"],
            "%x: 1x2x64x48, %w0: 24x2x1x1, %w1: 24x1x3x3",
            &format!(
                "%a = graph.conv %x, %w0
                 %b = graph.conv %a, %w1 {{groups = 24, {window}}}
                 %y = graph.reduce max %b {{axes = [3]}}"
            ),
            &|_, _| {},
        );
    }
}

#[test]
fn products_of_one_input_merge() {
    check(
        "%x: Ax3x5, %w0: 5x4, %w1: 5x17, %wb: 17",
        "%y0 = graph.matmul %x, %w0
         %a = graph.matmul %x, %w1
         %y1 = graph.binary add %a, %wb",
    );
}
