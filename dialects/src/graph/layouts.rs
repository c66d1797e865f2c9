//! How frameworks store and name the axes of images and weights, for advice on shapes.

use rt_ir::Expr;
use rt_ir::interfaces::{Layout, Layouts, Likelihood};
use rustc_hash::FxHashSet;

/// An image has at most this many channels.
const MAX_IMAGE_CHANNELS: i64 = 4;

/// The layouts that the graph dialect knows.
pub struct CommonLayouts;

impl Layouts for CommonLayouts {
    fn input_layouts(
        &self,
        given: &[Expr],
        declared: Option<&[Expr]>,
        is_misranked: bool,
    ) -> Vec<Layout> {
        let unchanged = Layout {
            axes: (0..given.len()).map(Some).collect(),
            likelihood: Likelihood::Common,
            reason: String::new(),
        };
        let may_change_rank = declared.map_or(is_misranked, |own| own.len() != given.len());
        let mut layouts = Vec::new();
        let ranks = if may_change_rank { with_other_ranks(given) } else { vec![unchanged] };
        for layout in ranks {
            if declared.is_none_or(|own| own.len() == layout.axes.len()) {
                let reordered = in_other_orders(given, &layout);
                layouts.push(layout);
                layouts.extend(reordered);
            }
        }

        if let Some(own) = declared.filter(|own| !agrees(own, given)) {
            for layout in layouts.iter_mut().filter(|it| agrees(own, &sizes(given, &it.axes))) {
                layout.likelihood = Likelihood::Declared;
            }
        }
        // On no better evidence, these would take samples for something else, or broadcast by chance.
        layouts.retain(|layout| {
            let moves_batch = !may_change_rank && layout.axes.first() != Some(&Some(0));
            let moves_only_ones = !may_change_rank && !moves_data(given, &layout.axes);
            layout.likelihood != Likelihood::Remote || !(moves_batch || moves_only_ones)
        });
        layouts.sort_by_key(|layout| layout.likelihood);
        let mut seen = FxHashSet::from_iter([given.to_vec()]);
        layouts.retain(|layout| seen.insert(sizes(given, &layout.axes)));
        layouts
    }

    fn weight_orders(&self, rank: usize, may_be_filter: bool) -> Vec<Vec<usize>> {
        let Some(last) = rank.checked_sub(1).filter(|&last| last >= 1) else { return Vec::new() };
        let mut orders = vec![(0..last - 1).chain([last, last - 1]).collect()];
        if may_be_filter && rank >= 3 {
            orders.push([last, last - 1].into_iter().chain(0..last - 1).collect()); // HWIO
            orders.push([0, last].into_iter().chain(1..last).collect()); // OHWI
            orders.push([1, 0].into_iter().chain(2..rank).collect()); // IOHW
        }
        orders
    }

    fn axis_noun(&self, shape: &[Expr], axis: usize) -> Option<&'static str> {
        let is_channels =
            |extent: Expr| extent.as_constant().is_some_and(|it| it <= MAX_IMAGE_CHANNELS);
        match (shape, axis) {
            ([_, _, ..], 0) => Some("batch"),
            ([_, _], 1) => Some("length"),
            (&[_, channels, _, _], 2 | 3) if is_channels(channels) => {
                Some(["height", "width"][axis - 2])
            }
            (&[_, _, _, channels], 1 | 2) if is_channels(channels) => {
                Some(["height", "width"][axis - 1])
            }
            _ => None,
        }
    }

    fn is_mask(&self, name: &str) -> bool {
        name.to_lowercase().contains("mask")
    }
}

/// The axes of `given` in their order, with some of size 1 added or removed.
fn with_other_ranks(given: &[Expr]) -> Vec<Layout> {
    const BATCH: &str = "the batch axis is missing";
    const CHANNELS: &str = "the channel axis is missing";
    const BOTH: &str = "the batch axis and the channel axis are missing";
    const EXTRA: &str = "there is an axis too many";
    let all: Vec<Option<usize>> = (0..given.len()).map(Some).collect();
    let mut found = vec![([&[None], &all[..]].concat(), BATCH)];
    if let [first, rest @ ..] = &all[..] {
        found.push(([&[*first, None], rest].concat(), CHANNELS));
        found.push(([&all[..], &[None]].concat(), CHANNELS));
        found.push(([&[None, None], &all[..]].concat(), BOTH));
        found.push(([&[None], &all[..], &[None]].concat(), BOTH));
    }
    for axis in (0..given.len()).filter(|&axis| given[axis] == Expr::ONE) {
        found.push(([&all[..axis], &all[axis + 1..]].concat(), EXTRA));
    }
    let longer =
        all.iter().copied().filter(|axis| axis.is_some_and(|axis| given[axis] != Expr::ONE));
    found.push((longer.collect(), "there are axes too many"));
    let layout = |(axes, reason): (_, &str)| Layout {
        axes,
        likelihood: Likelihood::Common,
        reason: reason.to_owned(),
    };
    found.into_iter().map(layout).collect()
}

/// `base` with its axes reordered.
fn in_other_orders(given: &[Expr], base: &Layout) -> Vec<Layout> {
    let shape = sizes(given, &base.axes);
    let rank = shape.len();
    let layout = |order: Vec<usize>, is_common: bool, reason: String| Layout {
        axes: order.into_iter().map(|axis| base.axes[axis]).collect(),
        likelihood: if is_common { Likelihood::Common } else { Likelihood::Remote },
        reason: if base.reason.is_empty() {
            reason
        } else {
            format!("{}, and {reason}", base.reason)
        },
    };
    let mut layouts = Vec::new();
    if let Some(spatial) = ["W", "HW", "DHW"].get(rank.wrapping_sub(3)) {
        // Only an axis that is smaller than the others is plainly the channels.
        let size = |axis: usize| shape[axis].as_constant().unwrap_or(i64::MAX);
        let is_smallest =
            |moved: usize| (1..rank).all(|axis| axis == moved || size(axis) > size(moved));
        let (last, first) = (format!("N{spatial}C"), format!("NC{spatial}"));
        let reason = |wanted: &str, had: &str| match rank {
            3 => "the last two axes are swapped".to_owned(),
            _ => format!("this model takes {wanted}, not {had}"),
        };
        let to_last = [0].into_iter().chain(2..rank).chain([1]).collect();
        let to_first = [0, rank - 1].into_iter().chain(1..rank - 1).collect();
        layouts.push(layout(to_last, is_smallest(1), reason(&last, &first)));
        layouts.push(layout(to_first, is_smallest(rank - 1), reason(&first, &last)));
        layouts.sort_by_key(|layout| layout.likelihood);
        // Without plain channels, another order may give the same shape and move less.
        layouts.retain(|layout| rank != 4 || layout.likelihood == Likelihood::Common);
    }
    if let [_, columns] = shape[..] {
        // One sample is often given as a column.
        layouts.push(layout(
            vec![1, 0],
            columns == Expr::ONE,
            "the two axes are swapped".to_owned(),
        ));
    }
    if matches!(rank, 3 | 4) {
        let mut orders = permutations(&Vec::from_iter(0..rank));
        orders.sort_by_key(|order| (order[0] != 0, inversions(order)));
        layouts.extend(
            orders
                .into_iter()
                .map(|it| layout(it, false, "the axes are in another order".to_owned())),
        );
    }
    layouts
}

fn sizes(given: &[Expr], axes: &[Option<usize>]) -> Vec<Expr> {
    axes.iter().map(|axis| axis.map_or(Expr::ONE, |axis| given[axis])).collect()
}

/// Whether `shape` has the rank and the fixed sizes of `declared`.
fn agrees(declared: &[Expr], shape: &[Expr]) -> bool {
    let fits = |(own, new): (&Expr, &Expr)| own.as_constant().is_none() || own == new;
    declared.len() == shape.len() && declared.iter().zip(shape).all(fits)
}

/// Whether `axes` change the order of the elements.
fn moves_data(given: &[Expr], axes: &[Option<usize>]) -> bool {
    !axes.iter().flatten().filter(|&&axis| given[axis] != Expr::ONE).is_sorted()
}

/// How many pairs of `order` are out of order.
fn inversions(order: &[usize]) -> usize {
    (0..order.len())
        .map(|at| order[..at].iter().filter(|&&earlier| earlier > order[at]).count())
        .sum()
}

fn permutations(items: &[usize]) -> Vec<Vec<usize>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_at = |first: usize| {
        let others = [&items[..first], &items[first + 1..]].concat();
        permutations(&others).into_iter().map(move |rest| [vec![items[first]], rest].concat())
    };
    (0..items.len()).flat_map(starting_at).collect()
}
