//! The passes on functions and locations keep a program's meaning.

use rt_dialects::func::{Call, interpret};
use rt_passes::{PASSES, Pipeline};
use rt_runtime::Tensor;

/// Steps of the Collatz sequence, through nested calls, one of them to a loop of blocks.
const PROGRAM: &str = r#"
func.func private @unused(%x: i32) -> i32 {
  return %x : i32
}
func.func private @step(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %is_odd = arith.trunci %n : i32 to i1
  cf.cond_br %is_odd, ^odd, ^even
^odd:
  %tripled = arith.muli %n, %three : i32
  %up = arith.addi %tripled, %one : i32
  return %up : i32
^even:
  %down = arith.shrsi %n, %one : i32
  return %down : i32
}
func.func private @swap(%a: i32, %b: i32) -> (i32, i32) {
  return %b, %a : i32, i32
}
func.func private @two_steps(%n: i32) -> i32 {
  %a = call @step(%n) : (i32) -> i32
  %b = call @step(%a) : (i32) -> i32
  %p:2 = call @swap(%a, %b) : (i32, i32) -> (i32, i32)
  %difference = arith.subi %p#0, %p#1 : i32
  return %difference : i32
}
func.func @main(%in: memref<1xi32>) -> memref<1xi32> {
  %c0 = arith.constant 0 : index
  %out = memref.alloc() : memref<1xi32>
  %n = memref.load %in[%c0] : memref<1xi32>
  %r = call @two_steps(%n) : (i32) -> i32
  memref.store %r, %out[%c0] : memref<1xi32>
  return %out : memref<1xi32>
}
"#;

#[test]
fn each_pass_keeps_the_result() {
    let registry = rt_dialects::registry();
    for passes in ["inline", "inline{default-pipeline=}", "symbol-dce", "strip-debuginfo"] {
        let mut module = rt_parser::parse_str(PROGRAM, &registry).unwrap();
        Pipeline::parse(passes, PASSES, &registry).unwrap().run(&mut module, &mut ()).unwrap();
        let has_calls = module.walk(module.root()).into_iter().any(|op| module.is::<Call>(op));
        assert_eq!(has_calls, !passes.starts_with("inline"));
        for (input, expected) in [(7, 11 - 22), (6, 10 - 3), (8, 2 - 4)] {
            let outputs =
                interpret(&module, &[Tensor::from_elements::<i32>(&[1], &[input])]).unwrap();
            assert_eq!(*outputs[0].elements::<i32>(), [expected], "{passes} on {input}");
        }
    }
}
