//! The text of an open file, and the editor's way of pointing into it.

use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use lsp_types::{DidChangeTextDocumentParams, Position, Range, TextDocumentItem, Uri};
use rt_ir::Span;

/// A resource section that is longer holds weights, and is not read.
const MAX_RESOURCE_BYTES: usize = 1 << 20;

/// The longest text that is analysed, without its weights.
const MAX_CODE_BYTES: usize = 1 << 28;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    text: String,
}

impl Document {
    pub fn new(opened: TextDocumentItem) -> Document {
        Document { uri: opened.uri, version: opened.version, text: opened.text }
    }

    pub fn apply(&mut self, params: DidChangeTextDocumentParams) {
        self.version = params.text_document.version;
        for change in params.content_changes {
            let Some(range) = change.range else {
                self.text = change.text;
                continue;
            };
            // The lines after the edit may be hundreds of megabytes of weights.
            let last_line = range.start.line.max(range.end.line) as usize;
            let line_end = memchr::memchr_iter(b'\n', self.text.as_bytes()).nth(last_line);
            let end = line_end.unwrap_or(self.text.len()).min(u32::MAX as usize - 1);
            let span = Lines::new(&self.text[..self.text.floor_char_boundary(end)]).span(range);
            self.text.replace_range(span.range(), &change.text);
        }
    }

    /// The text, without any weights at its end.
    pub fn code(&self) -> Result<&str, String> {
        let resources = memchr::memmem::find(self.text.as_bytes(), b"\n{-#");
        let weights = resources.filter(|start| self.text.len() - start > MAX_RESOURCE_BYTES);
        let code = &self.text[..weights.unwrap_or(self.text.len())];
        if code.len() > MAX_CODE_BYTES {
            return Err(format!("a text of over {} MiB is not analysed", MAX_CODE_BYTES >> 20));
        }
        Ok(code)
    }
}

/// Converts between bytes and positions, whose columns count UTF-16 units.
pub struct Lines<'t> {
    text: &'t str,
    index: LineIndex,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Lines<'t> {
        Lines { text, index: LineIndex::new(text) }
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, position: Position) -> u32 {
        let Some(line) = self.index.line(position.line) else { return self.text.len() as u32 };
        let content = self.text[line].trim_end_matches(['\r', '\n']);
        let wide =
            WideLineCol { line: position.line, col: position.character.min(content.len() as u32) };
        let column = self.index.to_utf8(WideEncoding::Utf16, wide).map_or(0, |it| it.col);
        u32::from(line.start()) + content.floor_char_boundary(column as usize) as u32
    }

    pub fn span(&self, range: Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        Span { start: start.min(end), end: start.max(end) }
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = self.text.floor_char_boundary(offset as usize) as u32;
        let place = self.index.line_col(TextSize::new(offset));
        let wide = self.index.to_wide(WideEncoding::Utf16, place);
        Position::new(place.line, wide.map_or(place.col, |wide| wide.col))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }
}
