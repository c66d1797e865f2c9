//! Random graphs over symbolic sizes, with shape computations between their ops.

use rt_dialects::graph::*;
use rt_ir::definition::Fields;
use rt_ir::infer::{Inference, Shapes};
use rt_ir::{Block, Builder, Definition, Expr, Location, Module, Op, Type, Value};
use rt_runtime::{DType, Tensor};

pub const SYMBOLS: [&str; 3] = ["A", "B", "C"];
const OPS_PER_GRAPH: usize = 10;

/// Fills the empty block `body` with inputs and ops as `choices` dictate, and gives its tensors of
/// floats. No op has a fault for all sizes, but any may fail for some.
pub fn grow_random_graph(module: &mut Module, body: Block, choices: Vec<usize>) -> Vec<Value> {
    let builder = Builder::at_end(module, body, Location::default());
    let mut graph = Graph { builder, choices, tensors: Vec::new() };
    for rank in [3, 4, 2] {
        let extent = |_| match graph.below(5) {
            symbol @ 0..3 => Expr::symbol(SYMBOLS[symbol]),
            _ => graph.between(1, 4).into(),
        };
        let ty = Type::tensor((0..rank).map(extent).collect::<Vec<_>>(), DType::F32.into());
        let input = graph.builder.module.add_argument(body, ty, Location::default());
        graph.tensors.push(input);
    }
    for _ in 0..OPS_PER_GRAPH {
        let grown = graph.grow();
        graph.tensors.extend(grown);
    }
    let tensors = graph.tensors;
    for op in module.ops(body) {
        rt_ir::verify_rules(module, op).expect("what the builder makes, the verifier accepts");
    }
    tensors
}

struct Graph<'m> {
    builder: Builder<'m>,
    choices: Vec<usize>,
    /// Tensors of floats whose extents are all known expressions.
    tensors: Vec<Value>,
}

impl Graph<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.choices.pop().unwrap_or(0) % limit.max(1)
    }

    fn between(&mut self, least: i64, greatest: i64) -> i64 {
        least + self.below((greatest - least + 1) as usize) as i64
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn list(&mut self, length: usize, least: i64, greatest: i64) -> Vec<i64> {
        (0..length).map(|_| self.between(least, greatest)).collect()
    }

    fn shape(&self, value: Value) -> &'static [Expr] {
        self.builder.module.ty(value).shape().unwrap()
    }

    fn axis(&mut self, value: Value) -> i64 {
        let rank = self.shape(value).len() as i64;
        if rank == 0 { 0 } else { self.between(-rank, rank - 1) }
    }

    /// Builds `op`, unless it has a fault or leaves an extent open.
    fn add(&mut self, op: impl Definition + Fields) -> Option<Value> {
        let op: Op = self.builder.build(op);
        let module = &mut *self.builder.module;
        let shape = module.ty(module.result(op)).shape();
        if shape.is_some_and(|shape| shape.iter().all(|it| it.is_known()))
            && Shapes::inside(module, op).is_sound()
        {
            return Some(module.result(op));
        }
        module.erase(op);
        None
    }

    fn constant(&mut self, tensor: Tensor) -> Value {
        let value = self.builder.module.tensor_attribute("c", &tensor);
        self.builder.value(Constant { value })
    }

    fn ints(&mut self, values: &[i64]) -> Value {
        self.constant(Tensor::from_elements(&[values.len()], values))
    }

    fn weight(&mut self, shape: &[i64]) -> Value {
        let shape: Vec<usize> = shape.iter().map(|&extent| extent as usize).collect();
        self.constant(Tensor::from_elements(&shape, &vec![1f32; shape.iter().product()]))
    }

    /// A list of one integer: a number, an extent of some tensor, or arithmetic on such.
    fn size(&mut self, depth: usize) -> Option<Value> {
        let size = match self.below(if depth == 0 { 3 } else { 7 }) {
            0 => {
                let number = self.between(-3, 4);
                Some(self.ints(&[number]))
            }
            1 | 2 => {
                let input = self.one_of(&self.tensors.clone());
                let (shape, axis) = (self.add(Shape { input })?, self.axis(input));
                let indices = self.ints(&[axis]);
                self.add(Gather { input: shape, indices, axis: 0 })
            }
            3 => {
                let (lhs, rhs, kind) =
                    (self.size(depth - 1)?, self.size(depth - 1)?, self.one_of(CompareKind::ALL));
                let condition = self.add(Compare { kind, lhs, rhs })?;
                self.add(Select { condition, on_true: lhs, on_false: rhs })
            }
            4 => {
                use UnaryKind::*;
                let (input, kind) = (self.size(depth - 1)?, self.one_of(&[Neg, Abs, Sign, Relu]));
                let input = self.add(Cast { input, to: DType::I32.into() })?;
                let input = self.add(Unary { kind, input })?;
                self.add(Cast { input, to: DType::I64.into() })
            }
            _ => {
                use BinaryKind::*;
                let kind = self.one_of(&[Add, Sub, Mul, Div, FloorDiv, Rem, Mod, Min, Max]);
                let divisor = self.between(1, 3);
                let divides = matches!(kind, Div | FloorDiv | Rem | Mod);
                let rhs = if divides { self.ints(&[divisor]) } else { self.size(depth - 1)? };
                let lhs = self.size(depth - 1)?;
                self.add(Binary { kind, lhs, rhs })
            }
        }?;
        let followed = Inference::detached(self.builder.module, Location::default()).ints(size)?;
        followed[0].expr().is_known().then_some(size)
    }

    fn sizes(&mut self, length: usize, depth: usize) -> Option<Value> {
        let inputs = (0..length).map(|_| self.size(depth)).collect::<Option<Vec<_>>>()?;
        if length == 0 { Some(self.ints(&[])) } else { self.add(Concat { inputs, axis: 0 }) }
    }

    fn grow(&mut self) -> Option<Value> {
        let (input, other) =
            (self.one_of(&self.tensors.clone()), self.one_of(&self.tensors.clone()));
        let (rank, axis, keep_dims) = (self.shape(input).len(), self.axis(input), self.flip());
        match self.below(22) {
            0..=4 => self.slide(input),
            5 => self.add(Binary { kind: BinaryKind::Add, lhs: input, rhs: other }),
            6 => self.add(MatMul { lhs: input, rhs: other }),
            7 => {
                let except = self.flip();
                self.add(Reduce {
                    kind: ReduceKind::Sum,
                    input,
                    axes: vec![axis],
                    except,
                    keep_dims,
                })
            }
            8 => {
                let input = self.add(ArgReduce {
                    kind: ArgKind::Max,
                    input,
                    axis,
                    keep_dims,
                    last: false,
                })?;
                self.add(Cast { input, to: DType::F32.into() })
            }
            9 => {
                let input = self.add(Softmax { input, axis, log: false })?;
                self.add(Flatten { input, axis })
            }
            10 if keep_dims => self.add(Unsqueeze { input, axes: vec![axis] }),
            10 => self.add(Squeeze { input, axes: vec![axis] }),
            11 => {
                let turn = self.below(rank);
                self.add(Transpose {
                    input,
                    perm: (0..rank).map(|it| ((it + turn) % rank) as i64).collect(),
                })
            }
            12 => self
                .add(Concat { inputs: vec![input, if keep_dims { input } else { other }], axis }),
            13 | 14 => {
                let length = self.below(3);
                let inputs =
                    vec![self.sizes(length, 1)?, self.ints(&[if keep_dims { -1 } else { 2 }])];
                let (shape, copy_zeros) = (self.add(Concat { inputs, axis: 0 })?, self.flip());
                self.add(Reshape { input, shape, copy_zeros })
            }
            15 => {
                let shape = self.sizes(rank, 0)?;
                self.add(if keep_dims {
                    Broadcast { input, shape }
                } else {
                    return self.add(Tile { input, repeats: shape });
                })
            }
            16..=18 => {
                let endless = self.one_of(&[i64::MAX, i64::MIN, 0, 0, 0]);
                let ends = if endless == 0 { self.size(2)? } else { self.ints(&[endless]) };
                let (starts, steps) = (self.size(2)?, vec![self.one_of(&[1, 1, 2, 3, -1, -2])]);
                self.add(Slice { input, starts, ends, axes: vec![axis], steps })
            }
            19 => {
                let (pads, mode) = (self.sizes(2, 1)?, self.one_of(PadMode::ALL));
                self.add(Pad { input, pads, value: None, axes: vec![axis], mode })
            }
            20 => {
                let step = self.one_of(&[1, 2, -1, -3]);
                let (start, limit, step) = (self.size(1)?, self.size(1)?, self.ints(&[step]));
                let indices = self.add(Range { start, limit, step })?;
                self.add(Gather { input, indices, axis })
            }
            _ => {
                let channels = self.between(1, 4);
                let it = self.weight(&[channels]);
                self.add(BatchNorm {
                    input,
                    scale: it,
                    bias: it,
                    mean: it,
                    variance: it,
                    epsilon: 0.1,
                    axis,
                })
            }
        }
    }

    /// A convolution or a pooling.
    fn slide(&mut self, input: Value) -> Option<Value> {
        let rank = self.shape(input).len().checked_sub(2)?;
        let (kernel, strides, dilations) =
            (self.list(rank, 1, 3), self.list(rank, 1, 3), self.list(rank, 1, 2));
        let (padding, ceil_mode) = (self.one_of(Padding::ALL), self.flip());
        let pads =
            if padding == Padding::Explicit { self.list(2 * rank, 0, 2) } else { Vec::new() };
        let channels = self.shape(input)[1].as_constant().unwrap_or_else(|| self.between(1, 4));
        let (groups, bias) = (if self.flip() { channels.max(1) } else { 1 }, None);
        match self.below(4) {
            0 => self.add(MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode }),
            1 => self.add(AvgPool {
                input,
                kernel,
                strides,
                dilations,
                pads,
                padding,
                ceil_mode,
                count_padding: true,
            }),
            2 => {
                let weight = self.weight(&[vec![2 * groups, channels / groups], kernel].concat());
                self.add(Conv { input, weight, bias, strides, dilations, pads, padding, groups })
            }
            _ => {
                let weight = self.weight(&[vec![channels, 2], kernel].concat());
                let (output_padding, output_shape) = (self.list(rank, 0, 1), Vec::new());
                self.add(ConvTranspose {
                    input,
                    weight,
                    bias,
                    strides,
                    dilations,
                    pads,
                    padding,
                    groups,
                    output_padding,
                    output_shape,
                })
            }
        }
    }
}
