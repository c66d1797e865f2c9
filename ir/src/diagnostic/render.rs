//! Drawing a diagnostic for a person to read.

use std::fmt::Write;

#[cfg(feature = "excerpts")]
use super::excerpt::draw;
use super::{Diagnostic, Label, Severity};
use crate::Source;

/// A label names at most this many of the nodes that were fused into its op.
const MAX_NODE_NAMES: usize = 3;

impl Diagnostic {
    /// The diagnostic as text that ends in a newline, quoting the labelled lines of `source`.
    /// Without the feature `excerpts`, it gives their places instead.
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
            out.push_str(&draw(source, quoted, in_colour));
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

#[cfg(not(feature = "excerpts"))]
fn draw(source: &Source, labels: Vec<(crate::Span, String)>, _in_colour: bool) -> String {
    let place = |(span, text): (crate::Span, String)| {
        let (line, column) = source.position(span.start);
        format!("  {}:{line}:{column}: {text}\n", escaped(&source.name, ""))
    };
    labels.into_iter().map(place).collect()
}

/// Appends `character`, escaped if a terminal would act on it or reorder text by it.
pub(crate) fn push_escaped(out: &mut String, character: char) {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if character.is_control() || reorders {
        out.extend(character.escape_default());
    } else {
        out.push(character);
    }
}
