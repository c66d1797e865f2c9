//! Branches and loops. Conditions and limits follow from a symbolic size, so they differ by run.

use crate::harness::check;

/// Defines `%size` and `%many` from axis 0 of `%x`, before `body`.
fn with_conditions(body: &str) -> String {
    let preamble = "
        %zero = graph.constant dense<0> : tensor<i64>
        %one = graph.constant dense<1> : tensor<i64>
        %shape = graph.shape %x : i64
        %size = graph.gather %shape, %zero {axis = 0} : i64
        %many = graph.compare gt %size, %one : i1";
    format!("{preamble}\n{body}")
}

#[test]
fn branches_that_differ_in_shape() {
    let body = "
        %grown, %either = graph.if %many ({
          %both = graph.concat %x, %x {axis = 0}
          graph.yield %both, %x
        }, {
          %product = graph.matmul %x, %w
          graph.yield %product, %product
        }) : tensor<*xf32>, tensor<*xf32>
        %y0 = graph.unary exp %grown
        %y1 = graph.binary add %either, %x
        %y2 = graph.shape %grown : i64";
    check("%x: Ax20, %w: 20x20", &with_conditions(body));
}

#[test]
fn a_branch_with_a_shape_fault_may_go_untaken() {
    let body = "
        %some = graph.compare gt %size, %limit : i1
        %chosen = graph.if %some ({
          %broken = graph.matmul %x, %x
          graph.yield %broken
        }, {
          %fine = graph.unary neg %x
          graph.yield %fine
        })
        %y = graph.unary abs %chosen";
    let limit = "%limit = graph.constant dense<5> : tensor<i64>";
    check("%x: Ax3x4", &with_conditions(&format!("{limit}{body}")));
}

#[test]
fn a_recurrence_over_a_symbolic_length() {
    let body = "
        %small = graph.constant dense<0.1> : tensor<f32>
        %last, %all = graph.loop %size, %h ({
        ^bb0(%time: tensor<i64>, %state: tensor<*xf32>):
          %input = graph.gather %x, %time {axis = 0}
          %damped = graph.binary mul %state, %small
          %mixed = graph.matmul %damped, %w
          %sum = graph.binary add %mixed, %input
          %next = graph.unary tanh %sum
          graph.yield %next, %next
        }) : tensor<*xf32>, tensor<*xf32>
        %y0 = graph.unary neg %last
        %y1 = graph.transpose %all {perm = [1, 0, 2]}";
    check("%x: Bx3x20, %h: 3x20, %w: 20x20", &with_conditions(body));
}

#[test]
fn states_that_grow_swap_or_stay() {
    let body = "
        %a, %b, %c, %d = graph.loop %size, %x, %p, %q, %p ({
        ^bb0(%i: tensor<i64>, %list: tensor<*xf32>, %left: tensor<*xf32>, %right: tensor<*xf32>, %kept: tensor<*xf32>):
          %longer = graph.concat %list, %left {axis = 0}
          graph.yield %longer, %right, %left, %kept
        }) : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
        %y = graph.concat %a, %b, %c, %d {axis = 0}";
    check("%x: Ax5, %p: 1x5, %q: 3x5", &with_conditions(body));
}

#[test]
fn a_loop_that_stops_early_or_never_starts() {
    let body = "
        %forever = graph.constant dense<9223372036854775807> : tensor<i64>
        %went, %sums = graph.loop %forever, %many {stops_early = true} ({
        ^bb0(%i: tensor<i64>, %going: tensor<i1>):
          %again = graph.compare lt %i, %size : i1
          %scale = graph.cast %i {to = f32}
          %scaled = graph.binary mul %x, %scale
          graph.yield %again, %scaled
        }) : tensor<*xi1>, tensor<?x?x?xf32, #graph.dims<Count, A, C>>
        %y0 = graph.unary neg %sums
        %y1 = graph.unary not %went : i1";
    check("%x: AxC", &with_conditions(body));
}

#[test]
fn an_output_whose_shape_only_the_body_knows() {
    let body = "
        %windows = graph.loop %size ({
        ^bb0(%i: tensor<i64>):
          %start = graph.unsqueeze %i {axes = [0]} : i64
          %end = graph.binary add %start, %one : i64
          %window = graph.slice %x, %start, %end
          graph.yield %window
        })
        %y = graph.unary neg %windows";
    check("%x: Cx4", &with_conditions(body));
}

#[test]
fn a_branch_and_a_loop_inside_a_loop() {
    let body = "
        %total = graph.loop %size, %x ({
        ^bb0(%i: tensor<i64>, %outer: tensor<*xf32>):
          %is_late = graph.compare gt %i, %one : i1
          %next = graph.if %is_late ({
            %inner = graph.loop %i, %outer ({
            ^bb0(%j: tensor<i64>, %state: tensor<*xf32>):
              %sum = graph.binary add %state, %x
              graph.yield %sum
            })
            graph.yield %inner
          }, {
            graph.yield %outer
          })
          graph.yield %next
        })
        %y = graph.unary neg %total";
    check("%x: Bx6", &with_conditions(body));
}
