//! The sizes that one axis may have, in the form in which a person would say them.

use std::fmt;

use super::{Condition, Point};
use crate::Name;

/// Every size up to this one is tried, when looking for the least that works.
pub(super) const SCANNED_SIZES: i64 = 4096;

/// The longest distance between two sizes that work, for which a pattern is seen.
const MAX_STEP: i64 = 512;

/// How many conditions are bisected for sizes past those.
pub(super) const MAX_BISECTED: usize = 8;

/// No real axis is longer.
pub(super) const MAX_SIZE: i64 = 1 << 24;

/// The sizes `least`, `least + step` and so on, up to `most`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Requirement {
    least: i64,
    step: i64,
    most: Option<i64>,
}

impl Requirement {
    /// Positive sizes of `symbols` that meet `conditions`, if those follow a simple pattern.
    pub fn of(point: &Point, symbols: &[Name], conditions: &[&Condition]) -> Option<Requirement> {
        let mut point = point.clone();
        let mut starts: Vec<i64> = (1..=SCANNED_SIZES).collect();
        point.set(symbols, SCANNED_SIZES);
        let unmet: Vec<_> = conditions.iter().filter(|it| !point.meets(it)).collect();
        for condition in unmet.into_iter().take(MAX_BISECTED) {
            if let Some(turn) =
                turning_point(&mut point, symbols, condition, SCANNED_SIZES, MAX_SIZE)
            {
                starts.extend([turn, turn + 1]);
            }
        }
        // A size that only broadcasts is no size to ask for, unless there are no others.
        [false, true].into_iter().find_map(|allows_chance| {
            Requirement::within(&starts, |size| {
                point.set(symbols, size);
                conditions
                    .iter()
                    .all(|it| point.meets(it) && (allows_chance || !point.meets_by_chance(it)))
            })
        })
    }

    /// The pattern of the sizes that work, or else of the round ones among them. A network that
    /// halves sizes rounding up also takes the few below each multiple, but was not made for those.
    fn within(starts: &[i64], mut works: impl FnMut(i64) -> bool) -> Option<Requirement> {
        Requirement::sampled(starts, &mut works).or_else(|| {
            (1..=MAX_STEP.ilog2()).map(|power| 1 << power).find_map(|multiple| {
                let round =
                    Requirement::sampled(starts, |size| size % multiple == 0 && works(size));
                round.filter(|it| it.step == multiple)
            })
        })
    }

    fn sampled(starts: &[i64], mut works: impl FnMut(i64) -> bool) -> Option<Requirement> {
        let least = starts.iter().copied().find(|&size| works(size))?;
        let Some(step) = (1..=MAX_STEP).find(|step| works(least + step)) else {
            let is_only = starts.iter().all(|&size| size == least || !works(size));
            return if is_only {
                Some(Requirement { least, step: 1, most: Some(least) })
            } else {
                None
            };
        };
        let mut most = None;
        let mut count = 1;
        while count * step <= MAX_SIZE {
            if !works(least + 2 * count * step) {
                let last = last_where(count, 2 * count, |count| works(least + count * step));
                most = Some(least + last * step);
                break;
            }
            count *= 2;
        }
        let found = Requirement { least, step, most };
        let past_end = most.into_iter().flat_map(|most| most..most + MAX_STEP);
        let mut samples = (least..least + MAX_STEP).chain(past_end);
        if samples.all(|size| works(size) == found.allows(size)) { Some(found) } else { None }
    }

    pub fn allows(self, size: i64) -> bool {
        size >= self.least
            && (size - self.least) % self.step == 0
            && self.most.is_none_or(|most| size <= most)
    }

    /// The least size from `size` up that it allows.
    pub fn next(self, size: i64) -> Option<i64> {
        let steps = (size - self.least).max(0).checked_add(self.step - 1)? / self.step;
        Some(self.least + steps * self.step).filter(|&next| self.allows(next))
    }

    /// Whether it allows every size but 0.
    pub fn is_trivial(self) -> bool {
        self == Requirement { least: 1, step: 1, most: None }
    }
}

/// What follows a noun such as "a width".
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Requirement { least, step, most } = *self;
        if step == 1 {
            return match most {
                Some(most) if most == least => write!(f, "of {least}"),
                Some(most) if least == 1 => write!(f, "of at most {most}"),
                Some(most) => write!(f, "from {least} to {most}"),
                None => write!(f, "of at least {least}"),
            };
        }
        match least % step {
            0 => write!(f, "that is a multiple of {step}")?,
            rest => write!(f, "that is {rest} more than a multiple of {step}")?,
        }
        match most {
            Some(most) => write!(f, ", from {least} to {most}"),
            None if least > step => write!(f, ", and at least {least}"),
            None => Ok(()),
        }
    }
}

/// The last size from `near` towards `far` at which the sides of `condition` compare as they do at
/// `near`, if they compare otherwise at `far`. It is found by bisection, so it may be one of several.
pub(super) fn turning_point(
    point: &mut Point,
    symbols: &[Name],
    condition: &Condition,
    near: i64,
    far: i64,
) -> Option<i64> {
    let mut order = |size: i64| {
        point.set(symbols, size);
        point.sides(condition).map(|(left, right)| left.cmp(&right))
    };
    let at_near = order(near);
    if order(far) == at_near {
        return None;
    }
    Some(last_where(near, far, |size| order(size) == at_near))
}

/// The last number from `near`, where `holds` is true, towards `far`, where it is false.
fn last_where(mut near: i64, mut far: i64, mut holds: impl FnMut(i64) -> bool) -> i64 {
    while near.abs_diff(far) > 1 {
        let middle = near.midpoint(far);
        if holds(middle) {
            near = middle;
        } else {
            far = middle;
        }
    }
    near
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(works: impl FnMut(i64) -> bool) -> Option<String> {
        let starts: Vec<i64> = (1..=SCANNED_SIZES).collect();
        Requirement::within(&starts, works).map(|it| it.to_string())
    }

    #[test]
    fn patterns_are_put_into_words() {
        assert_eq!(words(|n| n % 16 == 0).unwrap(), "that is a multiple of 16");
        assert_eq!(
            words(|n| n % 8 == 1 && n > 20).unwrap(),
            "that is 1 more than a multiple of 8, and at least 25"
        );
        assert_eq!(words(|n| n <= 131_072).unwrap(), "of at most 131072");
        assert_eq!(words(|n| (n + 3) % 32 < 4).unwrap(), "that is a multiple of 32");
        assert_eq!(words(|n| n >= 400).unwrap(), "of at least 400");
        assert_eq!(words(|n| n / 16 == 14).unwrap(), "from 224 to 239");
        assert_eq!(words(|n| n == 3000).unwrap(), "of 3000");
    }

    #[test]
    fn what_has_no_simple_pattern_gets_no_words() {
        assert_eq!(words(|n| n % 15 < 2), None);
        assert_eq!(words(|n| n == 7 || n == 3000), None);
        assert_eq!(words(|_| false), None);
    }
}
