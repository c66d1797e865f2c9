//! Which ops and types have a translation to LLVM.

use std::collections::BTreeMap;

use rt_dialects::{func, memref, vector};
use rt_ir::{Diagnostic, Module, Op, Type, TypeKind};
use rt_runtime::Blob;

const DIALECTS: &[&str] = &["func", "arith", "math", "cf", "scf", "memref", "vector"];

/// Beyond this LLVM takes minutes to split a vector into registers.
const MAX_LANES: i64 = 4096;

/// Gives one error for each kind of op that was left behind, at the first such op.
pub(super) fn check(module: &Module) -> Result<(), Vec<Diagnostic>> {
    let mut offenders = BTreeMap::<_, Vec<_>>::new();
    for (position, op) in module.walk(module.root()).into_iter().enumerate().skip(1) {
        if let Some(problem) = problem(module, op) {
            offenders.entry(module.op_name(op)).or_default().push((position, op, problem));
        }
    }
    let mut kinds: Vec<_> = offenders.into_iter().collect();
    kinds.sort_by_key(|(_, ops)| ops[0].0);
    let errors = kinds.into_iter().map(|(name, ops)| {
        let (_, first, problem) = &ops[0];
        let more =
            if ops.len() > 1 { format!(" (and {} more)", ops.len() - 1) } else { String::new() };
        Diagnostic::error("lower::illegal", format!("`{name}`{more} cannot be lowered to LLVM"))
            .with_label(module.location(*first), problem)
    });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn problem(module: &Module, op: Op) -> Option<String> {
    let dialect = module.kind(op).dialect();
    if module.kind(op).info().is_none() || !DIALECTS.contains(&dialect) {
        return Some("this is not an op of the vector stage".into());
    }
    let is_symbol = module.is::<func::Func>(op) || module.is::<memref::Global>(op);
    if is_symbol != (module.parent_op(op) == Some(module.root())) {
        return Some("the module must hold functions and globals, and nothing else may".into());
    }
    let alignment = module.properties(op).get("alignment").and_then(|value| value.as_integer());
    if dialect == memref::DIALECT.name && alignment > Some(Blob::ALIGNMENT as i64) {
        return Some(format!("memory is aligned to {} bytes at most", Blob::ALIGNMENT));
    }
    let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
    let arguments = blocks.flat_map(|&block| module.arguments(block)).copied();
    let declared = module.view::<func::Func>(op).map_or(&[][..], |function| function.results());
    // Rows have the lanes of the flat vector that they are cast from.
    let is_rows = |value| module.is::<vector::ShapeCast>(op) && module.result(op) == value;
    let mut types = module
        .results(op)
        .filter(|&value| !is_rows(value))
        .chain(arguments)
        .map(|value| module.ty(value))
        .chain(declared.iter().copied());
    types.find(|&ty| !is_legal(ty)).map(|ty| format!("{ty} is not a type of the vector stage"))
}

fn is_legal(ty: Type) -> bool {
    let is_stored = |element: Type| !element.is_foreign() && element.shape().is_none();
    match ty.kind() {
        TypeKind::Integer { width, .. } => (1..=64).contains(width),
        TypeKind::Index | TypeKind::Float(_) => !ty.is_foreign(),
        TypeKind::Vector { shape, element } => {
            let lanes = if let [lanes] = shape[..] { lanes.as_constant() } else { None };
            lanes.is_some_and(|lanes| (1..=MAX_LANES).contains(&lanes)) && is_legal(*element)
        }
        // A vector of i1 is packed into bits, so it could not be read from a memref of them.
        TypeKind::MemRef { element, .. } => is_stored(*element) && *element != Type::int(1),
        _ => false,
    }
}
