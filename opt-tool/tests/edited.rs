//! Edited IR that would go wrong stops with a diagnostic at the op, however it is run.

use std::process::Command;

/// The exit status of `rt-run` on `text` with `flags`, and its diagnostics.
fn run(text: &str, flags: &[&str]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.mlir"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rt-run"));
    let ran = command.arg("in.mlir").args(flags).current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    let lines: Vec<_> = said.lines().filter(|line| !line.starts_with("note")).collect();
    (ran.status.code(), lines.join("\n"))
}

/// A `@main` on buffers whose last lines are `body`. No pass can know the size of `%x`.
fn on_buffers(body: &str) -> String {
    format!(
        "func.func @main(%x: memref<?xf32>) -> memref<16xf32> {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : vector<16xf32>
  %y = memref.alloc() : memref<16xf32>
  vector.store %ones, %y[%c0] : memref<16xf32>, vector<16xf32>
  {body}
  return %y : memref<16xf32>
}}"
    )
}

/// Each has `@` where 8 is just within bounds, and 9 is not.
const BUFFER_EDITS: &[&str] = &[
    "%i = arith.constant @ : index
  %at = arith.addi %i, %c7 : index
  memref.store %one, %y[%at] : memref<16xf32>",
    "%i = arith.constant @ : index
  %at = arith.subi %c8, %i : index
  %element = memref.load %x[%at] : memref<?xf32>",
    "%i = arith.constant @ : index
  %eight = vector.load %x[%i] : memref<?xf32>, vector<8xf32>",
    "%i = arith.constant @ : index
  %end = arith.addi %i, %c8 : index
  scf.for %j = %c0 to %end step %c1 { memref.store %one, %y[%j] : memref<16xf32> }",
    "%i = arith.constant @ : index
  %mask = vector.create_mask %i : vector<16xi1>
  vector.maskedstore %y[%c8], %mask, %ones : memref<16xf32>, vector<16xi1>, vector<16xf32>",
    "%offsets = arith.constant dense<@> : vector<16xi32>
  %mask = vector.create_mask %c1 : vector<16xi1>
  %some = vector.gather %x[%c7] [%offsets], %mask, %ones
      : memref<?xf32>, vector<16xi32>, vector<16xi1>, vector<16xf32> into vector<16xf32>",
    "%bytes = memref.alloc() : memref<40xi8>
  %i = arith.constant @ : index
  %view = memref.view %bytes[%c8][%i] : memref<40xi8> to memref<?xf32>",
    "%rows = memref.reinterpret_cast %x to offset: [0], sizes: [@, 2], strides: [2, 1]
      : memref<?xf32> to memref<@x2xf32>",
    "%i = arith.constant @ : index
  %size = arith.addi %i, %c8 : index
  %other = memref.alloc(%size) : memref<?xf32>
  memref.copy %x, %other : memref<?xf32> to memref<?xf32>",
];

const SIXTEEN: &str = "--input-shape=x=16";

#[test]
fn buffers_are_checked_to_the_element() {
    let mut transcript = String::new();
    for edit in BUFFER_EDITS {
        let [inside, outside] = ["8", "9"].map(|number| on_buffers(&edit.replace('@', number)));
        assert_eq!(run(&inside, &[SIXTEEN]), (Some(0), String::new()), "{inside}");
        assert_eq!(run(&outside, &[SIXTEEN, "--interpret=vector"]).0, Some(1), "{outside}");
        let (status, said) = run(&outside, &[SIXTEEN]);
        assert_eq!(status, Some(1), "{outside}");
        transcript += &format!("{said}\n");
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn an_index_that_overflows_is_out_of_bounds() {
    let edit = "%most = arith.constant 9223372036854775807 : index
                %at = arith.addi %most, %c8 : index
                memref.store %one, %y[%at] : memref<16xf32>";
    let (status, said) = run(&on_buffers(edit), &[SIXTEEN]);
    assert!(status == Some(1) && said.contains("an index is outside"), "{said}");
}

#[test]
fn an_input_is_not_written() {
    let (status, said) = run(&on_buffers("memref.store %one, %x[%c0] : memref<?xf32>"), &[SIXTEEN]);
    assert_eq!(status, Some(1));
    insta::assert_snapshot!(said);
}

#[test]
fn the_compiled_code_of_a_vector_text_is_verified() {
    let unwritten = "func.func @main() -> memref<4xi32> {
      %y = memref.alloc() : memref<4xi32>
      return %y : memref<4xi32>
    }";
    let (status, said) = run(unwritten, &["--verify-semantics"]);
    assert_eq!(status, Some(1));
    insta::assert_snapshot!(said);
}

#[test]
fn nests_of_symbolic_sizes_are_checked_as_they_run() {
    let nest = |extent: &str, read: &str, write: &str| {
        format!(
            "!row = tensor<?xf32, #graph.dims<N>>
func.func @main(%x: !row) -> !row {{
  %y = tloop.nest (%i < {extent}) outs(%out : !row) {{
    %element = tloop.read %x[{read}] : f32
    tloop.write %element, %out[{write}]
  }}
  return %y : !row
}}"
        )
    };
    assert_eq!(run(&nest("N", "%i floordiv 2", "(%i + 3) mod N"), &[SIXTEEN]).0, Some(0));
    let mut transcript = String::new();
    for edit in [nest("N", "2*%i", "%i"), nest("N", "%i", "%i mod 15"), nest("N - 1", "%i", "%i")] {
        let (status, said) = run(&edit, &[SIXTEEN]);
        assert_eq!(status, Some(1), "{edit}");
        assert_eq!(run(&edit, &[SIXTEEN, "--interpret=tloop"]), (status, said.clone()));
        transcript += &format!("{said}\n");
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn ordered_nests_are_checked_as_they_run() {
    let nest = |points: &str, slot: &str, steps: &str| {
        format!(
            "!row = tensor<?xf32, #graph.dims<N>>
func.func @main(%x: !row) -> !row {{
  %y = tloop.nest (%i < {points}) outs(%out : !row) {{
    %memory = tloop.scratch : tensor<4xf32>
    tloop.for (%k < {steps}) {{
      %element = tloop.read %x[%k] : f32
      tloop.write %element, %memory[{slot}]
      tloop.write %element, %out[%k]
      tloop.yield
    }}
  }}
  return %y : !row
}}"
        )
    };
    assert_eq!(run(&nest("1", "%k mod 4", "N"), &[SIXTEEN]).0, Some(0));
    let mut transcript = String::new();
    for edit in [nest("1", "%k", "N"), nest("2", "0", "N"), nest("1", "0", "N - 1")] {
        let (status, said) = run(&edit, &[SIXTEEN, "--threads=1"]);
        assert_eq!(status, Some(1), "{edit}");
        assert_eq!(run(&edit, &[SIXTEEN, "--interpret=tloop"]), (status, said.clone()));
        transcript += &format!("{said}\n");
    }
    insta::assert_snapshot!(transcript);
}
