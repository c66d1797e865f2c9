//! Counting runs of tokens.

use rt_dialects::graph::{ReduceKind, ScatterKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::ml::rows;
use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::patches::Taps;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("TfIdfVectorizer", 1, count_grams)
        .with("max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s pool_strings weights")
        .limits("strings"),
];

/// The longest gram, and the widest gap in one. Each combination is built as its own ops.
const MAX_GRAM_SPAN: i64 = 16;

fn count_grams(b: &mut Builder, node: &Node) -> Result<Value> {
    let pool: Vec<i64> =
        node.get("pool_int64s")?.ok_or_else(|| unsupported("its grams are strings"))?;
    let (starts, places) = (node.ints("ngram_counts")?, node.ints("ngram_indexes")?);
    let (lengths, skips) = (
        node.positive("min_gram_length")?..=node.positive("max_gram_length")?,
        node.require::<i64>("max_skip_count")?,
    );
    if skips.max(starts.len() as i64) > MAX_GRAM_SPAN {
        return Err(unsupported(format!("its grams are over {MAX_GRAM_SPAN} long or apart")));
    }
    let tokens = rows(b, node.input(0)?)?;
    let (tokens, batch) = (b.cast(tokens, DType::I64), b.extent(tokens, 0));
    let mut counts = Vec::new();
    for (length, &start) in (1..).zip(&starts) {
        let end = starts.get(length as usize).map_or(pool.len(), |&end| end as usize);
        let grams = pool
            .get(start as usize..end)
            .ok_or_else(|| invalid("its `ngram_counts` do not fit its pool"))?;
        let (number, grams) = (grams.len() as i64 / length, b.ints(grams));
        let grams = b.reshape(grams, extents![number, length]);
        let mut count = b.zeros(extents![batch, number], DType::F32);
        let widest = if length == 1 { 1 } else { skips + 1 };
        for dilation in (1..=widest).filter(|_| lengths.contains(&length)) {
            let windows = Taps { count: length, stride: 1, dilation }.unfold(b, tokens, 1);
            let windows = b.unsqueeze(windows, &[2]);
            let is_same = b.equal(windows, grams);
            let is_match = b.reduce(ReduceKind::Min, is_same, Over::Axes(&[3]), false);
            let matches = b.cast(is_match, DType::F32);
            let found = b.sum(matches, Over::Axes(&[1]), false);
            count = b.add(count, found);
        }
        counts.push(b.transpose(count, &[1, 0]));
    }
    let width = places.iter().max().map_or(0, |last| last.saturating_add(1));
    let (zeros, places, counts) =
        (b.zeros(extents![width, batch], DType::F32), b.ints(&places), b.concat(&counts, 0));
    let counts = b.scatter(ScatterKind::Add, zeros, places, counts);
    let mut scores = b.transpose(counts, &[1, 0]);

    let mode: &str = node.require("mode")?;
    if mode == "IDF" {
        scores = b.min(scores, 1);
    }
    if let Some(weights) = node.get::<Vec<f64>>("weights")?
        && mode != "TF"
    {
        let weights = b.floats(&weights);
        scores = b.mul(scores, weights);
    }
    Ok(if b.rank(node.input(0)?)? == 1 { b.squeeze(scores, &[0]) } else { scores })
}
