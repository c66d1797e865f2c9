//! Whether a tensor has changed by more than rounding.

use std::fmt;

use rt_runtime::{Comparison, DType, Mismatch, Number, Tensor};

use super::trace::Trace;

/// An element this large is a mask, such as attention's -1e9, and not of its tensor's typical size.
const MASK: f64 = 1e8;

/// Permuting more axes than this would take too long.
const MAX_PERMUTED_AXES: usize = 6;

pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// How a tensor differs, as the rest of a sentence about it.
pub struct Difference(String);

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Room for rounding in another order, by the narrowest float that the program computes.
pub fn default_rtol(trace: &Trace) -> f64 {
    let room = |dtype| match dtype {
        DType::BF16 => 1e-1,
        DType::F16 => 2e-2,
        _ => 1e-3,
    };
    let computed = trace.values.iter().filter(|value| value.is_computed);
    computed.map(|value| room(value.tensor.dtype())).fold(room(DType::F32), f64::max)
}

impl Tolerance {
    /// How `found` differs from `expected`, if it does.
    pub fn difference(&self, expected: &Tensor, found: &Tensor) -> Option<Difference> {
        if (expected.dtype(), expected.shape()) != (found.dtype(), found.shape()) {
            let [was, is] = [expected, found].map(|it| format!("{}{:?}", it.dtype(), it.shape()));
            return Some(Difference(format!("was {was}, and is now {is}")));
        }
        if expected.data() == found.data() {
            return None;
        }
        Difference::of(&self.compare(expected, found.numbers()))
    }

    /// The same for a value inside the program, whose axes a pass may reorder or flatten, and whose
    /// integers may lose their sign. Gives the difference in the layout that fits best.
    pub fn difference_in_any_layout(
        &self,
        expected: &Tensor,
        found: &Tensor,
    ) -> Option<Difference> {
        let like_expected = |shape: &[usize]| {
            let is_alike = expected.dtype().is_float() == found.dtype().is_float();
            Tensor::new(expected.dtype(), shape.to_vec(), found.data().clone()).filter(|_| is_alike)
        };
        let Some(as_it_lies) = like_expected(expected.shape()) else {
            return self.difference(expected, found);
        };
        if expected.data() == found.data() {
            return None;
        }
        let elements: Vec<_> = as_it_lies.numbers().collect();
        let mut layouts = layouts(expected.shape(), found.shape());
        layouts.push(vec![(elements.len(), 1)]);
        let each =
            layouts.iter().map(|axes| self.compare(expected, offsets(axes).map(|at| elements[at])));
        Difference::of(&each.min_by_key(|comparison| comparison.wrong)?)
    }

    fn compare(&self, expected: &Tensor, found: impl Iterator<Item = Number>) -> Comparison {
        let relative = if expected.dtype().is_float() { self.relative } else { 0.0 };
        let floor = self.absolute + relative * typical_size(expected);
        Comparison::new(found, expected, |_, was| floor + relative * was.value().abs())
    }
}

impl Difference {
    fn of(comparison: &Comparison) -> Option<Difference> {
        let Mismatch { index, found, expected, dtype, .. } = comparison.worst.as_ref()?;
        Some(Difference(format!(
            "differs in {} of {} elements; {index:?} was {}, and is now {}",
            comparison.wrong,
            comparison.count,
            expected.exact_text(*dtype),
            found.exact_text(*dtype),
        )))
    }
}

/// The root mean square. A sum that nearly cancels is off by a share of this, not of itself.
fn typical_size(tensor: &Tensor) -> f64 {
    let root_mean_square = |limit: f64| {
        let sizes = tensor.numbers().map(|it| it.value().abs()).filter(|&size| size < limit);
        let (count, norm) =
            sizes.fold((0.0, 0.0), |(count, norm), size| (count + 1.0, size.hypot(norm)));
        if 2.0 * count > tensor.element_count() as f64 {
            Some(norm / f64::sqrt(count))
        } else {
            None
        }
    };
    let finite = || tensor.numbers().map(|it| it.value().abs()).filter(|size| size.is_finite());
    root_mean_square(MASK).or_else(|| finite().reduce(f64::min)).unwrap_or(0.0)
}

/// The extent and stride of each axis of a view.
type Layout = Vec<(usize, usize)>;

/// Each way to see a tensor of shape `stored` as one of shape `wanted`, by reordering its axes.
fn layouts(wanted: &[usize], stored: &[usize]) -> Vec<Layout> {
    let stride = |axis: usize| stored[axis + 1..].iter().product();
    let axes: Layout = (0..stored.len()).map(|axis| (stored[axis], stride(axis))).collect();
    let wanted: Vec<_> = wanted.iter().copied().filter(|&extent| extent > 1).collect();
    if wanted.len() > MAX_PERMUTED_AXES || wanted.contains(&0) || stored.contains(&0) {
        return Vec::new();
    }
    wanted.into_iter().fold(vec![Vec::new()], |partial, extent| {
        let extend = |layout: &Layout| {
            let free = axes.iter().filter(|axis| axis.0 == extent && !layout.contains(axis));
            free.map(|&axis| [layout.clone(), vec![axis]].concat()).collect::<Vec<_>>()
        };
        partial.iter().flat_map(extend).collect()
    })
}

fn offsets(layout: &Layout) -> impl Iterator<Item = usize> {
    let count = layout.iter().map(|&(extent, _)| extent).product();
    (0..count).map(|position: usize| {
        let step = |(rest, offset), &(extent, stride): &(usize, usize)| {
            (rest / extent, offset + rest % extent * stride)
        };
        layout.iter().rev().fold((position, 0), step).1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOLERANCE: Tolerance = Tolerance { relative: 1e-3, absolute: 0.0 };

    fn differs(expected: &[f32], found: &[f32]) -> bool {
        let [expected, found] = [expected, found].map(|it| Tensor::from_elements(&[it.len()], it));
        TOLERANCE.difference(&expected, &found).is_some()
    }

    #[test]
    fn the_tolerance_follows_the_tensor_s_own_size() {
        assert!(!differs(&[100.0, 0.0], &[100.0, 0.01]));
        assert!(differs(&[1e-9, 2e-9], &[1e-9, 3e-9]));
        assert!(differs(&[-1e9, 1.0, 2.0], &[-1e9, 1.0, 2.1]));
        assert!(differs(&[-1e9, -1e9, 2.0], &[-1e9, -1e9, 2.1]));
        assert!(differs(&[1.0, f32::INFINITY], &[1.0, 1e38]));
        assert!(differs(&[1.0], &[f32::NAN]));
        assert!(!differs(&[f32::NAN, 1.0], &[-f32::NAN, 1.0]));
    }

    #[test]
    fn a_value_is_recognised_in_another_layout() {
        let expected = Tensor::from_elements(&[1, 2, 3], &[1u8, 2, 3, 4, 5, 255]);
        let told = |shape: &[usize], elements: &[i8]| {
            let found = Tensor::from_elements(shape, elements);
            TOLERANCE.difference_in_any_layout(&expected, &found).map(|it| it.to_string())
        };
        assert_eq!(told(&[6], &[1, 2, 3, 4, 5, -1]), None);
        assert_eq!(told(&[3, 2, 1], &[1, 4, 2, 5, 3, -1]), None);
        assert_eq!(
            told(&[3, 2], &[1, 4, 2, 6, 3, -1]).unwrap(),
            "differs in 1 of 6 elements; [0, 1, 1] was 5, and is now 6"
        );
    }
}
