//! Definitions, references and renaming.

use lsp_types::{
    DocumentHighlight, DocumentHighlightParams, GotoDefinitionParams, GotoDefinitionResponse,
    Location, Position, PrepareRenameResponse, ReferenceParams, RenameParams,
    TextDocumentPositionParams, WorkspaceEdit,
};
use rt_ir::{Attribute, AttributeKind, Span};
use rt_parser::Mention;

use super::analysis::{Analysis, Edit};

pub fn definition(
    analysis: &Analysis,
    params: GotoDefinitionParams,
) -> Option<GotoDefinitionResponse> {
    let (offset, part) = analysis.at(params.text_document_position_params.position);
    Some(location(analysis, part.mention_at(offset)?.definition).into())
}

pub fn references(analysis: &Analysis, params: ReferenceParams) -> Option<Vec<Location>> {
    let mut all = namesakes(analysis, params.text_document_position.position)?;
    all.retain(|it| params.context.include_declaration || it.span != it.definition);
    Some(all.iter().map(|mention| location(analysis, mention.span)).collect())
}

pub fn highlights(
    analysis: &Analysis,
    params: DocumentHighlightParams,
) -> Option<Vec<DocumentHighlight>> {
    let all = namesakes(analysis, params.text_document_position_params.position)?.into_iter();
    Some(
        all.map(|it| DocumentHighlight { range: analysis.lines.range(it.span), kind: None })
            .collect(),
    )
}

pub fn prepare_rename(
    analysis: &Analysis,
    params: TextDocumentPositionParams,
) -> Option<PrepareRenameResponse> {
    let (offset, part) = analysis.at(params.position);
    Some(PrepareRenameResponse::Range(analysis.lines.range(part.mention_at(offset)?.span)))
}

pub fn rename(analysis: &Analysis, params: RenameParams) -> Result<Option<WorkspaceEdit>, String> {
    let Some(all) = namesakes(analysis, params.text_document_position.position) else {
        return Ok(None);
    };
    let sigil = char::from(analysis.text.as_bytes()[all[0].span.start as usize]);
    let new = spelt(sigil, params.new_name.trim())?;
    let edits: Vec<Edit> = all.iter().map(|mention| (mention.span, new.clone())).collect();

    let errors = analysis.errors_after(&edits);
    let before = |code| analysis.errors().filter(|error| error.code() == code).count();
    let after = |code| errors.iter().filter(|error| error.code() == code).count();
    match errors.iter().find(|error| after(error.code()) > before(error.code())) {
        Some(error) => Err(format!("`{new}` cannot be used here: {}", error.message())),
        None => Ok(Some(analysis.workspace_edit(edits))),
    }
}

/// `name`, which may have its `sigil` already, as it must be written.
fn spelt(sigil: char, name: &str) -> Result<String, String> {
    let bare = name.strip_prefix(sigil).unwrap_or(name);
    if sigil == '@' && !bare.is_empty() {
        return Ok(
            Attribute::new(AttributeKind::SymbolRef(bare.trim_matches('"').into())).to_string()
        );
    }
    if bare.is_empty() || !bare.chars().all(|c| c.is_ascii_alphanumeric() || "_$.-".contains(c)) {
        return Err(format!("`{name}` is not a name: use letters, digits, `_`, `$`, `.` and `-`"));
    }
    Ok(format!("{sigil}{bare}"))
}

/// Every mention of what is mentioned at `position`.
fn namesakes(analysis: &Analysis, position: Position) -> Option<Vec<Mention>> {
    let (offset, part) = analysis.at(position);
    let definition = part.mention_at(offset)?.definition;
    Some(part.mentions.iter().filter(|it| it.definition == definition).copied().collect())
}

fn location(analysis: &Analysis, span: Span) -> Location {
    Location::new(analysis.uri.clone(), analysis.lines.range(span))
}
