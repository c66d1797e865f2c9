//! What `rt-run` says, and how it exits, when it is given the wrong thing.

use std::fs;
use std::path::Path;
use std::process::Command;

const MODEL: &str = r#"func.func @main(%image: tensor<1x2xf32> {rt.name = "image"}, %bias: tensor<2xf32>) -> tensor<1x2xf32> {
  %sum = graph.binary add %image, %bias : tensor<1x2xf32>
  return %sum : tensor<1x2xf32>
}
"#;

const VECTOR_STAGE: &str =
    "func.func @main(%x: memref<2xf32>) -> memref<2xf32> {\n  return %x : memref<2xf32>\n}\n";

fn save_zeros(path: &Path, code: &str, shape: &str, bytes: usize) {
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    fs::write(
        path,
        [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), &vec![0; bytes]].concat(),
    )
    .unwrap();
}

/// Runs each command line in a folder of small files, and gives a transcript.
fn transcript(commands: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("model.mlir"), MODEL).unwrap();
    fs::write(path("vector.mlir"), VECTOR_STAGE).unwrap();
    fs::write(path("empty.mlir"), "").unwrap();
    fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/small_cnn.onnx"),
        path("cnn.onnx"),
    )
    .unwrap();
    save_zeros(&path("row.npy"), "<f4", "1, 2", 8);
    save_zeros(&path("pair.npy"), "<f4", "2,", 8);
    save_zeros(&path("column.npy"), "<f4", "2, 1", 8);
    save_zeros(&path("double.npy"), "<f8", "1, 2", 16);
    save_zeros(&path("cut.npy"), "<f4", "1, 2", 5);
    save_zeros(&path("nhwc.npy"), "<f4", "1, 32, 32, 3", 4 * 32 * 32 * 3);
    let run = |command: &&str| {
        let mut tool = Command::new(env!("CARGO_BIN_EXE_rt-run"));
        let output = tool.args(command.split(' ')).current_dir(folder.path()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        format!("$ rt-run {command}\n{said}{}\n\n", output.status)
    };
    commands.iter().map(run).collect()
}

#[test]
fn wrong_inputs() {
    insta::assert_snapshot!(transcript(&[
        "model.mlir --input imgae=row.npy bias=pair.npy",
        "model.mlir --input image=row.npy",
        "model.mlir --input image=double.npy bias=pair.npy",
        "model.mlir --input image=pair.npy bias=pair.npy",
        "model.mlir --input image=column.npy bias=pair.npy",
        "model.mlir --input image=cut.npy",
        "model.mlir --input image=missing.npy",
        "model.mlir --input image=row.npy image=row.npy",
        "cnn.onnx --input image=nhwc.npy",
    ]));
}

#[test]
fn wrong_requests() {
    insta::assert_snapshot!(transcript(&[
        "empty.mlir",
        "vector.mlir --input x=pair.npy --interpret=graph",
        "vector.mlir --input x=pair.npy --output-dir pair.npy",
        "vector.mlir --backend=upstream --profile",
        "vector.mlir --threads 0",
        "vector.mlir --bench=-1",
    ]));
}
