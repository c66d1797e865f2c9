//! The blobs that `dense_resource` attributes name.

use std::collections::BTreeMap;

use rt_tensor::{Blob, DType, Tensor};
use rustc_hash::FxHashSet;

use super::Module;
use crate::{Advice, Attribute, AttributeKind, Diagnostic, Expr, Fix, Name, Result, Type};

/// A tensor of at most this many elements reads better inline than as a weight.
const MAX_INLINE_ELEMENTS: usize = 16;

/// The most that a splat may grow to when its elements are needed.
const MAX_SPLAT_BYTES: usize = 1 << 31;

#[derive(Clone, Default)]
pub(super) struct Weights {
    blobs: BTreeMap<Name, Blob>,
    /// The names that the text used. One whose bytes were elided must not come to mean others.
    reserved: FxHashSet<Name>,
    /// The weights that were named where no pass looks, such as in a type or in opaque text.
    pinned: FxHashSet<Name>,
    /// The next suffix to try, so that many weights with one hint do not search from the start.
    next_suffix: BTreeMap<Name, usize>,
    /// The alignments that the text asked for.
    alignments: BTreeMap<Name, u32>,
    resources: Vec<Resource>,
}

/// An entry of a file's `{-# ... #-}` section that is not a weight.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Whether it is under `external_resources`, and not `dialect_resources`.
    pub is_external: bool,
    /// The dialect or tool that it belongs to.
    pub group: Name,
    /// Its name.
    pub key: Name,
    /// A string or a bool.
    pub value: Attribute,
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
        let data = if dtype == DType::Bool && data.iter().any(|&byte| byte > 1) {
            Blob::new(Vec::from_iter(data.iter().map(|&byte| byte.min(1))))
        } else {
            data
        };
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

    /// A copy that keeps no weight of more than `bytes` alive. It is as if those had been elided.
    pub fn without_weights_over(&self, bytes: usize) -> Module {
        let mut copy = self.clone();
        copy.weights.blobs.retain(|_, blob| blob.len() <= bytes);
        // A small weight may be part of a block that holds large ones.
        for blob in copy.weights.blobs.values_mut() {
            *blob = Blob::new(blob.to_vec());
        }
        copy
    }

    /// Sets the bytes of the weight called `name`.
    pub fn set_weight(&mut self, name: Name, data: Blob) {
        self.weights.blobs.insert(name, data);
    }

    /// Keeps new weights from being called `name`.
    #[doc(hidden)]
    pub fn reserve_weight_name(&mut self, name: Name) {
        self.weights.reserved.insert(name);
    }

    /// Keeps for good the weights that [`Module::used_weights`] does not find now.
    #[doc(hidden)]
    pub fn pin_unseen_weights(&mut self) {
        self.weights.pinned = self.unused_weights();
    }

    /// The alignment that the text states for the weight called `name`.
    #[doc(hidden)]
    pub fn weight_alignment(&self, name: Name) -> u32 {
        self.weights.alignments.get(&name).copied().unwrap_or(Blob::ALIGNMENT as u32)
    }

    /// Sets the alignment that the text states for the weight called `name`.
    #[doc(hidden)]
    pub fn set_weight_alignment(&mut self, name: Name, alignment: u32) {
        self.weights.alignments.insert(name, alignment);
    }

    /// The resources that are not weights, in the order in which they print.
    pub fn resources(&self) -> &[Resource] {
        &self.weights.resources
    }

    /// The same, to change them.
    pub fn resources_mut(&mut self) -> &mut Vec<Resource> {
        &mut self.weights.resources
    }

    /// The name and type of each weight that an op names, in order of first use.
    pub fn used_weights(&self) -> Vec<(Name, Type)> {
        let (mut seen, mut used) = (FxHashSet::default(), Vec::new());
        for op in self.walk(self.root) {
            for (_, value) in
                self.properties(op).entries().iter().chain(self.attributes(op).entries())
            {
                value.walk(&mut |attribute| {
                    if let AttributeKind::DenseResource { name, ty } = attribute.kind()
                        && seen.insert(*name)
                    {
                        used.push((*name, *ty));
                    }
                });
            }
        }
        used
    }

    /// Frees the weights that no op names.
    pub fn drop_unused_weights(&mut self) {
        for name in self.unused_weights() {
            if !self.weights.pinned.contains(&name) {
                self.weights.blobs.remove(&name);
            }
        }
    }

    fn unused_weights(&self) -> FxHashSet<Name> {
        let mut unused: FxHashSet<Name> = self.weights.blobs.keys().copied().collect();
        // A module without weights is spared the walk.
        if !unused.is_empty() {
            self.used_weights().iter().for_each(|(name, _)| _ = unused.remove(name));
        }
        unused
    }

    fn fresh_weight_name(&mut self, hint: Name) -> Name {
        let Weights { blobs, reserved, next_suffix, .. } = &mut self.weights;
        let suffix = next_suffix.entry(hint).or_default();
        loop {
            let name = if *suffix == 0 { hint } else { Name::new(&format!("{hint}_{suffix}")) };
            *suffix += 1;
            if !blobs.contains_key(&name) && !reserved.contains(&name) {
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
    if size <= MAX_SPLAT_BYTES { Some(Blob::filled(size, fill)) } else { None }
}

fn missing_weight(name: Name) -> Diagnostic {
    Diagnostic::error("weights::elided", format!("the weight `{name}` is not in this file"))
        .with_help(Advice::new(
            "it was elided when this text was printed; write the dump with ",
            Fix::KeepWeights,
            "",
        ))
}
