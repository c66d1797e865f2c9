//! The GPU targets. A driver builds slowly, so each program here covers several things.

use rt_dialects::tloop::Schedule;
use rt_ir::Expr;

use crate::harness::{check_on, check_vector_passes};

#[track_caller]
fn check(inputs: &str, body: &str) {
    check_on(&["opencl", "mali"], inputs, body, &|_, _| {});
}

#[test]
fn convolutions_with_borders_and_partial_vectors() {
    check(
        "%x: 1x3x7x9, %w0: 8x3x3x3, %wb: 8, %w1: 8x1x3x3, %w2: 10x8x3x2",
        "%a = graph.conv %x, %w0, %wb {pads = [1, 2, 1, 0], strides = [2, 1]}
         %b = graph.unary relu %a
         %c = graph.conv %b, %w1 {pads = [1, 1, 1, 1], groups = 8}
         %d = graph.binary add %c, %b
         %y = graph.conv %d, %w2 {pads = [2, 1, 0, 1], dilations = [1, 2]}",
    );
}

#[test]
fn a_convolution_and_a_product_of_symbolic_size() {
    check(
        "%x: Ax2xBxC, %w0: 5x2x3x3, %p: BxC",
        "%y0 = graph.conv %x, %w0 {pads = [1, 1, 1, 1], strides = [2, 1]}
         %q = graph.transpose %p {perm = [1, 0]}
         %y1 = graph.matmul %p, %q",
    );
}

/// The rows are long enough for a team, and end in a partial vector.
#[test]
fn group_reductions() {
    check(
        "%x: 3x150, %i: 2x130xi64, %tall: 530x5",
        "%y0 = graph.softmax %x {axis = -1, log = true}
         %y1 = graph.reduce min %i {axes = [1]} : i64
         %nans = graph.unary sqrt %x
         %y2 = graph.reduce max %nans {axes = [0, 1]}
         %y3 = graph.reduce mean %tall {axes = [0]}",
    );
}

/// No extent is a multiple of its group's block, or of a stage.
#[test]
fn products_that_pass_through_the_memory_of_a_group() {
    check_sharing(
        "%a: 21x35, %b: 35x30, %x: 1x18x6x5, %w0: 20x18x3x3, %p: Bx17, %w1: 17x24",
        "%y0 = graph.matmul %a, %b
         %r = graph.unary relu %x
         %y1 = graph.conv %r, %w0 {pads = [1, 1, 1, 1]}
         %y2 = graph.matmul %p, %w1",
    );
}

#[test]
fn attention_and_rows_that_a_team_shares() {
    check_sharing(
        "%q: 2xBx8, %k: 1x150x8, %v: 1x150x6, %mask: Bx150xi1, %x: 2x150",
        "%y0 = graph.attention %q, %k, %v, %mask {group = 2, scale = 0.5}
         %y1 = graph.softmax %x {axis = 1}",
    );
}

/// Checks the kernels for `opencl`, and also as loops on a CPU.
#[track_caller]
fn check_sharing(inputs: &str, body: &str) {
    check_on(&["opencl"], inputs, body, &|_, _| {});
    check_vector_passes("opencl", inputs, body, "launches-to-loops");
}

#[test]
fn indices_from_data() {
    check(
        "%x: 7x9, %i: 5xi64",
        "%y0 = graph.gather %x, %i {axis = 1}
         %y1 = graph.arg_sort %x {axis = 1} : i64",
    );
}

#[test]
fn a_loop_with_a_branch_and_a_growing_state() {
    let body = "
        %zero = graph.constant dense<0> : tensor<i64>
        %shape = graph.shape %x : i64
        %size = graph.gather %shape, %zero {axis = 0} : i64
        %list, %other = graph.loop %size, %x, %p ({
        ^bb0(%i: tensor<i64>, %so_far: tensor<*xf32>, %row: tensor<*xf32>):
          %is_late = graph.compare gt %i, %zero : i1
          %next = graph.if %is_late ({
            %negated = graph.unary neg %row
            graph.yield %negated
          }, {
            graph.yield %row
          })
          %longer = graph.concat %so_far, %next {axis = 0}
          graph.yield %longer, %next
        }) : tensor<*xf32>, tensor<*xf32>
        %y = graph.concat %list, %other {axis = 0}";
    check_on(&["opencl"], "%x: Ax5, %p: 1x5", body, &|_, _| {});
}

#[test]
fn empty_tensors() {
    check(
        "%x: 3x0, %w: 0x4",
        "%y0 = graph.matmul %x, %w
         %y1 = graph.unary neg %x",
    );
}

#[test]
fn edited_schedules() {
    let schedules = [
        ([2, 0, 1], [3, 2, 4], Some(2), 2, [2, 3, 1]),
        ([1, 2, 0], [16, 3, 5], Some(0), 8, [1, 2, 2]),
        ([0, 1, 2], [2, 2, 3], None, 1, [1024, 1024, 1024]),
    ];
    for (order, tile, vector, lanes, group) in schedules {
        let edit = |schedule: &mut Schedule, _: &[Expr]| {
            (schedule.order, schedule.tile, schedule.group) =
                (order.into(), tile.into(), group.into());
            (schedule.vector, schedule.lanes) = (vector, lanes);
        };
        let body = "%y = graph.conv %x, %w {pads = [1, 2, 1, 0], strides = [2, 1]}";
        check_on(&["opencl"], "%x: 1x2x5x11, %w: 7x2x3x3", body, &edit);
    }
}

#[test]
fn winograd_on_request() {
    let body = "%y = graph.conv %x, %w {pads = [1, 1, 1, 1]}";
    check_on(&["mali"], "%x: 1x4x5x6, %w: 4x4x3x3", body, &|it, _| it.winograd = Some(2));
}
