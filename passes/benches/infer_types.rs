//! How the time of `--infer-types` grows with the length of a chain of ops.
//!
//! Run it with `cargo bench -p rt-passes --bench infer_types`.

use std::fmt::Write;
use std::time::{Duration, Instant};

use rt_ir::Module;

const ROUNDS: usize = 15;

/// A repeating block of ops that pass extents on, compute them, and follow them through `shape`.
const BLOCK: [&str; 8] = [
    "conv %last, %w {pads = [1, 1, 1, 1]} : tensor<*xf32>",
    "unary relu %last : tensor<*xf32>",
    "binary add %last, %x : tensor<*xf32>",
    "concat %last, %last {axis = 1} : tensor<*xf32>",
    "slice %last, %zero, %eight {axes = [1]} : tensor<*xf32>",
    "flatten %last {axis = 1} : tensor<*xf32>",
    "reshape %last, %shape : tensor<*xf32>",
    "softmax %last {axis = 1} : tensor<*xf32>",
];

fn main() {
    let modules = [chain(10_000), chain(100_000)];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        times.iter_mut().zip(&modules).for_each(|(times, module)| times.push(time(module.clone())));
    }
    let [short, long] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("10,000 ops: {short:.1?}; 100,000 ops: {long:.1?} (medians of {ROUNDS})");
    println!("ratio: {:.1}", long.div_duration_f64(short));
}

fn time(mut module: Module) -> Duration {
    let (root, start) = (module.root(), Instant::now());
    rt_ir::infer::infer_types(&mut module, root).expect("the chain has no fault");
    start.elapsed()
}

fn chain(length: usize) -> Module {
    let mut text = String::from(
        "func.func @main(%x: tensor<?x8x?x?xf32, #graph.dims<N, 8, H, W>>) -> tensor<*xf32> {
           %w = graph.constant dense<1.0> : tensor<8x8x3x3xf32>
           %zero = graph.constant dense<0> : tensor<1xi64>
           %eight = graph.constant dense<8> : tensor<1xi64>
           %shape = graph.shape %x : tensor<?xi64>
           %0 = graph.unary relu %x : tensor<*xf32>\n",
    );
    for (index, op) in BLOCK.iter().cycle().take(length).enumerate() {
        let _ =
            writeln!(text, "%{} = graph.{}", index + 1, op.replace("%last", &format!("%{index}")));
    }
    let _ = writeln!(text, "return %{length} : tensor<*xf32> }}");
    rt_parser::parse_str(&text, &rt_dialects::registry()).expect("the chain parses")
}
