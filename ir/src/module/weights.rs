//! The blobs that `dense_resource` attributes name.

use std::collections::BTreeMap;

use rt_runtime::{Blob, Tensor};
use rustc_hash::FxHashSet;

use super::Module;
use crate::{Attribute, AttributeKind, Diagnostic, Expr, Name, Result, Type};

/// A tensor of at most this many elements reads better inline than as a weight.
const MAX_INLINE_ELEMENTS: usize = 16;

/// The most that a splat may grow to when its elements are needed.
const MAX_SPLAT_BYTES: usize = 1 << 31;

#[derive(Clone, Default)]
pub(super) struct Weights {
    blobs: BTreeMap<Name, Blob>,
    /// The next suffix to try, so that many weights with one hint do not search from the start.
    next_suffix: BTreeMap<Name, usize>,
}

impl Module {
    /// An attribute holding `tensor`: inline if it is small, else a weight named after `hint`.
    pub fn tensor_attribute(&mut self, hint: &str, tensor: &Tensor) -> Attribute {
        let shape: Vec<_> = tensor.shape().iter().map(|&dim| Expr::from(dim as i64)).collect();
        let ty = Type::tensor(shape, tensor.dtype().into());
        if tensor.element_count() <= MAX_INLINE_ELEMENTS {
            return Attribute::new(AttributeKind::Dense { ty, data: tensor.data().to_vec() });
        }
        let name = self.fresh_weight_name(hint.into());
        self.set_weight(name, tensor.data().clone());
        Attribute::new(AttributeKind::DenseResource { ty, name })
    }

    /// The elements of a `dense` or `dense_resource` attribute.
    pub fn tensor(&self, attribute: Attribute) -> Result<Tensor> {
        let malformed = |why: &str| Diagnostic::error("weights::malformed", why);
        let (ty, data) = match attribute.kind() {
            AttributeKind::Dense { ty, data } => (ty, Blob::new(data.as_slice())),
            AttributeKind::DenseResource { ty, name } => {
                (ty, self.weight(*name).ok_or_else(|| missing_weight(*name))?.clone())
            }
            _ => return Err(malformed("this constant is not a dense tensor")),
        };
        let (Some(dtype), Some(shape)) = (ty.dtype(), ty.static_shape()) else {
            return Err(malformed(&format!("a constant of type {ty} cannot be computed with")));
        };
        let is_splat =
            matches!(attribute.kind(), AttributeKind::Dense { .. }) && data.len() == dtype.size();
        let size = data.len();
        let data = if is_splat { repeat(&data, &shape) } else { Some(data) };
        let data = data.ok_or_else(|| malformed(&format!("a {ty} is too large to hold")))?;
        Tensor::new(dtype, shape, data)
            .ok_or_else(|| malformed(&format!("{size} bytes are not the size of a {ty}")))
    }

    /// The bytes of the weight called `name`, unless they were elided.
    pub fn weight(&self, name: Name) -> Option<&Blob> {
        self.weights.blobs.get(&name)
    }

    /// Every weight, sorted by name.
    pub fn weights(&self) -> impl Iterator<Item = (Name, &Blob)> {
        self.weights.blobs.iter().map(|(&name, blob)| (name, blob))
    }

    /// Sets the bytes of the weight called `name`.
    pub fn set_weight(&mut self, name: Name, data: Blob) {
        self.weights.blobs.insert(name, data);
    }

    /// Frees the weights that no op names.
    pub fn drop_unused_weights(&mut self) {
        let mut used = FxHashSet::default();
        let mut pending = Vec::new();
        for op in self.walk(self.root) {
            let entries = self.properties(op).entries().iter().chain(self.attributes(op).entries());
            pending.extend(entries.map(|&(_, attribute)| attribute));
            while let Some(attribute) = pending.pop() {
                match attribute.kind() {
                    AttributeKind::DenseResource { name, .. } => _ = used.insert(*name),
                    AttributeKind::Array(items) => pending.extend(items),
                    AttributeKind::Dictionary(inner) => {
                        pending.extend(inner.entries().iter().map(|&(_, attribute)| attribute));
                    }
                    _ => {}
                }
            }
        }
        self.weights.blobs.retain(|name, _| used.contains(name));
    }

    fn fresh_weight_name(&mut self, hint: Name) -> Name {
        let Weights { blobs, next_suffix } = &mut self.weights;
        let suffix = next_suffix.entry(hint).or_default();
        loop {
            let name = if *suffix == 0 { hint } else { Name::new(&format!("{hint}_{suffix}")) };
            *suffix += 1;
            if !blobs.contains_key(&name) {
                return name;
            }
        }
    }
}

fn repeat(element: &[u8], shape: &[usize]) -> Option<Blob> {
    let size = shape.iter().try_fold(element.len(), |size, &dim| size.checked_mul(dim))?;
    let fill = |bytes: &mut [u8]| {
        bytes.chunks_exact_mut(element.len()).for_each(|chunk| chunk.copy_from_slice(element));
    };
    (size <= MAX_SPLAT_BYTES).then(|| Blob::filled(size, fill))
}

fn missing_weight(name: Name) -> Diagnostic {
    Diagnostic::error("weights::elided", format!("the weight `{name}` is not in this file"))
        .with_help("weights are elided on a terminal; write the dump with `-o FILE` to keep them")
}
