//! Conditions on indices: `tloop.where`, and the `tloop.guard` that gives it an alternative.

use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Block, Definition, Expr, Module, Op, OpState, Result, Type, Value, define_op};
use smallvec::smallvec;

use super::elements::verify_in_nest;
use super::indexing::{from_stored, invalid, to_stored, verify_no_results, verify_stored};
use super::reduce::yielded;
use super::{For, Nest, Reduce, lanes, loops};

/// The condition `0 <= index < extent`, over values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    /// What is bounded.
    pub index: Expr,
    /// One more than the largest `index` that passes.
    pub extent: Expr,
}

define_op! {
    /// Skips the body that it opens, unless each index is at least 0 and below its extent.
    ///
    /// It comes first in a `tloop.reduce`, a `tloop.guard` or a `tloop.for`. These conditions are on indices, not
    /// on data, so a lowering can settle most of them while compiling.
    pub struct Where = "tloop.where" [] {
        operands {
            /// The values that the expressions call `$0`, `$1` and so on.
            variables: Vec<Value>,
        }
        attributes {
            /// Each index, followed by its extent.
            bounds: Vec<Expr>,
        }
    }
}

impl Where {
    /// Requires all of `bounds`.
    pub fn new(bounds: &[Bound]) -> Where {
        let (variables, bounds) = to_stored(&flatten(bounds));
        Where { variables, bounds }
    }
}

/// The conditions of the `tloop.where` that opens `block`, if one does.
pub fn bounds_of(module: &Module, block: Block) -> Vec<Bound> {
    let opening = opening(module, block);
    opening.map_or_else(Vec::new, |it| pairs(&from_stored(&it.variables, &it.bounds)).collect())
}

fn opening(module: &Module, block: Block) -> Option<Where> {
    module.view(module.ops(block).next()?)
}

impl Definition for Where {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        let is_in_place = module.previous_op(op).is_none()
            && module.parent_op(op).is_some_and(|it| {
                module.is::<Reduce>(it) || module.is::<Guard>(it) || module.is::<For>(it)
            });
        if !is_in_place {
            return Err(invalid(
                module,
                op,
                "it must come first in a reduction, a guard or a `tloop.for`",
            ));
        }
        verify_bounds(module, op, &self.variables, &self.bounds)
    }

    /// The op around it has already looked at the conditions.
    fn eval(&self, _frame: &mut Frame) -> Result<Flow> {
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let mut state = Where::new(&parse_bounds(parser)?).into_state(&[]);
        state.add_attributes(parser.optional_dictionary()?);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        print_bounds(printer, &from_stored(&self.variables, &self.bounds));
        printer.optional_dictionary(printer.module().attributes(printer.op()));
    }
}

define_op! {
    /// Gives what its body yields, or the values after `else` where the body's `tloop.where` fails.
    ///
    /// ```mlir
    /// func.func @pad(%x: tensor<6xf32>) -> tensor<8xf32> {
    ///   %y = tloop.nest (%i < 8) outs(%out : tensor<8xf32>) {
    ///     %zero = arith.constant 0.0 : f32
    ///     %padded = tloop.guard {
    ///       tloop.where (%i - 1 within 6)
    ///       %element = tloop.read %x[%i - 1] : f32
    ///       tloop.yield %element
    ///     } else %zero
    ///     tloop.write %padded, %out[%i]
    ///   }
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct Guard = "tloop.guard" [SINGLE_BLOCK] {
        operands {
            /// The results where the condition fails.
            otherwise: Vec<Value>,
        }
        regions {
            /// Yields the results where the condition holds.
            body,
        }
        results {
            /// What the body yields, or else `otherwise`.
            results: Vec<Value> where same_as("otherwise"),
        }
        format "attr-dict-with-keyword $body (`else` $otherwise^)?";
    }
}

impl Definition for Guard {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(self.otherwise.iter().map(|&value| cx.module().ty(value)).collect())
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_in_nest(module, op)?;
        loops::verify(module, op, &[], &[], None, &[])?;
        let types = |values: &[Value]| values.iter().map(|&v| module.ty(v)).collect::<Vec<_>>();
        if types(yielded(module, self.body)) != types(&self.otherwise) {
            return Err(invalid(module, op, "its body must yield the types that follow `else`"));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let active = holds(frame, module.entry_block(self.body))?;
        let is_entered = active.iter().any(|&lane| lane != 0);
        let values = if is_entered { frame.run_region(self.body)? } else { &self.otherwise };
        for (position, result) in module.results(frame.op()).enumerate() {
            let (value, otherwise) = (values[position], self.otherwise[position]);
            let chosen = choose(&active, frame.lanes(value)?, frame.lanes(otherwise)?);
            frame.set(result, Datum::Lanes(chosen));
        }
        Ok(Flow::Next)
    }
}

/// Which lanes pass the `tloop.where` that opens `block`.
pub(super) fn holds(frame: &Frame, block: Block) -> Result<Lanes> {
    match opening(frame.module(), block) {
        Some(it) => evaluate_bounds(frame, &it.variables, &it.bounds),
        None => Ok(smallvec![1]),
    }
}

/// Which lanes pass every `tloop.where` around the running op.
pub(super) fn active_lanes(frame: &Frame) -> Result<Lanes> {
    let module = frame.module();
    let mut active = smallvec![1];
    let inside_nest = module.ancestors(frame.op()).take_while(|&op| !module.is::<Nest>(op));
    for block in inside_nest.filter_map(|op| module.parent_block(op)) {
        lanes::update(&mut active, &holds(frame, block)?, |a, b| a & b);
    }
    Ok(active)
}

/// `value` in the `active` lanes, and `otherwise` in the rest.
pub(super) fn choose(active: &[u64], value: &[u64], otherwise: &[u64]) -> Lanes {
    let source = |is_active| if is_active != 0 { value } else { otherwise };
    match *active {
        [only] => Lanes::from_slice(source(only)),
        _ => (0..active.len()).map(|i| lanes::lane(source(active[i]), i)).collect(),
    }
}

pub(super) fn evaluate_bounds(
    frame: &Frame,
    variables: &[Value],
    bounds: &[Expr],
) -> Result<Lanes> {
    let mut active = smallvec![1];
    for Bound { index, extent } in pairs(bounds) {
        let mut passes = lanes::evaluate(frame, index, variables)?;
        let is_within = |index, extent| u64::from((0..extent as i64).contains(&(index as i64)));
        lanes::update(&mut passes, &lanes::evaluate(frame, extent, variables)?, is_within);
        lanes::update(&mut active, &passes, |a, b| a & b);
    }
    Ok(active)
}

pub(super) fn verify_bounds(
    module: &Module,
    op: Op,
    variables: &[Value],
    bounds: &[Expr],
) -> Result<()> {
    if !bounds.len().is_multiple_of(2) {
        return Err(invalid(module, op, "`bounds` must hold pairs of an index and an extent"));
    }
    verify_stored(module, op, variables, bounds)
}

pub(super) fn parse_bounds(parser: &mut dyn OpParser) -> Result<Vec<Bound>> {
    parser.delimited("(", ")", |parser| {
        let index = parser.expr()?;
        parser.expect("within")?;
        Ok(Bound { index, extent: parser.expr()? })
    })
}

pub(super) fn print_bounds(printer: &mut dyn OpPrinter<'_>, bounds: &[Expr]) {
    printer.text(" (");
    printer.separated(pairs(bounds), |printer, Bound { index, extent }| {
        printer.expr(index);
        printer.text(" within ");
        printer.expr(extent);
    });
    printer.text(")");
}

pub(super) fn flatten(bounds: &[Bound]) -> Vec<Expr> {
    bounds.iter().flat_map(|bound| [bound.index, bound.extent]).collect()
}

pub(super) fn pairs(exprs: &[Expr]) -> impl Iterator<Item = Bound> {
    exprs.chunks_exact(2).map(|pair| Bound { index: pair[0], extent: pair[1] })
}
