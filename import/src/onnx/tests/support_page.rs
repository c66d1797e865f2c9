//! Keeps the operator tables of `docs/onnx.md` true. `RT_BLESS=1` rewrites them.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::onnx::ops::{self, Operator};
use crate::testing::check_generated;

#[test]
fn the_support_page_lists_every_operator() {
    check_generated("onnx.md", &tables());
}

fn tables() -> String {
    let mut domains: BTreeMap<&str, BTreeMap<&str, &Operator>> = BTreeMap::new();
    for operator in ops::all() {
        let earlier = domains.entry(operator.domain()).or_default().insert(operator.name, operator);
        assert!(earlier.is_none(), "{} is listed twice", operator.name);
    }
    let mut text = String::new();
    for (domain, operators) in domains {
        let title = if domain.is_empty() { "ai.onnx" } else { domain };
        writeln!(text, "\n### {title} ({})\n", operators.len()).unwrap();
        text += "| Operator | Attributes | Refused |\n|---|---|---|\n";
        for (name, operator) in operators {
            let attributes = Vec::from_iter(operator.attributes()).join(", ");
            writeln!(text, "| {name} | {attributes} | {} |", operator.limits).unwrap();
        }
    }
    text += "\n### Not supported\n\n| Why | Operators of ai.onnx |\n|---|---|\n";
    for (reason, names) in crate::onnx::support::REFUSED {
        assert!(
            names.split(' ').all(|name| ops::find("", name).is_none()),
            "one of {names} is supported"
        );
        writeln!(text, "| {reason} | {} |", names.replace(' ', ", ")).unwrap();
    }
    text
}
