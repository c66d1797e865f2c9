//! The rule by which a branch or a loop takes tensors, and gives new symbols their sizes.

use rt_ir::expr::Atom;
use rt_ir::{Expr, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// The types that tensors of types `given` must have to be handed to `targets`. An axis whose
/// symbol is not `bound` takes any extent, but all the axes that have that symbol take the same.
pub fn required_types(given: &[Type], targets: &[Type], bound: &FxHashSet<Atom>) -> Vec<Type> {
    let mut sizes = FxHashMap::default();
    for (given, target) in given.iter().zip(targets) {
        for (&size, extent) in extents(*given).iter().zip(extents(*target)) {
            if let Some(symbol) = as_symbol(*extent).filter(|symbol| !bound.contains(symbol)) {
                sizes.entry(symbol).or_insert(size);
            }
        }
    }
    let mut size = |extent: &Expr| extent.substitute(&mut |atom| sizes.get(&atom).copied());
    let required = |&target: &Type| {
        Type::tensor(extents(target).iter().map(&mut size).collect::<Vec<_>>(), target.element())
    };
    targets.iter().map(required).collect()
}

/// The symbols that are whole extents of `types`.
pub fn whole_symbols(types: &[Type]) -> impl Iterator<Item = Atom> {
    types.iter().flat_map(|&ty| extents(ty)).filter_map(|&extent| as_symbol(extent))
}

fn extents(ty: Type) -> &'static [Expr] {
    ty.shape().unwrap_or_default()
}

fn as_symbol(extent: Expr) -> Option<Atom> {
    extent.as_atom().filter(|atom| matches!(atom, Atom::Symbol(_)))
}
