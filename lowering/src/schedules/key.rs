//! What stored schedules are found by. Files hold these, so a change here orphans their entries.

use std::fmt::Write;
use std::hash::Hasher;

use fnv::FnvHasher;
use rt_ir::{Attribute, AttributeKind, Module, Op, Traits, Value};
use rustc_hash::FxHashMap;

use super::SCHEDULE;
use crate::Target;
use crate::nests::symbols::{numbered, numbered_type, symbols};

/// A hash of the loops, accesses, arithmetic and types of `nest`. It does not depend on weights, on
/// the values of scalar constants, on any name, or on the schedules.
pub fn kernel_key(module: &Module, nest: Op) -> String {
    let symbols = symbols(module, nest);
    let (mut text, mut numbers) = (String::new(), FxHashMap::<Value, usize>::default());
    for op in module.walk(nest) {
        let depth = module.ancestors(op).take_while(|&outer| outer != nest).count();
        _ = write!(text, "\n{depth} {}", module.op_name(op));

        let arguments = module.inner_blocks(op).flat_map(|block| module.arguments(block));
        for value in module.operands(op).iter().chain(arguments).copied().chain(module.results(op))
        {
            let next = numbers.len();
            let number = *numbers.entry(value).or_insert(next);
            let kind = if module.constant(value).is_some() { "constant " } else { "" };
            _ = write!(text, " %{number}: {kind}{}", numbered_type(module.ty(value), &symbols));
        }

        for &(name, value) in module.properties(op).entries() {
            let value = match value.kind() {
                _ if name.as_str() == SCHEDULE || module.has_traits(op, Traits::CONSTANT) => {
                    continue;
                }
                AttributeKind::Exprs(exprs) => {
                    Attribute::new(AttributeKind::Exprs(numbered(exprs, &symbols)))
                }
                _ => value,
            };
            _ = write!(text, " {name} = {value}");
        }
    }
    format!("{:016x}", hash(&text))
}

/// The name of `target`. That of the host also says what kind of CPU it is.
pub fn target_key(target: &Target) -> String {
    match target {
        Target::Cpu(cpu) if cpu.tuning().is_none() => {
            let features: Vec<_> = cpu.features().collect();
            let text =
                format!("{} {} {} {}", cpu.triple, features.join(","), cpu.l1_bytes, cpu.l2_bytes);
            format!("{}-{:06x}", cpu.name, hash(&text) >> 40)
        }
        _ => target.name().into(),
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}
