//! The orders in which frameworks store the axes of images and weights, for advice on shapes.

use rt_ir::Expr;
use rt_ir::interfaces::{Layout, Layouts, Likelihood};
use rustc_hash::FxHashSet;

pub(super) struct CommonLayouts;

impl Layouts for CommonLayouts {
    fn input_layouts(
        &self,
        given: &[Expr],
        declared: Option<&[Expr]>,
        is_misranked: bool,
    ) -> Vec<Layout> {
        input_layouts(given, declared, is_misranked)
    }

    fn weight_orders(&self, rank: usize, may_be_filter: bool) -> Vec<Vec<usize>> {
        weight_orders(rank, may_be_filter)
    }
}

/// Other shapes for an input that was `given` one and `declared` another, the likeliest first.
fn input_layouts(given: &[Expr], declared: Option<&[Expr]>, is_misranked: bool) -> Vec<Layout> {
    let layout = |shape, is_common: bool, reason: String| {
        if is_common {
            Layout { shape, likelihood: Likelihood::Common, reason }
        } else {
            Layout { shape, likelihood: Likelihood::Remote, reason: String::new() }
        }
    };
    let mut layouts = Vec::new();
    let spatial = ["W", "HW", "DHW"].get(given.len().wrapping_sub(3));
    if let (Some(spatial), [batch, rest @ ..]) = (spatial, given) {
        let (last, first, end) = (format!("N{spatial}C"), format!("NC{spatial}"), rest.len() - 1);
        for (moved, turn, wanted, had) in [(0, 1, &last, &first), (end, end, &first, &last)] {
            // Only an axis that is smaller than the others is plainly the channels.
            let size = |extent: &Expr| extent.as_constant().unwrap_or(i64::MAX);
            let rivals = rest.iter().filter(|other| size(other) <= size(&rest[moved])).count();
            let shape = [&[*batch], &rest[turn..], &rest[..turn]].concat();
            layouts.push(layout(
                shape,
                rivals == 1,
                format!("this model takes {wanted}, not {had}: "),
            ));
        }
    }
    // Swapping the axes of a row or a column would only make it broadcast by accident.
    if matches!(given.len(), 3 | 4) || (given.len() == 2 && !given.contains(&Expr::ONE)) {
        layouts.extend(permutations(given).into_iter().map(|it| layout(it, false, String::new())));
    }
    let batched = [&[Expr::ONE], given].concat();
    layouts.push(layout(batched, is_misranked, "the batch axis is missing: ".into()));
    if let [Expr::ONE, rest @ ..] = given {
        layouts.push(layout(rest.to_vec(), is_misranked, "there is an axis too many: ".into()));
    }

    if let Some(own) = declared {
        let is_fixed = |extent: &Expr| extent.as_constant().is_some();
        let fits = |(own, new): (&Expr, &Expr)| !is_fixed(own) || own == new;
        let agrees = |shape: &[Expr]| own.len() == shape.len() && own.iter().zip(shape).all(fits);
        for layout in layouts.iter_mut().filter(|layout| !agrees(given) && agrees(&layout.shape)) {
            layout.likelihood = Likelihood::Declared;
        }
        if own.iter().all(is_fixed) {
            let reason = "the model declares another shape: ".to_owned();
            layouts.push(Layout { shape: own.to_vec(), likelihood: Likelihood::Own, reason });
        }
    }
    layouts.sort_by_key(|layout| layout.likelihood);
    let mut seen = FxHashSet::from_iter([given.to_vec()]);
    layouts.retain(|layout| seen.insert(layout.shape.clone()));
    layouts
}

fn permutations(items: &[Expr]) -> Vec<Vec<Expr>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_at = |first: usize| {
        let others = [&items[..first], &items[first + 1..]].concat();
        permutations(&others).into_iter().map(move |rest| [vec![items[first]], rest].concat())
    };
    (0..items.len()).flat_map(starting_at).collect()
}

/// The transpositions that lead from how frameworks store a matrix or a filter to how we do.
fn weight_orders(rank: usize, may_be_filter: bool) -> Vec<Vec<usize>> {
    let Some(last) = rank.checked_sub(1).filter(|&last| last >= 1) else { return Vec::new() };
    let mut orders = vec![(0..last - 1).chain([last, last - 1]).collect()];
    if may_be_filter && rank >= 3 {
        orders.push([last, last - 1].into_iter().chain(0..last - 1).collect()); // HWIO
        orders.push([0, last].into_iter().chain(1..last).collect()); // OHWI
        orders.push([1, 0].into_iter().chain(2..rank).collect()); // IOHW
    }
    orders
}
