//! Number literals, which mean nothing until their type is known.

use std::str::FromStr;

use num_bigint::BigInt;
use rt_ir::{Attribute, AttributeKind, FloatKind, Location, Result, Signedness, Type, TypeKind};

use super::Parser;
use super::tokens::{invalid, syntax_error};
use crate::lexer::Kind;

/// An integer, a float, `true` or `false`, as written.
#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    is_negative: bool,
    kind: Kind,
    text: &'a str,
    location: Location,
}

/// An integer that fits its type.
enum Integer {
    Narrow(i128),
    /// Of a type wider than 64 bits.
    Wide(BigInt),
}

impl<'a> Parser<'a> {
    pub(super) fn literal(&mut self) -> Result<Literal<'a>> {
        let start = self.token.start;
        let is_negative = self.eat("-");
        let is_bool = !is_negative && (self.at("true") || self.at("false"));
        if !is_bool && !matches!(self.token.kind, Kind::Integer | Kind::Float) {
            return Err(self.expected("a number"));
        }
        let token = self.bump();
        let (kind, text) = (token.kind, self.text_of(token));
        Ok(Literal { is_negative, kind, text, location: self.since(start) })
    }

    /// An integer, perhaps negative.
    pub(super) fn integer(&mut self) -> Result<i64> {
        let is_integer = |kind| kind == Kind::Integer;
        if !is_integer(if self.at("-") { self.peek().kind } else { self.token.kind }) {
            return Err(self.expected("an integer"));
        }
        let literal = self.literal()?;
        let value = literal.narrow().and_then(|value| i64::try_from(value).ok());
        value.ok_or_else(|| syntax_error("this integer does not fit in 64 bits", literal.location))
    }

    /// A count or a position, which a message calls `what`.
    pub(super) fn count<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let token = self.take(Kind::Integer, what)?;
        let too_large = |_| syntax_error(format!("this is too large for {what}"), token.location());
        self.text_of(token).parse().map_err(too_large)
    }
}

impl Literal<'_> {
    /// The type that this has when none is written.
    pub fn default_type(self) -> Type {
        match self.kind {
            Kind::Float => Type::float(FloatKind::F64),
            Kind::Integer => Type::int(64),
            _ => Type::int(1),
        }
    }

    pub fn attribute(self, ty: Type) -> Result<Attribute> {
        let narrow = match ty.kind() {
            TypeKind::Float(kind) => {
                kind.decode(self.float(*kind)?).map(|v| Attribute::float(v, ty))
            }
            _ => self.as_i64(ty)?.map(|value| Attribute::integer(value, ty)),
        };
        if let Some(attribute) = narrow {
            return Ok(attribute);
        }
        let mut data = Vec::new();
        self.store(ty, &mut data)?;
        Ok(Attribute::new(AttributeKind::WideNumber { data, ty }))
    }

    /// The value as an integer of type `ty`, unless it needs more than 64 bits.
    pub fn as_i64(self, ty: Type) -> Result<Option<i64>> {
        Ok(match self.integer(ty)? {
            Integer::Narrow(value) => Some(value as i64),
            Integer::Wide(value) => i64::try_from(value).ok(),
        })
    }

    /// Appends the bytes that this has as an element of type `ty`.
    pub fn store(self, ty: Type, data: &mut Vec<u8>) -> Result<()> {
        let (start, size) = (data.len(), ty.storage_bytes().unwrap_or(1));
        let mut fill = 0;
        match ty.kind() {
            TypeKind::Float(kind) => data.extend(self.float(*kind)?.to_le_bytes()),
            _ => match self.integer(ty)? {
                Integer::Narrow(value) => data.extend(value.to_le_bytes()),
                Integer::Wide(value) => {
                    fill = if value < BigInt::ZERO { 0xFF } else { 0 };
                    data.extend(value.to_signed_bytes_le());
                }
            },
        }
        data.resize(start + size, fill);
        let spare_bits = 8 * size as u32 - ty.bit_width().unwrap_or(8);
        data[start + size - 1] &= 0xFF_u8.unbounded_shr(spare_bits);
        Ok(())
    }

    fn float(self, kind: FloatKind) -> Result<u128> {
        let fault = |message: &str| invalid(format!("{message} {}", kind.name()), self.location);
        match (self.kind, self.text.strip_prefix("0x")) {
            (Kind::Float, _) => {
                let magnitude: f64 = self.text.parse().expect("the lexer matched a float");
                Ok(kind.encode(if self.is_negative { -magnitude } else { magnitude }))
            }
            (_, Some(_)) if self.is_negative => Err(fault("no sign can precede the bits of an")),
            (_, Some(digits)) => u128::from_str_radix(digits, 16)
                .ok()
                .filter(|bits| bits.unbounded_shr(kind.width()) == 0)
                .ok_or_else(|| fault("these are too many bits for an")),
            (Kind::Integer, None) => {
                let sign = if self.is_negative { "-" } else { "" };
                Err(fault("an integer literal cannot be an")
                    .with_help(format!("write `{sign}{}.0`", self.text)))
            }
            _ => Err(fault("a bool cannot be an")),
        }
    }

    fn integer(self, ty: Type) -> Result<Integer> {
        let fault = |message: &str| invalid(format!("{message} {ty}"), self.location);
        let (width, signedness) = match (ty.kind(), self.kind) {
            (TypeKind::Integer { width: 1, .. }, Kind::Identifier) => {
                return Ok(Integer::Narrow((self.text == "true").into()));
            }
            (TypeKind::Integer { width, signedness }, Kind::Integer) => (*width, *signedness),
            (TypeKind::Index, Kind::Integer) => (64, Signedness::Signed),
            _ => return Err(fault("this literal cannot have the type")),
        };
        // A signless integer may be written as either a signed or an unsigned one.
        let fits = |is_negative: bool, bits: u64| match signedness {
            Signedness::Unsigned if is_negative => false,
            Signedness::Signless | Signedness::Unsigned if !is_negative => bits <= width.into(),
            _ => bits < width.into() || (bits == 0 && !is_negative),
        };
        let value = if width <= 64 {
            let bits = |value: i128| 128 - (if value < 0 { !value } else { value }).leading_zeros();
            self.narrow().filter(|&value| fits(value < 0, bits(value).into())).map(Integer::Narrow)
        } else {
            let bits =
                |value: &BigInt| if *value < BigInt::ZERO { (!value).bits() } else { value.bits() };
            let value = self.wide().filter(|value| fits(*value < BigInt::ZERO, bits(value)));
            value.map(|value| {
                if signedness != Signedness::Unsigned && bits(&value) == width.into() {
                    Integer::Wide(value - (BigInt::from(1) << width))
                } else {
                    Integer::Wide(value)
                }
            })
        };
        value.ok_or_else(|| fault("this integer is out of range for"))
    }

    fn digits(&self) -> (&str, u32) {
        self.text.strip_prefix("0x").map_or((self.text, 10), |digits| (digits, 16))
    }

    fn narrow(self) -> Option<i128> {
        let (digits, radix) = self.digits();
        let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    fn wide(self) -> Option<BigInt> {
        let (digits, radix) = self.digits();
        let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }
}
