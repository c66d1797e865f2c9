//! Einstein summation, as transposes and batched matrix products from left to right.

use rt_ir::Value;

use super::indexing::Rows;
use crate::builder::{Builder, Over, extents};
use crate::refusal::{Refusal, Result, invalid};

/// The name of an axis. The order is that of an implicit output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// One of the axes of `...`, counted from their end: -1 is the last.
    Ellipsis(i64),
    Letter(char),
}

struct Term {
    value: Value,
    labels: Vec<Label>,
}

/// Evaluates an equation such as `bij,bjk->bik`, with NumPy's rules.
pub fn einsum(b: &mut Builder, equation: &str, inputs: &[Value]) -> Result<Value> {
    let equation: String = equation.split_whitespace().collect();
    let malformed = |why: &str| invalid(format!("its equation `{equation}` {why}"));
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(l, r)| (l, Some(r)));
    if left.split(',').count() != inputs.len() {
        return Err(malformed("does not have one term for each input"));
    }
    let mut terms = Vec::new();
    for (text, &value) in left.split(',').zip(inputs) {
        let rank = b.rank(value)?;
        let labels = parse(text, rank - letters(text).count() as i64, &malformed)?;
        if labels.len() as i64 != rank {
            return Err(malformed(&format!("gives `{text}` to an input of rank {rank}")));
        }
        terms.push(Term { value, labels });
    }

    let all: Vec<Label> = terms.iter().flat_map(|term| term.labels.clone()).collect();
    let count = |labels: &[Label], label: Label| labels.iter().filter(|&&l| l == label).count();
    let mut output = all.clone();
    output.retain(|&label| matches!(label, Label::Ellipsis(_)) || count(&all, label) == 1);
    output.sort();
    output.dedup();
    if let Some(text) = right {
        let unnamed = output.iter().filter(|label| matches!(label, Label::Ellipsis(_))).count();
        output = parse(text, unnamed as i64, &malformed)?;
    }
    if output.iter().any(|&label| count(&all, label) == 0 || count(&output, label) > 1) {
        return Err(malformed("has an output label that is repeated or is in no input"));
    }

    let mut result = terms.remove(0).diagonals(b);
    while !terms.is_empty() {
        let next = terms.remove(0).diagonals(b);
        let later = terms.iter().flat_map(|term| &term.labels);
        let needed: Vec<Label> = later.chain(&output).copied().collect();
        result = contract(b, result, next, &needed);
    }
    Ok(result.keeping(b, &output).arranged(b, &output))
}

fn letters(text: &str) -> impl Iterator<Item = Label> {
    text.chars().filter(char::is_ascii_alphabetic).map(Label::Letter)
}

fn parse(text: &str, unnamed: i64, malformed: &impl Fn(&str) -> Refusal) -> Result<Vec<Label>> {
    let (before, unnamed, after) =
        text.split_once("...").map_or((text, 0, ""), |(l, r)| (l, unnamed, r));
    if let Some(stray) = before.chars().chain(after.chars()).find(|c| !c.is_ascii_alphabetic()) {
        return Err(malformed(&format!("has a stray `{stray}`")));
    }
    Ok(letters(before).chain((-unnamed..0).map(Label::Ellipsis)).chain(letters(after)).collect())
}

/// Multiplies two terms, and sums over the labels that are not `needed` afterwards.
fn contract(b: &mut Builder, left: Term, right: Term, needed: &[Label]) -> Term {
    let left = left.without_broadcast_axes(b, &right, needed);
    let right = right.without_broadcast_axes(b, &left, needed);
    let left = left.keeping(b, &[needed, &right.labels].concat());
    let mut right = right.keeping(b, &[needed, &left.labels].concat());
    let (shared, rows): (Vec<_>, Vec<_>) =
        left.labels.iter().partition(|l| right.labels.contains(l));
    let (batch, summed): (Vec<_>, Vec<_>) = shared.iter().partition(|l| needed.contains(l));
    let columns: Vec<_> = right.labels.iter().copied().filter(|l| !shared.contains(l)).collect();
    for &label in &summed {
        let extent = b.extent(left.value, left.axis(label));
        right.value = b.expect_extent(right.value, right.axis(label), extent);
    }

    let [start, row_count, summed_count, column_count] =
        [&batch, &rows, &summed, &columns].map(|labels| labels.len() as i64);
    let lhs = left.arranged(b, &[&batch[..], &rows, &summed].concat());
    let rhs = right.arranged(b, &[&batch[..], &summed, &columns].concat());
    let row_shape = b.shape_part(lhs, start, start + row_count);
    let column_shape = b.shape_part(rhs, start + summed_count, start + summed_count + column_count);
    let mut matrix = |x, first, second| {
        let x = b.merge_axes(x, start, first);
        b.merge_axes(x, start + 1, second)
    };
    let (lhs, rhs) =
        (matrix(lhs, row_count, summed_count), matrix(rhs, summed_count, column_count));
    let product = b.matmul(lhs, rhs);
    let value = b.replace_axes(product, start, 2, extents![row_shape, column_shape]);
    Term { value, labels: [batch, rows, columns].concat() }
}

impl Term {
    fn axis(&self, label: Label) -> i64 {
        self.labels.iter().position(|&own| own == label).expect("the term has the label") as i64
    }

    /// The value, transposed to `order`, which is a permutation of the labels.
    fn arranged(&self, b: &mut Builder, order: &[Label]) -> Value {
        let perm: Vec<i64> = order.iter().map(|&label| self.axis(label)).collect();
        b.transpose(self.value, &perm)
    }

    /// Sums over the labels that are not in `keep`.
    fn keeping(mut self, b: &mut Builder, keep: &[Label]) -> Self {
        let dropped = self.labels.iter().filter(|label| !keep.contains(label));
        let axes: Vec<i64> = dropped.map(|&label| self.axis(label)).collect();
        self.labels.retain(|label| keep.contains(label));
        Self { value: b.sum(self.value, Over::Axes(&axes), false), labels: self.labels }
    }

    /// Drops the summed axes of extent 1 that `other` may have longer. It is then summed alone.
    fn without_broadcast_axes(self, b: &mut Builder, other: &Term, needed: &[Label]) -> Self {
        let is_unit = |term: &Term, label| b.known_extent(term.value, term.axis(label)) == Some(1);
        let mut kept = self.labels.clone();
        kept.retain(|&label| {
            needed.contains(&label)
                || !other.labels.contains(&label)
                || !is_unit(&self, label)
                || is_unit(other, label)
        });
        self.keeping(b, &kept)
    }

    /// Takes the diagonal wherever a label is repeated.
    fn diagonals(mut self, b: &mut Builder) -> Self {
        let mut unique = self.labels.clone();
        unique.sort();
        unique.dedup();
        if unique.len() == self.labels.len() {
            return self;
        }
        let mut coordinates = Vec::new();
        for (axis, &label) in (0..).zip(&self.labels) {
            let extent = b.extent(self.value, self.axis(label));
            self.value = b.expect_extent(self.value, axis, extent);
            let after = unique.iter().filter(|&&other| other > label).count();
            let positions = b.iota(extent);
            coordinates.push(b.trailing_ones(positions, after as i64));
        }
        Self { value: Rows::at(b, self.value, &coordinates).gather(b), labels: unique }
    }
}
