use crate::harness::check;

#[test]
fn every_kind_along_every_axis() {
    for kind in ["sum", "mean", "prod", "min", "max"] {
        let along =
            |(number, axes)| format!("%y{number} = graph.reduce {kind} %x {{axes = {axes}}}\n");
        check(
            "%x: 3x2x19",
            &["[0]", "[2]", "[0, 2], keep_dims = true", "[0, 1, 2]"]
                .into_iter()
                .enumerate()
                .map(along)
                .collect::<String>(),
        );
    }
}

#[test]
fn integers_and_bools_keep_their_order_and_identity() {
    for element in ["i8", "ui8", "ui32", "i64", "ui64", "i1"] {
        check(
            &format!("%x: 3x5x{element}, %empty: 2x0x{element}"),
            &format!(
                "%y0 = graph.reduce min %x {{axes = [1]}} : {element}
                 %y1 = graph.reduce max %x {{axes = [0]}} : {element}
                 %y2 = graph.reduce min %empty {{axes = [1]}} : {element}
                 %y3 = graph.reduce max %empty {{axes = [1]}} : {element}"
            ),
        );
    }
}

#[test]
fn arg_reduce_breaks_ties_and_skips_nan() {
    check(
        "%ties: 4x18xi32, %x: 6x5",
        "%y0 = graph.arg_reduce max %ties {axis = 1} : i64
         %y1 = graph.arg_reduce min %ties {axis = 0, last = true, keep_dims = true} : i64
         %nans = graph.unary sqrt %x
         %y2 = graph.arg_reduce max %nans {axis = 1} : i64",
    );
}

#[test]
fn softmax() {
    check(
        "%x: 3x21x2, %z: AxB",
        "%y0 = graph.softmax %x {axis = 1}
         %y1 = graph.softmax %x {axis = 2, log = true}
         %y2 = graph.softmax %z {axis = 1}",
    );
}

#[test]
fn pooling_at_the_edges() {
    for shape in ["1x3x6x21", "Ax3xBxC"] {
        check(
            &format!("%x: {shape}"),
            "%y0 = graph.max_pool %x {kernel = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]}
             %y1 = graph.avg_pool %x {kernel = [3, 2], pads = [1, 1, 1, 0], dilations = [1, 2]}
             %y2 = graph.avg_pool %x {kernel = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = true, count_padding = true}",
        );
    }
}

#[test]
fn batch_norm_that_cannot_fold() {
    check(
        "%x: 2x5x7, %scale: 5, %wb: 5, %wm: 5, %v: 5",
        "%variance = graph.unary abs %v
         %y = graph.batch_norm %x, %scale, %wb, %wm, %variance {epsilon = 1.0e-3, axis = 1}",
    );
}

#[test]
fn long_sums_are_added_up_in_parts() {
    check(
        "%image: 96x97x2, %line: 8209xf16, %open: BxCx3",
        "%y0 = graph.reduce mean %image {axes = [0, 1]}
         %y1 = graph.normalize %image {axes = [0, 1], epsilon = 1.0e-5}
         %y2 = graph.reduce mean %line {axes = [0]} : f16
         %y3 = graph.reduce sum %open {axes = [0, 1], keep_dims = true}
         %y4 = graph.normalize %open {axes = [0, 1, 2], epsilon = 1.0e-5}",
    );
}
