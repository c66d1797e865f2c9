//! The text of a pass's options: `name=value`, or `name` alone for true, separated by spaces. A
//! value with spaces in it is put in quotes or braces.

use rt_ir::{Diagnostic, Registry, Result};

use crate::{Options, PassInfo};

pub(super) fn parse(info: &PassInfo, text: &str, dialects: &Registry) -> Result<Options> {
    let mut options = Options::new(info, dialects.clone());
    let mut rest = text.trim();
    if let [only] = info.options
        && !rest.is_empty()
        && !looks_like_option(rest, only.name)
    {
        options.set(only.name, unwrapped(rest));
        return Ok(options);
    }
    while !rest.is_empty() {
        let (item, after) = rest.split_at(item_length(rest));
        let (name, value) = item.split_once('=').unwrap_or((item, "true"));
        if !options.set(name, unwrapped(value)) {
            return Err(unknown_option(info, name));
        }
        rest = after.trim_start();
    }
    Ok(options)
}

/// `{name=value ...}`, or nothing for a pass without options.
pub(super) fn print(options: &Options) -> String {
    let entries = options.entries().map(|(name, value)| {
        if item_length(value) == value.len() && unwrapped(value) == value {
            format!("{name}={value}")
        } else {
            format!("{name}={{{value}}}")
        }
    });
    let entries: Vec<_> = entries.collect();
    if entries.is_empty() { String::new() } else { format!("{{{}}}", entries.join(" ")) }
}

/// Whether `text` starts with `name` alone or with any `word=`, and so is not a bare value.
fn looks_like_option(text: &str, name: &str) -> bool {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    text == name || text.split_once('=').is_some_and(|(before, _)| is_word(before))
}

/// The length of `text` up to the first space outside quotes and brackets.
fn item_length(text: &str) -> usize {
    let (mut depth, mut quote) = (0_usize, None);
    let end = text.find(|c: char| {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(c),
            (None, '{' | '(' | '[') => depth += 1,
            (None, '}' | ')' | ']') => depth = depth.saturating_sub(1),
            (None, _) => return depth == 0 && c.is_whitespace(),
        }
        false
    });
    end.unwrap_or(text.len())
}

fn unwrapped(value: &str) -> &str {
    let mut wrappers = [('"', '"'), ('\'', '\''), ('{', '}')].into_iter();
    wrappers
        .find_map(|(open, close)| value.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(value)
}

fn unknown_option(info: &PassInfo, name: &str) -> Diagnostic {
    let names: Vec<_> = info.options.iter().map(|option| option.name).collect();
    let takes = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let message = format!("the pass `{}` has no option `{name}`; it takes {takes}", info.name);
    Diagnostic::error("pass::option", message).with_suggestion(name, names)
}
