//! Turns a constant's stored bytes into a tensor: as they are, unpacked or made dense.

use rt_runtime::{Blob, Tensor};

use super::flatbuffer::Table;
use super::model::Declaration;
use crate::compose::codes::Codes;
use crate::refusal::{Result, invalid, unsupported};

/// The most bytes that a sparse weight may fill. No dense one can be larger in a FlatBuffer.
const MAX_DENSE_BYTES: usize = 1 << 31;

/// Twice the rank of a filter, since blocks can split every axis, with some to spare.
const MAX_LEVELS: usize = 16;

pub fn tensor(declaration: &Declaration, stored: Blob) -> Result<Tensor> {
    let (dtype, shape) = (declaration.dtype()?, declaration.shape()?);
    let size = shape.iter().try_fold(dtype.size(), |size, &extent| size.checked_mul(extent));
    let size = size.ok_or_else(|| invalid("its shape is too large"))?;
    let bytes = match (declaration.packed_bits()?, declaration.sparsity()?) {
        (None, None) => stored.slice(0..size),
        (Some(_), None) => Some(codes(declaration, stored.clone())?.widened().data().clone()),
        (None, Some(sparsity)) if size <= MAX_DENSE_BYTES => {
            let dense = Sparse::new(sparsity, &shape)?.densify(&stored, dtype.size(), size);
            Some(dense.ok_or_else(|| invalid("its sparse indices do not fit its shape and data"))?)
        }
        (_, Some(_)) => return Err(unsupported("it is sparse, and packed or over 2 GB")),
    };
    bytes.and_then(|bytes| Tensor::new(dtype, shape.clone(), bytes)).ok_or_else(|| {
        invalid(format!("its {} bytes are too few for {dtype} of shape {shape:?}", stored.len()))
    })
}

/// The integers of 8 bits or fewer in `stored`, as they are.
pub fn codes(declaration: &Declaration, stored: Blob) -> Result<Codes> {
    let (shape, encoding) = (declaration.shape()?, declaration.encoding()?);
    let encoding =
        encoding.ok_or_else(|| unsupported("its blocks hold integers of over 8 bits"))?;
    let count = shape.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent));
    match count.and_then(|count| stored.slice(0..count.div_ceil(encoding.per_byte() as usize))) {
        Some(data) => Ok(Codes { encoding, shape, data }),
        None => {
            Err(invalid(format!("its {} bytes are too few for the shape {shape:?}", stored.len())))
        }
    }
}

/// A tree with a level for each axis and each axis of its blocks, whose leaves are stored.
struct Sparse {
    levels: Vec<Level>,
}

struct Level {
    extent: usize,
    /// How many elements of the dense tensor one step along this level passes.
    stride: usize,
    /// Unless the level is dense: where each parent's children start, and each child's position.
    compressed: Option<(Vec<usize>, Vec<usize>)>,
}

impl Sparse {
    fn new(sparsity: Table, shape: &[usize]) -> Result<Self> {
        let (order, blocked) = (sparsity.scalars::<u32>(0)?, sparsity.scalars::<u32>(1)?);
        let metadata = sparsity.tables(2)?;
        let misfit = || invalid("its sparse layout does not fit its shape");
        let count = shape.len() + blocked.len();
        let level_of = |axis: usize| order.iter().position(|&listed| listed as usize == axis);
        if count > MAX_LEVELS || order.len() != count || metadata.len() != count {
            return Err(misfit());
        }
        if shape.contains(&0) || (0..count).any(|axis| level_of(axis).is_none()) {
            return Err(misfit());
        }

        let stride = |axis: usize| shape[axis + 1..].iter().product();
        let mut axes = Vec::from_iter((0..shape.len()).map(|axis| (shape[axis], stride(axis))));
        for axis in blocked {
            let level = level_of(axes.len()).ok_or_else(misfit)?;
            let block = metadata[level].scalar_or_zero::<u32>(1)? as usize;
            let divides = |(extent, _): &&mut (usize, usize)| extent.is_multiple_of(block);
            let outer = axes.get_mut(axis as usize).filter(divides).ok_or_else(misfit)?;
            let inner = (block, outer.1);
            *outer = (outer.0 / block, outer.1 * block);
            axes.push(inner);
        }
        let level = |(&axis, metadata): (&u32, &Table)| {
            let (extent, stride) = axes[axis as usize];
            let compressed = match metadata.scalar_or_zero::<u8>(0)? {
                0 => None,
                _ => Some((indices(metadata, 2)?, indices(metadata, 4)?)),
            };
            Ok(Level { extent, stride, compressed })
        };
        Ok(Self { levels: order.iter().zip(&metadata).map(level).collect::<Result<_>>()? })
    }

    fn densify(&self, stored: &[u8], width: usize, size: usize) -> Option<Blob> {
        // The dense position of each node of the current level.
        let mut positions = vec![0];
        for Level { extent, stride, compressed } in &self.levels {
            let mut next = Vec::new();
            for (parent, start) in positions.into_iter().enumerate() {
                let Some((bounds, children)) = compressed else {
                    if next.len() + extent > stored.len().max(self.most_parents()) {
                        return None;
                    }
                    next.extend((0..*extent).map(|at| start + at * stride));
                    continue;
                };
                for child in children.get(*bounds.get(parent)?..*bounds.get(parent + 1)?)? {
                    if child >= extent {
                        return None;
                    }
                    next.push(start + child * stride);
                }
            }
            positions = next;
        }
        let stored = stored.get(..positions.len() * width)?;
        Blob::try_filled(size, |dense| {
            dense.fill(0);
            for (position, element) in positions.into_iter().zip(stored.chunks_exact(width)) {
                dense[position * width..][..width].copy_from_slice(element);
            }
        })
    }

    /// The most nodes that a level above a compressed one can have.
    fn most_parents(&self) -> usize {
        let compressed = self.levels.iter().filter_map(|level| level.compressed.as_ref());
        compressed.map(|(bounds, _)| bounds.len()).max().unwrap_or(0)
    }
}

/// A union of lists of integers, whose tag is at `field`.
fn indices(metadata: &Table, field: usize) -> Result<Vec<usize>> {
    let list = metadata.table(field + 1)?.ok_or_else(|| invalid("it lacks sparse indices"))?;
    Ok(match metadata.scalar_or_zero::<u8>(field)? {
        1 => list.scalars::<u32>(0)?.into_iter().map(|index| index as usize).collect(),
        2 => list.scalars::<u16>(0)?.into_iter().map(usize::from).collect(),
        _ => list.scalars::<u8>(0)?.into_iter().map(usize::from).collect(),
    })
}
