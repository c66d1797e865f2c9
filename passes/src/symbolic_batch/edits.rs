//! The changes to the ops that name a size.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Concat, Constant, Reshape, Shape, Slice, Tile};
use rt_ir::{Builder, Module, Op, Value};
use rt_runtime::{DType, Tensor};

pub enum Edit {
    /// A `graph.shape` must still give the shape of one sample, which has `extent` on `axis`.
    ShapeOfSample { axis: usize, extent: Option<i64>, rank: usize },
    /// The op becomes a reshape to `extents`, of which the one on `axis` grows with the batch.
    Reshape { axis: usize, extents: Vec<Extent> },
    /// An operand that is the same for all samples is repeated for each.
    Repeat { operand: usize, axis: usize, rank: usize },
    /// One entry of an operand, which is a list of `length` integers, becomes `value`.
    SetEntry { operand: usize, position: usize, length: usize, value: i64 },
}

/// One extent of a reshaped sample.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Fixed(i64),
    /// What the op's list has in this place.
    Asked,
    /// The operand's own, for which the list has a 0.
    Copied,
    /// What is left, for which the list has a -1.
    Rest,
}

/// Makes `edits`. The batch is the first extent of the function's argument `input`.
pub fn apply(module: &mut Module, input: Value, edits: Vec<(Op, Edit)>) {
    for (op, edit) in edits {
        Editor { builder: Builder::before(module, op), input }.apply(op, edit);
    }
}

struct Editor<'m> {
    builder: Builder<'m>,
    input: Value,
}

impl Editor<'_> {
    fn apply(&mut self, op: Op, edit: Edit) {
        let operands = self.builder.module.operands(op).to_vec();
        match edit {
            Edit::ShapeOfSample { axis, extent, rank } => {
                let shape = self.builder.value(Shape::new(operands[0]));
                let entry = match extent {
                    Some(extent) => self.ints(&[extent]),
                    None => {
                        let (whole, batch) = (self.part(shape, axis, axis + 1), self.batch());
                        self.builder.value(Binary::new(BinaryKind::FloorDiv, whole, batch))
                    }
                };
                let shape = self.with_entry(shape, rank, axis, entry);
                self.builder.module.replace(op, &[shape]);
            }
            Edit::Reshape { axis, extents } => {
                let mut entries = Vec::new();
                for (position, &extent) in extents.iter().enumerate() {
                    let mut entry = match extent {
                        Extent::Fixed(extent) => self.ints(&[extent]),
                        Extent::Asked => self.part(operands[1], position, position + 1),
                        Extent::Copied => self.ints(&[0]),
                        Extent::Rest => self.ints(&[-1]),
                    };
                    if position == axis && matches!(extent, Extent::Fixed(_) | Extent::Asked) {
                        let batch = self.batch();
                        entry = self.builder.value(Binary::new(BinaryKind::Mul, entry, batch));
                    }
                    entries.push(entry);
                }
                let shape = self.builder.value(Concat::new(entries, 0));
                let copy_zeros = extents.contains(&Extent::Copied);
                let reshaped =
                    self.builder.value(Reshape { input: operands[0], shape, copy_zeros });
                self.builder.module.replace(op, &[reshaped]);
            }
            Edit::Repeat { operand, axis, rank } => {
                let (ones, batch) = (self.ints(&vec![1; rank]), self.batch());
                let repeats = self.with_entry(ones, rank, axis, batch);
                let repeated = self
                    .builder
                    .value(Tile::new(self.builder.module.operands(op)[operand], repeats));
                self.builder.module.set_operand(op, operand, repeated);
            }
            Edit::SetEntry { operand, position, length, value } => {
                let entry = self.ints(&[value]);
                let list = self.with_entry(operands[operand], length, position, entry);
                self.builder.module.set_operand(op, operand, list);
            }
        }
    }

    /// The batch, as a list of one integer.
    fn batch(&mut self) -> Value {
        let shape = self.builder.value(Shape::new(self.input));
        self.part(shape, 0, 1)
    }

    /// `list`, which has `length` entries, with `entry` at `position`.
    fn with_entry(&mut self, list: Value, length: usize, position: usize, entry: Value) -> Value {
        let mut parts = vec![entry];
        if position > 0 {
            parts.insert(0, self.part(list, 0, position));
        }
        if position + 1 < length {
            parts.push(self.part(list, position + 1, length));
        }
        self.builder.value(Concat::new(parts, 0))
    }

    /// The entries `start..end` of `list`, as `i64`.
    fn part(&mut self, mut list: Value, start: usize, end: usize) -> Value {
        if self.builder.module.ty(list).dtype() != Some(DType::I64) {
            list = self.builder.value(Cast::new(list, DType::I64.into()));
        }
        let (starts, ends) = (self.ints(&[start as i64]), self.ints(&[end as i64]));
        self.builder.value(Slice::new(list, starts, ends))
    }

    fn ints(&mut self, values: &[i64]) -> Value {
        let value = self
            .builder
            .module
            .tensor_attribute("sizes", &Tensor::from_elements(&[values.len()], values));
        self.builder.value(Constant::new(value))
    }
}
