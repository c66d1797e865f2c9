//! What the text does not say: documentation, inferred types, and where their extents came from.

use lsp_types::{
    Hover, HoverContents, HoverParams, InlayHint, InlayHintKind, InlayHintParams, MarkupContent,
    MarkupKind,
};
use rt_ir::definition::OpInfo;
use rt_ir::infer::{Shapes, explain_value, shape_text};
use rt_ir::{Span, Type, Value};

use super::analysis::{Analysis, Part};
use crate::listing::{unindented, write_op};

pub fn hover(analysis: &Analysis, params: HoverParams) -> Option<Hover> {
    let (offset, part) = analysis.at(params.text_document_position_params.position);
    let (span, markdown) = match part.mention_at(offset) {
        Some(mention) => {
            let text = match mention.value {
                Some(value) => describe_value(part, value),
                None => line_of(analysis.text, mention.definition).into(),
            };
            (mention.span, code_block(&text))
        }
        None => {
            let word = analysis.word_at(offset);
            (word, describe_word(analysis, part, word)?)
        }
    };
    let contents = HoverContents::Markup(markup(markdown));
    Some(Hover { contents, range: Some(analysis.lines.range(span)) })
}

/// The inferred type of each tensor, where the text says less or nothing.
pub fn inlay_hints(analysis: &Analysis, params: InlayHintParams) -> Option<Vec<InlayHint>> {
    let shown = analysis.lines.span(params.range);
    let mut hints = Vec::new();
    for part in analysis.parts.iter().filter(|part| part.is_well_formed) {
        let (module, shapes) = (&part.module, Shapes::of(&part.module));
        for mention in part.mentions.iter().filter(|it| it.span == it.definition) {
            let is_shown = (shown.start..=shown.end).contains(&mention.span.end);
            let Some(value) = mention.value.filter(|_| is_shown) else { continue };
            let (inferred, is_result) = (shapes.ty(value), module.defining_op(value).is_some());
            let is_written = || module.type_location(value) != module.value_location(value);
            if is_result && inferred.is_tensor() && (inferred != module.ty(value) || !is_written())
            {
                hints.push(InlayHint {
                    position: analysis.lines.position(mention.span.end),
                    label: format!(": {}", brief(inferred)).into(),
                    kind: Some(InlayHintKind::TYPE),
                    text_edits: None,
                    tooltip: None,
                    padding_left: None,
                    padding_right: None,
                    data: None,
                });
            }
        }
    }
    Some(hints)
}

pub fn markup(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// `ty`, with its symbolic extents in place.
pub fn brief(ty: Type) -> String {
    match ty.shape().filter(|_| ty.is_tensor()) {
        Some(shape) => format!("{} of {}", shape_text(shape), ty.element()),
        None => ty.to_string(),
    }
}

pub fn op_documentation(info: &OpInfo) -> String {
    let mut section = String::new();
    write_op(&mut section, info);
    section.trim().into()
}

fn describe_value(part: &Part, value: Value) -> String {
    let ty = part.module.ty(value);
    if part.is_well_formed && ty.is_tensor() {
        explain_value(&part.module, value)
    } else {
        brief(ty)
    }
}

fn describe_word(analysis: &Analysis, part: &Part, word: Span) -> Option<String> {
    let (name, dialects) = (&analysis.text[word.range()], &analysis.settings.dialects);
    let around = part.op_at(word.start);
    let info = around.and_then(|text| part.module.kind(text.op).info());
    // The text may leave out the dialect, as in `return`.
    let own = info.filter(|_| around.is_some_and(|text| text.name == word));
    if let Some(info) = own.or_else(|| dialects.op(name)) {
        return Some(op_documentation(info));
    }
    if let Some(parametric) = dialects.parametrics().iter().find(|it| it.name == name) {
        return Some(unindented(parametric.doc));
    }
    Some(unindented(info?.attributes.iter().find(|attribute| attribute.name == name)?.doc))
}

fn line_of(text: &str, span: Span) -> &str {
    let start = text[..span.start as usize].rfind('\n').map_or(0, |at| at + 1);
    text[start..].lines().next().unwrap_or_default().trim()
}

/// Indented, so that nothing in a model's names can end the block.
fn code_block(text: &str) -> String {
    text.split(['\n', '\r']).map(|line| format!("    {line}\n")).collect()
}
