//! Naming the extents whose expressions have grown long.
//!
//! Each layer wraps the extent of the one before, and some use it twice, so an expression can
//! double with each layer. Past a small size it is replaced by a symbol, which the layers after it
//! start from. A run computes the symbol from its definition, so the depth of a model has no limit.
//!
//! ```text
//! min(2*((H + 1) floordiv 2), ...)      becomes      extent_5e0c1d77a2b34f09
//! ```
//!
//! The name is a hash of the definition. The builder, the verifier and the analysis of a module
//! therefore agree on it without sharing a table, and equal extents stay equal.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Dim, Inference, Scope};
use crate::{Expr, Name, Op};

/// The most atoms in one extent. Those of real models have up to about twenty.
const MAX_EXTENT_ATOMS: usize = 32;

/// The most atoms in the product of a tensor's extents. The offset of an element is a sum of such
/// products, and must stay far below the size at which an [`Expr`] becomes unknown.
pub(super) const MAX_PRODUCT_ATOMS: usize = 128;

/// A symbol that stands for a long extent of an op's result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NamedExtent {
    /// The op whose result has it.
    pub op: Op,
    /// The symbol in the result's type.
    pub symbol: Name,
    /// What a run must compute it from.
    pub definition: Expr,
}

impl Inference<'_> {
    /// Names the longest of `dims` until each of them, and their product, is short.
    pub(super) fn name_long_extents(&mut self, dims: &mut [Dim]) {
        loop {
            let symbolic = dims.iter().map(|dim| dim.expr).filter(|it| !it.terms().is_empty());
            // One atom is as short as a name.
            let candidates = symbolic.clone().filter(|extent| extent.atom_count() > 1);
            let Some(longest) = candidates.max_by_key(|extent| extent.atom_count()) else { return };
            if longest.atom_count() <= MAX_EXTENT_ATOMS
                && symbolic.product::<Expr>().atom_count() <= MAX_PRODUCT_ATOMS
            {
                return;
            }
            let symbol = self.name_extent(longest);
            for dim in dims.iter_mut().filter(|dim| dim.expr == longest) {
                let named = self.derive(symbol, &[*dim], || format!("{longest} is named {symbol}"));
                *dim = named.non_negative();
            }
        }
    }

    fn name_extent(&mut self, definition: Expr) -> Expr {
        // The text is hashed, since the hash of an `Expr` is that of an address.
        let mut hasher = DefaultHasher::new();
        definition.to_string().hash(&mut hasher);
        let symbol = Name::new(&format!("extent_{:016x}", hasher.finish()));
        if let (Scope::Module(analysis), Some(op)) = (&mut self.scope, self.current.op) {
            let depth = analysis.defined.entry(symbol).or_insert(analysis.depth);
            *depth = analysis.depth.min(*depth);
            analysis.named_extents.push(NamedExtent { op, symbol, definition });
        }
        Expr::symbol(symbol)
    }
}
