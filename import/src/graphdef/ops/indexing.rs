//! Gathers, scatters, and choosing elements by their values.

use rt_dialects::graph::{ScatterKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, extents};
use crate::compose::diagonal::{diagonal_matrices, diagonal_of, with_diagonal};
use crate::compose::indexing::{Rows, gather_in_batches};
use crate::compose::select::{Unique, true_positions, unravel};
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, unsupported};

const POLICY: &str = "bad_indices_policy";
const IGNORING: &str = "Ignoring bad indices";

macro_rules! scatter {
    ($name:literal, $kind:ident) => {
        op($name, 3, |b, node| scatter(b, node, ScatterKind::$kind, node.first()?))
            .with(POLICY)
            .limits(IGNORING)
    };
}

pub const OPERATORS: &[Operator] = &[
    op("Gather", 2, |b, node| {
        let indices = b.not_negative(node.input(1)?, "indices");
        Ok(b.gather(node.input(0)?, 0, indices))
    })
    .with("validate_indices"),
    op("GatherNd", 2, |b, node| Ok(rows(b, node, node.first()?)?.gather(b)))
        .with(POLICY)
        .limits(IGNORING),
    op("GatherV2", 3, gather).with("batch_dims"),
    op("MatrixDiag", 1, |b, node| Ok(diagonal_matrices(b, node.input(0)?))),
    op("MatrixDiagPart", 1, diagonal_part),
    op("MatrixDiagPartV3", 3, diagonal_part).with("align").limits("Bands of diagonals"),
    op("MatrixDiagV3", 5, from_diagonal)
        .with("align")
        .limits("Other diagonals than the main one, and other shapes than square"),
    op("MatrixSetDiag", 2, set_diagonal),
    op("MatrixSetDiagV3", 3, set_diagonal)
        .with("align")
        .limits("Other diagonals than the main one"),
    op("ScatterNd", 3, |b, node| {
        let ([indices, updates], shape) = (node.first()?, node.sizes(b, 2)?);
        let zeros = b.zeros(extents![shape], b.dtype(updates));
        let kind =
            if b.dtype(updates) == DType::Bool { ScatterKind::Max } else { ScatterKind::Add };
        scatter(b, node, kind, [zeros, indices, updates])
    })
    .with(POLICY)
    .limits(IGNORING),
    scatter!("TensorScatterAdd", Add),
    scatter!("TensorScatterMax", Max),
    scatter!("TensorScatterMin", Min),
    scatter!("TensorScatterUpdate", Replace),
    op("TensorScatterSub", 3, |b, node| {
        let [data, indices, updates] = node.first()?;
        let negated = b.unary(UnaryKind::Neg, updates);
        scatter(b, node, ScatterKind::Add, [data, indices, negated])
    })
    .with(POLICY)
    .limits(IGNORING),
    multi("TopKV2", 2, top).with("sorted is_stable").gives("values indices"),
    multi("Unique", 1, unique).with("out_idx").gives("y idx"),
    op("Where", 1, coordinates_of_true),
];

fn rows(b: &mut Builder, node: &Node, [data, indices]: [Value; 2]) -> Result<Rows> {
    node.choice(POLICY, &[("", ()), ("DEFAULT", ()), ("ERROR", ())])?;
    let indices = b.not_negative(indices, "indices");
    Rows::by_tuple(b, data, indices, 0)
}

fn scatter(
    b: &mut Builder,
    node: &Node,
    kind: ScatterKind,
    [data, indices, updates]: [Value; 3],
) -> Result<Value> {
    let table = rows(b, node, [data, indices])?.scatter(b, kind, updates);
    Ok(b.reshape_like(table, data))
}

fn gather(b: &mut Builder, node: &Node) -> Result<Value> {
    let axis = node.known(b, 2, "axis")?;
    let operands = [node.input(0)?, b.not_negative(node.input(1)?, "indices")];
    gather_in_batches(b, operands, axis, node.get_or("batch_dims", 0)?)
}

fn top(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (x, count) = (node.input(0)?, node.sizes(b, 1)?);
    let indices = b.top_k(x, count, -1, true);
    let values = Rows::by_element(b, x, indices, -1)?.gather(b);
    Ok(vec![values, node.cast(b, indices, "index_type", DType::I32)?])
}

fn unique(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let x = node.input(0)?;
    let rows = b.trailing_ones(x, 1);
    let Unique { first, inverse, .. } = Unique::of(b, rows, false)?;
    Ok(vec![b.gather(x, 0, first), node.cast(b, inverse, "out_idx", DType::I32)?])
}

/// The one diagonal that input `index` numbers. The first versions of these ops have the main one.
fn which_diagonal(b: &mut Builder, node: &Node, index: usize) -> Result<i64> {
    let Some(offsets) = node.optional(index) else { return Ok(0) };
    let mut offsets = b.known_ints(offsets, "diagonal")?;
    offsets.dedup();
    match offsets[..] {
        [only] if i32::try_from(only).is_ok() => Ok(only),
        _ => Err(unsupported("it has a band of diagonals")),
    }
}

fn diagonal_part(b: &mut Builder, node: &Node) -> Result<Value> {
    let offset = which_diagonal(b, node, 1)?;
    Ok(diagonal_of(b, node.input(0)?, offset))
}

fn set_diagonal(b: &mut Builder, node: &Node) -> Result<Value> {
    if which_diagonal(b, node, 2)? != 0 {
        return Err(unsupported("it sets another diagonal than the main one"));
    }
    Ok(with_diagonal(b, node.input(0)?, node.input(1)?))
}

fn from_diagonal(b: &mut Builder, node: &Node) -> Result<Value> {
    let [diagonal, _, rows, columns, fill] = node.first()?;
    if which_diagonal(b, node, 1)? != 0
        || [rows, columns].map(|count| b.known_int(count)) != [Some(-1); 2]
    {
        return Err(unsupported(
            "it has another diagonal than the main one, or a shape of its own",
        ));
    }
    let square = diagonal_matrices(b, diagonal);
    let filled = b.broadcast_like(fill, square);
    Ok(with_diagonal(b, filled, diagonal))
}

fn coordinates_of_true(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let (flags, count) = (b.cast(x, DType::Bool), b.volume(x, 0, END));
    let flags = b.reshape(flags, extents![count]);
    let positions = true_positions(b, flags);
    let coordinates = unravel(b, positions, x)?;
    if coordinates.is_empty() {
        let found = b.extent(positions, 0);
        return Ok(b.zeros(extents![found, 0], DType::I64));
    }
    Ok(b.stack(&coordinates, 1))
}
