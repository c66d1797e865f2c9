//! `--split-input-file`.

use std::ops::Range;

use rt_compiler::Input;

/// Upstream's marker.
pub const MARKER: &str = "// -----";

/// An input for each part of the text between markers. The parts share one source, so that
/// diagnostics have the file's line numbers.
pub fn parts(input: Input, marker: Option<&str>) -> Vec<Input> {
    let (Some(source), Some(marker)) = (input.source(), marker.filter(|marker| !marker.is_empty()))
    else {
        return vec![input];
    };
    ranges(&source.text, marker).into_iter().map(|range| input.part(range)).collect()
}

/// The parts of `text` between lines that start with `marker`.
pub fn ranges(text: &str, marker: &str) -> Vec<Range<usize>> {
    // A marker inside a line is text that speaks of markers, as a `CHECK` line may.
    let starts_line = |&(at, _): &(usize, &str)| {
        matches!(text[..at].trim_end_matches([' ', '\t']).chars().next_back(), None | Some('\n'))
    };
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |length| at + length);
    let cuts = text.match_indices(marker).filter(starts_line).map(|(at, _)| at).chain([text.len()]);
    let mut start = 0;
    cuts.map(|end| {
        let part = start.min(end)..end;
        start = line_end(end);
        part
    })
    .collect()
}
