//! The symbolic sizes that a nest uses.

use rt_ir::expr::Atom;
use rt_ir::{AttributeKind, Expr, Module, Name, Op, Type};

/// The symbols that `op` needs the size of, each once, in order of appearance.
pub fn symbols(module: &Module, op: Op) -> Vec<Name> {
    let mut exprs = Vec::new();
    for inner in module.walk(op) {
        let values = module.operands(inner).iter().copied().chain(module.results(inner));
        exprs.extend(values.flat_map(|value| module.ty(value).shape().unwrap_or_default()));
        for (_, attribute) in module.properties(inner).entries() {
            if let AttributeKind::Exprs(list) = attribute.kind() {
                exprs.extend(list);
            }
        }
    }
    symbols_of(exprs)
}

pub fn symbols_of(exprs: Vec<&Expr>) -> Vec<Name> {
    let mut names = Vec::new();
    for leaf in exprs.into_iter().flat_map(|expr| expr.leaves()) {
        match leaf {
            Atom::Symbol(name) if !names.contains(&name) => names.push(name),
            _ => {}
        }
    }
    names
}

/// `exprs` with each of `symbols` named after its position, which is that of its argument.
pub fn numbered(exprs: &[Expr], symbols: &[Name]) -> Vec<Expr> {
    let mut rename = |atom| {
        let position = symbols.iter().position(|&symbol| atom == Atom::Symbol(symbol))?;
        Some(Expr::symbol(position.to_string().as_str()))
    };
    exprs.iter().map(|expr| expr.substitute(&mut rename)).collect()
}

pub fn numbered_type(ty: Type, symbols: &[Name]) -> Type {
    match ty.shape() {
        Some(shape) if !symbols.is_empty() => Type::tensor(numbered(shape, symbols), ty.element()),
        _ => ty,
    }
}
