//! `--canonicalize`: the greedy driver, with each op's own folds and patterns.

use rt_ir::definition::Folded;
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Diagnostic, Module, Op, Result, Rewriter, Traits};

use crate::fold_constants::{fold_scalar, is_foldable};
use crate::{Driver, Options, Pass, PassContext, PassInfo, PassOption, PatternSet};

/// `--canonicalize`.
pub const CANONICALIZE: PassInfo = PassInfo {
    name: "canonicalize",
    doc: "Simplifies ops until nothing changes.\n\n\
          It applies each op's own fold and `Canonicalize` patterns, computes scalar ops on \
          constants, moves the constant of a commutative op to the right, and erases dead code. \
          Scalar constants gather at the start of their function, and straight runs of blocks are \
          merged.\n\n\
          For `arith`, `scf`, `cf` and `memref` the patterns are upstream's. In the graph dialect \
          they join consecutive transposes, reshapes and exact casts, drop arithmetic, selects, \
          slices and pads that do nothing, and turn squares and cubes into products. Tensors are \
          computed by `--fold-constants`.",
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

struct Canonicalizer {
    driver: Driver,
    patterns: PatternSet,
    must_converge: bool,
}

fn create(options: &Options) -> Result<Box<dyn Pass>> {
    let limit =
        |name| options.get::<i64>(name).map(|limit| usize::try_from(limit).unwrap_or(usize::MAX));
    let driver = Driver {
        max_iterations: limit("max-iterations")?,
        max_rewrites: limit("max-num-rewrites")?,
        top_down: options.get("top-down")?,
        simplify_regions: true,
        hoist_constants: true,
    };
    let mut patterns = PatternSet::default();
    patterns.add_for_any(fold);
    patterns.add_for_any(move_constant_right);
    patterns
        .add_for_interface::<dyn Canonicalize>(|rewriter, op, own| own.canonicalize(rewriter, op));
    Ok(Box::new(Canonicalizer {
        driver,
        patterns,
        must_converge: options.get("test-convergence")?,
    }))
}

impl Pass for Canonicalizer {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let has_converged = self.driver.apply(module, root, &self.patterns);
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

/// What the only result of `op` equals, by its own fold or by running it on constants.
pub(crate) fn folded(module: &Module, op: Op) -> Option<Folded> {
    if module.results(op).len() != 1 || module.has_traits(op, Traits::CONSTANT) {
        return None;
    }
    let own = module.definition(op)?.fold(module, op);
    if own.is_none() && is_foldable(module, op) {
        return fold_scalar(module, op).map(Folded::Constant);
    }
    own
}

fn fold(rewriter: &mut Rewriter, op: Op) -> bool {
    let module = rewriter.module();
    let Some(folded) = folded(module, op) else { return false };
    let result = module.result(op);
    let reads_extents =
        module.ty(result).is_tensor() && !module.has_traits(op, Traits::FOLDS_AT_ANY_SHAPE);
    let value = match folded {
        Folded::Value(value) if value != result && module.can_replace(result, module.ty(value)) => {
            Some(value)
        }
        Folded::Constant(constant)
            if constant.ty().is_some_and(|ty| module.can_replace(result, ty)) =>
        {
            rewriter.before(op).materialize(op, constant)
        }
        _ => None,
    };
    if value.is_some() && reads_extents {
        rewriter.assume_input_shapes(op);
    }
    rewriter.replace_if_some(op, value)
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
