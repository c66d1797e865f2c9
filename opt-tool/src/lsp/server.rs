//! The loop that reads the editor's messages, and keeps its documents.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::process::ExitCode;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Exit, Notification as _,
    PublishDiagnostics,
};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    InitializeResult, ServerInfo,
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, from_value, json};

use super::analysis::{Analysis, Settings};
use super::document::Document;
use super::isolate::isolated;
use super::{diagnostics, requests};

struct Server {
    settings: Settings,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// Those whose diagnostics are out of date.
    changed: BTreeSet<String>,
    is_shut_down: bool,
}

/// Serves standard input until the editor says to exit, or goes away.
pub fn run(settings: Settings) -> io::Result<ExitCode> {
    // The standard library's own buffer would hide whether more has been sent.
    let mut input = BufReader::new(File::from(io::stdin().as_fd().try_clone_to_owned()?));
    let mut server = Server {
        settings,
        documents: BTreeMap::new(),
        changed: BTreeSet::new(),
        is_shut_down: false,
    };
    while let Some(message) = Message::read(&mut input)? {
        match message {
            Message::Notification(notification) if notification.method == Exit::METHOD => break,
            Message::Notification(notification) => {
                if let Err(error) = server.hear(notification) {
                    eprintln!("rt-lsp: a notification is malformed: {error}");
                }
            }
            Message::Request(request) => send(server.answer(request))?,
            Message::Response(_) => {}
        }
        // Only the last of several quick edits is worth checking.
        if !has_more(&input)? {
            server.publish_diagnostics()?;
        }
    }
    Ok(if server.is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn has_more(input: &BufReader<File>) -> io::Result<bool> {
    let mut watched = [PollFd::new(input.get_ref(), PollFlags::IN)];
    Ok(!input.buffer().is_empty() || poll(&mut watched, Some(&Timespec::default()))? > 0)
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

impl Server {
    fn hear(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        let uri = match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                let uri = opened.uri.to_string();
                self.documents.insert(uri.clone(), Document::new(opened));
                uri
            }
            DidChangeTextDocument::METHOD => {
                let change: DidChangeTextDocumentParams = from_value(params)?;
                let uri = change.text_document.uri.to_string();
                if let Some(document) = self.documents.get_mut(&uri) {
                    document.apply(change);
                }
                uri
            }
            DidCloseTextDocument::METHOD => {
                let uri =
                    from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri.to_string();
                self.documents.remove(&uri);
                uri
            }
            _ => return Ok(()),
        };
        self.changed.insert(uri);
        Ok(())
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse = |code: ErrorCode, message| Response::new_err(id.clone(), code as i32, message);
        if self.is_shut_down {
            return refuse(ErrorCode::InvalidRequest, "the server has been shut down".into());
        }
        if method == Initialize::METHOD {
            let version = Some(env!("CARGO_PKG_VERSION").into());
            let server_info = Some(ServerInfo { name: "rt-lsp".into(), version });
            let result = InitializeResult { capabilities: requests::capabilities(), server_info };
            return Response::new_ok(id, result);
        }
        if method == Shutdown::METHOD {
            self.is_shut_down = true;
            return Response::new_ok(id, ());
        }
        let Some(handler) = requests::handler(&method) else {
            return refuse(ErrorCode::MethodNotFound, format!("rt-lsp has no `{method}`"));
        };
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let Some(document) = self.documents.get(uri) else {
            return refuse(ErrorCode::InvalidParams, format!("`{uri}` is not open"));
        };
        match self.analyse(document, |analysis| handler(analysis, params)) {
            Ok(result) => Response::new_ok(id, result),
            Err(message) => refuse(ErrorCode::RequestFailed, message),
        }
    }

    fn publish_diagnostics(&mut self) -> io::Result<()> {
        for uri in std::mem::take(&mut self.changed) {
            let document = self.documents.get(&uri);
            let found = document.map_or(json!([]), |document| {
                self.analyse(document, |analysis| Ok(json!(diagnostics::all(analysis))))
                    .unwrap_or_else(|why| json!([diagnostics::failure(why)]))
            });
            let version = document.map(|document| document.version);
            let params = json!({ "uri": uri, "version": version, "diagnostics": found });
            send(Notification::new(PublishDiagnostics::METHOD.into(), params))?;
        }
        Ok(())
    }

    fn analyse(
        &self,
        document: &Document,
        question: impl FnOnce(&Analysis) -> Result<Value, String>,
    ) -> Result<Value, String> {
        isolated(|| question(&Analysis::new(&self.settings, &document.uri, document.code()?)))
    }
}
