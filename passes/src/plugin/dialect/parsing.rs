//! A plugin's custom form, read with the host's parser.
//!
//! The plugin gets a stand-in, in a module of its own, for each value, block and region that the
//! host reads. Both sides number those in the order of reading.

mod borrowed;
mod lent;

use serde::{Deserialize, Serialize};

pub use self::borrowed::{parse_op, parse_parameters};
pub use self::lent::Lender;
use super::wire::Text;

/// The two ends of a `%name` in the host's text.
type Token = (u32, u32);

/// One call of `OpParser`. Its reply is a `Result<T, Problem>`.
#[derive(Serialize, Deserialize)]
enum Call {
    At(String),
    AtValue,
    Eat(String),
    Expect(String),
    Error(String),
    Keyword,
    Integer,
    String,
    OptionalSymbol,
    Type,
    Attribute(Option<Text>),
    OptionalDictionary,
    ValueToken,
    /// Gives a [`Lent`].
    Resolve(Token, Option<Text>),
    /// Gives the expression, and a [`Lent`] for each value in it.
    Expr,
    ArgumentLocation(Token),
    SkipLocation,
    Successor,
    /// Gives an [`Outline`], if the region has a block.
    Region(Vec<(Token, Text)>),
}

/// A value of the host's.
#[derive(Serialize, Deserialize)]
struct Lent {
    /// It is the count of those that were lent before, unless it is one of them.
    number: usize,
    ty: Text,
}

/// What a custom form may ask about a region's entry block, to add a terminator that is implied.
#[derive(Serialize, Deserialize)]
struct Outline {
    arguments: Vec<Text>,
    last_op: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ParsedOp {
    operands: Vec<usize>,
    result_types: Vec<Text>,
    properties: Text,
    attributes: Text,
    regions: Vec<ParsedRegion>,
    successors: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct ParsedRegion {
    /// A region that the text leaves out has none.
    number: Option<usize>,
    has_block: bool,
    /// The names of the ops that were added to its entry block.
    added: Vec<String>,
}
