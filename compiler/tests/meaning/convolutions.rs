//! Convolutions of every geometry and under any schedule, which is where tiles, borders and masks meet.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::{check, check_on, check_rescheduled};

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn convolutions(
        (groups, inputs, outputs) in prop_oneof![(Just(1), 1..4, 1..36), (2..20, Just(1), Just(1)), (2..4, 1..3, 2..5)],
        [height, width] in [0..4, 0..24],
        [kernel_height, kernel_width] in [1..4, 1..6],
        [stride, dilation] in [1..4, 1..3],
        pads in [0..3, 0..5, 0..3, 0..5],
    ) {
        let (height, width) = (height + kernel_height * dilation, width + kernel_width * dilation);
        let (channels, filters) = (groups * inputs, groups * outputs);
        check(
            &format!(
                "%x: 1x1x{height}x{width}, %w0: {channels}x1x1x1, \
                 %w1: {filters}x{inputs}x{kernel_height}x{kernel_width}"
            ),
            &format!(
                "%wide = graph.conv %x, %w0
                 %a = graph.conv %wide, %w1 {{groups = {groups}, pads = {pads:?}, strides = [{stride}, {stride}], dilations = [{dilation}, {dilation}]}}
                 %y = graph.reduce max %a {{axes = [2]}}"
            ),
        );
    }

    #[test]
    fn schedules(
        order in Just(vec![0, 1, 2]).prop_shuffle(),
        tile in [1i64..4, 1i64..4, 1i64..4],
        task in [0i64..3, 0i64..3, 0i64..3],
        vector in prop::option::of(0i64..3),
        (lanes, unroll, prefetch_steps) in (2i64..6, 1i64..4, prop::option::of(1i64..9)),
        shape in prop::sample::select(&["1x2x5x11", "1x2xCxB"]),
    ) {
        check_rescheduled(
            &format!("%x: {shape}, %w: 7x2x3x3"),
            "%y = graph.conv %x, %w {pads = [1, 2, 1, 0], strides = [2, 1]}",
            &|schedule, extents| {
                assert_eq!(extents.len(), 3);
                (schedule.order, schedule.task) = (order.clone(), task.to_vec());
                (schedule.vector, schedule.lanes) = (vector, lanes);
                (schedule.unroll, schedule.prefetch_steps) = (unroll, prefetch_steps);
                schedule.prefetch_results = true;
                schedule.tile = (0..3).map(|at| tile[at] * schedule.width(at)).collect();
            },
        );
    }
}

#[test]
fn a_large_window_is_pooled_one_axis_at_a_time() {
    for shape in ["1x2x11x21", "1x2xBxC"] {
        check(
            &format!("%x: {shape}"),
            "%nans = graph.unary sqrt %x
             %y0 = graph.max_pool %x {kernel = [7, 5], strides = [2, 1], pads = [3, 2, 3, 2]}
             %y1 = graph.max_pool %nans {kernel = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]}",
        );
    }
}

#[test]
fn a_large_product_works_on_copies_with_channels_last() {
    check_on(
        &["x86-64-v4"],
        "%x: 1x32x3xC, %w: 32x16x4x4",
        "%y = graph.conv_transpose %x, %w {strides = [2, 2], pads = [1, 1, 1, 1]}",
        &|_, _| {},
    );
}
