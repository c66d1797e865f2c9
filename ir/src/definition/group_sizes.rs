//! Sharing out an op's operands, or its results, among the fields that stand for them.

use std::ops::Range;

use super::{Arity, OpInfo, SEGMENT_SIZES, ValueGroup};
use crate::{AttributeKind, Dictionary};

/// How many values each group has. Every view of an op makes one, so it allocates nothing.
#[derive(Clone, Copy)]
pub(super) enum GroupSizes {
    /// Each group has one.
    Ones,
    /// The group with this `number` has `size`, and each other group has one.
    OneVaries { number: usize, size: usize },
    /// As the op's `operandSegmentSizes` say.
    Listed(&'static [i64]),
}

impl GroupSizes {
    /// The sizes for `count` operands, or `None` if they cannot be shared out.
    #[inline]
    pub fn of_operands(info: &OpInfo, count: usize, properties: Dictionary) -> Option<GroupSizes> {
        if info.has_segment_sizes() {
            return GroupSizes::listed(info.operands, count, properties);
        }
        GroupSizes::of(info.operands, count)
    }

    /// The same for `groups` of which at most one can vary in length.
    #[inline]
    pub fn of(groups: &[ValueGroup], count: usize) -> Option<GroupSizes> {
        let Some(number) = groups.iter().position(|group| group.arity != Arity::One) else {
            return if count == groups.len() { Some(GroupSizes::Ones) } else { None };
        };
        let size = (count + 1).checked_sub(groups.len())?;
        if allows(&groups[number], size) {
            Some(GroupSizes::OneVaries { number, size })
        } else {
            None
        }
    }

    fn listed(groups: &[ValueGroup], count: usize, properties: Dictionary) -> Option<GroupSizes> {
        let AttributeKind::IntegerArray { values, .. } = properties.get(SEGMENT_SIZES)?.kind()
        else {
            return None;
        };
        let mut total: usize = 0;
        for (group, &size) in groups.iter().zip(values) {
            let size = usize::try_from(size).ok()?;
            if !allows(group, size) {
                return None;
            }
            total = total.checked_add(size)?;
        }
        if values.len() == groups.len() && total == count {
            Some(GroupSizes::Listed(values))
        } else {
            None
        }
    }

    /// The positions of the values of group number `group`.
    #[inline]
    pub fn range(self, group: usize) -> Range<usize> {
        match self {
            GroupSizes::OneVaries { number, size } if group == number => group..group + size,
            GroupSizes::OneVaries { number, size } if group > number => {
                group + size - 1..group + size
            }
            GroupSizes::Ones | GroupSizes::OneVaries { .. } => group..group + 1,
            GroupSizes::Listed(sizes) => {
                let start = sizes[..group].iter().sum::<i64>() as usize;
                start..start + sizes[group] as usize
            }
        }
    }
}

fn allows(group: &ValueGroup, size: usize) -> bool {
    match group.arity {
        Arity::One => size == 1,
        Arity::Optional => size <= 1,
        Arity::Variadic => true,
    }
}
