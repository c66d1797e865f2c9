//! `--expect`: comparing outputs with arrays.

use clap::Args;
use rt_ir::{Diagnostic, Result};
use rt_runtime::{Comparison, Number, Port, Tensor};

use crate::arrays::{ArrayFile, keys, numbered};
use crate::progress::to_stderr;
use crate::values::tolerance;

#[derive(Args, Debug)]
#[command(next_help_heading = "Comparing")]
pub struct ExpectFlags {
    /// Fail unless an output is close to this array. FILE.npz alone gives all of its arrays
    #[arg(long = "expect", value_name = "NAME=FILE.npy", num_args = 1.., value_parser = ArrayFile::parse)]
    pub files: Vec<ArrayFile>,
    /// A float may be off by this share of the expected value, beyond --atol
    #[arg(long, value_name = "X", default_value = "1e-3", requires = "files", value_parser = tolerance)]
    rtol: f64,
    /// Any number may be off by this much
    #[arg(long, value_name = "X", default_value = "1e-4", requires = "files", value_parser = tolerance)]
    atol: f64,
}

/// Gives each array the position of the output that it names.
pub fn positions(ports: &[Port], arrays: Vec<(String, Tensor)>) -> Result<Vec<(usize, Tensor)>> {
    let names = || ports.iter().map(|port| port.name.as_str());
    let keys = keys(ports);
    let place = |(name, array): (String, Tensor)| {
        if name == rt_import::ONLY_INPUT {
            if ports.len() == 1 {
                return Ok((0, array));
            }
            let message =
                "an array needs the name of its output, unless it is the model's only one";
            return Err(Diagnostic::error("run::output", message));
        }
        // An archive from `-o` goes first, in case an output is named as another is numbered.
        let position = keys
            .iter()
            .position(|key| *key == name)
            .or_else(|| names().position(|known| known == name));
        let position = position.or_else(|| (0..ports.len()).find(|&at| numbered(at) == name));
        position.map(|position| (position, array)).ok_or_else(|| {
            let known: Vec<_> = names().collect();
            Diagnostic::error("run::output", format!("the model has no output called `{name}`"))
                .with_suggestion(&name, names())
                .with_help(format!("it gives `{}`", known.join("`, `")))
        })
    };
    arrays.into_iter().map(place).collect()
}

impl ExpectFlags {
    /// Notes each output that is as `expected`, and gives an error for each of the others.
    pub fn check(
        &self,
        ports: &[Port],
        outputs: &[Tensor],
        expected: &[(usize, Tensor)],
    ) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (position, wanted) in expected {
            let name = ports[*position].name.escape_debug();
            match self.compare(&outputs[*position], wanted) {
                Ok(largest) => to_stderr(&format!(
                    "note: `{name}` is as expected; the largest difference is {}\n",
                    Number::Float(largest).text()
                )),
                Err(why) => errors
                    .push(Diagnostic::error("run::mismatch", format!("the output `{name}` {why}"))),
            }
        }
        errors
    }

    /// Gives the largest difference. Widths may differ, since NumPy's own results are 64-bit.
    fn compare(&self, found: &Tensor, wanted: &Tensor) -> Result<f64, String> {
        if found.shape() != wanted.shape() || found.dtype().is_float() != wanted.dtype().is_float()
        {
            let [found, wanted] =
                [found, wanted].map(|it| format!("{}{:?}", it.dtype(), it.shape()));
            return Err(format!("is {found}, but {wanted} was expected"));
        }
        let is_float = wanted.dtype().is_float();
        let comparison = Comparison::new(found.numbers(), wanted, |_, number| {
            if is_float { self.atol + self.rtol * number.value().abs() } else { self.atol }
        });
        match comparison.worst {
            None => Ok(comparison.largest_distance),
            Some(_) => Err(comparison.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rt_runtime::Element;

    use super::*;

    fn compare<A: Element, B: Element>(found: &[A], wanted: &[B]) -> Result<f64, String> {
        let flags = ExpectFlags { files: Vec::new(), rtol: 0.01, atol: 0.5 };
        let shape = [1, found.len()];
        flags.compare(&Tensor::from_elements(&shape, found), &Tensor::from_elements(&shape, wanted))
    }

    #[test]
    fn floats_get_both_tolerances_and_odd_values_match_only_their_kind() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        assert_eq!(compare(&[101.5f32, nan, infinity], &[100.0, f64::NAN, f64::INFINITY]), Ok(1.5));
        assert_eq!(
            compare(&[0.0f32, 101.75, 3.0], &[0.0f32, 100.0, 1.0]).unwrap_err(),
            "differs in 2 of 3 elements; the worst, at [0, 2], is 3.0 but should be 1.0"
        );
        for (found, wanted) in [(nan, 1.0), (1.0, nan), (1.0, infinity), (-infinity, infinity)] {
            assert!(compare(&[found], &[wanted]).is_err(), "{found} {wanted}");
        }
    }

    #[test]
    fn integers_are_compared_exactly_at_any_size() {
        assert_eq!(compare(&[7i32], &[7i64]), Ok(0.0));
        assert!(compare(&[i64::MAX], &[i64::MAX - 1]).is_err());
        assert_eq!(
            compare(&[1i32], &[1f32]).unwrap_err(),
            "is i32[1, 1], but f32[1, 1] was expected"
        );
    }
}
