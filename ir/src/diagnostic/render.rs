//! Drawing a diagnostic for a person to read.

use std::fmt::{self, Write};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, ThemeCharacters, ThemeStyles};

use super::excerpt::{Excerpt, push_escaped};
use super::{Diagnostic, Label, Severity};
use crate::Source;

/// A label names at most this many of the nodes that were fused into its op.
const MAX_NODE_NAMES: usize = 3;

impl Diagnostic {
    /// The diagnostic as text that ends in a newline, quoting the labelled lines of `source`.
    /// Control characters are escaped, so a model's names cannot drive the terminal.
    pub fn render(&self, source: Option<&Source>, in_colour: bool) -> String {
        let paint = |style: &str, text: &str| {
            if in_colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
        };
        let style = match self.severity() {
            Severity::Error => "1;31",
            Severity::Warning => "1;33",
            Severity::Remark => "1;36",
        };
        let kind = paint(style, &format!("{}[{}]", self.severity().name(), self.code()));
        let pass = self.pass().map_or(String::new(), |pass| format!(" {pass}"));
        let mut out = format!("{kind}{pass}: {}\n", paint("1", &escaped(self.message(), "  ")));

        // Each text that is quoted gets a box of its own.
        let (mut boxes, mut notes) = (Vec::<(&Source, Vec<_>)>::new(), Vec::new());
        for label in self.labels() {
            let span = label.location.span().zip(label.source.as_deref().or(source));
            let span = span.filter(|(span, source)| span.start as usize <= source.text.len());
            let is_placed = span.is_some() || !label.location.node_names().is_empty();
            let text = self.named(label);
            match span {
                Some((span, source)) => {
                    let quoted = (span, escaped(&text, ""));
                    match boxes.iter_mut().find(|(other, _)| std::ptr::eq(*other, source)) {
                        Some((_, labels)) => labels.push(quoted),
                        None => boxes.push((source, vec![quoted])),
                    }
                }
                // A label of one word only points, and there is nothing here to point at.
                None if text.is_empty() => {}
                None if is_placed || text.contains(' ') => notes.push(text),
                None => {}
            }
        }
        for (source, quoted) in boxes {
            out.push_str(&draw(&Excerpt::new(source, quoted), in_colour));
        }
        notes.extend(self.program_notes());
        let notes = notes.iter().map(|note| ("note", note.clone()));
        for (heading, text) in
            notes.chain(self.help().iter().map(|help| ("help", help.to_string())))
        {
            let _ = writeln!(out, "  {}: {}", paint("1;36", heading), escaped(&text, "        "));
        }
        out
    }

    /// Quotes the lines of the user's program that the labelled nodes were exported from.
    fn program_notes(&self) -> Vec<String> {
        let (mut quoted, mut notes) = (Vec::new(), Vec::new());
        for label in self.labels() {
            let Some(line) = label.location.program_line() else { continue };
            if !quoted.contains(&line) {
                quoted.push(line);
                let node = label.location.node_names()[0];
                notes.push(format!(
                    "`{node}` is from {}, line {}:\n{}",
                    line.file, line.number, line.text
                ));
            }
        }
        notes
    }

    /// The text of `label`, with the model's names for its place unless they are already said.
    fn named(&self, label: &Label) -> String {
        let names: Vec<_> =
            label.location.node_names().iter().map(|it| format!("`{it}`")).collect();
        let is_said = |name: &String| self.message().contains(name) || label.text.contains(name);
        if names.iter().all(is_said) {
            return label.text.clone();
        }
        let noun = if names.len() == 1 { "node" } else { "nodes" };
        let more = if names.len() > MAX_NODE_NAMES { ", ..." } else { "" };
        let names = names[..names.len().min(MAX_NODE_NAMES)].join(", ");
        format!("{} ({noun} {names}{more})", label.text).trim_start().to_owned()
    }
}

/// `text` with its control characters escaped. A line break stays, unless it is in a `name`.
fn escaped(text: &str, indent: &str) -> String {
    let (mut out, mut is_in_name) = (String::new(), false);
    for character in text.chars() {
        is_in_name ^= character == '`';
        match character {
            '\n' if !is_in_name => out.extend(["\n", indent]),
            _ => push_escaped(&mut out, character),
        }
    }
    out
}

/// The box of quoted lines. miette would draw a box for each run of neighbouring lines, so it is
/// given the lines as one run, and their true numbers are put in afterwards.
fn draw(excerpt: &Excerpt, in_colour: bool) -> String {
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
