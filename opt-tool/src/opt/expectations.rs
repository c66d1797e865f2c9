//! `--verify-diagnostics`: comparing what was reported with `expected-error @+1 {{text}}` comments.
//!
//! A diagnostic is on the line of its first label, and its text is its code, its message and that
//! label. Its other labels and its help are its notes, which may be expected but need not be.

use std::ops::Range;
use std::sync::LazyLock;

use crate::wording::as_flags;
use regex_lite::Regex;
use rt_ir::{Diagnostic, Label, Result, Source, Span};

static EXPECTATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"expected-(error|warning|remark|note)(-re)? *(?:@([+-][0-9]+|above|below|unknown))? *(?:\{\{(.*)\}\})?";
    Regex::new(pattern).expect("the pattern is valid")
});

struct Expectation<'t> {
    kind: &'t str,
    /// `None` for a diagnostic that points nowhere.
    line: Option<usize>,
    text: &'t str,
    pattern: Regex,
    span: Span,
    is_met: bool,
}

/// What is wrong with `found`, given the comments in `range` of `source`. Unless `is_strict`, a
/// diagnostic that no comment names is not wrong.
pub fn compare(
    source: Option<&Source>,
    range: Option<Range<usize>>,
    found: Vec<Diagnostic>,
    is_strict: bool,
) -> Vec<Diagnostic> {
    let text = source.map_or("", |source| &source.text);
    let starts: Vec<_> =
        [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let line_of = |offset: usize| starts.partition_point(|&start| start <= offset) - 1;
    let range = range.unwrap_or(0..text.len());
    let mut expectations = match read(text, range.clone(), line_of(range.start)) {
        Ok(expectations) => expectations,
        Err(error) => return vec![error],
    };
    let mut surprises = Vec::new();
    for diagnostic in found {
        let line = |label: &Label| {
            let span = label.location.span().filter(|_| label.source.is_none());
            span.map(|span| line_of(span.start as usize))
        };
        let (primary, others) = diagnostic
            .labels()
            .split_first()
            .map_or((None, &[][..]), |(first, rest)| (Some(first), rest));
        let own_line = primary.and_then(line);
        let said = format!(
            "[{}] {}: {}",
            diagnostic.code(),
            diagnostic.message(),
            primary.map_or("", |label| &label.text)
        );
        for label in others {
            meet(&mut expectations, "note", line(label), &label.text);
        }
        for advice in diagnostic.clone().worded(as_flags).help() {
            meet(&mut expectations, "note", own_line, &advice.to_string());
        }
        if !meet(&mut expectations, diagnostic.severity().name(), own_line, &said) && is_strict {
            surprises.push(unexpected(&diagnostic));
        }
    }
    surprises.extend(expectations.iter().filter(|each| !each.is_met).map(
        |Expectation { kind, text, span, .. }| {
            Diagnostic::error(
                "expect::missing",
                format!("expected {kind} \"{text}\" was not produced"),
            )
            .with_label((*span).into(), "expected here")
        },
    ));
    surprises
}

/// Marks an expectation that fits, if there is one, preferring one that is not yet met.
fn meet(expectations: &mut [Expectation], kind: &str, line: Option<usize>, said: &str) -> bool {
    let fitting = expectations
        .iter_mut()
        .filter(|each| each.kind == kind && each.line == line && each.pattern.is_match(said));
    fitting.min_by_key(|each| each.is_met).map(|each| each.is_met = true).is_some()
}

fn unexpected(diagnostic: &Diagnostic) -> Diagnostic {
    let message = format!("unexpected {}: {}", diagnostic.severity().name(), diagnostic.message());
    let labels = diagnostic.labels().iter();
    labels.fold(Diagnostic::error("expect::unexpected", message), |error, label| {
        match label.source.as_ref().zip(label.location.span()) {
            Some((source, span)) => error.with_label_in(source, span, &label.text),
            None => error.with_label(label.location, &label.text),
        }
    })
}

/// The expectations in `range` of `text`, which starts on `first_line`.
fn read(text: &str, range: Range<usize>, first_line: usize) -> Result<Vec<Expectation<'_>>> {
    let lines: Vec<_> = text[range.clone()].split_inclusive('\n').collect();
    // `@above` and `@below` skip other expectations, so that several can share one line.
    let is_code = |&index: &usize| !lines[index].contains("expected-");
    let (mut expectations, mut offset) = (Vec::new(), range.start);
    for (index, line) in lines.iter().enumerate() {
        let start = offset;
        offset += line.len();
        if !line.contains("expected-") {
            continue;
        }
        let Some(parts) = EXPECTATION.captures(line) else {
            continue;
        };
        let whole = parts.get(0).expect("a match has a whole").range();
        let span = Span::from(start + whole.start..start + whole.end);
        let malformed =
            |why: &str| Diagnostic::error("expect::malformed", why).with_label(span.into(), "here");
        let Some(text) = parts.get(4).map(|text| text.as_str()) else {
            if line[whole.end..].starts_with('{') {
                return Err(malformed("the expected text must be in `{{` and `}}`"));
            } else {
                continue;
            }
        };
        let target = match parts.get(3).map(|place| place.as_str()) {
            None => Some(index),
            Some("unknown") => None,
            Some("above") => (0..index).rfind(is_code),
            Some("below") => (index + 1..lines.len()).find(is_code),
            Some(offset) => offset.parse().ok().and_then(|offset| index.checked_add_signed(offset)),
        };
        let pattern =
            if parts.get(2).is_some() { with_patterns(text) } else { regex_lite::escape(text) };
        expectations.push(Expectation {
            kind: parts.get(1).map_or("", |kind| kind.as_str()),
            line: target.map(|index| first_line + index),
            text,
            pattern: Regex::new(&pattern).map_err(|error| malformed(&error.to_string()))?,
            span,
            is_met: false,
        });
    }
    Ok(expectations)
}

/// A regular expression for `text`, in which only the parts in `{{` and `}}` are patterns.
fn with_patterns(mut text: &str) -> String {
    let mut pattern = String::new();
    while let Some((plain, rest)) = text.split_once("{{")
        && let Some((inner, rest)) = rest.split_once("}}")
    {
        pattern += &format!("{}(?:{inner})", regex_lite::escape(plain));
        text = rest;
    }
    pattern + &regex_lite::escape(text)
}
