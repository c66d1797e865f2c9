//! Compiled code and the runtime together: threads, memory and failures.

use std::thread;

use rt_runtime::Tensor;

use crate::{compile, parse};

/// Doubles each element in a task of its own, by way of scratch memory on the heap, in a parallel
/// loop that a task of another one calls. A negative element fails.
const DOUBLE: &str = r#"
func.func private @row(%x: memref<?x?xi32>, %y: memref<?x?xi32>, %i: index, %columns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  scf.parallel (%j) = (%c0) to (%columns) step (%c1) {
    %scratch = memref.alloca(%columns) : memref<?xi32>
    %element = memref.load %x[%i, %j] : memref<?x?xi32>
    %valid = arith.cmpi sge, %element, %zero : i32
    cf.assert %valid, "an element is negative"
    memref.store %element, %scratch[%c0] : memref<?xi32>
    %again = memref.load %scratch[%c0] : memref<?xi32>
    %twice = arith.addi %element, %again : i32
    memref.store %twice, %y[%i, %j] : memref<?x?xi32>
  }
  return
}
func.func @main(%x: memref<?x?xi32>) -> memref<?x?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %x, %c0 : memref<?x?xi32>
  %columns = memref.dim %x, %c1 : memref<?x?xi32>
  %y = memref.alloc(%rows, %columns) : memref<?x?xi32>
  scf.parallel (%i) = (%c0) to (%rows) step (%c1) {
    func.call @row(%x, %y, %i, %columns) : (memref<?x?xi32>, memref<?x?xi32>, index, index) -> ()
  }
  return %y : memref<?x?xi32>
}"#;

fn counting(rows: usize, columns: usize, step: i32) -> Tensor {
    let elements: Vec<_> = (0..(rows * columns) as i32).map(|position| position * step).collect();
    Tensor::from_elements(&[rows, columns], &elements)
}

#[test]
fn one_program_runs_at_many_sizes_on_many_threads_at_once() {
    for threads in [1, 2, 5] {
        let model = compile(parse(DOUBLE), threads);
        let run_all = || {
            for (rows, columns) in [(3, 4), (0, 7), (1, 1), (101, 33), (5, 0), (3, 4)] {
                let outputs = model.run(&[counting(rows, columns, 1)]).unwrap();
                assert_eq!(outputs, [counting(rows, columns, 2)]);
            }
        };
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(run_all);
            }
        });
    }
}

#[test]
fn a_failure_in_a_task_is_reported_and_the_model_still_works() {
    let model = compile(parse(DOUBLE), 3);
    let error = model.run(&[counting(40, 3, -1)]).unwrap_err();
    let error = &error.diagnostics()[0];
    assert_eq!(error.message(), "an element is negative");
    assert_eq!(&DOUBLE[error.labels()[0].location.span().unwrap().range()], "cf.assert");
    assert_eq!(model.run(&[counting(40, 3, 1)]).unwrap(), [counting(40, 3, 2)]);
}

#[test]
fn an_output_is_recycled_once_it_is_dropped_and_not_before() {
    let model = compile(parse(DOUBLE), 1);
    let run = |step| model.run(&[counting(50, 2, step)]).unwrap().remove(0);
    let (kept, dropped) = (run(1), run(2));
    let address = dropped.data().as_ptr();
    drop(dropped);
    assert_eq!(run(3).data().as_ptr(), address);
    drop(model);
    assert_eq!(kept, counting(50, 2, 2));
}

#[test]
fn a_misaligned_input_is_read_correctly() {
    let aligned = counting(2, 3, 1);
    let shifted = rt_runtime::Blob::filled(25, |bytes| bytes[1..].copy_from_slice(aligned.data()));
    let input = Tensor::new(aligned.dtype(), vec![2, 3], shifted.slice(1..25).unwrap()).unwrap();
    assert_eq!(compile(parse(DOUBLE), 1).run(&[input]).unwrap(), [counting(2, 3, 2)]);
}

#[test]
fn an_impossible_allocation_is_an_error() {
    let model = compile(
        parse(
            "func.func @main(%sizes: memref<i64>) -> memref<?x?xf32> {
           %size = memref.load %sizes[] : memref<i64>
           %n = arith.index_cast %size : i64 to index
           %y = memref.alloc(%n, %n) : memref<?x?xf32>
           return %y : memref<?x?xf32>
         }",
        ),
        1,
    );
    for size in [-1i64, 1 << 28, 1 << 31, 1 << 32] {
        let error = model.run(&[Tensor::from_elements(&[], &[size])]).unwrap_err();
        assert_eq!(error.diagnostics()[0].message(), "out of memory for a memref<?x?xf32>");
    }
}
