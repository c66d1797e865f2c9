//! The text that spans point into.

use std::sync::OnceLock;

/// The text that a module's spans point into.
#[derive(Debug)]
pub struct Source {
    /// The file name shown to the user.
    pub name: String,
    /// The text. It must not change once a [`position`](Self::position) has been asked for.
    pub text: String,
    /// The offset of each line. Without it, each of many diagnostics would scan the whole text.
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The `text` of the file called `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// The line and column, both counted from 1, of the byte at `offset`.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset as usize);
        let starts = self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(line_break, _)| line_break + 1);
            std::iter::once(0).chain(after_breaks).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        let column = self.text[starts[line - 1]..offset].chars().count() + 1;
        (line, column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_lines_and_characters() {
        let source = Source::new("text", "aé\n\nb");
        let positions = [0, 1, 2, 3, 4, 5, 6, 99].map(|offset| source.position(offset));
        assert_eq!(positions, [(1, 1), (1, 2), (1, 2), (1, 3), (2, 1), (3, 1), (3, 2), (3, 2)]);
    }
}
