//! The requests that the server answers.

use lsp_types::request::{
    CodeActionRequest, Completion, DocumentHighlightRequest, DocumentSymbolRequest, GotoDefinition,
    HoverRequest, InlayHintRequest, PrepareRenameRequest, References, Rename, Request,
};
use lsp_types::{
    CompletionOptions, OneOf, RenameOptions, ServerCapabilities, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use serde_json::Value;

use super::analysis::Analysis;
use super::{actions, completion, hover, navigation, outline};

/// From a request's parameters to its result, or to why it is refused.
pub type Handler = Box<dyn FnOnce(&Analysis, Value) -> Result<Value, String>>;

pub fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        ..Default::default()
    };
    let trigger_characters = Some(["%", "@", "!", "#", "."].map(String::from).into());
    let rename = RenameOptions {
        prepare_provider: Some(true),
        work_done_progress_options: Default::default(),
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions { trigger_characters, ..Default::default() }),
        definition_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(rename)),
        ..Default::default()
    }
}

pub fn handler(method: &str) -> Option<Handler> {
    Some(match method {
        CodeActionRequest::METHOD => always::<CodeActionRequest>(actions::code_actions),
        Completion::METHOD => always::<Completion>(completion::completion),
        DocumentHighlightRequest::METHOD => {
            always::<DocumentHighlightRequest>(navigation::highlights)
        }
        DocumentSymbolRequest::METHOD => always::<DocumentSymbolRequest>(outline::outline),
        GotoDefinition::METHOD => always::<GotoDefinition>(navigation::definition),
        HoverRequest::METHOD => always::<HoverRequest>(hover::hover),
        InlayHintRequest::METHOD => always::<InlayHintRequest>(hover::inlay_hints),
        PrepareRenameRequest::METHOD => always::<PrepareRenameRequest>(navigation::prepare_rename),
        References::METHOD => always::<References>(navigation::references),
        Rename::METHOD => typed::<Rename>(navigation::rename),
        _ => return None,
    })
}

/// For an `answer` that never refuses.
fn always<R: Request + 'static>(answer: fn(&Analysis, R::Params) -> R::Result) -> Handler {
    typed::<R>(move |analysis, params| Ok(answer(analysis, params)))
}

fn typed<R: Request>(
    answer: impl FnOnce(&Analysis, R::Params) -> Result<R::Result, String> + 'static,
) -> Handler {
    Box::new(|analysis, params| {
        let params = serde_json::from_value(params).map_err(|error| error.to_string())?;
        Ok(serde_json::json!(answer(analysis, params)?))
    })
}
