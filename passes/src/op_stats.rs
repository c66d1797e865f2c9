//! `--print-op-stats`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rt_ir::{Module, Op, Result};

use crate::{Pass, PassContext, PassInfo, PassOption};

pub(crate) const PRINT_OP_STATS: PassInfo = PassInfo {
    name: "print-op-stats",
    doc: "Prints how many ops there are of each name, to standard error.",
    options: &[PassOption { name: "json", default: "false", doc: "Print a JSON object." }],
    create: |options| Ok(Box::new(OpStats { as_json: options.get("json")? })),
};

struct OpStats {
    as_json: bool,
}

impl Pass for OpStats {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut counts = BTreeMap::<_, usize>::new();
        for op in module.walk(root) {
            *counts.entry(module.op_name(op)).or_default() += 1;
        }
        let text = if self.as_json { json(&counts) } else { table(&counts) };
        // Nobody is left to tell if standard error is closed.
        _ = io::stderr().write_all(text.as_bytes());
        Ok(())
    }
}

fn json(counts: &BTreeMap<&str, usize>) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    let lines = counts.iter().map(|(name, count)| {
        format!("  \"{}\" : {count}", name.chars().map(escape).collect::<String>())
    });
    format!("{{\n{}\n}}\n", lines.collect::<Vec<_>>().join(",\n"))
}

/// Upstream's layout, with the names lined up on their first dot.
fn table(counts: &BTreeMap<&str, usize>) -> String {
    let parts = |name: &str| {
        let (dialect, op) = name.split_at(name.find('.').map_or(0, |dot| dot + 1));
        (dialect.escape_debug().to_string(), op.escape_debug().to_string())
    };
    let rows: Vec<_> = counts.iter().map(|(name, count)| (parts(name), count)).collect();
    let left = rows.iter().map(|((dialect, _), _)| dialect.len()).max().unwrap_or(0);
    let right = rows.iter().map(|((_, op), _)| op.len()).max().unwrap_or(0);
    let lines = rows
        .iter()
        .map(|((dialect, op), count)| format!("  {dialect:>left$}{op:right$} , {count}\n"));
    format!("Operations encountered:\n-----------------------\n{}", lines.collect::<String>())
}
