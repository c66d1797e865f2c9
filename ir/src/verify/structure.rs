//! Blocks, terminators, successors and symbol tables.

use rustc_hash::FxHashMap;

use super::MAX_NESTING;
use crate::{Block, Diagnostic, Module, Op, Region, Result, Traits};

/// Checks where `op` stands in its block, and the shape of its regions.
pub fn check(module: &Module, op: Op) -> Result<()> {
    let name = module.op_name(op);
    let ends_block = module.has_traits(op, Traits::TERMINATOR) || !module.successors(op).is_empty();
    if let Some(next) = module.next_op(op).filter(|_| ends_block) {
        return Err(Diagnostic::error(
            "verify::terminator",
            format!("`{name}` must be the last op of its block"),
        )
        .with_label(module.location(op), "this ends the block")
        .with_label(module.location(next), "but this follows it"));
    }
    for &successor in module.successors(op) {
        check_successor(module, op, successor)?;
    }
    if !module.regions(op).is_empty() && module.ancestors(op).nth(MAX_NESTING).is_some() {
        return Err(Diagnostic::error(
            "verify::region",
            format!("regions nest over {MAX_NESTING} deep"),
        )
        .with_label(module.location(op), "the limit is reached here"));
    }
    module.regions(op).iter().try_for_each(|&region| check_region(module, op, region))
}

fn check_successor(module: &Module, op: Op, successor: Block) -> Result<()> {
    let own_region = module.parent_block(op).and_then(|block| module.parent_region(block));
    let fault = match module.parent_region(successor).filter(|&region| Some(region) == own_region) {
        None => "a branch cannot leave its region",
        Some(region) if module.entry_block(region) == successor => {
            "nothing may branch to the entry block of a region"
        }
        Some(_) => return Ok(()),
    };
    Err(Diagnostic::error("verify::successor", fault)
        .with_label(module.location(op), "this branch does"))
}

fn check_region(module: &Module, op: Op, region: Region) -> Result<()> {
    let (name, blocks) = (module.op_name(op), module.blocks(region));
    if module.has_traits(op, Traits::SINGLE_BLOCK) && blocks.len() != 1 {
        return Err(Diagnostic::error(
            "verify::region",
            format!("a region of `{name}` must have one block"),
        )
        .with_label(module.location(op), format!("this one has {}", blocks.len())));
    }
    let is_unregistered = module.kind(op).info().is_none();
    if blocks.len() == 1 && (is_unregistered || module.has_traits(op, Traits::NO_TERMINATOR)) {
        return Ok(());
    }
    for &block in blocks {
        let missing = || {
            Diagnostic::error(
                "verify::terminator",
                format!("a block of `{name}` has no terminator"),
            )
        };
        match module.last_op(block) {
            None => return Err(missing().with_label(module.location(op), "the block is empty")),
            Some(last) if may_be_terminator(module, last) => {}
            Some(last) => {
                return Err(missing().with_label(module.location(last), "it ends with this op"));
            }
        }
    }
    Ok(())
}

fn may_be_terminator(module: &Module, op: Op) -> bool {
    module.kind(op).info().is_none_or(|info| info.traits.contains(Traits::TERMINATOR))
}

/// An error for each symbol that `table`, if it is a symbol table, defines a second time.
pub fn duplicate_symbols(module: &Module, table: Op) -> Vec<Diagnostic> {
    if !module.has_traits(table, Traits::SYMBOL_TABLE) {
        return Vec::new();
    }
    let mut defined = FxHashMap::default();
    let blocks = module.regions(table).iter().flat_map(|&region| module.blocks(region));
    let duplicates = blocks.flat_map(|&block| module.ops(block)).filter_map(|op| {
        let name = module.symbol_name(op)?;
        let first = *defined.entry(name).or_insert(op);
        (first != op).then(|| {
            Diagnostic::error("verify::symbol", format!("redefinition of symbol `@{name}`"))
                .with_label(module.location(op), "defined again here")
                .with_label(module.location(first), "first defined here")
        })
    });
    duplicates.take(super::MAX_ERRORS).collect()
}
