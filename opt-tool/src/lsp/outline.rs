//! The outline: each symbol, with the values that are defined directly in it.

use std::collections::HashMap;

use lsp_types::{DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse, SymbolKind};
use rt_ir::{Module, Op, Traits};
use rt_parser::OpText;

use super::analysis::Analysis;

pub fn outline(analysis: &Analysis, _: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let mut entries = Vec::new();
    for part in &analysis.parts {
        let texts = part.ops.iter().map(|text| (text.op, text)).collect();
        let outliner = Outliner { analysis, module: &part.module, texts };
        entries.extend(outliner.children(part.module.root()));
    }
    Some(entries.into())
}

struct Outliner<'a> {
    analysis: &'a Analysis<'a>,
    module: &'a Module,
    texts: HashMap<Op, &'a OpText>,
}

impl Outliner<'_> {
    fn children(&self, parent: Op) -> Vec<DocumentSymbol> {
        let ops = self.module.inner_blocks(parent).flat_map(|block| self.module.ops(block));
        ops.filter_map(|op| self.entry(op)).collect()
    }

    fn entry(&self, op: Op) -> Option<DocumentSymbol> {
        let (module, text) = (self.module, self.texts.get(&op)?);
        let is_scope = module.has_traits(op, Traits::ISOLATED);
        let result = module.results(op).next().and_then(|result| module.written_name(result));
        let (name, kind) = match (module.symbol_name(op), result) {
            (Some(name), _) if module.has_traits(op, Traits::FUNCTION) => {
                (format!("@{name}"), SymbolKind::FUNCTION)
            }
            (Some(name), _) => (format!("@{name}"), SymbolKind::MODULE),
            (None, Some(name)) if module.has_traits(op, Traits::CONSTANT) => {
                (format!("%{name}"), SymbolKind::CONSTANT)
            }
            (None, Some(name)) => (format!("%{name}"), SymbolKind::VARIABLE),
            (None, None) if module.regions(op).is_empty() => return None,
            (None, None) => (module.op_name(op).into(), SymbolKind::NAMESPACE),
        };
        #[expect(deprecated, reason = "the struct has no other constructor")]
        Some(DocumentSymbol {
            name,
            detail: Some(module.op_name(op).into()),
            kind,
            tags: None,
            deprecated: None,
            range: self.analysis.lines.range(text.whole),
            selection_range: self.analysis.lines.range(text.name),
            children: is_scope.then(|| self.children(op)),
        })
    }
}
