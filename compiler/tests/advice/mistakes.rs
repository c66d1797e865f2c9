//! The mistakes that people make with a model's inputs.

use fastrand::Rng;
use rt_compiler::Tensor;

use crate::gathered;
use crate::models::{Healthy, Kind, random};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    /// The channels are at the other end, and the batch axis may be missing.
    Layout,
    Batch,
    Size,
    SwappedAxes,
    MaskLength,
}

impl Mistake {
    pub const ALL: [Mistake; 5] =
        [Mistake::Layout, Mistake::Batch, Mistake::Size, Mistake::SwappedAxes, Mistake::MaskLength];
}

/// A mistake that suits `healthy`, and its inputs with that mistake made.
pub fn make(healthy: &Healthy, rng: &mut Rng) -> (Mistake, Vec<Tensor>) {
    use Mistake::*;
    let choices: &[Mistake] = match healthy.kind {
        Kind::Image { .. } => &[Layout, Batch, Size, Size, SwappedAxes],
        Kind::Wave => &[Size, SwappedAxes],
        Kind::Text => &[MaskLength],
    };
    let mistake = choices[rng.usize(..choices.len())];
    let mut inputs = healthy.inputs.clone();
    let (first, mut shape) = (&healthy.inputs[0], healthy.inputs[0].shape().to_vec());
    match (mistake, healthy.kind) {
        (Layout, Kind::Image { channel_axis }) => {
            inputs[0] =
                transposed(first, if channel_axis == 1 { &[0, 2, 3, 1] } else { &[0, 3, 1, 2] });
            if rng.bool() {
                let image = inputs[0].shape()[1..].to_vec();
                inputs[0] = gathered(&inputs[0], image, |index| [&[0], index].concat());
            }
        }
        (SwappedAxes, Kind::Image { channel_axis }) => {
            inputs[0] =
                transposed(first, if channel_axis == 1 { &[0, 2, 1, 3] } else { &[0, 1, 3, 2] });
        }
        (SwappedAxes, _) => inputs[0] = transposed(first, &[1, 0]),
        (Batch, _) => {
            shape[0] = rng.usize(2..10);
            let others = random(&shape, rng).elements::<f32>()[first.element_count()..].to_vec();
            inputs[0] =
                Tensor::from_elements(&shape, &[&first.elements::<f32>(), &others[..]].concat());
        }
        (Size, Kind::Image { channel_axis }) => {
            let height = if channel_axis == 1 { 2 } else { 1 };
            // Scaled, a square, or a photograph.
            let (side, scale) = (rng.usize(9..70), 0.5 + 1.5 * rng.f64());
            let scaled = |axis: usize| ((shape[axis] as f64 * scale) as usize).max(5);
            let choices =
                [[scaled(height), scaled(height + 1)], [side, side], [side, side * 4 / 3]];
            shape[height..height + 2].copy_from_slice(&choices[rng.usize(..3)]);
            inputs[0] = random(&shape, rng);
        }
        (Size, _) => inputs[0] = random(&[1, rng.usize(2..12)], rng),
        _ => {
            let position = healthy.names.iter().position(|name| name.contains("mask")).unwrap();
            let length = inputs[position].shape()[1];
            let wrong =
                if rng.bool() { length + rng.usize(1..4) } else { length - rng.usize(1..3) };
            inputs[position] = Tensor::from_elements(&[1, wrong], &vec![1_i64; wrong]);
        }
    }
    (mistake, inputs)
}

fn transposed(array: &Tensor, order: &[usize]) -> Tensor {
    gathered(array, order.iter().map(|&axis| array.shape()[axis]).collect(), |index| {
        let mut source = vec![0; order.len()];
        for (&axis, &position) in order.iter().zip(index) {
            source[axis] = position;
        }
        source
    })
}
