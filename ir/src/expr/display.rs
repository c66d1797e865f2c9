//! Expressions as text.
//!
//! `*`, `floordiv` and `mod` bind tighter than `+` and `-`, and associate to the left. `min`, `max`
//! and `broadcast` are written as calls, and a symbol that is not an identifier is quoted.

use std::fmt::{self, Write};

use super::{Atom, Expr};

const KEYWORDS: [&str; 6] = ["floordiv", "ceildiv", "mod", "min", "max", "broadcast"];

type WriteVariable<'a> = dyn FnMut(&mut dyn Write, u32) -> fmt::Result + 'a;

impl Expr {
    /// Writes this expression, letting `variable` write each variable.
    #[doc(hidden)]
    pub fn write_with(self, out: &mut dyn Write, variable: &mut WriteVariable) -> fmt::Result {
        Writer { out, variable }.sum(self)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_with(f, &mut |out, number| write!(out, "${number}"))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

struct Writer<'a, 'v> {
    out: &'a mut dyn Write,
    variable: &'a mut WriteVariable<'v>,
}

/// A factor as it prints.
#[derive(Clone, Copy)]
enum Factor {
    Atom(Atom),
    Remainder(Expr, Expr),
}

impl Writer<'_, '_> {
    fn sum(&mut self, mut expr: Expr) -> fmt::Result {
        if !expr.is_known() {
            return self.out.write_str("?");
        }
        let mut remainders = Vec::new();
        while let Some((scale, a, b, rest)) = expr.split_remainder()
            && let Some(scale) = scale.as_constant()
        {
            remainders.push((scale, vec![Factor::Remainder(a, b)]));
            expr = rest;
        }
        let terms = expr.terms().iter().map(|term| {
            (term.coefficient, term.factors.iter().copied().map(Factor::Atom).collect())
        });
        let mut parts: Vec<(i64, Vec<Factor>)> = terms.chain(remainders).collect();
        if expr.constant_term() != 0 || parts.is_empty() {
            parts.push((expr.constant_term(), Vec::new()));
        }
        if let Some(positive) = parts.iter().position(|&(coefficient, _)| coefficient > 0) {
            parts[..=positive].rotate_right(1);
        }
        for (position, (coefficient, factors)) in parts.iter().enumerate() {
            self.out.write_str(match (position, *coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            self.product(*coefficient, factors)?;
        }
        Ok(())
    }

    /// Writes a term without its sign.
    fn product(&mut self, coefficient: i64, factors: &[Factor]) -> fmt::Result {
        let shows_number = coefficient.unsigned_abs() != 1 || factors.is_empty();
        if shows_number {
            write!(self.out, "{}", coefficient.unsigned_abs())?;
        }
        let stands_alone = coefficient == 1 && factors.len() == 1;
        for (position, &factor) in factors.iter().enumerate() {
            if shows_number || position > 0 {
                self.out.write_str("*")?;
            }
            match factor {
                Factor::Remainder(a, b) => self.infix(a, "mod", b, stands_alone)?,
                Factor::Atom(Atom::FloorDiv(a, b)) => self.infix(a, "floordiv", b, stands_alone)?,
                Factor::Atom(Atom::Min(a, b)) => self.call("min", a, b)?,
                Factor::Atom(Atom::Max(a, b)) => self.call("max", a, b)?,
                Factor::Atom(Atom::Broadcast(a, b)) => self.call("broadcast", a, b)?,
                Factor::Atom(Atom::Variable(number)) => (self.variable)(self.out, number)?,
                Factor::Atom(Atom::Symbol(name)) => self.symbol(&name)?,
            }
        }
        Ok(())
    }

    fn infix(&mut self, a: Expr, operator: &str, b: Expr, stands_alone: bool) -> fmt::Result {
        let (open, close) = if stands_alone { ("", "") } else { ("(", ")") };
        self.out.write_str(open)?;
        self.operand(a)?;
        write!(self.out, " {operator} ")?;
        self.operand(b)?;
        self.out.write_str(close)
    }

    fn operand(&mut self, expr: Expr) -> fmt::Result {
        let is_tight = expr.as_constant().is_some_and(|value| value >= 0)
            || expr.as_atom().is_some_and(|atom| !matches!(atom, Atom::FloorDiv(..)));
        if is_tight {
            return self.sum(expr);
        }
        self.out.write_str("(")?;
        self.sum(expr)?;
        self.out.write_str(")")
    }

    fn call(&mut self, function: &str, a: Expr, b: Expr) -> fmt::Result {
        write!(self.out, "{function}(")?;
        self.sum(a)?;
        self.out.write_str(", ")?;
        self.sum(b)?;
        self.out.write_str(")")
    }

    fn symbol(&mut self, name: &str) -> fmt::Result {
        let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !KEYWORDS.contains(&name);
        if is_identifier {
            return self.out.write_str(name);
        }
        self.out.write_char('"')?;
        for byte in name.bytes() {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => self.out.write_char(byte.into())?,
                _ => write!(self.out, "\\{byte:02X}")?,
            }
        }
        self.out.write_char('"')
    }
}
