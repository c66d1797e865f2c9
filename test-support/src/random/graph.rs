//! Growing a valid graph, one op at a time.

use fastrand::Rng;
use rt_dialects::func::{self, Func, Return};
use rt_dialects::graph::Constant;
use rt_ir::definition::Fields;
use rt_ir::expr::Atom;
use rt_ir::infer::Shapes;
use rt_ir::{Block, Builder, Definition, Expr, Location, Module, Traits, Type, Value};
use rt_runtime::{DType, Tensor};
use rustc_hash::FxHashSet;

use super::data::{Elements, Oddity};

/// The names of the symbolic extents.
pub const SYMBOLS: [&str; 3] = ["A", "B", "C"];
/// No symbol is given a larger size.
pub const MAX_SYMBOL_SIZE: i64 = 19;
/// Around the widths of vectors and tiles, with primes and none at all.
const EXTENTS: [i64; 16] = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 13, 16, 17, 24, 33];

/// A graph, and the kind of data to run it on.
pub struct Program {
    /// Its `@main` holds the graph.
    pub module: Module,
    oddity: Oddity,
}

impl Program {
    /// Inputs for when the [`SYMBOLS`] have these `sizes`.
    pub fn inputs(&self, sizes: [i64; SYMBOLS.len()], rng: &mut Rng) -> Vec<Tensor> {
        let mut size_of = |atom| match atom {
            Atom::Symbol(name) => Some(sizes[SYMBOLS.iter().position(|it| **it == *name)?]),
            _ => None,
        };
        let elements = Elements { scale: 2.0, oddity: self.oddity };
        let mut inputs = Vec::new();
        for ty in func::main(&self.module).unwrap().1.inputs() {
            let shape =
                ty.shape().unwrap().iter().map(|it| it.evaluate(&mut size_of).unwrap() as usize);
            inputs.push(elements.tensor(rng, ty.dtype().unwrap(), shape.collect()));
        }
        inputs
    }
}

/// Builds an op on the given tensor, by [`Graph::add`], or gives `None` if that one does not suit.
type GrowOp<'a> = &'a dyn Fn(&mut Graph, Value) -> Option<Value>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Theme {
    Anything,
    /// Convolutional layers on images.
    Images,
    /// The same, on tensors that outgrow the smaller targets' caches.
    LargeImages,
    /// Starts with a 3x3 convolution that is wide enough for Winograd's method.
    Wide,
    /// A long chain of layers that halve and double symbolic extents.
    Deep,
    /// Ops whose shapes are computed from those of other tensors.
    Sizes,
}

/// A graph that is being grown.
pub struct Graph {
    /// The IR so far.
    pub module: Module,
    /// Where inputs go, and where the next op does.
    entry: Block,
    pub(super) block: Block,
    /// The source of every choice.
    pub rng: Rng,
    pub(super) theme: Theme,
    is_symbolic: bool,
    pub(super) tensors: Vec<Value>,
    /// Floats that depend on rounding. Only steps that change little with their input take these.
    rounded: FxHashSet<Value>,
}

impl Graph {
    /// The graph for `seed`.
    pub fn grow(seed: u64) -> Program {
        Graph::generate(seed, None, None)
    }

    /// Like [`Graph::grow`], where `grow_op` is asked for about every third op.
    pub fn grow_with(seed: u64, grow_op: GrowOp) -> Program {
        Graph::generate(seed, None, Some(grow_op))
    }

    /// A graph over symbolic sizes, with shape computations between its ops. No op has a fault for
    /// all sizes, but any may fail for some.
    pub fn grow_symbolic(seed: u64) -> Program {
        Graph::generate(seed, Some(Theme::Sizes), None)
    }

    fn generate(seed: u64, theme: Option<Theme>, grow_op: Option<GrowOp>) -> Program {
        let (mut rng, mut module) = (Rng::with_seed(seed), rt_dialects::builtin::empty_module());
        let (body, block) = module.create_body(&[]);
        let theme = theme.unwrap_or(match rng.u8(..50) {
            0 => Theme::LargeImages,
            1..16 => Theme::Images,
            16..18 => Theme::Deep,
            18..22 => Theme::Wide,
            22..26 => Theme::Sizes,
            _ => Theme::Anything,
        });
        let is_symbolic = match theme {
            Theme::LargeImages => false,
            Theme::Deep | Theme::Sizes => true,
            _ => rng.u8(..3) == 0,
        };
        let oddity = match rng.u8(..6) {
            0 => Oddity::Specials,
            1 => Oddity::Outliers,
            2 => Oddity::Sparse,
            _ => Oddity::None,
        };
        let (tensors, rounded) = Default::default();
        let mut graph =
            Graph { module, entry: block, block, rng, theme, is_symbolic, tensors, rounded };
        let first = graph.first_input();
        graph.tensors.push(first);
        let wanted = 1 + graph.rng.usize(if theme == Theme::Deep { 6..14 } else { 1..10 });
        for _ in 0..100 {
            let grown = match grow_op {
                Some(grow_op) if graph.rng.u8(..3) == 0 => {
                    let recent = graph.tensors[graph.tensors.len() - 1];
                    grow_op(&mut graph, recent)
                }
                _ => graph.step(),
            };
            graph.tensors.extend(grown);
            if graph.tensors.len() > wanted {
                break;
            }
        }

        let Graph { mut module, tensors, mut rng, .. } = graph;
        let last = tensors[tensors.len() - 1];
        let is_result = |&it: &Value| it == last || !module.is_used(it) || rng.u8(..8) == 0;
        let values: Vec<_> = tensors.into_iter().filter(is_result).collect();
        let types = |values: &[Value]| values.iter().map(|&it| module.ty(it)).collect();
        let ty = Type::function(types(module.arguments(block)), types(&values));
        let top = module.body();
        Builder::at_end(&mut module, block, Location::default())
            .build_typed(Return { values }, &[]);
        Builder::at_end(&mut module, top, Location::default())
            .build_typed(Func::new("main", ty, body), &[]);
        Program { module, oddity }
    }

    fn first_input(&mut self) -> Value {
        let shape: Vec<_> = match self.theme {
            Theme::Anything => (0..self.rng.usize(0..5)).map(|_| self.extent()).collect(),
            Theme::Images => {
                let (batch, channels) =
                    (self.one_of(&[1, 1, 2, 3]), self.one_of(&[1, 3, 4, 8, 16, 19, 32]));
                let batch = if self.is_symbolic && self.rng.bool() {
                    Expr::symbol("A")
                } else {
                    batch.into()
                };
                vec![batch, channels.into(), self.extent(), self.extent()]
            }
            Theme::Wide => {
                let sizes = [&[1, 1, 2][..], &[16, 24, 32], &[8, 13, 16, 19], &[9, 14, 16, 18]];
                let mut shape: Vec<Expr> = sizes.iter().map(|it| self.one_of(it).into()).collect();
                if self.is_symbolic {
                    shape[self.rng.usize(2..4)] = Expr::symbol("B");
                }
                shape
            }
            Theme::Sizes => {
                let extent = |graph: &mut Graph| match graph.rng.usize(..5) {
                    symbol @ 0..3 => Expr::symbol(SYMBOLS[symbol]),
                    _ => graph.rng.i64(1..=4).into(),
                };
                (0..self.rng.usize(2..5)).map(|_| extent(self)).collect()
            }
            Theme::Deep => vec![Expr::ONE, 2.into(), Expr::symbol("B"), Expr::symbol("C")],
            Theme::LargeImages => {
                let sizes = [&[1, 1, 2][..], &[3, 8, 16], &[48, 56, 61, 64], &[48, 56, 59, 80]];
                sizes.iter().map(|sizes| self.one_of(sizes).into()).collect()
            }
        };
        let dtype = if self.theme == Theme::Anything { self.dtype() } else { DType::F32 };
        let is_small = self.element_count(&shape) <= self.max_elements();
        if is_small { self.input(dtype, shape) } else { self.first_input() }
    }

    fn step(&mut self) -> Option<Value> {
        // Recent tensors make chains, and older ones make shared values.
        let recent = self.tensors[self.tensors.len() - 1];
        let x = if self.rng.u8(..4) > 0 { recent } else { self.one_of(&self.tensors.clone()) };
        match (self.theme, self.rng.u8(..10)) {
            (Theme::Wide, _) if self.tensors.len() == 1 => self.wide_convolution(x),
            (Theme::Deep, _) => self.down_and_up(recent),
            (Theme::Sizes, 0..5) => self.with_computed_sizes(x),
            (Theme::Sizes, 5..7) => self.movement(x),
            (Theme::Sizes, 7) => self.layer(x),
            (Theme::Anything, 0..3) | (_, 0..2) => self.elementwise(x),
            (Theme::Anything, 3..6) | (Theme::Images, 2) => self.movement(x),
            (Theme::Anything, _) => self.layer(x),
            _ => self.image_layer(x),
        }
    }

    /// Any of `items`.
    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// `length` numbers from `least` to `greatest`.
    pub fn list(&mut self, length: usize, least: i64, greatest: i64) -> Vec<i64> {
        (0..length).map(|_| self.rng.i64(least..=greatest)).collect()
    }

    /// Any element type, and most often `f32`.
    pub fn dtype(&mut self) -> DType {
        if self.rng.bool() { DType::F32 } else { self.one_of(DType::ALL) }
    }

    /// An awkward number, or a symbol.
    pub fn extent(&mut self) -> Expr {
        if self.is_symbolic && self.rng.u8(..3) == 0 {
            Expr::symbol(self.one_of(&SYMBOLS))
        } else {
            self.one_of(&EXTENTS).into()
        }
    }

    /// The extents of `value`.
    pub fn shape(&self, value: Value) -> &'static [Expr] {
        self.module.ty(value).shape().unwrap()
    }

    /// The element type of `value`.
    pub fn dtype_of(&self, value: Value) -> DType {
        self.module.ty(value).dtype().unwrap()
    }

    /// Any axis of `value`, counted from either end, and its position.
    pub fn axis(&mut self, value: Value) -> Option<(i64, usize)> {
        let rank = self.shape(value).len() as i64;
        if rank == 0 {
            return None;
        }
        let axis = self.rng.i64(-rank..rank);
        Some((axis, axis.rem_euclid(rank) as usize))
    }

    /// `value`, if rounding cannot have changed it.
    pub fn exact(&self, value: Value) -> Option<Value> {
        Some(value).filter(|it| !self.rounded.contains(it))
    }

    /// Adds `op`, which rounds in a way of its own.
    pub fn add_rounding(&mut self, op: impl Definition + Fields) -> Option<Value> {
        let value = self.add(op)?;
        self.mark_rounded(value);
        Some(value)
    }

    pub(super) fn mark_rounded(&mut self, value: Value) {
        if self.dtype_of(value).is_float() {
            self.rounded.insert(value);
        }
    }

    /// Adds `op`, unless it has a fault, leaves an extent open, or is too large.
    pub fn add(&mut self, op: impl Definition + Fields) -> Option<Value> {
        let op = self.builder().try_build(op).ok()?;
        let result = self.module.results(op).last()?;
        let is_usable = self.module.ty(result).shape().is_some_and(|shape| {
            shape.len() <= 6 && self.element_count(shape) <= self.max_elements()
        });
        if !is_usable || !Shapes::inside(&self.module, op).is_sound() {
            self.module.erase(op);
            return None;
        }
        let used =
            self.module.walk(op).into_iter().flat_map(|it| self.module.operands(it).to_vec());
        if !self.module.has_traits(op, Traits::CONSTANT)
            && used.into_iter().any(|it| self.rounded.contains(&it))
        {
            self.mark_rounded(result);
        }
        Some(result)
    }

    pub(super) fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(&mut self.module, self.block, Location::default())
    }

    /// A new input of the graph.
    pub fn input(&mut self, dtype: DType, shape: Vec<Expr>) -> Value {
        let ty = Type::tensor(shape, dtype.into());
        self.module.add_argument(self.entry, ty, Location::default())
    }

    /// A constant that holds `tensor`.
    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let value = self.module.tensor_attribute("c", &tensor);
        self.builder().value(Constant { value })
    }

    /// A constant i64 vector.
    pub fn ints(&mut self, values: &[i64]) -> Value {
        self.constant(Tensor::from_elements(&[values.len()], values))
    }

    /// Weights with which a sum of `terms` products stays near 1.
    pub fn weight(&mut self, dtype: DType, shape: &[i64], terms: i64) -> Value {
        let scale = 2.0 / (terms.max(1) as f64).sqrt().log2().ceil().exp2();
        let shape = shape.iter().map(|&extent| extent as usize).collect();
        let oddity = if self.rng.u8(..8) == 0 { Oddity::None } else { Oddity::Dense };
        let tensor = Elements { scale, oddity }.tensor(&mut self.rng, dtype, shape);
        self.constant(tensor)
    }

    /// A tensor of this type: an earlier one, a weight or an input.
    pub fn operand(&mut self, dtype: DType, shape: Vec<Expr>) -> Option<Value> {
        let ty = Type::tensor(shape.clone(), dtype.into());
        let earlier: Vec<_> =
            self.tensors.iter().copied().filter(|&it| self.module.ty(it) == ty).collect();
        let fixed: Option<Vec<_>> = shape.iter().map(|extent| extent.as_constant()).collect();
        let is_plain = |it: &Expr| {
            it.as_constant().is_some() || SYMBOLS.iter().any(|&name| *it == Expr::symbol(name))
        };
        Some(match fixed {
            _ if self.element_count(&shape) > self.max_elements() => return None,
            _ if !earlier.is_empty() && self.rng.u8(..3) > 0 => self.one_of(&earlier),
            Some(fixed) if self.rng.bool() => self.weight(dtype, &fixed, 1),
            _ if shape.iter().all(is_plain) => self.input(dtype, shape),
            _ => return None,
        })
    }

    /// The most elements that `shape` can have, or that one of its axes can.
    fn element_count(&self, shape: &[Expr]) -> i64 {
        let largest = |it: &Expr| {
            it.evaluate(&mut |_| Some(MAX_SYMBOL_SIZE)).map_or(i64::MAX, |it| it.max(1))
        };
        shape.iter().map(largest).fold(1, i64::saturating_mul)
    }

    fn max_elements(&self) -> i64 {
        if self.theme == Theme::LargeImages { 400_000 } else { 30_000 }
    }
}
