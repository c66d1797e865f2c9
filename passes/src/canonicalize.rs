//! `--canonicalize`.

mod graph;

use rt_dialects::graph::{Cast, Transpose};
use rt_ir::definition::Folded;
use rt_ir::{Diagnostic, Module, Op, Result, Traits, Type, Value};

use crate::dce::remove_unreachable_blocks;
use crate::fold_constants::{fold_scalar, is_foldable, materialize};
use crate::rewrite::{Driver, Rewriter};
use crate::{Options, Pass, PassContext, PassInfo, PassOption};

/// `--canonicalize`.
pub const CANONICALIZE: PassInfo = PassInfo {
    name: "canonicalize",
    doc: "Simplifies ops until nothing changes.\n\n\
          It applies each op's own fold, computes scalar ops on constants, moves the constant of \
          a commutative op to the right, and erases dead code. In the graph dialect it also joins \
          consecutive transposes, reshapes and exact casts, drops arithmetic, selects, slices and \
          pads that do nothing, and turns squares and cubes into products. Tensors are computed by \
          `--fold-constants`.",
    options: &[
        PassOption {
            name: "max-iterations",
            default: "10",
            doc: "The most passes over the IR; -1 for no limit.",
        },
        PassOption {
            name: "max-num-rewrites",
            default: "-1",
            doc: "The most rewrites in one pass; -1 for no limit.",
        },
        PassOption {
            name: "top-down",
            default: "true",
            doc: "Visit ops first to last, or else last to first.",
        },
        PassOption {
            name: "test-convergence",
            default: "false",
            doc: "Fail if the last pass still changed something.",
        },
    ],
    create,
};

/// A rewrite that decides before it changes anything, and gives what replaces the op's result.
type Pattern = fn(&mut Rewriter, Op) -> Option<Value>;

struct Canonicalize {
    driver: Driver,
    must_converge: bool,
}

fn create(options: &Options) -> Result<Box<dyn Pass>> {
    let limit =
        |name| options.get::<i64>(name).map(|limit| usize::try_from(limit).unwrap_or(usize::MAX));
    let (max_iterations, max_rewrites) = (limit("max-iterations")?, limit("max-num-rewrites")?);
    let driver = Driver { max_iterations, max_rewrites, top_down: options.get("top-down")? };
    Ok(Box::new(Canonicalize { driver, must_converge: options.get("test-convergence")? }))
}

impl Pass for Canonicalize {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        remove_unreachable_blocks(module, root);
        let has_converged = self.driver.run(module, root, &mut simplify);
        // The sweep walks the whole module, which is too much to do for each function.
        if root == module.root() {
            module.drop_unused_weights();
        }
        if self.must_converge && !has_converged {
            let message = format!(
                "canonicalize did not converge with max-iterations={}",
                self.driver.max_iterations
            );
            return Err(Diagnostic::error("pass::convergence", message)
                .with_label(module.location(root), "in this op"));
        }
        Ok(())
    }
}

fn simplify(rewriter: &mut Rewriter, op: Op) -> bool {
    let module = rewriter.module();
    if module.results(op).len() != 1 || module.has_traits(op, Traits::CONSTANT) {
        return false;
    }
    let is_graph_op = module.op_name(op).starts_with("graph.");
    let patterns = [fold as Pattern].iter().chain(if is_graph_op { graph::PATTERNS } else { &[] });
    match patterns.into_iter().find_map(|pattern| pattern(rewriter, op)) {
        Some(value) => {
            rewriter.replace(op, &[value]);
            true
        }
        None => move_constant_right(rewriter, op),
    }
}

fn fold(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let result = module.result(op);
    let computed =
        || is_foldable(module, op).then(|| fold_scalar(module, op))?.map(Folded::Constant);
    // These two folds hold for any shape. Others compare extents.
    let reads_extents =
        module.ty(result).is_tensor() && !module.is::<Cast>(op) && !module.is::<Transpose>(op);
    let folded = match module.definition(op)?.fold(module, op).or_else(computed)? {
        Folded::Value(value) => {
            (value != result && can_stand_in(module, module.ty(value), result)).then_some(value)
        }
        Folded::Constant(constant) => can_stand_in(module, constant.ty()?, result)
            .then(|| materialize(&mut rewriter.before(op), op, constant)),
    };
    if folded.is_some() && reads_extents {
        rewriter.assume_input_shapes(op);
    }
    folded
}

fn move_constant_right(rewriter: &mut Rewriter, op: Op) -> bool {
    let module = rewriter.module();
    let &[lhs, rhs] = module.operands(op) else { return false };
    let is_backward = module.has_traits(op, Traits::COMMUTATIVE)
        && module.constant(lhs).is_some()
        && module.constant(rhs).is_none();
    if is_backward {
        rewriter.set_operands(op, &[rhs, lhs]);
    }
    is_backward
}

/// Whether an equal value of type `ty` may replace `value`. A tensor's type may say more than
/// before, but only to graph ops: others, such as `func.return`, need the very same type.
pub fn can_stand_in(module: &Module, ty: Type, value: Value) -> bool {
    let old = module.ty(value);
    let keeps_extents = match (old.shape(), ty.shape()) {
        (Some(old), Some(new)) => {
            old.len() == new.len()
                && old.iter().zip(new).all(|(old, new)| old == new || !old.is_known())
        }
        (old, _) => old.is_none(),
    };
    let has_lenient_users =
        || module.uses(value).all(|used| module.op_name(used.op).starts_with("graph."));
    ty == old
        || (ty.is_tensor() && ty.element() == old.element() && keeps_extents && has_lenient_users())
}
