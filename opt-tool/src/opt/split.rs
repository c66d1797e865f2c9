//! `--split-input-file`.

use crate::load::Request;

/// Upstream's marker.
pub const MARKER: &str = "// -----";

/// A request for each part of the text between markers. The parts share one source, so that
/// diagnostics have the file's line numbers.
pub fn parts(request: Request, marker: Option<&str>) -> Vec<Request> {
    let (Some(source), Some(marker)) =
        (request.source(), marker.filter(|marker| !marker.is_empty()))
    else {
        return vec![request];
    };
    let text = source.text.as_str();
    // A marker inside a line is text that speaks of markers, as a `CHECK` line may.
    let starts_line = |&(at, _): &(usize, &str)| {
        matches!(text[..at].trim_end_matches([' ', '\t']).chars().next_back(), None | Some('\n'))
    };
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |length| at + length);
    let cuts = text.match_indices(marker).filter(starts_line).map(|(at, _)| at).chain([text.len()]);
    let mut start = 0;
    cuts.map(|end| {
        let mut part = request.clone();
        part.range = Some(start.min(end)..end);
        start = line_end(end);
        part
    })
    .collect()
}
