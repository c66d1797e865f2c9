//! What an arithmetic op lets code generation assume. The interpreter assumes nothing.

use bitflags::{Flags, bitflags};
use rt_ir::definition::AttributeField;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, Result};

use crate::fields::{payload, with_payload};

bitflags! {
    /// The liberties that a float op allows: `fastmath<nnan,contract>`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FastMath: u8 {
        /// Sums and products may be regrouped.
        const REASSOC = 1;
        /// No operand or result is NaN.
        const NNAN = 1 << 1;
        /// No operand or result is infinite.
        const NINF = 1 << 2;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 3;
        /// A division may multiply by a reciprocal.
        const ARCP = 1 << 4;
        /// A multiplication may fuse with an addition.
        const CONTRACT = 1 << 5;
        /// Functions may be approximated.
        const AFN = 1 << 6;
    }

    /// The kinds of overflow that an integer op promises to avoid: `overflow<nsw, nuw>`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Overflow: u8 {
        /// No signed wrap.
        const NSW = 1;
        /// No unsigned wrap.
        const NUW = 1 << 1;
    }
}

/// How a set of flags is written.
trait Spelling: Flags + Copy {
    const KEYWORD: &str;
    const ATTRIBUTE: &str;
    const SEPARATOR: &str;
    /// One word for all of them.
    const ALL: Option<&str>;

    fn from_word(word: &str) -> Option<Self> {
        match word {
            "none" => Some(Self::empty()),
            _ if Some(word) == Self::ALL => Some(Self::all()),
            _ => Self::from_name(&word.to_ascii_uppercase()),
        }
    }

    fn words(self) -> String {
        let names: Vec<_> = self.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect();
        match Self::ALL {
            _ if self.is_empty() => "none".into(),
            Some(all) if self.is_all() => all.into(),
            _ => names.join(Self::SEPARATOR),
        }
    }

    fn decode(attribute: Attribute) -> Option<Self> {
        let mut words = payload(attribute, Self::ATTRIBUTE)?.split(',');
        words
            .try_fold(Self::empty(), |flags, word| Some(flags.union(Self::from_word(word.trim())?)))
    }

    fn encode(self) -> Attribute {
        with_payload(Self::ATTRIBUTE, &self.words())
    }

    /// `<word, word>`.
    fn parse(parser: &mut dyn OpParser) -> Result<Self> {
        let each = parser.delimited("<", ">", |parser| {
            let unknown = parser.error(&format!("expected a `{}` flag", Self::KEYWORD));
            Self::from_word(&parser.keyword()?).ok_or(unknown)
        })?;
        Ok(each.into_iter().fold(Self::empty(), Self::union))
    }
}

impl Spelling for FastMath {
    const KEYWORD: &str = "fastmath";
    const ATTRIBUTE: &str = "#arith.fastmath";
    const SEPARATOR: &str = ",";
    const ALL: Option<&str> = Some("fast");
}

impl Spelling for Overflow {
    const KEYWORD: &str = "overflow";
    const ATTRIBUTE: &str = "#arith.overflow";
    const SEPARATOR: &str = ", ";
    const ALL: Option<&str> = None;
}

macro_rules! attribute_fields {
    ($($flags:ty),*) => {
        $(impl AttributeField for $flags {
            fn expected() -> String {
                format!("flags, as in {}<none>", Self::ATTRIBUTE)
            }

            fn from_attribute(attribute: Attribute) -> Option<Self> {
                Self::decode(attribute)
            }

            fn to_attribute(&self) -> Option<Attribute> {
                Some(self.encode())
            }

            fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
                Ok(Self::parse(parser)?.encode())
            }

            fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
                printer.text(&format!("<{}>", Self::decode(attribute).unwrap_or_default().words()));
            }
        })*
    };
}

attribute_fields!(FastMath, Overflow);
