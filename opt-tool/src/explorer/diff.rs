//! Which lines a pass left as they were.
//!
//! Unnamed values are numbered as they are printed, so erasing one op renumbers all later ones. A
//! line that differs only by that is kept; one that now uses another value is not.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// After this long, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Where each run of kept lines starts in `before` and in `after`, and its length.
pub fn kept_lines(before: &[String], after: &[String]) -> Vec<[usize; 3]> {
    if before == after {
        return vec![[0, 0, before.len()]];
    }
    let [before, after] =
        [before, after].map(|all| Vec::from_iter(all.iter().map(|it| Line::new(it))));
    let (mut renamed, mut runs) = (Renaming::default(), Vec::<[usize; 3]>::new());
    let mut unseen = [0, 0];
    for (old, new) in aligned(&before, &after) {
        renamed.forget(&before[unseen[0]..old], &after[unseen[1]..new]);
        unseen = [old + 1, new + 1];
        if !renamed.follow(&before[old], &after[new]) {
            continue;
        }
        match runs.last_mut() {
            Some([from, to, length]) if (*from + *length, *to + *length) == (old, new) => {
                *length += 1
            }
            _ => runs.push([old, new, 1]),
        }
    }
    runs
}

/// A line, parted from the names that the printer made up.
struct Line<'a> {
    pattern: String,
    numbered: Vec<&'a str>,
    /// How many of those the line defines. They come first.
    defined: usize,
}

impl Line<'_> {
    fn new(text: &str) -> Line<'_> {
        let results_end =
            text.find(" = ").filter(|_| text.trim_start().starts_with('%')).unwrap_or(0);
        let mut line = Line { pattern: String::new(), numbered: Vec::new(), defined: 0 };
        let mut copied = 0;
        for (at, _) in text.match_indices('%') {
            let is_end = |c: char| !c.is_alphanumeric() && !"_.$-".contains(c);
            let name = text[at + 1..].split(is_end).next().unwrap_or_default();
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_quoted = text[..at].matches('"').count() % 2 == 1;
            if !name.is_empty() && matches!(stem, "" | "cst" | "cst_") && !is_quoted {
                line.pattern += &text[copied..=at];
                line.numbered.push(name);
                line.defined += usize::from(at < results_end);
                copied = at + 1 + name.len();
            }
        }
        line.pattern += &text[copied..];
        line
    }
}

/// The pairs of lines whose patterns a shortest diff matches up.
fn aligned(before: &[Line], after: &[Line]) -> Vec<(usize, usize)> {
    // A lowering rewrites nearly every line. Leaving out those that cannot match keeps it quick.
    fn shared<'a>(lines: &'a [Line], other: &[Line]) -> (Vec<usize>, Vec<&'a str>) {
        let other: HashSet<&str> = other.iter().map(|line| line.pattern.as_str()).collect();
        let patterns = lines.iter().map(|line| line.pattern.as_str());
        patterns.enumerate().filter(|(_, pattern)| other.contains(pattern)).unzip()
    }
    let ((old_lines, old), (new_lines, new)) = (shared(before, after), shared(after, before));
    let deadline = Some(Instant::now() + PATIENCE);
    let mut pairs = Vec::new();
    for op in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            pairs.extend((0..len).map(|at| (old_lines[old_index + at], new_lines[new_index + at])));
        }
    }
    pairs
}

/// For each value that a matched pair of lines defines, its name on the other side.
#[derive(Default)]
struct Renaming<'a> {
    forward: HashMap<&'a str, &'a str>,
    backward: HashMap<&'a str, &'a str>,
}

impl<'a> Renaming<'a> {
    /// Notes what a matched pair defines, and says whether both lines use the same values.
    fn follow(&mut self, old: &Line<'a>, new: &Line<'a>) -> bool {
        let pairs = || old.numbered.iter().copied().zip(new.numbered.iter().copied());
        let is_kept = pairs().skip(old.defined).all(|(old, new)| {
            match (self.forward.get(old), self.backward.get(new)) {
                (None, None) => old == new,
                sides => sides == (Some(&new), Some(&old)),
            }
        });
        for (old, new) in pairs().take(old.defined) {
            self.forward.insert(old, new);
            self.backward.insert(new, old);
        }
        is_kept
    }

    /// Lines without a match have defined their names anew.
    fn forget(&mut self, removed: &[Line<'a>], added: &[Line<'a>]) {
        for (lines, names) in [(removed, &mut self.forward), (added, &mut self.backward)] {
            for name in lines.iter().flat_map(|line| &line.numbered[..line.defined]) {
                names.remove(name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    fn kept(before: &str, after: &str) -> Vec<[usize; 3]> {
        let lines = |text: &str| Vec::from_iter(text.split("; ").map(String::from));
        super::kept_lines(&lines(before), &lines(after))
    }

    #[test]
    fn renumbering_is_no_change() {
        let before = "%0 = dead; %1 = a; %cst_3 = b; %2 = c %1, %cst_3";
        assert_eq!(kept(before, "%0 = a; %cst = b; %1 = c %0, %cst"), [[1, 0, 3]]);
    }

    #[test]
    fn using_another_value_is_a_change_even_under_the_same_name() {
        assert_eq!(kept("%0 = a; %1 = b; c %0, %1", "%0 = a; %1 = b; c %1, %0"), [[0, 0, 2]]);
        assert_eq!(kept("%0 = a; %1 = b; c %0", "%0 = b; c %0"), [[1, 0, 1]]);
    }

    #[test]
    fn a_string_holds_no_values() {
        assert!(kept(r#"%0 = a "%1""#, r#"%0 = a "%2""#).is_empty());
    }
}
