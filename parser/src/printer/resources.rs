//! The `{-# ... #-}` section, which holds the weights.

use std::io::{self, Write};

use rt_ir::syntax::spelling::write_keyword_or_string;
use rt_ir::{Attribute, Module, Name, Op};
use rt_tensor::Blob;

use super::PrintOptions;

/// Weights are encoded in pieces that stay in the cache.
const CHUNK_BYTES: usize = 1 << 16;

struct Entry<'m> {
    section: &'static str,
    group: Name,
    key: Name,
    content: Content<'m>,
}

enum Content<'m> {
    Weight(&'m Blob),
    Other(Attribute),
}

/// Writes the `weights` that `op` names, and if it is the root, the module's other resources.
pub(super) fn write(
    out: &mut dyn Write,
    module: &Module,
    op: Op,
    weights: &[Name],
    options: &PrintOptions,
) -> io::Result<()> {
    // The quotes, the `0x` and the alignment come before two digits for each byte.
    let is_short = |blob: &&Blob| {
        options.elide_resources_above.is_none_or(|limit| 12 + 2 * blob.len() <= limit)
    };
    let weights = weights.iter().filter_map(|&key| {
        let content = Content::Weight(module.weight(key).filter(is_short)?);
        Some(Entry { section: "dialect_resources", group: "builtin".into(), key, content })
    });
    let others = module.resources().iter().filter(|_| op == module.root()).map(|resource| Entry {
        section: if resource.is_external { "external_resources" } else { "dialect_resources" },
        group: resource.group,
        key: resource.key,
        content: Content::Other(resource.value),
    });
    let mut entries: Vec<_> = weights.chain(others).collect();
    if entries.is_empty() {
        return Ok(());
    }
    entries.sort_by_key(|entry| entry.section);
    out.write_all(b"\n{-#\n")?;
    separated(out, entries.chunk_by(|a, b| a.section == b.section), |out, section| {
        writeln!(out, "  {}: {{", section[0].section)?;
        separated(out, section.chunk_by(|a, b| a.group == b.group), |out, group| {
            writeln!(out, "    {}: {{", spelt(group[0].group))?;
            separated(out, group, |out, entry| write_entry(out, module, entry))?;
            out.write_all(b"    }")
        })?;
        out.write_all(b"  }")
    })?;
    out.write_all(b"#-}\n")
}

fn write_entry(out: &mut dyn Write, module: &Module, entry: &Entry) -> io::Result<()> {
    write!(out, "      {}: ", spelt(entry.key))?;
    let blob = match entry.content {
        Content::Weight(blob) => blob,
        Content::Other(value) => return write!(out, "{value}"),
    };
    write!(
        out,
        "\"0x{}",
        const_hex::encode_upper(module.weight_alignment(entry.key).to_le_bytes())
    )?;
    let mut buffer = vec![0; 2 * blob.len().min(CHUNK_BYTES)];
    for chunk in blob.chunks(CHUNK_BYTES) {
        let digits = &mut buffer[..2 * chunk.len()];
        const_hex::encode_to_slice_upper(chunk, digits)
            .expect("there are two digits for each byte");
        out.write_all(digits)?;
    }
    out.write_all(b"\"")
}

/// Writes each item on lines of its own, with commas between.
fn separated<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    each: impl Fn(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    let mut items = items.into_iter().peekable();
    while let Some(item) = items.next() {
        each(out, item)?;
        out.write_all(if items.peek().is_some() { b",\n" } else { b"\n" })?;
    }
    Ok(())
}

fn spelt(name: Name) -> String {
    let mut text = String::new();
    write_keyword_or_string(&mut text, &name);
    text
}
