//! What may be typed next.

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse, Documentation,
    TextEdit,
};
use rt_ir::Span;
use rt_ir::definition::OpInfo;
use rt_parser::Mention;

use super::analysis::{Analysis, Part};
use super::hover::{brief, markup, op_documentation};
use crate::listing::unindented;

pub fn completion(analysis: &Analysis, params: CompletionParams) -> Option<CompletionResponse> {
    let (offset, part) = analysis.at(params.text_document_position.position);
    let word = analysis.word_at(offset);
    let mut items = match analysis.text[word.range()].chars().next() {
        Some(sigil @ ('%' | '@' | '^' | '!' | '#')) => names(analysis, part, word, sigil),
        _ => match op_of_open_dictionary(analysis, word) {
            Some(info) => attributes(info),
            None => ops(analysis),
        },
    };
    // Editors differ on whether a sigil or a dot is part of a word.
    let range = analysis.lines.range(Span { start: word.start, end: offset });
    for item in &mut items {
        item.text_edit = Some(TextEdit::new(range, item.label.clone()).into());
    }
    Some(items.into())
}

fn names(analysis: &Analysis, part: &Part, word: Span, sigil: char) -> Vec<CompletionItem> {
    let spelling = |mention: &Mention| &analysis.text[mention.span.range()];
    let is_in_scope = |mention: &Mention| {
        mention.scope_end.is_none_or(|end| mention.span.end < word.start && word.start < end)
    };
    let mut items = Vec::new();
    for mention in part.mentions.iter().filter(|it| it.span == it.definition && it.span != word) {
        if spelling(mention).starts_with(sigil) && is_in_scope(mention) {
            let detail = mention.value.map(|value| brief(part.module.ty(value)));
            items.push(CompletionItem {
                detail,
                ..item(spelling(mention), CompletionItemKind::VARIABLE, None)
            });
        }
    }
    for info in
        analysis.settings.dialects.parametrics().iter().filter(|it| it.name.starts_with(sigil))
    {
        items.push(item(info.name, CompletionItemKind::STRUCT, Some(unindented(info.doc))));
    }
    items
}

/// The op on the line of `word`, if that is inside its `{`. The line cannot be parsed yet.
fn op_of_open_dictionary(analysis: &Analysis, word: Span) -> Option<&'static OpInfo> {
    let line = analysis.text[..word.start as usize].rsplit('\n').next()?;
    let (head, _) = line.rsplit_once('{').filter(|(_, inside)| !inside.contains('}'))?;
    head.split([' ', '"', '(']).find_map(|name| analysis.settings.dialects.op(name))
}

fn attributes(info: &OpInfo) -> Vec<CompletionItem> {
    let each = info.attributes.iter();
    each.map(|it| item(it.name, CompletionItemKind::FIELD, Some(unindented(it.doc)))).collect()
}

fn ops(analysis: &Analysis) -> Vec<CompletionItem> {
    let all = analysis.settings.dialects.dialects().iter().flat_map(|dialect| dialect.ops);
    all.map(|info| item(info.name, CompletionItemKind::FUNCTION, Some(op_documentation(info))))
        .collect()
}

fn item(label: &str, kind: CompletionItemKind, markdown: Option<String>) -> CompletionItem {
    let documentation = markdown.map(|text| Documentation::MarkupContent(markup(text)));
    CompletionItem { label: label.into(), kind: Some(kind), documentation, ..Default::default() }
}
