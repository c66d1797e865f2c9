//! `--make-batch-symbolic` keeps a model's meaning: it gives each sample what the model gave it alone.

use fastrand::Rng;
use rt_compiler::{LoadOptions, Tensor};

use crate::models::{Graph, random};
use crate::{Sizes, run, sample_of};

/// Whether the pass takes the model in `text`. If it does, its outputs are compared.
fn is_taken(text: &str, shape: &[usize], rng: &mut Rng) -> bool {
    let mut options = LoadOptions::default();
    options.make_batch_symbolic = true;
    let batch = random(&[&[3], &shape[1..]].concat(), rng);
    let all = match run(text, &options, std::slice::from_ref(&batch), Sizes::WhenRunning) {
        Ok(all) => all,
        Err(error) => {
            assert_eq!(error.code(), "pass::batch", "{error}\n{text}");
            return false;
        }
    };
    let alone = |sample| {
        run(text, &LoadOptions::default(), &[sample_of(&batch, sample)], Sizes::WhenRunning)
            .unwrap()
    };
    let each: Vec<Tensor> = (0..3).map(alone).collect();
    let mut axes = all.shape().iter().zip(each[0].shape());
    // An output that does not depend on the input has no batch.
    let axis = axes.position(|(all, one)| all != one).unwrap_or(0);
    for (sample, expected) in each.iter().enumerate() {
        let own = crate::gathered(&all, expected.shape().to_vec(), |index| {
            let mut index = index.to_vec();
            index[axis] += sample;
            index
        });
        assert_eq!(own, *expected, "sample {sample} of\n{text}");
    }
    true
}

#[test]
fn random_chains_are_refused_or_right() {
    let mut taken = 0;
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let mut graph = Graph::new(rng.fork());
        let start = vec![1, 2 * rng.usize(1..3), 2 * rng.usize(1..4)];
        let mut x = graph.input("x", &Vec::from_iter(start.iter().map(ToString::to_string)), "f32");
        let mut shape = start.clone();
        for _ in 0..rng.usize(1..6) {
            x = step(&mut graph, &x, &mut shape, &mut rng);
        }
        let x = graph.reshape(&x, &[1, -1]);
        taken += usize::from(is_taken(&graph.finish(&x), &start, &mut rng));
    }
    assert!((100..350).contains(&taken), "{taken} of 400 were taken");
}

/// One more op on `x`, along any axis, whose `shape` it updates.
fn step(graph: &mut Graph, x: &str, shape: &mut Vec<usize>, rng: &mut Rng) -> String {
    let (rank, axis) = (shape.len(), rng.usize(..shape.len()));
    match rng.usize(..11) {
        0 => {
            let mut order = Vec::from_iter(0..rank);
            rng.shuffle(&mut order);
            *shape = order.iter().map(|&axis| shape[axis]).collect();
            graph.op(&format!("transpose {x} {{perm = {order:?}}}"))
        }
        1 | 2 => {
            let mut left: usize = shape.iter().product();
            shape.clear();
            for _ in 0..rng.usize(1..4) {
                let divisors: Vec<usize> =
                    (1..=left).filter(|&it| left.is_multiple_of(it)).collect();
                shape.push(divisors[rng.usize(..divisors.len())]);
                left /= shape[shape.len() - 1];
            }
            shape.push(left);
            let mut asked: Vec<i64> = shape.iter().map(|&size| size as i64).collect();
            asked[rng.usize(..shape.len())] = -1;
            graph.reshape(x, &asked)
        }
        3 => graph.op(&format!("softmax {x} {{axis = {axis}}}")),
        4 => {
            shape[axis] = 1;
            graph.op(&format!("reduce max {x} {{axes = [{axis}], keep_dims = true}}"))
        }
        5 => {
            let other: Vec<usize> =
                shape.iter().map(|&size| if rng.bool() { size } else { 1 }).collect();
            graph.with_weight("binary add", x, &other[rng.usize(..rank)..], "")
        }
        6 => {
            let weight = [shape[rank - 1], 4];
            shape[rank - 1] = 4;
            graph.with_weight("matmul", x, &weight, "")
        }
        7 => {
            let joined = graph.with_weight("concat", x, shape, &format!("{{axis = {axis}}}"));
            shape[axis] *= 2;
            joined
        }
        8 => {
            shape[axis] = rng.usize(1..=shape[axis]);
            let (starts, ends) = (graph.ints(&[0]), graph.ints(&[shape[axis] as i64]));
            graph.op(&format!("slice {x}, {starts}, {ends} {{axes = [{axis}]}}"))
        }
        9 => {
            let indices = graph.ints(&[0, -1]);
            shape[axis] = 2;
            graph.op(&format!("gather {x}, {indices} {{axis = {axis}}}"))
        }
        _ => {
            // Divides by a size that the model reads.
            let sizes = graph.op(&format!("shape {x} : tensor<?xi64>"));
            let position = graph.ints(&[axis as i64]);
            let size =
                graph.op(&format!("gather {sizes}, {position} {{axis = 0}} : tensor<1xi64>"));
            let size = graph.op(&format!("cast {size} {{to = f32}}"));
            graph.op(&format!("binary div {x}, {size}"))
        }
    }
}

#[test]
fn a_recurrence_starts_each_sample_from_the_same_state() {
    let text = "func.func @main(%x: tensor<1x4x2xf32>) -> tensor<*xf32> {
      %steps = graph.constant dense<4> : tensor<i64>
      %start = graph.constant dense<[[0.5, 2.0]]> : tensor<1x2xf32>
      %last, %all = graph.loop %steps, %start ({
      ^bb0(%step: tensor<i64>, %state: tensor<1x2xf32>):
        %row = graph.gather %x, %step {axis = 1} : tensor<*xf32>
        %next = graph.binary mul %state, %row : tensor<*xf32>
        graph.yield %next, %next
      }) : tensor<*xf32>, tensor<*xf32>
      return %all : tensor<*xf32>
    }";
    assert!(is_taken(text, &[1, 4, 2], &mut Rng::with_seed(0)));
}
