//! Arithmetic on scalars, and on vectors lane by lane.

mod canonicalize;
mod cast;
mod compare;
mod constant;
mod flags;
mod float;
mod integer;
mod ranges;

use rt_ir::Dialect;
use rt_ir::definition::Fields;

pub(crate) use self::canonicalize::not;
pub use self::cast::{
    Bitcast, ExtF, ExtSI, ExtUI, FPToSI, FPToUI, IndexCast, IndexCastUI, SIToFP, TruncF, TruncI,
    UIToFP,
};
pub use self::compare::{CmpF, CmpI, FloatPredicate, IntPredicate, Select};
pub use self::constant::Constant;
pub(crate) use self::constant::Materializer;
pub use self::flags::{FastMath, Overflow};
pub use self::float::{AddF, DivF, MaxNumF, MaximumF, MinNumF, MinimumF, MulF, NegF, RemF, SubF};
pub use self::integer::{
    AddI, AndI, CeilDivSI, CeilDivUI, DivSI, DivUI, FloorDivSI, MaxSI, MaxUI, MinSI, MinUI, MulI,
    OrI, RemSI, RemUI, ShLI, ShRSI, ShRUI, SubI, XOrI,
};

/// The `arith` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "arith",
    doc: "Arithmetic on scalars, and on vectors lane by lane: a subset of upstream MLIR's dialect. \
          `index` has 64 bits, and compiled code assumes that arithmetic on it does not overflow, \
          except in a function that has a `cf.assert`.",
    ops: &[
        Constant::INFO,
        AddI::INFO,
        SubI::INFO,
        MulI::INFO,
        ShLI::INFO,
        DivSI::INFO,
        DivUI::INFO,
        ShRSI::INFO,
        ShRUI::INFO,
        FloorDivSI::INFO,
        CeilDivSI::INFO,
        CeilDivUI::INFO,
        RemSI::INFO,
        RemUI::INFO,
        AndI::INFO,
        OrI::INFO,
        XOrI::INFO,
        MinSI::INFO,
        MaxSI::INFO,
        MinUI::INFO,
        MaxUI::INFO,
        AddF::INFO,
        SubF::INFO,
        MulF::INFO,
        DivF::INFO,
        RemF::INFO,
        MinimumF::INFO,
        MaximumF::INFO,
        MinNumF::INFO,
        MaxNumF::INFO,
        NegF::INFO,
        CmpI::INFO,
        CmpF::INFO,
        Select::INFO,
        ExtSI::INFO,
        ExtUI::INFO,
        TruncI::INFO,
        ExtF::INFO,
        TruncF::INFO,
        SIToFP::INFO,
        UIToFP::INFO,
        FPToSI::INFO,
        FPToUI::INFO,
        IndexCast::INFO,
        IndexCastUI::INFO,
        Bitcast::INFO,
    ],
};
