//! The geometry that convolution and pooling share: a window that slides along each spatial axis.

use std::ops::Range;

use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::{Expr, define_enum};

use super::numbers::{self, OUTSIDE};
use super::rules::{bad_attribute, grouped};

/// Larger strides, dilations and paddings are refused, so that arithmetic on them cannot overflow.
const MAX_SETTING: i64 = i32::MAX as i64;

define_enum! {
    /// Where the padding of a convolution or pooling comes from.
    pub enum Padding {
        /// From the op's `pads`.
        Explicit = "explicit",
        /// Just enough for `ceil(extent / stride)` results; an odd one goes at the end.
        SameUpper = "same_upper",
        /// Likewise; an odd one goes at the beginning.
        SameLower = "same_lower",
    }
}

/// How a window moves along one axis, with defaults filled in and padding worked out.
///
/// Tap `k` of result `i` reads position `i*stride + k*dilation - pad_begin`. In a transposed
/// convolution, tap `k` of input `i` adds to that position of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The number of taps.
    pub kernel: Expr,
    /// How far the window moves at a time.
    pub stride: i64,
    /// How far apart the taps are.
    pub dilation: i64,
    /// The padding before the first position.
    pub pad_begin: Expr,
    /// The padding after the last. With `ceil_mode`, a window may reach past it.
    pub pad_end: Expr,
}

/// An op's attributes that describe its windows.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub strides: &'a [i64],
    pub dilations: &'a [i64],
    pub pads: &'a [i64],
    pub padding: Padding,
}

impl Settings<'_> {
    /// What is wrong with these settings for `rank` spatial axes.
    pub fn fault(self, rank: usize) -> Option<Fault> {
        let is_padded_twice =
            self.padding != Padding::Explicit && self.pads.iter().any(|&p| p != 0);
        list_fault("strides", self.strides, rank, 1)
            .or_else(|| list_fault("dilations", self.dilations, rank, 1))
            .or_else(|| list_fault("pads", self.pads, 2 * rank, 0))
            .or_else(|| {
                if is_padded_twice {
                    Some(bad_attribute("pads", "be left out with `padding`"))
                } else {
                    None
                }
            })
    }

    /// The windows with the padding in `pads`, unless the settings are at fault.
    pub fn explicit(self, kernel: &[Expr]) -> Option<Vec<Window>> {
        let pad = |index: usize| self.pads.get(index).copied().unwrap_or(0).into();
        let window = |(axis, &taps): (usize, &Expr)| Window {
            kernel: taps,
            stride: self.strides.get(axis).copied().unwrap_or(1),
            dilation: self.dilations.get(axis).copied().unwrap_or(1),
            pad_begin: pad(axis),
            pad_end: pad(kernel.len() + axis),
        };
        if self.fault(kernel.len()).is_none() {
            Some(kernel.iter().enumerate().map(window).collect())
        } else {
            None
        }
    }

    /// The windows of `kernel` over the spatial extents `input`.
    pub fn windows(self, input: &[Expr], kernel: &[Expr]) -> Option<Vec<Window>> {
        let mut windows = self.explicit(kernel).filter(|_| input.len() == kernel.len())?;
        for (window, &extent) in windows.iter_mut().zip(input) {
            if self.padding != Padding::Explicit {
                let last_start = (extent.ceil_div(window.stride) - 1) * window.stride;
                window.share_padding(last_start + window.span() - extent, self.padding);
            }
        }
        Some(windows)
    }

    /// The spatial extents of the result of sliding `kernel` over `input`.
    pub fn extents(
        self,
        cx: &mut Inference,
        input: &[Dim],
        kernel: &[Expr],
        ceil_mode: bool,
    ) -> Vec<Dim> {
        let Some(windows) = self.explicit(kernel) else {
            cx.report(self.fault(kernel.len()).expect("only a fault leaves no windows"));
            return vec![Dim::UNKNOWN; input.len()];
        };
        let (mut extents, mut misfits) = (Vec::new(), Vec::new());
        for (axis, (window, &extent)) in windows.iter().zip(input).enumerate() {
            let name = || axis_name(axis, input.len());
            if self.padding != Padding::Explicit {
                let (stride, count) = (window.stride, extent.expr().ceil_div(window.stride));
                let how = || format!("stride {stride} over {} {extent} gives {count}", name());
                extents.push(cx.derive(count, &[extent], how));
                continue;
            }
            let count = window.count(extent.expr(), ceil_mode);
            let how = || window.arithmetic(&name(), extent.expr(), count, ceil_mode);
            extents.push(cx.derive(count, &[extent], how));
            // A window that is narrower than its stride skips positions at every size.
            let reach = window.span().maximum(window.stride);
            cx.hint_remainder(|| {
                extent.expr() + window.pad_begin - (count - 1) * window.stride - reach
            });
            // An input that is already impossible was reported where it was made.
            let is_possible = extent.as_constant().is_none_or(|extent| extent >= 0);
            let least = if extent.expr() == Expr::ZERO { Expr::ZERO } else { Expr::ONE };
            if is_possible && !cx.require(count, Relation::AtLeast, least) {
                misfits.push((name(), extents[axis]));
            }
        }
        // The width of a square image would only repeat the story of its height.
        misfits.dedup_by_key(|(_, count)| count.expr());
        if let Some((name, count)) = misfits.first() {
            let fault = match count.as_constant() {
                Some(0) => {
                    Fault::new("shape::window", format!("has no room for a window in its {name}"))
                }
                _ => Fault::new("shape::negative", format!("gives a negative {name}, {count}")),
            };
            cx.report(fault.because(misfits.iter().map(|&(_, count)| count)));
        }
        extents
    }
}

/// What is wrong with the attribute `name`, which has no or `length` items of at least `least`.
pub(super) fn list_fault(name: &str, items: &[i64], length: usize, least: i64) -> Option<Fault> {
    if !items.is_empty() && items.len() != length {
        return Some(bad_attribute(name, format!("have {length} items, but has {}", items.len())));
    }
    let stray = items.iter().find(|item| !(least..=MAX_SETTING).contains(item))?;
    Some(bad_attribute(name, format!("lie in {least}..={MAX_SETTING}, but holds {stray}")))
}

/// What people call spatial axis `axis` of `rank`.
pub(super) fn axis_name(axis: usize, rank: usize) -> String {
    match (rank, rank - axis) {
        (1, _) => "length".to_owned(),
        (2..=3, from_end) => ["width", "height", "depth"][from_end - 1].to_owned(),
        _ => format!("spatial axis {axis}"),
    }
}

impl Window {
    /// The distance from the first tap to just past the last.
    pub fn span(&self) -> Expr {
        (self.kernel - 1) * self.dilation + 1
    }

    /// Splits `total` between the two ends. If it is negative, all of it goes to the end.
    pub(super) fn share_padding(&mut self, total: Expr, padding: Padding) {
        let total = total.maximum(0);
        self.pad_begin = match padding {
            Padding::SameUpper => total.floor_div(2),
            _ => total.ceil_div(2),
        };
        self.pad_end = total - self.pad_begin;
    }

    /// How many times the window fits in `extent`.
    fn count(&self, extent: Expr, ceil_mode: bool) -> Expr {
        let room = extent + self.pad_begin + self.pad_end - self.span();
        if !ceil_mode {
            return room.floor_div(self.stride) + 1;
        }
        // The extra window must start before the padding at the end does.
        let starts = (extent + self.pad_begin).ceil_div(self.stride);
        let always_does = (self.span() - self.pad_end - self.stride).is_never_negative();
        let count = room.ceil_div(self.stride) + 1;
        if always_does { count } else { count.minimum(starts) }
    }

    fn arithmetic(&self, axis: &str, extent: Expr, count: Expr, ceil_mode: bool) -> String {
        let (span, pads) = (grouped(self.span()), self.pad_begin + self.pad_end);
        let padding = if pads == Expr::ZERO { String::new() } else { format!(" + {pads}") };
        let room = format!("{extent}{padding} - {span}");
        let moves = match (self.stride, ceil_mode) {
            (1, _) => room,
            (stride, false) => format!("({room}) / {stride}"),
            (stride, true) => format!("ceil(({room}) / {stride})"),
        };
        format!("a window of {span} over {axis} {extent} gives {moves} + 1 = {count}")
    }

    /// The taps of window `index` that lie at `positions`. The window's sizes must be constant.
    pub(super) fn taps_at(&self, index: usize, positions: Range<i64>) -> Range<usize> {
        let before = |position: i64| {
            let distance = (position - self.position(index, 0)).max(0) as u64;
            distance.div_ceil(self.dilation as u64).min(self.kernel.constant_term() as u64) as usize
        };
        before(positions.start)..before(positions.end)
    }

    /// Where tap `tap` of window `index` lies. The window's sizes must be constant.
    pub(super) fn position(&self, index: usize, tap: usize) -> i64 {
        index as i64 * self.stride + tap as i64 * self.dilation - self.pad_begin.constant_term()
    }
}

/// The extents in `shape` as expressions.
pub(super) fn exprs(shape: &[usize]) -> Vec<Expr> {
    shape.iter().map(|&extent| Expr::from(extent as i64)).collect()
}

/// For each tap of `windows` in row-major order, the offset that each result reads it from, in a
/// plane of extents `input`. `position` maps a window, a result's index and a tap to a position.
pub(super) fn tap_offsets<'a>(
    windows: &'a [Window],
    input: &'a [usize],
    output: &'a [usize],
    position: impl Fn(&Window, usize, usize) -> Option<i64> + 'a,
) -> impl Iterator<Item = Vec<usize>> + 'a {
    let kernel: Vec<usize> = windows.iter().map(|w| w.kernel.constant_term() as usize).collect();
    let (tap_strides, strides) = (numbers::strides(&kernel), numbers::strides(input));
    (0..numbers::count(&kernel)).map(move |tap| {
        numbers::offsets(windows.iter().enumerate().map(|(axis, window)| {
            let offset = |index| {
                let at = position(window, index, tap / tap_strides[axis] % kernel[axis]);
                let at = at.and_then(|at| usize::try_from(at).ok()).filter(|&at| at < input[axis]);
                at.map_or(OUTSIDE, |at| at * strides[axis])
            };
            (0..output[axis]).map(offset).collect()
        }))
    })
}
