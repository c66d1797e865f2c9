//! The sizes that one input was meant to have.
//!
//! There are two kinds of model. One takes endless sizes, such as all multiples of 16, and the
//! input then grows to the next. The other is *pinned* by a table or a constant, and was made for
//! one size. Several may fit that constant: 196 patches are 14 by 14, but also 7 by 28, and 224 to
//! 239 pixels all give 14. The one that was meant regroups no rows, leaves no pixel unread, and is
//! round. Where that does not decide between two grids, there is no answer.

use super::requirement::{MAX_BISECTED, MAX_SIZE, SCANNED_SIZES, turning_point};
use super::{Condition, Point, Regrouping};
use crate::expr::Atom;
use crate::infer::Relation;
use crate::{Expr, Name};

/// How far around a promising size every size is tried.
const WINDOW: i64 = 256;

/// Two sides are searched together up to this size, in steps of [`GRID_STEP`] past [`SMALL_SIDE`].
const MAX_GRID_SIDE: i64 = 1536;
const GRID_STEP: usize = 8;
const SMALL_SIDE: i64 = 64;

/// Two ratios of sides that differ by less than this share are the same aspect.
const ASPECT_TOLERANCE: f64 = 0.02;

/// An image that is more oblong than this is not taken for a photograph that is to be made square.
const MAX_PHOTO_ASPECT: f64 = 2.0;

/// Axes that change together.
#[derive(Clone)]
pub(super) struct Variable {
    pub symbols: Vec<Name>,
    pub given: i64,
}

pub(super) struct Solution {
    /// One for each variable.
    pub sizes: Vec<i64>,
    pub is_pinned: bool,
}

/// Some variables, and the conditions on them.
pub(super) struct Group<'r> {
    point: Point<'r>,
    variables: Vec<Variable>,
    symbols: Vec<Name>,
    conditions: Vec<Condition>,
    /// The broadcasts that would be met by making a whole axis 1, which says nothing.
    strict: Vec<Condition>,
    regroupings: Vec<&'r Regrouping>,
}

/// Sizes that meet the conditions, with what speaks against them.
struct Candidate {
    sizes: Vec<i64>,
    /// How many broadcasts happen to work, and how many cuts of constant reshapes fall inside an axis.
    flaws: usize,
    /// How many windows leave positions unread.
    remainders: usize,
    /// The extents that reach the reshapes. Sizes that share them differ only in remainders.
    grid: Vec<Option<i64>>,
}

impl<'r> Group<'r> {
    pub fn new(point: &Point<'r>, variables: &[Variable], wishes: &[Condition]) -> Group<'r> {
        let rules = point.rules;
        let symbols: Vec<Name> = variables.iter().flat_map(|it| it.symbols.clone()).collect();
        let mut conditions: Vec<Condition> =
            rules.conditions.iter().chain(wishes).cloned().collect();
        let is_open = |extent: &Expr| rules.depends(*extent, &symbols);
        let regroupings: Vec<&Regrouping> =
            rules.regroupings.iter().filter(|it| it.from.iter().any(is_open)).collect();
        for Regrouping { op, from, to } in &regroupings {
            // `view(-1, 400)` of an image is meant to give one row for each sample.
            let flattens_image = from.iter().filter(|it| is_open(it)).count() > 1
                && from.last().is_some_and(is_open)
                && matches!(to[..], [_, columns] if columns.as_constant().is_some());
            if flattens_image {
                conditions.extend(rules.condition(*op, to[0], Relation::Equals, from[0]));
            }
        }
        conditions.retain(|it| it.mentions(&symbols));
        let is_whole_axis = |it: &&Condition| {
            matches!(it.left.as_atom(), Some(Atom::Symbol(name)) if symbols.contains(&name))
                && !point.meets_by_chance(it)
        };
        let strict = conditions.iter().filter(is_whole_axis).cloned().collect();
        Group {
            point: point.clone(),
            variables: variables.to_vec(),
            symbols,
            conditions,
            strict,
            regroupings,
        }
    }

    pub fn solve(mut self) -> Option<Solution> {
        let is_pinned = self.conditions.iter().any(|it| is_pinned(&self.point, it, &self.symbols));
        let mention_count =
            |it: &Condition| self.variables.iter().filter(|own| it.mentions(&own.symbols)).count();
        if self.variables.len() > 1 && self.conditions.iter().all(|it| mention_count(it) == 1) {
            return self.solve_apart();
        }
        let mut candidates = Vec::new();
        for sizes in self.sizes_to_try(is_pinned) {
            candidates.extend(self.candidate(sizes));
        }
        let fewest = candidates.iter().map(|it| it.flaws).min()?;
        candidates.retain(|it| it.flaws == fewest);
        let sizes = if is_pinned {
            self.made_for(candidates)?
        } else {
            let shrinks = |sizes: &[i64]| {
                sizes.iter().zip(&self.variables).any(|(&size, it)| size < it.given)
            };
            candidates
                .into_iter()
                .map(|it| it.sizes)
                .min_by_key(|sizes| (shrinks(sizes), self.distance(sizes)))?
        };
        Some(Solution { sizes, is_pinned })
    }

    /// Solves for each variable on its own, since no condition ties two together.
    fn solve_apart(self) -> Option<Solution> {
        let mut solution = Solution { sizes: Vec::new(), is_pinned: false };
        for variable in &self.variables {
            let own = |all: &[Condition]| {
                all.iter().filter(|it| it.mentions(&variable.symbols)).cloned().collect()
            };
            let alone = Group {
                point: self.point.clone(),
                variables: vec![variable.clone()],
                symbols: variable.symbols.clone(),
                conditions: own(&self.conditions),
                strict: own(&self.strict),
                regroupings: Vec::new(),
            };
            let Solution { sizes, is_pinned } = alone.solve()?;
            solution.sizes.extend(sizes);
            solution.is_pinned |= is_pinned;
        }
        Some(solution)
    }

    fn sizes_to_try(&mut self, is_pinned: bool) -> Vec<Vec<i64>> {
        let given: Vec<i64> = self.variables.iter().map(|it| it.given).collect();
        let longest = given.iter().copied().max().unwrap_or(1).clamp(1, MAX_SIZE);
        let mut centres = vec![longest];
        for condition in
            self.conditions.iter().filter(|it| !self.point.meets(it)).take(MAX_BISECTED)
        {
            for far in [2, MAX_SIZE] {
                centres.extend(turning_point(
                    &mut self.point.clone(),
                    &self.symbols,
                    condition,
                    longest,
                    far,
                ));
            }
        }
        let windows =
            centres.into_iter().flat_map(|centre| (centre - WINDOW).max(1)..=centre + WINDOW);
        let mut sides: Vec<i64> = (1..=SCANNED_SIZES).chain(windows).collect();
        sides.sort_unstable();
        sides.dedup();

        let mut all: Vec<Vec<i64>> = sides.iter().map(|&side| vec![side; given.len()]).collect();
        if given.len() == 1 {
            return all;
        }
        let given: Vec<i64> = given.iter().map(|&size| size.clamp(1, MAX_SIZE)).collect();
        for &side in &sides {
            all.push(
                given.iter().map(|size| ((size * side + longest / 2) / longest).max(1)).collect(),
            );
        }
        for multiple in 1..=WINDOW {
            all.push(
                given.iter().map(|size| (size + multiple - 1) / multiple * multiple).collect(),
            );
        }
        if is_pinned && given.len() == 2 {
            let grid: Vec<i64> =
                (1..SMALL_SIDE).chain((SMALL_SIDE..=MAX_GRID_SIDE).step_by(GRID_STEP)).collect();
            all.extend(
                grid.iter().flat_map(|&height| grid.iter().map(move |&width| vec![height, width])),
            );
        }
        all
    }

    fn candidate(&mut self, sizes: Vec<i64>) -> Option<Candidate> {
        for (variable, &size) in self.variables.iter().zip(&sizes) {
            self.point.set(&variable.symbols, size);
        }
        let point = &self.point;
        if let Some(unmet) = self.conditions.iter().position(|it| !point.meets(it)) {
            // The next sizes will most likely fail the same one.
            self.conditions.swap(0, unmet);
            return None;
        }
        if self.strict.iter().any(|it| point.meets_by_chance(it)) {
            return None;
        }
        let chances = self.conditions.iter().filter(|it| point.meets_by_chance(it)).count();
        let cuts: usize = self.regroupings.iter().map(|it| stray_cuts(point, it)).sum();
        let is_unread = |count: &&Expr| point.value(**count).is_some_and(|count| count > 0);
        let remainders = point.rules.remainders.iter().filter(is_unread).count();
        let grid = self
            .regroupings
            .iter()
            .flat_map(|it| &it.from)
            .map(|&extent| point.value(extent))
            .collect();
        Some(Candidate { sizes, flaws: chances + cuts, remainders, grid })
    }

    /// The one of `candidates` that a pinned model was made for, if that can be told.
    fn made_for(&mut self, mut candidates: Vec<Candidate>) -> Option<Vec<i64>> {
        candidates.sort_by_key(|it| self.oddness(it));
        if self.variables.len() == 1 {
            return Some(candidates.into_iter().next()?.sizes);
        }
        let mut grids: Vec<Candidate> = Vec::new();
        for candidate in candidates {
            if grids.iter().all(|it| it.grid != candidate.grid) {
                grids.push(candidate);
            }
        }
        let given: Vec<i64> = self.variables.iter().map(|it| it.given).collect();
        let has_aspect = |it: &Candidate| {
            let ratio = |axis: usize| it.sizes[axis] as f64 / given[axis] as f64;
            (1..given.len()).all(|axis| (ratio(axis) / ratio(0) - 1.0).abs() <= ASPECT_TOLERANCE)
        };
        let is_photo =
            *given.iter().max()? as f64 <= MAX_PHOTO_ASPECT * *given.iter().min()? as f64;
        let square = grids.iter().position(|it| is_square(&it.sizes));
        let chosen = match (square, grids.iter().position(has_aspect)) {
            _ if grids.len() == 1 => 0,
            (Some(square), Some(alike)) if square == alike => square,
            (Some(square), None) if is_photo => square,
            (None, Some(alike)) => alike,
            _ => return None,
        };
        Some(self.polished(grids.swap_remove(chosen)))
    }

    /// The least odd sizes near `best` that give its grid. The search for two sides skips some.
    fn polished(&mut self, mut best: Candidate) -> Vec<i64> {
        for axis in 0..self.variables.len() {
            let centre = best.sizes[axis];
            for size in (centre - SMALL_SIDE).max(1)..=centre + SMALL_SIDE {
                let mut sizes = best.sizes.clone();
                sizes[axis] = size;
                if let Some(other) = self.candidate(sizes)
                    && other.grid == best.grid
                    && other.remainders < best.remainders
                {
                    best = other;
                }
            }
        }
        best.sizes
    }

    /// A key that is least for the sizes that a person would most likely have chosen.
    fn oddness(&self, candidate: &Candidate) -> impl Ord + use<> {
        let sizes = &candidate.sizes;
        let roundness: u32 = sizes.iter().map(|size| size.trailing_zeros()).sum();
        (
            candidate.remainders,
            !is_square(sizes),
            std::cmp::Reverse(roundness),
            self.distance(sizes),
        )
    }

    fn distance(&self, sizes: &[i64]) -> u64 {
        sizes
            .iter()
            .zip(&self.variables)
            .map(|(size, it)| size.abs_diff(it.given))
            .fold(0, u64::saturating_add)
    }
}

/// Whether `condition` equates something that grows with `symbols` and something that does not
/// depend on them, so that only a few of their sizes meet it.
pub(super) fn is_pinned(point: &Point, condition: &Condition, symbols: &[Name]) -> bool {
    let depends = |expr: Expr| point.rules.depends(expr, symbols);
    let (open, fixed) = match (depends(condition.left), depends(condition.right)) {
        (true, false) => (condition.left, condition.right),
        (false, true) => (condition.right, condition.left),
        _ => return is_pinned_by_broadcast(point, condition, symbols),
    };
    condition.relation != Relation::AtLeast && outgrows(point, open, fixed, symbols)
}

/// The same, for the check of an extent against what it broadcasts to with another.
fn is_pinned_by_broadcast(point: &Point, condition: &Condition, symbols: &[Name]) -> bool {
    let Some(Atom::Broadcast(a, b)) = condition.right.as_atom() else { return false };
    let pins =
        |open, fixed| !point.rules.depends(fixed, symbols) && outgrows(point, open, fixed, symbols);
    condition.relation == Relation::BroadcastsTo && (pins(a, b) || pins(b, a))
}

/// Whether `open` gets far past `fixed` as `symbols` grow, which a remainder does not.
fn outgrows(point: &Point, open: Expr, fixed: Expr, symbols: &[Name]) -> bool {
    let mut far = point.clone();
    far.set(symbols, MAX_SIZE);
    match (far.value(open), far.value(fixed)) {
        (Some(open), Some(fixed)) => open > fixed.saturating_add(SCANNED_SIZES),
        (None, _) => true,
        (_, None) => false,
    }
}

/// How many of the cuts between the axes of a constant reshape's result fall inside an axis of its
/// operand. `[21, 8, 8]` to `[3, 7, 8, 8]` has one, and `[21, 4, 16]` to the same has two.
fn stray_cuts(point: &Point, regrouping: &Regrouping) -> usize {
    if regrouping.to.iter().skip(1).any(|extent| extent.as_constant().is_none()) {
        return 0;
    }
    // The first extent may stand for the batch, but not for what is left of the other sizes.
    let first = regrouping.to.first().copied().unwrap_or(Expr::ONE);
    if first.as_constant().is_none() && Some(&first) != regrouping.from.first() {
        return 0;
    }
    let cuts = |shape: &[Expr]| -> Vec<i64> {
        let mut product: i64 = 1;
        let mut cuts = vec![product];
        for &extent in shape {
            product = product.saturating_mul(point.value(extent).unwrap_or(1));
            cuts.push(product);
        }
        cuts
    };
    let own = cuts(&regrouping.from);
    cuts(&regrouping.to).iter().filter(|cut| !own.contains(cut)).count()
}

fn is_square(sizes: &[i64]) -> bool {
    sizes.iter().all(|size| *size == sizes[0])
}
