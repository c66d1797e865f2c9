//! Which external functions a program may call, and the libraries that have them.
//!
//! A text must not be able to call just anything in this process. So beyond pure mathematics and
//! upstream's own printing, the user has to name a library.

use std::path::{Path, PathBuf};

use rt_ir::{Diagnostic, Module, Result};

use crate::programs::external_callee;

/// The functions of libm that take and give only numbers. Each also has a form that ends in `f`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nearbyint \
    nextafter pow remainder rint round sin sinh sqrt tan tanh tgamma trunc";

/// The libraries to load for `module`, of which the user has named `given`.
pub fn for_module(module: &Module, given: &[PathBuf]) -> Result<Vec<String>> {
    let mut needs_support = false;
    for op in module.walk(module.root()) {
        needs_support |= module.kind(op).info().is_none();
        let needs_trust = match external_callee(module, op) {
            Some(callee) if is_mathematics(&callee) => continue,
            Some(callee) => format!("`@{}` has no body", callee.name),
            None if module.kind(op).dialect() == "llvm" => {
                format!("`{}` cannot be checked", module.op_name(op))
            }
            None => continue,
        };
        if given.is_empty() {
            return Err(Diagnostic::error("lower::illegal", needs_trust)
                .with_label(module.location(op), "it is used here")
                .with_help(
                    "if you trust the program, name the libraries that it needs with --shared-libs",
                ));
        }
    }
    let mut libraries = Vec::new();
    for path in given {
        let found = path.canonicalize().map_err(|error| {
            Diagnostic::error("file::read", format!("cannot read `{}`: {error}", path.display()))
        })?;
        libraries.push(found.display().to_string());
    }
    // It has what `vector.print` and a strided `memref.copy` become.
    let support = Path::new(option_env!("MLIR_SYS_220_PREFIX").unwrap_or("/usr"))
        .join("lib/libmlir_c_runner_utils.so");
    if needs_support && support.exists() {
        libraries.push(support.display().to_string());
    }
    Ok(libraries)
}

fn is_mathematics(function: &rt_dialects::func::Func) -> bool {
    let is_named = |name: &str| {
        function.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == "f")
    };
    MATHEMATICS.split_whitespace().any(is_named)
        && function.inputs().iter().chain(function.results()).all(|ty| ty.is_float())
}
