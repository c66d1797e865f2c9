//! Tensors whose axes have names, so that an op can say which axis goes where.

use rt_import::compose::einsum::einsum;
use rt_import::compose::indexing::{Rows, checked};
use rt_import::{Builder, unsupported};
use rt_ir::Value;
use rt_tensor::DType;

use super::lazy::{Extent, Lazy, is_unit};
use super::scope::Result;

/// A tensor with a different label on each axis. Along any other label, it is the same throughout.
#[derive(Clone, Debug)]
pub struct Labelled {
    pub value: Value,
    pub labels: Vec<usize>,
}

/// What a gather takes of one axis.
#[derive(Clone, Debug)]
pub enum Index {
    /// All of it, under this label.
    Whole(usize),
    /// These positions.
    At(Labelled),
}

impl Labelled {
    /// `lazy`, whose axes are `labels`, without the axes that it only repeats along.
    pub fn of(b: &mut Builder, lazy: &Lazy, labels: &[usize]) -> Labelled {
        if lazy.is_splat(b) {
            return Labelled { value: lazy.value, labels: Vec::new() };
        }
        let repeated: Vec<bool> = (0..lazy.rank()).map(|axis| lazy.repeats(b, axis)).collect();
        Labelled { value: lazy.value, labels: labels.to_vec() }.without(b, |axis| repeated[axis])
    }

    /// `value`, whose axes are labelled by their positions, without those of extent 1.
    pub fn varying(b: &mut Builder, value: Value) -> Result<Labelled> {
        let labels: Vec<usize> = (0..b.rank(value)? as usize).collect();
        let unit: Vec<bool> = labels.iter().map(|&axis| is_unit(b, value, axis)).collect();
        Ok(Labelled { value, labels }.without(b, |axis| unit[axis]))
    }

    /// The positions `0..extent` along `label`.
    pub fn positions(b: &mut Builder, extent: Extent, label: usize) -> Labelled {
        Labelled { value: b.iota(extent), labels: vec![label] }
    }

    /// Without the axes that `is_dropped`, which have the extent 1.
    fn without(&self, b: &mut Builder, is_dropped: impl Fn(usize) -> bool) -> Labelled {
        let (dropped, kept): (Vec<usize>, Vec<usize>) =
            (0..self.labels.len()).partition(|&axis| is_dropped(axis));
        Labelled {
            value: b.squeeze(self.value, &signed(&dropped)),
            labels: kept.iter().map(|&axis| self.labels[axis]).collect(),
        }
    }

    /// The tensor with an axis for each of `order`, which has the extent 1 if the label is new. A
    /// label that is left out must have the extent 1.
    pub fn arranged(&self, b: &mut Builder, order: &[usize]) -> Value {
        let kept = self.without(b, |axis| !order.contains(&self.labels[axis]));
        let source = |label: &usize| kept.labels.iter().position(|own| own == label);
        let permutation: Vec<usize> = order.iter().filter_map(source).collect();
        let new: Vec<usize> =
            (0..order.len()).filter(|&axis| source(&order[axis]).is_none()).collect();
        let transposed = b.transpose(kept.value, &signed(&permutation));
        b.unsqueeze(transposed, &signed(&new))
    }

    /// Like [`Labelled::arranged`], but a scalar stays one.
    pub fn spread(&self, b: &mut Builder, order: &[usize]) -> Value {
        if self.labels.is_empty() { self.value } else { self.arranged(b, order) }
    }

    /// `combine` of the two, element by element.
    pub fn zip(
        &self,
        b: &mut Builder,
        other: &Labelled,
        combine: impl FnOnce(&mut Builder, Value, Value) -> Value,
    ) -> Labelled {
        let labels = union([self, other]);
        let (first, second) = (self.spread(b, &labels), other.spread(b, &labels));
        Labelled { value: combine(b, first, second), labels }
    }

    /// The elements of `source` that `indices` give, which has one for each of its axes.
    pub fn gather(b: &mut Builder, source: Value, mut indices: Vec<Index>) -> Labelled {
        // An axis cannot stay whole if the positions along another depend on its label.
        let used = union(indices.iter().filter_map(Index::positions));
        for (axis, index) in indices.iter_mut().enumerate() {
            if let Index::Whole(label) = *index
                && used.contains(&label)
            {
                let extent = Extent::of_axis(b, source, axis);
                *index = Index::At(Labelled::positions(b, extent, label));
            }
        }

        // An axis whose positions share no label with the others' is gathered by itself.
        let mut value = source;
        for axis in (0..indices.len()).rev() {
            let Index::At(own) = indices[axis].clone() else { continue };
            let others = indices.iter().enumerate().filter(|&(other, _)| other != axis);
            let others = union(others.filter_map(|(_, index)| index.positions()));
            if own.labels.iter().all(|label| !others.contains(label)) {
                value = b.gather(value, axis as i64, own.value);
                indices.splice(axis..=axis, own.labels.into_iter().map(Index::Whole));
            }
        }
        if indices.iter().all(|index| index.positions().is_none()) {
            return Labelled { value, labels: indices.iter().filter_map(Index::label).collect() };
        }
        let table =
            Table::new(b, value, &indices, |b, positions, axis| checked(b, positions, value, axis));
        Labelled {
            value: table.rows.gather(b),
            labels: [table.index_labels, table.row_labels].concat(),
        }
    }

    /// The sum of products of the two, over every label that is not `kept`. Both have all of those.
    pub fn contract(&self, b: &mut Builder, other: &Labelled, kept: &[usize]) -> Result<Labelled> {
        // A matmul sums the left factor's last axis, and not the right one's. Its result has the left
        // factor's own axes first. The order that needs the fewest transposes is taken.
        let sums_last = |side: &Labelled| {
            let last = (0..side.labels.len()).rfind(|&axis| !is_unit(b, side.value, axis));
            last.is_some_and(|axis| !kept.contains(&side.labels[axis]))
        };
        let first_own = |own: &Labelled, other: &Labelled| {
            kept.iter()
                .position(|label| own.labels.contains(label) && !other.labels.contains(label))
        };
        let transposes = |left: &Labelled, right: &Labelled| {
            let is_flipped = first_own(left, right)
                .zip(first_own(right, left))
                .is_some_and(|(first, second)| second < first);
            usize::from(!sums_last(left)) + usize::from(sums_last(right)) + usize::from(is_flipped)
        };
        let (left, right) = if transposes(other, self) < transposes(self, other) {
            (other, self)
        } else {
            (self, other)
        };
        let all = union([left, right]);
        let labels: Vec<usize> = kept.iter().copied().filter(|label| all.contains(label)).collect();
        let letters = |labels: &[usize]| -> Option<String> {
            let letter =
                |label| ('a'..='z').chain('A'..='Z').nth(all.iter().position(|it| it == label)?);
            labels.iter().map(letter).collect()
        };
        let (Some(lhs), Some(rhs), Some(result)) =
            (letters(&left.labels), letters(&right.labels), letters(&labels))
        else {
            return Err(unsupported("it is a product over more than 52 axes"));
        };
        let dtype = b.dtype(left.value);
        let factors = [left.value, right.value]
            .map(|factor| if dtype == DType::Bool { b.cast(factor, DType::I64) } else { factor });
        let product = einsum(b, &format!("{lhs},{rhs}->{result}"), &factors)?;
        Ok(Labelled { value: b.cast(product, dtype), labels })
    }
}

impl Index {
    fn positions(&self) -> Option<&Labelled> {
        match self {
            Index::Whole(_) => None,
            Index::At(positions) => Some(positions),
        }
    }

    fn label(&self) -> Option<usize> {
        match *self {
            Index::Whole(label) => Some(label),
            Index::At(_) => None,
        }
    }
}

/// A tensor as rows of the axes that stay whole, with the rows that the other indices choose.
pub struct Table {
    pub rows: Rows,
    pub index_labels: Vec<usize>,
    pub row_labels: Vec<usize>,
    /// The tensor's axes, in the order in which the table has them.
    pub axes: Vec<usize>,
}

impl Table {
    /// `prepare` takes the positions along an axis, and that axis. At least one index has positions.
    pub fn new(
        b: &mut Builder,
        source: Value,
        indices: &[Index],
        prepare: impl Fn(&mut Builder, Value, i64) -> Value,
    ) -> Table {
        let index_labels = union(indices.iter().filter_map(Index::positions));
        let (mut axes, mut coordinates) = (Vec::new(), Vec::new());
        for (axis, index) in indices.iter().enumerate() {
            if let Index::At(positions) = index {
                let value = prepare(b, positions.value, axis as i64);
                coordinates
                    .push(Labelled { value, ..positions.clone() }.arranged(b, &index_labels));
                axes.push(axis);
            }
        }
        axes.extend((0..indices.len()).filter(|&axis| indices[axis].label().is_some()));
        let transposed = b.transpose(source, &signed(&axes));
        let row_labels = indices.iter().filter_map(Index::label).collect();
        Table { rows: Rows::at(b, transposed, &coordinates), index_labels, row_labels, axes }
    }
}

/// The labels that any of `tensors` has, in ascending order.
fn union<'t>(tensors: impl IntoIterator<Item = &'t Labelled>) -> Vec<usize> {
    let mut labels: Vec<usize> = tensors.into_iter().flat_map(|it| it.labels.clone()).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// `axes`, as the graph's attributes hold them.
pub fn signed(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64).collect()
}
