//! Tables that are also a product's weights, as a language model's tied embeddings are.
//!
//! A run looks up a few rows, and so can afford to find their elements in the product's panels. The
//! table is then stored once.

use rt_dialects::tloop::Constant;
use rt_ir::{Attribute, AttributeKind, Builder, Expr, Module, Op, Result};
use rt_runtime::DType;
use rustc_hash::FxHashMap;

use super::Panels;
use crate::nests::{Access, Body, Loop, NestView};

/// A smaller table is not worth slower lookups.
const MIN_BYTES: usize = 1 << 20;

/// The nest and the read of each lookup in a large constant, by that constant's bytes.
pub struct Tables(FxHashMap<Storage, Vec<(Op, Op)>>);

/// The address and length of a constant's bytes, which its reshapes share, and its element's size.
type Storage = (usize, usize, usize);

fn storage(module: &Module, constant: Attribute) -> Result<Storage> {
    let tensor = module.tensor(constant)?;
    Ok((tensor.data().as_ptr().addr(), tensor.data().len(), tensor.dtype().size()))
}

impl Tables {
    pub fn find(module: &Module, nests: &[Op]) -> Result<Tables> {
        let mut lookups: FxHashMap<Storage, Vec<(Op, Op)>> = FxHashMap::default();
        for view in nests.iter().filter_map(|&op| NestView::of_unordered(module, op)) {
            for read in view.reads.iter().filter(|read| view.is_indirect(read)) {
                let Some(Constant { value }) = module.producer(read.tensor) else { continue };
                // Any other constant is expanded anew each time, and so has no address of its own.
                let is_stored = matches!(value.kind(), AttributeKind::DenseResource { .. });
                if !is_stored || module.ty(read.tensor).dtype() == Some(DType::Bool) {
                    continue;
                }
                let storage @ (_, bytes, _) = storage(module, value)?;
                if bytes >= MIN_BYTES && view.is_pointwise() {
                    lookups.entry(storage).or_default().push((view.op, read.op));
                }
            }
        }
        Ok(Tables(lookups))
    }

    /// Makes the lookups in `original` use `packed`, which holds it as the `panels` of `read`.
    pub fn share(
        &mut self,
        module: &mut Module,
        panels: &Panels,
        read: &Access,
        original: Attribute,
        packed: Attribute,
    ) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let storage @ (_, bytes, size) = storage(module, original)?;
        let Some(digits) = digits(panels, read, (bytes / size) as i64) else { return Ok(()) };
        for (nest, lookup) in self.0.remove(&storage).unwrap_or_default() {
            let view = NestView::of(module, nest).expect("it is a nest");
            let Some(lookup) = view.reads.iter().find(|it| it.op == lookup) else { continue };
            let digit =
                |&(stride, extent): &(i64, Expr)| lookup.offset().floor_div(stride).modulo(extent);
            let indices = panels.packed_index(&digits.iter().map(digit).collect::<Vec<_>>());
            let is_same_type =
                packed.ty().map(|it| it.element()) == Some(module.ty(lookup.tensor).element());
            if !is_same_type || indices.iter().any(|index| !index.is_known()) {
                continue;
            }
            let table = module.defining_op(lookup.tensor).expect("it is a constant");
            let tensor = Builder::before(module, table).value(Constant { value: packed });
            let mut body = Body::new(Builder::before(module, lookup.op), view.ranges.clone());
            let element = body.read(tensor, &indices);
            module.replace(lookup.op, &[element]);
            if !module.is_used(lookup.tensor) {
                module.erase(table);
            }
        }
        Ok(())
    }
}

/// The stride and extent of each of the panels' loops, if `read` visits each of `count` elements once.
fn digits(panels: &Panels, read: &Access, count: i64) -> Option<Vec<(i64, Expr)>> {
    let digit = |each: &Loop| Some((read.stride(each)?.as_constant()?, each.extent));
    let digits: Vec<(i64, Expr)> = panels.loops().map(digit).collect::<Option<_>>()?;
    let mut sorted = digits.clone();
    sorted.sort_by_key(|&(stride, _)| stride);
    let mut covered = 1;
    for (stride, extent) in sorted {
        if stride != covered {
            return None;
        }
        covered *= extent.as_constant()?;
    }
    if covered == count && read.offset().constant_term() == 0 { Some(digits) } else { None }
}
