use crate::harness::check;

#[test]
fn reshapes_that_merge_split_and_do_both() {
    check(
        "%x: 2x6x4, %z: Ax6xB",
        "%odd = graph.constant dense<[3, 1, 16]> : tensor<3xi64>
         %rows = graph.constant dense<[0, 2, -1]> : tensor<3xi64>
         %t = graph.transpose %x {perm = [2, 0, 1]}
         %y0 = graph.reshape %t, %odd
         %y1 = graph.flatten %x {axis = 0}
         %y2 = graph.reshape %z, %rows {copy_zeros = true}",
    );
}

#[test]
fn concat_is_written_by_its_producers() {
    check(
        "%x: 1x3x4x5, %w0: 17x3x1x1, %w1: 2x20x1x1, %empty: 1x0x4x5",
        "%a = graph.conv %x, %w0
         %both = graph.concat %a, %empty, %x {axis = 1}
         %y0 = graph.conv %both, %w1
         %y1 = graph.concat %x, %x {axis = -1}",
    );
}

#[test]
fn slices_forwards_and_backwards() {
    for shape in ["5x23", "BxC"] {
        check(
            &format!("%x: {shape}"),
            "%starts = graph.constant dense<[1, -1]> : tensor<2xi64>
             %ends = graph.constant dense<[100, 0]> : tensor<2xi64>
             %y = graph.slice %x, %starts, %ends {steps = [2, -3]}",
        );
    }
}

#[test]
fn every_mode_of_padding() {
    for mode in ["constant", "reflect", "symmetric", "edge", "wrap"] {
        for shape in ["4x19", "BxC"] {
            check(
                &format!("%x: {shape}, %value: f32"),
                &format!(
                    "%pads = graph.constant dense<[6, 2, -1, 3]> : tensor<4xi64>
                     %y = graph.pad %x, %pads, %value {{mode = \"{mode}\"}}"
                ),
            );
        }
    }
}

#[test]
fn gather_tile_and_broadcast() {
    check(
        "%x: 4x5x18, %i: 2x3xi64, %j: 19xi32, %column: 3x1",
        "%counts = graph.constant dense<[2, 1, 3]> : tensor<3xi64>
         %y0 = graph.gather %x, %i {axis = 1}
         %y1 = graph.gather %x, %j {axis = 2}
         %y2 = graph.tile %x, %counts
         %y3 = graph.broadcast %column, %counts",
    );
}

#[test]
fn sizes_that_only_a_run_can_tell() {
    check(
        "%x: 6x7, %bounds: 2xi64, %limit: i64",
        "%ends = graph.constant dense<[5, 100]> : tensor<2xi64>
         %y0 = graph.slice %x, %bounds, %ends
         %start = graph.constant dense<-9> : tensor<i64>
         %step = graph.constant dense<2> : tensor<i64>
         %y1 = graph.range %start, %limit, %step : i64
         %y2 = graph.shape %y0 : i64",
    );
}

#[test]
fn a_result_that_is_used_again_is_not_overwritten() {
    check(
        "%x: 4x20, %w: 20x20",
        "%y0 = graph.matmul %x, %w
         %a = graph.matmul %y0, %w
         %b = graph.binary add %a, %y0
         %c = graph.matmul %b, %w
         %d = graph.binary add %c, %b
         %y1 = graph.matmul %d, %w",
    );
}

#[test]
fn transposes_in_blocks_of_every_size() {
    for (shape, element) in
        [("35x19", "f32"), ("2x33", "i1"), ("34x4", "ui8"), ("17x9", "f64"), ("BxC", "f32")]
    {
        check(
            &format!("%x: {shape}x{element}"),
            &format!("%y = graph.transpose %x {{perm = [1, 0]}} : {element}"),
        );
    }
}

#[test]
fn small_strides_are_shuffled() {
    for (start, end, step) in [(0, 97, 2), (1, 97, 3), (96, -98, -1), (96, -98, -3)] {
        check(
            "%x: 97",
            &format!(
                "%start = graph.constant dense<{start}> : tensor<1xi64>
                 %end = graph.constant dense<{end}> : tensor<1xi64>
                 %y = graph.slice %x, %start, %end {{axes = [0], steps = [{step}]}}"
            ),
        );
    }
}

#[test]
fn a_narrowed_tail_of_one_element_leaves_its_neighbours_alone() {
    for (from, to) in [("i32", "i8"), ("i32", "i16"), ("i64", "i32"), ("f32", "bf16")] {
        check(&format!("%x: 33x{from}"), &format!("%y = graph.cast %x {{to = {to}}} : {to}"));
    }
}

#[test]
fn a_gather_from_a_mirrored_axis_of_one() {
    check(
        "%x: 1",
        "%pads = graph.constant dense<[0, 2]> : tensor<2xi64>
         %places = graph.constant dense<[2, 0, 1]> : tensor<3xi64>
         %wide = graph.pad %x, %pads {mode = \"symmetric\"}
         %y = graph.gather %wide, %places {axis = 0}",
    );
}

#[test]
fn a_pad_that_only_cuts() {
    check(
        "%x: Bx1",
        "%pads = graph.constant dense<[-2, 0]> : tensor<2xi64>
         %y = graph.pad %x, %pads {axes = [0], mode = \"wrap\"}",
    );
}
