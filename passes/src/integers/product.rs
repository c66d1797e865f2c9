//! A convolution or matrix product of two dequantised tensors.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Conv, ConvTranspose, MatMul, Tile};
use rt_ir::{Builder, Expr, Module, Op, Value};
use rt_runtime::DType;

use super::Obstacle;
use super::dequantized::{Dequantized, Parameter, Varies, with_element};
use super::epilogue::Epilogue;
use crate::subgraph::{integers, replace_subgraph};
use rt_dialects::graph::known::numbers;

pub struct Product {
    op: Op,
    sides: [Dequantized; 2],
    /// Each side's scale, as it varies over the result.
    scales: [Parameter; 2],
    /// How often the second scale repeats along its axis.
    repeats: i64,
    /// How a bias for each channel varies over the result.
    channels: Varies,
    /// How far the sums stay from overflowing.
    headroom: f64,
}

impl Product {
    /// `None` unless `op` is a product with a dequantised side.
    pub fn of(module: &Module, op: Op) -> Option<Result<Product, Obstacle>> {
        if !(module.is::<MatMul>(op) || module.is::<Conv>(op) || module.is::<ConvTranspose>(op)) {
            return None;
        }
        match [0, 1].map(|side| Dequantized::of(module, module.operands(op)[side])) {
            [None, None] => None,
            [Some(lhs), Some(rhs)] => Some(Product::plan(module, op, [lhs, rhs])),
            _ => Some(Err("only one side is quantised")),
        }
    }

    fn plan(module: &Module, op: Op, sides: [Dequantized; 2]) -> Result<Product, Obstacle> {
        let [Some(left), Some(right)] = sides.each_ref().map(|side| side.reach(module)) else {
            return Err("its codes or zero points have more than 8 bits");
        };
        let axes = Axes::of(module, op).ok_or("its shapes are not known")?;
        let mut scales = sides.each_ref().map(|side| side.scale);
        for ((side, scale), kept) in sides.iter().zip(&mut scales).zip(&axes.kept) {
            let in_blocks = |it: Parameter| it.varies == Varies::Otherwise;
            if in_blocks(side.scale)
                || side.zero_point.is_some_and(in_blocks)
                || !side.can_move_codes(module)
            {
                return Err("its quantisation is neither for a whole tensor nor along one axis");
            }
            if let Varies::Along(after) = scale.varies {
                let in_result = kept.iter().find(|(own, _)| *own == after);
                scale.varies =
                    Varies::Along(in_result.ok_or("a scale varies along a summed axis")?.1);
            }
        }
        let depth = axes.depth.as_constant().ok_or("sums of symbolic length could overflow i32")?;
        let headroom = f64::from(i32::MAX) - depth as f64 * left * right;
        if headroom < 0.0 {
            return Err("its sums could overflow i32");
        }
        let repeats = if scales[1].varies == Varies::Never { 1 } else { axes.repeats };
        Ok(Product { op, sides, scales, repeats, channels: axes.channels, headroom })
    }

    pub fn rewrite(self, module: &mut Module) {
        let epilogue = Epilogue::of(module, self.op);
        let integer_bias = epilogue.bias.and_then(|bias| self.integer_bias(module, bias));
        let ty = module.ty(module.result(self.op));
        let is_matmul = module.is::<MatMul>(self.op);
        let location = module.location(self.op);
        replace_subgraph(module, epilogue.last, |b| {
            b.location = location;
            let mut state = b.module.state(self.op);
            state.operands = self.sides.iter().map(|side| side.centered(b)).collect();
            state.operands.extend(integer_bias.filter(|_| !is_matmul));
            state.result_types[0] = with_element(ty, DType::I32);
            let product = b.create(state);
            let mut input = b.module.result(product);
            if let Some(rhs) = integer_bias.filter(|_| is_matmul) {
                input = b.value(Binary { kind: BinaryKind::Add, lhs: input, rhs });
            }
            let bias = epilogue.bias.filter(|_| integer_bias.is_none()).map(|value| {
                if is_matmul { value } else { Parameter { value, varies: self.channels }.build(b) }
            });
            let (floats, factor) = (b.value(Cast { input, to: ty.element() }), self.factor(b));
            epilogue.build(b, floats, factor, bias)
        });
    }

    /// What one unit of a sum stands for.
    fn factor(&self, b: &mut Builder) -> Value {
        let [first, mut second] = self.scales;
        if self.repeats > 1 {
            let input = Parameter { varies: Varies::Along(0), ..second }.build(b);
            let repeats = integers(b, &[self.repeats]);
            second.value = b.value(Tile { input, repeats });
        }
        let (lhs, rhs) = (first.build(b), second.build(b));
        b.value(Binary { kind: BinaryKind::Mul, lhs, rhs })
    }

    /// The `i32` codes of `bias`, if they count in the sums' own unit and cannot overflow them.
    fn integer_bias(&self, module: &Module, bias: Value) -> Option<Value> {
        let bias = Dequantized::of(module, bias)
            .filter(|it| it.dtype == DType::I32 && it.zero_point.is_none() && !it.is_moved())?;
        let [lhs, rhs] = self.scales;
        let is_by_channel = lhs.varies == Varies::Never
            && [Varies::Never, self.channels].contains(&rhs.varies)
            && [Varies::Never, Varies::Along(0)].contains(&bias.scale.varies);
        let [lhs, rhs, own] = [lhs, rhs, bias.scale].map(|scale| numbers(module, scale.value));
        let (lhs, rhs, own) = (lhs?, rhs?, own?);
        let channels = rhs.len().max(own.len());
        let mut pairs = rhs.iter().cycle().zip(own.iter().cycle()).take(channels);
        // Quantisers round the product of the scales, sometimes twice.
        let tolerance = 2.0 * f64::from(f32::EPSILON);
        if is_by_channel
            && pairs.all(|(rhs, own)| (lhs[0] * rhs - own).abs() <= tolerance * own.abs())
            && numbers(module, bias.codes)?.iter().all(|code| code.abs() <= self.headroom)
        {
            Some(bias.codes)
        } else {
            None
        }
    }
}

/// What a product does with its operands' axes. Each is told by how many come after it.
struct Axes {
    /// For each side, the axes that are not summed, and where they are in the result.
    kept: [Vec<(usize, usize)>; 2],
    /// The most terms in one sum.
    depth: Expr,
    channels: Varies,
    /// How often the weight's axis of output channels fits in the result's.
    repeats: i64,
}

impl Axes {
    fn of(module: &Module, op: Op) -> Option<Axes> {
        let [lhs, rhs] = [0, 1].map(|side| module.ty(module.operands(op)[side]).shape());
        let (lhs, rhs) = (lhs?, rhs?);
        if module.is::<MatMul>(op) {
            // Where one side is a vector, the result lacks the axis that it would have given.
            let lost = |other: &[Expr]| usize::from(other.len() == 1);
            let left = (1..lhs.len()).map(|after| (after, after - lost(rhs)));
            let right = (2..rhs.len()).map(|after| (after, after - lost(lhs)));
            let right = right.chain((rhs.len() > 1).then_some((0, 0)));
            let depths = [*lhs.last()?, rhs[rhs.len().checked_sub(2 - lost(rhs))?]];
            let depth = depths.into_iter().max_by_key(|depth| depth.as_constant())?;
            return Some(Axes {
                kept: [left.collect(), right.collect()],
                depth,
                channels: Varies::Along(0),
                repeats: 1,
            });
        }
        let spatial = rhs.len().checked_sub(2)?;
        let taps: Expr = rhs[2..].iter().copied().product();
        let (outputs, inputs, repeats) = match module.view::<ConvTranspose>(op) {
            Some(conv) => (spatial, rhs[0].floor_div(conv.groups.max(1)), conv.groups),
            None => (spatial + 1, rhs[1], 1),
        };
        let kept = [vec![(spatial + 1, spatial + 1)], vec![(outputs, spatial)]];
        Some(Axes { kept, depth: inputs * taps, channels: Varies::Along(spatial), repeats })
    }
}
