//! The dialect's type and attribute.

use std::fmt::Write;

use rt_ir::definition::Syntax;
use rt_ir::syntax::OpParser;
use rt_ir::{Result, define_attribute, define_enum, define_type};

/// With the sign, a number fits in an `i32`, and an `f32` holds it exactly.
const MAX_BITS: i64 = 24;

define_type! {
    /// A signed fixed-point number, written `!fixed.q<3, 4>`. It is held as an `i32`.
    pub struct Format = "fixed.q" {
        /// The bits before the point, without the sign.
        whole: i64,
        /// The bits after it.
        fraction: i64,
    }
}

impl Syntax for Format {
    fn verify(&self) -> Result<(), String> {
        let bits = self.whole.saturating_add(self.fraction);
        match self.whole >= 0 && self.fraction >= 0 && bits <= MAX_BITS {
            true => Ok(()),
            false => Err(format!("a fixed-point number has 0 to {MAX_BITS} bits, not {bits}")),
        }
    }

    fn parse(parser: &mut dyn OpParser) -> Result<Format> {
        let whole = parser.integer()?;
        parser.expect(",")?;
        Ok(Format { whole, fraction: parser.integer()? })
    }

    fn print(&self, out: &mut String) {
        _ = write!(out, "{}, {}", self.whole, self.fraction);
    }
}

impl Format {
    /// The code of the number 1.
    pub fn one(&self) -> f32 {
        (1 << self.fraction) as f32
    }

    /// The largest code. The smallest is its negative.
    pub fn largest(&self) -> f32 {
        ((1 << (self.whole + self.fraction)) - 1) as f32
    }
}

define_enum! {
    /// Which code a number between two gets.
    pub enum Direction {
        /// The nearer, or else the even one.
        Nearest = "nearest",
        /// The lower.
        Down = "down",
    }
}

define_attribute! {
    /// How to round, written `#fixed.round<down>`.
    pub struct Rounding = "fixed.round" {
        /// `nearest` or `down`.
        direction: Direction,
    }
}

impl Syntax for Rounding {
    fn parse(parser: &mut dyn OpParser) -> Result<Rounding> {
        let found = Direction::ALL.iter().find(|direction| parser.eat(direction.name()));
        let &direction = found.ok_or_else(|| parser.error("expected `nearest` or `down`"))?;
        Ok(Rounding { direction })
    }

    fn print(&self, out: &mut String) {
        out.push_str(self.direction.name());
    }
}
