//! From the bytes of a file to its text.

use rt_ir::{Diagnostic, Result, Source};

use crate::lexer::{Kind, token_at};

/// The text of the file called `name`: UTF-8, or what its byte order mark says.
///
/// Bytes that are not text do no harm in a comment. Anywhere else they are an error.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Source> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let source = Source::new(name, text);
    if has_errors && let Some(offset) = first_replacement_in_code(&source.text) {
        let (line, _) = source.position(offset as u32);
        let message = format!("line {line} of `{name}` is not {}", encoding.name());
        return Err(Diagnostic::error("file::format", message)
            .with_help("save the file as UTF-8, or write such a byte in a string as \\E9"));
    }
    Ok(source)
}

fn first_replacement_in_code(text: &str) -> Option<usize> {
    let mut token = token_at(text, 0);
    while token.kind != Kind::End {
        if text[token.start..token.end].contains(char::REPLACEMENT_CHARACTER) {
            return Some(token.start);
        }
        token = token_at(text, token.end);
    }
    None
}
