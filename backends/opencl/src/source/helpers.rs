//! Small functions that kernels share, each defined once for each type that it is used at.

use rt_ir::Location;
use rustc_hash::FxHashSet;

use super::code::{Code, Ty};

#[derive(Default)]
pub struct Helpers {
    defined: FxHashSet<String>,
    text: String,
    /// Whether any code so far has called on the device for an `f64` function.
    pub needs_f64: bool,
    /// The first op that did.
    pub f64_use: Option<Location>,
}

impl Helpers {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds the definitions in `text`, unless `name` says that they are there.
    pub fn include(&mut self, name: &str, text: &str) {
        if self.defined.insert(name.to_owned()) {
            self.text += text;
        }
    }

    /// Calls a function whose parameters are `a`, `b` and `c`, and whose statements are the lines
    /// of `body`. There, `$T` is the type of `a`; `$S` and `$U` are the signed and unsigned integers
    /// of its shape; `$BITS` is the size of its element; and `$R` is `result`.
    ///
    /// One body serves scalars and vectors, since OpenCL's `?:` works lane by lane.
    pub fn call(&mut self, stem: &str, arguments: &[&Code], result: Ty, body: &str) -> Code {
        let ty = arguments[0].ty;
        let name = format!("{stem}_{ty}");
        self.define(&name, || {
            let declare = |(argument, name): (&&Code, char)| format!("{} {name}", argument.ty);
            let parameters: Vec<_> = arguments.iter().zip('a'..).map(declare).collect();
            let body = (body.replace("$T", &ty.to_string()))
                .replace("$S", &ty.signed().to_string())
                .replace("$U", &ty.unsigned().to_string())
                .replace("$BITS", &ty.bits().to_string())
                .replace("$R", &result.to_string());
            (format!("{result} {name}({})", parameters.join(", ")), body)
        });
        Code::call(&name, arguments, result)
    }

    /// Defines the function `name` by the signature and body that `write` gives, unless it exists.
    pub fn define(&mut self, name: &str, write: impl FnOnce() -> (String, String)) {
        if self.defined.insert(name.to_owned()) {
            let (signature, body) = write();
            let body: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
            self.text += &format!("\nstatic inline {signature} {{\n{body}}}\n");
        }
    }
}
