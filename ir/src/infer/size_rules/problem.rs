//! Which sizes of the inputs to change, and in what order.
//!
//! The batch changes only to a size that the model has baked in, since any other size that fits
//! would mix samples. Then one input at a time gets the sizes that [`solve`](super::solve) finds:
//! a mask before the data that it marks, and one that grows before one that shrinks.

use super::solve::{Group, Variable, is_pinned};
use super::{Condition, Point, SizeRules};
use crate::expr::Atom;
use crate::infer::analysis::{Assumption, Settings};
use crate::infer::{Relation, Shapes, inputs, layouts};
use crate::{Expr, Module, Name, Op, Type, Value};

/// An input with the shape that it has been given.
pub(in crate::infer) struct Given {
    pub input: Value,
    pub shape: Vec<Expr>,
    /// The model's own. An axis that has its declared number cannot change.
    pub declared: Option<&'static [Expr]>,
}

/// Sizes that meet a model's rules.
pub(in crate::infer) struct Fit {
    /// A shape for each [`Given`].
    pub shapes: Vec<Vec<Expr>>,
    /// The batch, if that has changed.
    pub batch: Option<BakedBatch>,
    /// Why other sizes have changed, if any have.
    pub kind: Option<Kind>,
    /// The simple rules that the given sizes break.
    pub broken_rules: Vec<String>,
}

/// A batch size that an op has as a constant.
#[derive(Clone, Copy)]
pub(in crate::infer) struct BakedBatch {
    pub op: Op,
    pub size: i64,
    /// Whether the op is a reshape, and does not just compare the batch with another extent.
    pub is_in_reshape: bool,
}

/// Why a size changes; the most harmless comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::infer) enum Kind {
    /// A mask gets the length of what it marks.
    Mask,
    /// It grows to the next of many that work.
    Padded,
    /// The model works at one size.
    MadeFor,
    /// It shrinks to the greatest that works.
    Limited,
}

/// Shapes for the inputs of `function` that are as small as will work, if every input has a rank
/// and any are found.
pub fn working_shapes(module: &Module, function: Op) -> Option<Vec<Vec<usize>>> {
    let mut given = Vec::new();
    for input in inputs::inputs(module, function) {
        let declared = module.ty(input).shape()?;
        let least = |extent: &Expr| extent.evaluate(&mut |_| Some(1)).map_or(Expr::ONE, Expr::from);
        given.push(Given {
            input,
            shape: declared.iter().map(least).collect(),
            declared: Some(declared),
        });
    }
    let as_given: Vec<Vec<Expr>> = given.iter().map(|it| it.shape.clone()).collect();
    let works = |shapes: &Vec<Vec<Expr>>| {
        let settings = Settings { evaluates: true, ..assuming(module, &given, shapes) };
        Shapes::with(module, function, settings).is_sound()
    };
    let shapes = if works(&as_given) {
        as_given
    } else {
        fits(module, function, &given, &mut 0).into_iter().map(|fit| fit.shapes).find(works)?
    };
    let sizes =
        |shape: Vec<Expr>| shape.iter().map(|it| usize::try_from(it.as_constant()?).ok()).collect();
    shapes.into_iter().map(sizes).collect()
}

/// Other sizes for the `given` inputs that meet the rules of `function`, the likeliest first. The
/// rules may not be complete, so each must still be tried. The search adds its work to `lookups`.
pub(in crate::infer) fn fits(
    module: &Module,
    function: Op,
    given: &[Given],
    lookups: &mut usize,
) -> Vec<Fit> {
    // An axis of size 1 may be squeezed away, and then a symbol for it leaves a rank unknown.
    for opens_ones in [false, true] {
        let symbolic: Vec<Vec<Expr>> = given.iter().map(|it| it.with_symbols(opens_ones)).collect();
        let settings = Settings { keeps_hints: true, ..assuming(module, given, &symbolic) };
        let shapes = Shapes::with(module, function, settings);
        let rules = SizeRules::of(&shapes, function);
        let mut found = Vec::new();
        for links_equal_sizes in [false, true] {
            let problem = Problem::new(&shapes, function, &rules, given, links_equal_sizes);
            found.extend(problem.solve(given, &symbolic));
        }
        *lookups += rules.lookups.get();
        if rules.is_exhausted() {
            break;
        }
        if opens_ones || (shapes.is_sound() && !found.is_empty()) {
            return found;
        }
    }
    Vec::new()
}

fn assuming(module: &Module, given: &[Given], shapes: &[Vec<Expr>]) -> Settings {
    let assume = |(given, shape): (&Given, &Vec<Expr>)| {
        let ty = Type::tensor(shape.clone(), module.ty(given.input).element());
        Assumption { value: given.input, ty, user: None }
    };
    let assumptions = given.iter().zip(shapes).map(assume).collect();
    Settings { ignores_declared: true, assumptions, ..Settings::default() }
}

impl Given {
    fn declared_extent(&self, axis: usize) -> Option<Expr> {
        Some(self.declared.filter(|own| own.len() == self.shape.len())?[axis])
    }

    /// The shape, with a symbol of its own for each size that may change.
    fn with_symbols(&self, opens_ones: bool) -> Vec<Expr> {
        let extent = |(axis, &size): (usize, &Expr)| {
            let is_fixed = size.as_constant().is_none() || self.declared_extent(axis) == Some(size);
            if is_fixed || (size == Expr::ONE && !opens_ones) {
                return size;
            }
            Expr::symbol(format!("open.{}.{axis}", self.input.index()).as_str())
        };
        self.shape.iter().enumerate().map(extent).collect()
    }

    /// The axis that counts samples: the one that is declared so, or else the first of several.
    fn batch_axis(&self) -> Option<usize> {
        let is_named = |&axis: &usize| matches!(self.declared_extent(axis).and_then(Expr::as_atom), Some(Atom::Symbol(name)) if name.to_lowercase().contains("batch"));
        let first = if self.shape.len() > 1 { Some(0) } else { None };
        (0..self.shape.len()).find(is_named).or(first)
    }
}

struct Problem<'r> {
    module: &'r Module,
    rules: &'r SizeRules,
    point: Point<'r>,
    variables: Vec<Variable>,
    /// The symbols of all the batch axes.
    batch: Vec<Name>,
    /// That each output has its declared shape. Exporters often leave stale ones, so these may go unmet.
    wishes: Vec<Condition>,
}

impl<'r> Problem<'r> {
    /// Axes change together if they are declared with one symbol. With `links_equal_sizes`, so do
    /// those of different inputs that have the same place and size.
    fn new(
        shapes: &Shapes<'r>,
        function: Op,
        rules: &'r SizeRules,
        given: &[Given],
        links_equal_sizes: bool,
    ) -> Problem<'r> {
        let module = shapes.cx.module;
        let mut point = Point::ones(rules);
        let mut variables: Vec<(Variable, Option<Expr>, usize)> = Vec::new();
        let mut batch = Vec::new();
        for axis in &rules.axes {
            let Some(input) = given.iter().find(|it| it.input == axis.input) else { continue };
            let Some(size) = input.shape[axis.axis].as_constant() else { continue };
            point.set(&[axis.symbol], size);
            if input.batch_axis() == Some(axis.axis) {
                batch.push(axis.symbol);
                continue;
            }
            let name = input.declared_extent(axis.axis).filter(|it| it.as_atom().is_some());
            let linked = variables.iter_mut().find(|(other, other_name, other_axis)| {
                let is_alike = links_equal_sizes && *other_axis == axis.axis;
                other.given == size && (is_alike || (name.is_some() && *other_name == name))
            });
            match linked {
                Some((variable, ..)) => variable.symbols.push(axis.symbol),
                None => variables.push((
                    Variable { symbols: vec![axis.symbol], given: size },
                    name,
                    axis.axis,
                )),
            }
        }

        let mut wishes = Vec::new();
        for (value, declared) in inputs::declared_outputs(module, function) {
            let inferred = shapes.ty(value).shape().filter(|it| it.len() == declared.len());
            for (&inferred, &declared) in inferred.unwrap_or_default().iter().zip(declared) {
                if declared.as_constant().is_some() && !rules.depends(inferred, &batch) {
                    wishes.extend(rules.condition(function, inferred, Relation::Equals, declared));
                }
            }
        }
        let variables = variables.into_iter().map(|(variable, ..)| variable).collect();
        Problem { module, rules, point, variables, batch, wishes }
    }

    fn solve(mut self, given: &[Given], symbolic: &[Vec<Expr>]) -> Option<Fit> {
        let batch = self.settle_batch()?;
        let (mut kind, mut broken_rules) = (None, Vec::new());
        let mut padded = Vec::new();
        // Each round mends all the conditions on some variables, so those are not changed again.
        loop {
            let groups =
                given.iter().map(|it| self.unsettled(it.input)).filter(|it| !it.is_empty());
            let groups: Vec<Vec<Variable>> = groups.collect();
            if groups.is_empty() {
                break;
            }
            let solutions = groups.into_iter().filter_map(|group| self.solve_group(group));
            let (change, sizes) = solutions.min_by_key(|(change, _)| *change)?;
            for (variable, size) in sizes {
                if matches!(change, Kind::Padded | Kind::Limited) {
                    broken_rules.extend(self.broken_rule(&variable));
                }
                self.point.set(&variable.symbols, size);
                if change == Kind::Padded && size != variable.given {
                    padded.push((variable, size));
                }
            }
            kind = kind.max(Some(change));
        }
        for (variable, size) in padded {
            self.round_up(&variable, size);
        }
        if batch.is_none() && kind.is_none() {
            return None;
        }
        let sized = |(given, shape): (&Given, &Vec<Expr>)| {
            let size = |(&own, &open): (&Expr, &Expr)| {
                if own == open { Some(own) } else { self.point.value(open).map(Expr::from) }
            };
            given.shape.iter().zip(shape).map(size).collect::<Option<Vec<Expr>>>()
        };
        let shapes = given.iter().zip(symbolic).map(sized).collect::<Option<_>>()?;
        Some(Fit { shapes, batch, kind, broken_rules })
    }

    fn failing(&self) -> impl Iterator<Item = &'r Condition> {
        self.rules.conditions.iter().filter(|it| !self.point.meets(it))
    }

    /// Gives the batch the size that is baked into the model, if it has another. `None` if that
    /// size cannot be told.
    fn settle_batch(&mut self) -> Option<Option<BakedBatch>> {
        let Some(blamed) = self.failing().find(|it| it.mentions(&self.batch)) else {
            return Some(None);
        };
        let symbol = *blamed.symbols.iter().find(|it| self.batch.contains(it))?;
        let given = self.point.value(Expr::symbol(symbol))?;
        let mut symbols = self.batch.clone();
        symbols.retain(|&it| self.point.value(Expr::symbol(it)) == Some(given));
        let Some((baked, is_certain)) = self.baked_batch(&symbols) else { return Some(None) };
        if baked.size == given {
            return Some(None);
        }
        for size in [baked.size, 1] {
            self.point.set(&symbols, size);
            if size != given && self.failing().next().is_none() {
                return Some(Some(BakedBatch { size, ..baked }));
            }
        }
        if is_certain {
            self.point.set(&symbols, baked.size);
            return Some(Some(baked));
        }
        // One sample cannot be mixed with another.
        self.point.set(&symbols, given);
        if given == 1 { Some(None) } else { None }
    }

    /// The constant that the batch is tied to, and whether that can only be a batch.
    fn baked_batch(&self, symbols: &[Name]) -> Option<(BakedBatch, bool)> {
        let is_batch =
            |expr: Expr| matches!(expr.as_atom(), Some(Atom::Symbol(it)) if symbols.contains(&it));
        for condition in self.failing().filter(|it| it.relation != Relation::AtLeast) {
            for (side, other) in
                [(condition.left, condition.right), (condition.right, condition.left)]
            {
                if is_batch(side)
                    && let Some(size) = other.as_constant()
                {
                    return Some((
                        BakedBatch { op: condition.op, size, is_in_reshape: false },
                        true,
                    ));
                }
            }
        }
        for regrouping in &self.rules.regroupings {
            if let (Some(&from), Some(to)) = (regrouping.from.first(), regrouping.to.first())
                && let Some(size) = to.as_constant()
                && self.rules.depends(from, symbols)
            {
                return Some((
                    BakedBatch { op: regrouping.op, size, is_in_reshape: true },
                    size == 1,
                ));
            }
        }
        let pinned = self.failing().find(|it| is_pinned(&self.point, it, symbols))?;
        Some((BakedBatch { op: pinned.op, size: 1, is_in_reshape: true }, false))
    }

    /// The variables of `input` that a failing condition mentions, and those that are tied to them.
    fn unsettled(&self, input: Value) -> Vec<Variable> {
        let is_own = |variable: &&Variable| {
            variable
                .symbols
                .iter()
                .any(|&it| self.rules.axis(it).is_some_and(|axis| axis.input == input))
        };
        let own: Vec<&Variable> = self.variables.iter().filter(is_own).collect();
        let mut blamed: Vec<Name> = Vec::new();
        for variable in &own {
            if self.failing().any(|it| it.mentions(&variable.symbols)) {
                blamed.extend(&variable.symbols);
            }
        }
        let is_tied = |variable: &&Variable| {
            self.rules
                .conditions
                .iter()
                .any(|it| it.mentions(&blamed) && it.mentions(&variable.symbols))
        };
        own.into_iter().filter(is_tied).cloned().collect()
    }

    fn solve_group(&self, variables: Vec<Variable>) -> Option<(Kind, Vec<(Variable, i64)>)> {
        let solve = |wishes: &[Condition]| Group::new(&self.point, &variables, wishes).solve();
        let solution = solve(&self.wishes).or_else(|| solve(&[]))?;
        let is_mask = |&symbol: &Name| {
            let name = self.rules.axis(symbol).map_or("", |axis| &axis.input_name);
            layouts::of(self.module).any(|it| it.is_mask(name))
        };
        let sizes: Vec<(Variable, i64)> = variables.into_iter().zip(solution.sizes).collect();
        let kind =
            if solution.is_pinned && sizes.iter().all(|(it, _)| it.symbols.iter().all(is_mask)) {
                Kind::Mask
            } else if solution.is_pinned {
                Kind::MadeFor
            } else if sizes.iter().all(|(variable, size)| *size >= variable.given) {
                Kind::Padded
            } else {
                Kind::Limited
            };
        Some((kind, sizes))
    }

    /// Pads `variable` from `size` to what its rule says, where that is stricter than it need be.
    fn round_up(&mut self, variable: &Variable, size: i64) {
        let requirement = self.rules.requirement(&self.point, &variable.symbols);
        if let Some(round) = requirement.and_then(|it| it.next(size)) {
            self.point.set(&variable.symbols, round);
            if self.failing().any(|it| it.mentions(&variable.symbols)) {
                self.point.set(&variable.symbols, size);
            }
        }
    }

    fn broken_rule(&self, variable: &Variable) -> Option<String> {
        let requirement = self.rules.requirement(&self.point, &variable.symbols)?;
        if requirement.allows(variable.given) {
            return None;
        }
        let rule = self.rules.axis(variable.symbols[0])?.must_have(requirement);
        Some(format!("{rule}; it is {}", variable.given))
    }
}
