//! The few lines of a source that a diagnostic quotes. A line may hold megabytes of weights, so
//! a long one is cut down to the neighbourhood of its labels.

use std::fmt;
use std::ops::Range;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, ThemeCharacters, ThemeStyles};
use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::render::push_escaped;
use crate::{Source, Span};

/// A line of at most this many bytes is quoted whole.
const MAX_LINE: usize = 120;
/// How much of a longer line is kept before a label, and from its start on.
const KEPT_BEFORE: usize = 32;
const KEPT_AFTER: usize = 72;

#[derive(Debug)]
struct Excerpt {
    /// The file, line and column of the first label.
    title: String,
    text: String,
    line_numbers: Vec<usize>,
    /// Ranges of `text`, in order.
    labels: Vec<(Range<usize>, String)>,
}

impl Excerpt {
    /// Quotes the lines on which `labels` start. There must be at least one.
    fn new(source: &Source, mut labels: Vec<(Span, String)>) -> Excerpt {
        let (line, column) = source.position(labels[0].0.start);
        let mut title = String::new();
        source.name.chars().for_each(|character| push_escaped(&mut title, character));
        let title = format!("{title}:{line}:{column}");
        let mut excerpt =
            Excerpt { title, text: String::new(), line_numbers: vec![], labels: vec![] };

        labels.sort_by_key(|(span, _)| (span.start, span.end));
        labels.dedup();
        labels.dedup_by(|(span, text), (kept_span, kept)| {
            if span == kept_span {
                kept.extend(["\n", text.as_str()]);
            }
            span == kept_span
        });

        let text: &str = &source.text;
        let boundary = |offset: u32| text.floor_char_boundary(offset as usize);
        let mut labels = labels.into_iter().peekable();
        while let Some((span, _)) = labels.peek() {
            let at = boundary(span.start);
            let start = text[..at].rfind('\n').map_or(0, |line_break| line_break + 1);
            let end = text[at..].find('\n').map_or(text.len(), |length| at + length);
            let (number, _) = source.position(start as u32);

            let line = text[start..end].trim_end_matches('\r');
            let within = |offset| (boundary(offset).clamp(start, end) - start).min(line.len());
            let on_line = std::iter::from_fn(|| labels.next_if(|it| boundary(it.0.start) <= end));
            let on_line = on_line.map(|(span, text)| (within(span.start)..within(span.end), text));
            excerpt.line_numbers.push(number);
            excerpt.push_line(line, on_line.collect());
        }
        excerpt
    }

    fn push_line(&mut self, line: &str, labels: Vec<(Range<usize>, String)>) {
        let neighbourhood = |(range, _): &(Range<usize>, String)| match line.len() {
            ..=MAX_LINE => 0..line.len(),
            _ => {
                let start = line.floor_char_boundary(range.start.saturating_sub(KEPT_BEFORE));
                start..line.floor_char_boundary(range.start + KEPT_AFTER)
            }
        };
        // Pairs of offsets in `line` and in the excerpt, for each character that is kept.
        let (mut copied, mut done) = (Vec::new(), 0);
        for kept in labels.iter().map(neighbourhood) {
            if kept.start > done {
                self.text.push('…');
            }
            let from = kept.start.max(done);
            for (index, character) in line[from..kept.end].char_indices() {
                copied.push((from + index, self.text.len()));
                push_escaped(&mut self.text, if character == '\t' { ' ' } else { character });
            }
            done = kept.end;
            copied.push((done, self.text.len()));
        }
        // The last space gives a label at the end of the line something to point at.
        self.text.push_str(if done < line.len() { "… \n" } else { " \n" });

        let moved = |offset| copied[copied.partition_point(|&(from, _)| from <= offset) - 1].1;
        for (range, text) in labels {
            self.labels.push((moved(range.start)..moved(range.end.max(range.start)), text));
        }
    }
}

/// The whole excerpt is the context of every label.
impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        // Ending on the true last number makes the gutter as wide as the true numbers need.
        let count = self.line_numbers.len();
        let first = self.line_numbers[count - 1] - count;
        let (title, all) = (self.title.clone(), (0..self.text.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(
            title,
            self.text.as_bytes(),
            all,
            first,
            0,
            count,
        )))
    }
}

/// The box of quoted lines. miette would draw a box for each run of neighbouring lines, so it is
/// given the lines as one run, and their true numbers are put in afterwards.
pub fn draw(source: &Source, labels: Vec<(Span, String)>, in_colour: bool) -> String {
    let excerpt = &Excerpt::new(source, labels);
    let styles = if in_colour { ThemeStyles::ansi() } else { ThemeStyles::none() };
    let styles = ThemeStyles { linum: ThemeStyles::none().linum, ..styles };
    let theme = GraphicalTheme { characters: ThemeCharacters::unicode(), styles };
    let handler = GraphicalReportHandler::new_themed(theme).without_primary_span_start();
    let mut drawn = String::new();
    handler.render_report(&mut drawn, &Report(excerpt)).expect("the labels lie in the excerpt");

    let mut numbers = excerpt.line_numbers.iter();
    let mut out = String::new();
    for row in drawn.lines().skip_while(|row| !row.contains('╭')) {
        let quoted =
            row.split_once(" │").filter(|(gutter, _)| gutter.trim().parse::<u64>().is_ok());
        let row = match quoted.and_then(|parts| Some((parts, numbers.next()?))) {
            Some(((gutter, rest), number)) => format!("{number:>0$} │{rest}", gutter.len()),
            None => row.to_owned(),
        };
        out.extend([row.trim_end(), "\n"]);
    }
    out
}

#[derive(Debug)]
struct Report<'a>(&'a Excerpt);

impl fmt::Display for Report<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Report<'_> {}

impl miette::Diagnostic for Report<'_> {
    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(self.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.0.labels.iter().map(|(range, text)| {
            LabeledSpan::new_with_span(
                Some(text.clone()).filter(|it| !it.is_empty()),
                range.clone(),
            )
        })))
    }
}
