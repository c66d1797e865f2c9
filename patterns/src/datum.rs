//! What a pattern computes with.

use std::cmp::Ordering;
use std::fmt;

use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, AttributeKind, Expr, Name, Type, Value};

use super::syntax::Operator;

/// The longest list. Doubling one again and again would otherwise fill the memory.
pub const MAX_LIST: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Name),
    /// An extent that only a run can tell.
    Extent(Expr),
    Type(Type),
    Value(Value),
    /// It holds no lists, so nothing recurses far.
    List(Vec<Datum>),
    /// An attribute as it was matched, so that it can be given to a new op unchanged.
    Attribute(Attribute),
}

/// Why a pattern does not apply.
pub enum Trouble {
    /// The IR is not what it is for.
    Miss(String),
    /// The pattern itself is wrong.
    Fault(String),
}

pub type Computed<T = Datum> = Result<T, Trouble>;

impl Datum {
    pub fn list(items: Vec<Datum>) -> Computed {
        if items.len() > MAX_LIST {
            return Err(Trouble::Miss(format!("a list holds at most {MAX_LIST} items")));
        }
        if items.iter().any(|item| matches!(item, Datum::List(_))) {
            Err(Trouble::Fault("a list cannot hold a list".into()))
        } else {
            Ok(Datum::List(items))
        }
    }

    pub fn extent(extent: Expr) -> Datum {
        extent.as_constant().map_or(Datum::Extent(extent), Datum::Int)
    }

    /// The number, string, type or list that an attribute holds.
    pub fn plain(self) -> Datum {
        let Datum::Attribute(attribute) = self else { return self };
        let item = |attribute: Attribute| match *attribute.kind() {
            AttributeKind::Integer { value, ty } if ty == Type::int(1) => Datum::Bool(value != 0),
            AttributeKind::Integer { value, .. } => Datum::Int(value),
            AttributeKind::Float { bits, .. } => Datum::Float(f64::from_bits(bits)),
            AttributeKind::String(text) => Datum::Text(text),
            AttributeKind::Type(ty) => Datum::Type(ty),
            _ => Datum::Attribute(attribute),
        };
        match attribute.kind() {
            AttributeKind::Array(items) => Datum::List(items.iter().copied().map(item).collect()),
            AttributeKind::IntegerArray { values, .. } => {
                Datum::List(values.iter().copied().map(Datum::Int).collect())
            }
            _ => item(attribute),
        }
    }

    pub fn into_attribute(self) -> Computed<Attribute> {
        let attribute = match self {
            Datum::Bool(value) => value.to_attribute(),
            Datum::Int(value) => value.to_attribute(),
            Datum::Float(value) => value.to_attribute(),
            Datum::Text(text) => text.to_attribute(),
            Datum::Type(ty) => ty.to_attribute(),
            Datum::Attribute(attribute) => Some(attribute),
            Datum::List(items) => {
                let items = items.into_iter().map(Datum::into_attribute);
                items.collect::<Computed<Vec<_>>>()?.to_attribute()
            }
            Datum::Extent(_) | Datum::Value(_) => return Err(self.is_not("an attribute")),
        };
        Ok(attribute.expect("each of these is always stored"))
    }

    pub fn as_number(&self) -> Computed<f64> {
        match *self {
            Datum::Int(value) => Ok(value as f64),
            Datum::Float(value) => Ok(value),
            _ => Err(self.is_not("a number")),
        }
    }

    pub fn as_bool(&self) -> Computed<bool> {
        if let Datum::Bool(value) = *self { Ok(value) } else { Err(self.is_not("true or false")) }
    }

    /// The trouble when this should have been `what`.
    pub fn is_not(&self, what: &str) -> Trouble {
        match self {
            Datum::Extent(_) => Trouble::Miss(format!("only a run can tell the extent {self}")),
            _ => Trouble::Fault(format!("expected {what}, found {self}")),
        }
    }

    /// Whether two plain data are equal. Extents are only if they are in every run.
    pub fn equals(&self, other: &Datum) -> Computed<bool> {
        match (self, other) {
            (Datum::List(a), Datum::List(b)) if a.len() == b.len() => {
                let verdicts: Vec<_> = a.iter().zip(b).map(|(a, b)| a.equals(b)).collect();
                if verdicts.iter().any(|verdict| matches!(verdict, Ok(false))) {
                    Ok(false)
                } else {
                    verdicts.into_iter().find(Result::is_err).unwrap_or(Ok(true))
                }
            }
            (Datum::Extent(a), Datum::Extent(b)) if a == b && a.is_known() => Ok(true),
            (extent @ Datum::Extent(_), _) | (_, extent @ Datum::Extent(_)) => {
                Err(extent.is_not("a number"))
            }
            (Datum::Int(_) | Datum::Float(_), Datum::Int(_) | Datum::Float(_)) => {
                Ok(self.order(other)? == Some(Ordering::Equal))
            }
            _ if std::mem::discriminant(self) == std::mem::discriminant(other) => Ok(self == other),
            _ => Err(Trouble::Fault(format!("{self} cannot be compared with {other}"))),
        }
    }

    pub fn order(&self, other: &Datum) -> Computed<Option<Ordering>> {
        Ok(match (self, other) {
            (Datum::Int(a), Datum::Int(b)) => Some(a.cmp(b)),
            _ => self.as_number()?.partial_cmp(&other.as_number()?),
        })
    }

    /// `self OPERATOR other`, for plain data.
    pub fn apply(self, operator: Operator, other: Datum) -> Computed {
        let is = |test: fn(Ordering) -> bool| Ok(self.order(&other)?.is_some_and(test));
        let verdict = match operator {
            Operator::Or => Ok(self.as_bool()? | other.as_bool()?),
            Operator::And => Ok(self.as_bool()? & other.as_bool()?),
            Operator::Equal => self.equals(&other),
            Operator::Unequal => self.equals(&other).map(|is_equal| !is_equal),
            Operator::Less => is(Ordering::is_lt),
            Operator::AtMost => is(Ordering::is_le),
            Operator::Greater => is(Ordering::is_gt),
            Operator::AtLeast => is(Ordering::is_ge),
            Operator::Add => match (self, other) {
                (Datum::List(a), Datum::List(b)) => return Datum::list([a, b].concat()),
                (a, b) => return a.combine(&b, i64::checked_add, |a, b| a + b),
            },
            Operator::Subtract => return self.combine(&other, i64::checked_sub, |a, b| a - b),
            Operator::Multiply => return self.combine(&other, i64::checked_mul, |a, b| a * b),
            Operator::Divide => return self.combine(&other, i64::checked_div_euclid, |a, b| a / b),
            Operator::Remainder => {
                return self.combine(&other, i64::checked_rem_euclid, f64::rem_euclid);
            }
        };
        verdict.map(Datum::Bool)
    }

    fn combine(
        &self,
        other: &Datum,
        on_ints: fn(i64, i64) -> Option<i64>,
        on_floats: fn(f64, f64) -> f64,
    ) -> Computed {
        match (self, other) {
            (&Datum::Int(a), &Datum::Int(b)) => on_ints(a, b)
                .map(Datum::Int)
                .ok_or_else(|| Trouble::Miss(format!("no integer comes of {a} and {b}"))),
            _ => Ok(Datum::Float(on_floats(self.as_number()?, other.as_number()?))),
        }
    }

    /// An item of a list, counted from the end if `index` is negative; or one for each of a list.
    pub fn index(&self, index: &Datum) -> Computed {
        let Datum::List(items) = self else { return Err(self.is_not("a list")) };
        match *index {
            Datum::Int(index) => {
                let position = if index < 0 { index + items.len() as i64 } else { index };
                let item = usize::try_from(position).ok().and_then(|it| items.get(it)).cloned();
                item.ok_or_else(|| Trouble::Miss(format!("{self} has no item {index}")))
            }
            Datum::List(ref all) => {
                Datum::list(all.iter().map(|it| self.index(it)).collect::<Computed<_>>()?)
            }
            _ => Err(index.is_not("an integer")),
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Datum::Bool(value) => write!(f, "{value}"),
            Datum::Int(value) => write!(f, "{value}"),
            Datum::Float(value) => write!(f, "{value:?}"),
            Datum::Text(text) => write!(f, "{text:?}"),
            Datum::Extent(extent) => write!(f, "{extent}"),
            Datum::Type(ty) => write!(f, "{ty}"),
            Datum::Value(_) => f.write_str("a value of the IR"),
            Datum::List(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Datum::to_string)).join(", "))
            }
            Datum::Attribute(attribute) => write!(f, "{attribute}"),
        }
    }
}
