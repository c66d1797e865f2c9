//! Guessing what a misspelt name was meant to be.

/// The candidate that `word` is most likely a slip for, if any is close.
///
/// ```
/// assert_eq!(rt_ir::did_you_mean("fold-nb", ["cse", "fold-bn"]), Some("fold-bn"));
/// assert_eq!(rt_ir::did_you_mean("input", ["Input:0", "mask"]), Some("Input:0"));
/// assert_eq!(rt_ir::did_you_mean("dce", ["inline", "fold-bn"]), None);
/// assert_eq!(rt_ir::did_you_mean("x", ["y"]), None);
/// ```
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    let allowed = (length / 3).min(4);
    let distance = |candidate: &'a str| {
        let lower = candidate.to_lowercase();
        let is_near = lower.chars().count().abs_diff(length) <= allowed;
        let edits = is_near.then(|| strsim::osa_distance(&word, &lower)).filter(|&n| n <= allowed);
        // Leaving out a prefix or a suffix is a slip too, though a less likely one.
        let is_part = length >= 3 && (lower.starts_with(&word) || lower.ends_with(&word));
        Some((edits.or(is_part.then(|| allowed + lower.len()))?, candidate))
    };
    let closest = candidates.into_iter().filter_map(distance).min_by_key(|&(edits, _)| edits);
    closest.map(|(_, candidate)| candidate)
}
