//! Index expressions, which exist in two forms.
//!
//! An op stores them over its own operands: `$0` is the first of its `variables`. Passes see them
//! over values: the variable's number is the [`Value::index`], so expressions from different ops
//! can be compared and composed.

use rt_ir::expr::Atom;
use rt_ir::{Diagnostic, Expr, Module, Op, Result, Type, Value, ValueDef};

/// The `index` value `value` as an expression.
pub fn variable(value: Value) -> Expr {
    Expr::variable(value.index() as u32)
}

/// The inverse of [`variable`].
pub fn value_of(atom: Atom) -> Option<Value> {
    match atom {
        Atom::Variable(number) => Some(Value::from_index(number as usize)),
        _ => None,
    }
}

/// From expressions over values to the stored form.
pub(super) fn to_stored(exprs: &[Expr]) -> (Vec<Value>, Vec<Expr>) {
    let mut variables = Vec::new();
    let mut number = |atom| {
        let value = value_of(atom)?;
        let position = variables.iter().position(|&other| other == value).unwrap_or_else(|| {
            variables.push(value);
            variables.len() - 1
        });
        Some(Expr::variable(position as u32))
    };
    let stored = exprs.iter().map(|expr| expr.substitute(&mut number)).collect();
    (variables, stored)
}

/// From the stored form to expressions over values.
pub(super) fn from_stored(variables: &[Value], exprs: &[Expr]) -> Vec<Expr> {
    let mut lookup = |atom| match atom {
        Atom::Variable(number) => variables.get(number as usize).copied().map(variable),
        _ => None,
    };
    // Most indices are a constant or one loop's, and need no arithmetic.
    let restore = |expr: &Expr| match expr.as_atom() {
        _ if expr.as_constant().is_some() => *expr,
        Some(atom @ Atom::Variable(_)) => lookup(atom).unwrap_or(*expr),
        _ => expr.substitute(&mut lookup),
    };
    exprs.iter().map(restore).collect()
}

pub(super) fn verify_stored(
    module: &Module,
    op: Op,
    variables: &[Value],
    exprs: &[Expr],
) -> Result<()> {
    if let Some(&value) = variables.iter().find(|&&value| module.ty(value) != Type::index()) {
        let message = format!("an expression takes `index` values, not {}", module.ty(value));
        return Err(invalid(module, op, message));
    }
    let is_dangling = |atom| matches!(atom, Atom::Variable(n) if n as usize >= variables.len());
    match exprs.iter().find(|expr| !expr.is_known() || expr.leaves().into_iter().any(is_dangling)) {
        Some(expr) => {
            Err(invalid(module, op, format!("the expression `{expr}` has no value here")))
        }
        None => Ok(()),
    }
}

/// Refuses `op` if it was written with a result.
pub(super) fn verify_no_results(module: &Module, op: Op) -> Result<()> {
    match module.results(op).next() {
        None => Ok(()),
        Some(_) => Err(invalid(module, op, "it has no results")),
    }
}

/// The error for an op that breaks a rule of this dialect.
pub(super) fn invalid(module: &Module, op: Op, problem: impl Into<String>) -> Diagnostic {
    Diagnostic::error("verify::tloop", format!("this `{}` is not valid", module.op_name(op)))
        .with_label(module.location(op), problem)
}

/// Whether `value` is defined in a region of `op`.
pub fn is_defined_in(module: &Module, value: Value, op: Op) -> bool {
    let owner = match module.def(value) {
        ValueDef::Result(defining, _) => module.parent_op(defining),
        ValueDef::Argument(block, _) => module.block_owner(block),
    };
    owner.is_some_and(|owner| module.ancestors(owner).any(|outer| outer == op))
}
