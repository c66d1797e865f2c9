//! Types and expressions of OpenCL C.

use std::fmt;

/// An element as C holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A `bool`; in a vector, an `int` with all bits set or clear.
    Bool,
    /// An integer of the IR. It is held unsigned, since only then does C let it wrap.
    Unsigned(u32),
    /// An `index`, or an integer while an op reads it as signed.
    Signed(u32),
    /// Halves are held as their bits, so no extension is needed.
    F16,
    BF16,
    F32,
    F64,
    /// An `f64` as its bits, which [functions](super::soft_f64) compute with.
    SoftF64,
}

/// A scalar if `width` is 1, and else a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ty {
    pub scalar: Scalar,
    pub width: usize,
}

/// An expression. Its type in C is exactly `ty`, since built-in functions are overloaded by type.
#[derive(Clone, Debug)]
pub struct Code {
    pub text: String,
    pub ty: Ty,
    binding: Binding,
}

/// How tightly an expression holds together.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Binding {
    Loose,
    Sum,
    Product,
    Prefix,
    Atom,
}

impl Ty {
    pub fn with(self, scalar: Scalar) -> Ty {
        Ty { scalar, ..self }
    }

    pub fn element(self) -> Ty {
        Ty { width: 1, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.width > 1
    }

    /// The size of an element.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Unsigned(bits) | Scalar::Signed(bits) => bits,
            Scalar::F16 | Scalar::BF16 => 16,
            Scalar::Bool | Scalar::F32 => 32,
            Scalar::F64 | Scalar::SoftF64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(
            self.scalar,
            Scalar::F16 | Scalar::BF16 | Scalar::F32 | Scalar::F64 | Scalar::SoftF64
        )
    }

    pub fn signed(self) -> Ty {
        self.with(Scalar::Signed(self.bits()))
    }

    pub fn unsigned(self) -> Ty {
        self.with(Scalar::Unsigned(self.bits()))
    }

    /// What follows the name of a type or of `vload`.
    pub fn suffix(self) -> String {
        if self.is_vector() { self.width.to_string() } else { String::new() }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bits().ilog2() as usize - 3];
        match self.scalar {
            Scalar::Bool if !self.is_vector() => f.write_str("bool"),
            Scalar::Bool | Scalar::Signed(_) => f.write_str(integer),
            Scalar::Unsigned(_) | Scalar::F16 | Scalar::BF16 | Scalar::SoftF64 => {
                write!(f, "u{integer}")
            }
            Scalar::F32 => f.write_str("float"),
            Scalar::F64 => f.write_str("double"),
        }?;
        f.write_str(&self.suffix())
    }
}

impl Code {
    /// A name, or anything else that needs no parentheses.
    pub fn atom(text: impl Into<String>, ty: Ty) -> Code {
        Code { text: text.into(), ty, binding: Binding::Atom }
    }

    /// The number whose bits are `bits`, in every lane of `ty`.
    pub fn constant(bits: u64, ty: Ty) -> Code {
        let float = |value: f64, finite: String| match value {
            _ if value.is_finite() => finite,
            _ if value.is_nan() => format!("({})NAN", ty.element()),
            _ => format!("{}({})INFINITY", if value < 0.0 { "-" } else { "" }, ty.element()),
        };
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let text = match ty.scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::Signed(64) if bits as i64 == i64::MIN => "LONG_MIN".into(),
            Scalar::Signed(64) => format!("{}L", bits as i64),
            Scalar::Signed(_) => (bits as i64).to_string(),
            Scalar::Unsigned(64) => format!("{bits}UL"),
            Scalar::SoftF64 => format!("{bits:#x}UL"),
            Scalar::Unsigned(32) => format!("{bits}u"),
            Scalar::Unsigned(_) | Scalar::F16 | Scalar::BF16 => format!("({}){bits}", ty.element()),
            Scalar::F32 => float(single.into(), format!("{single:?}f")),
            Scalar::F64 => float(double, format!("{double:?}")),
        };
        let binding = if text.starts_with(['-', '(']) { Binding::Prefix } else { Binding::Atom };
        Code { text, ty: ty.element(), binding }.splat(ty.width)
    }

    pub fn call(function: &str, arguments: &[&Code], ty: Ty) -> Code {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        Code::atom(format!("{function}({})", arguments.join(", ")), ty)
    }

    /// The vector whose lanes are `lanes`, or the only one of them.
    pub fn vector(mut lanes: Vec<Code>) -> Code {
        if lanes.len() == 1 {
            return lanes.remove(0);
        }
        let ty = Ty { width: lanes.len(), ..lanes[0].ty };
        let lanes: Vec<_> = lanes.iter().map(|lane| lane.as_lane().text).collect();
        Code { text: format!("({ty})({})", lanes.join(", ")), ty, binding: Binding::Prefix }
    }

    /// This scalar in each of `width` lanes.
    pub fn splat(&self, width: usize) -> Code {
        if width == 1 {
            return self.clone();
        }
        let ty = Ty { width, ..self.ty };
        Code { text: format!("({ty})({})", self.as_lane().text), ty, binding: Binding::Prefix }
    }

    fn as_lane(&self) -> Code {
        match self.ty.scalar {
            Scalar::Bool => self.convert(self.ty.signed()).prefix("-"),
            _ => self.clone(),
        }
    }

    pub fn lane(&self, position: usize) -> Code {
        let (vector, ty) = (self.within(Binding::Atom), self.ty.element());
        let lane = Code::atom(format!("{vector}.s{position:x}"), ty);
        match ty.scalar {
            _ if !self.ty.is_vector() => self.clone(),
            Scalar::Bool => lane.cast(ty),
            _ => lane,
        }
    }

    pub fn prefix(&self, operator: &str) -> Code {
        let text = format!("{operator}{}", self.within(Binding::Atom));
        Code { text, ty: self.ty, binding: Binding::Prefix }
    }

    /// The result has this operand's type, so that must be one which C does not promote.
    pub fn infix(&self, operator: &str, other: &Code) -> Code {
        let negated = other
            .text
            .strip_prefix('-')
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        match (operator, negated.filter(|_| other.binding == Binding::Prefix)) {
            ("+", Some(number)) => return self.infix("-", &Code::atom(number, other.ty)),
            ("*", Some("1" | "1L")) => return self.prefix("-"),
            _ => {}
        }
        let (binding, left, right) = match operator {
            "*" | "/" | "%" => (Binding::Product, Binding::Product, Binding::Prefix),
            "+" | "-" => (Binding::Sum, Binding::Sum, Binding::Product),
            "<" | "<=" | ">" | ">=" | "==" | "!=" => (Binding::Loose, Binding::Sum, Binding::Sum),
            _ => (Binding::Loose, Binding::Prefix, Binding::Prefix),
        };
        let text = format!("{} {operator} {}", self.within(left), other.within(right));
        Code { text, ty: self.ty, binding }
    }

    /// What a comparison of two values of this expression's type gives, as a `Bool`. In a vector,
    /// C makes each lane as wide as those that were compared.
    pub fn into_truth(self) -> Code {
        let truth = self.ty.with(Scalar::Bool);
        if self.ty.is_vector() && self.ty.bits() != truth.bits() {
            self.convert(truth)
        } else {
            Code { ty: truth, ..self }
        }
    }

    /// `on_true` where this holds, and `on_false` elsewhere.
    pub fn select(&self, on_true: &Code, on_false: &Code) -> Code {
        let ty = on_true.ty;
        if self.ty.is_vector() {
            return Code::call("select", &[on_false, on_true, &self.convert(ty.signed())], ty);
        }
        let [test, on_true, on_false] = [self, on_true, on_false].map(|it| it.within(Binding::Sum));
        let chosen =
            Code { text: format!("{test} ? {on_true} : {on_false}"), ty, binding: Binding::Loose };
        // C promotes narrow scalars to `int`.
        if ty.is_vector() || ty.bits() >= 32 { chosen } else { chosen.cast(ty) }
    }

    /// The same number as a `ty`. An integer wraps.
    pub fn convert(&self, ty: Ty) -> Code {
        match ty.is_vector() {
            _ if ty.to_string() == self.ty.to_string() => Code { ty, ..self.clone() },
            true => Code::call(&format!("convert_{ty}"), &[self], ty),
            false => self.cast(ty),
        }
    }

    fn cast(&self, ty: Ty) -> Code {
        Code {
            text: format!("({ty}){}", self.within(Binding::Prefix)),
            ty,
            binding: Binding::Prefix,
        }
    }

    /// The same bits as a `ty`.
    pub fn reinterpret(&self, ty: Ty) -> Code {
        if ty.to_string() == self.ty.to_string() {
            Code { ty, ..self.clone() }
        } else {
            Code::call(&format!("as_{ty}"), &[self], ty)
        }
    }

    pub fn is_variable(&self) -> bool {
        self.mentions(&self.text)
    }

    /// Whether the variable `name` occurs in it.
    pub fn mentions(&self, name: &str) -> bool {
        self.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
    }

    /// The text, in parentheses unless it binds at least as tightly as `needed`.
    fn within(&self, needed: Binding) -> String {
        if self.binding >= needed { self.text.clone() } else { format!("({})", self.text) }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
