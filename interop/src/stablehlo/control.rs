//! Branches, loops and calls.

use rt_dialects::fields::Symbol;
use rt_dialects::syntax::Parse;
use rt_ir::syntax::OpParser;
use rt_ir::{Attribute, Definition, Name, OpState, Result, Value, define_op};

use super::syntax::{self};

define_op! {
    /// Ends a region.
    pub struct Return = "stablehlo.return" [PURE, TERMINATOR] {
        operands {
            /// What the region gives.
            values: Vec<Value>,
        }
        results {}
        format "attr-dict ($values^ `:` type($values))?";
    }
}

define_op! {
    /// Runs its body for as long as a condition on the states holds, and gives the last ones.
    pub struct While = "stablehlo.while" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The first states.
            initial: Vec<Value>,
        }
        regions {
            /// Takes the states, and gives a scalar bool.
            cond,
            /// Takes the states, and gives the next.
            body,
        }
    }
}

define_op! {
    /// Runs one of two regions.
    pub struct If = "stablehlo.if" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// A scalar bool.
            pred: Value,
        }
        regions {
            /// Runs if it is true.
            true_branch,
            /// Runs if it is false.
            false_branch,
        }
    }
}

define_op! {
    /// Gives its operands unchanged.
    pub struct OptimizationBarrier = "stablehlo.optimization_barrier" [GENERIC_FORM] {
        operands {
            /// Any tensors.
            operands: Vec<Value>,
        }
    }
}

define_op! {
    /// An op of another dialect, with a function that computes it.
    pub struct Composite = "stablehlo.composite" [GENERIC_FORM] {
        operands {
            /// The function's arguments.
            inputs: Vec<Value>,
        }
        attributes {
            /// The name of that op.
            name: Name,
            /// The function.
            decomposition: Symbol,
            /// The attributes of that op.
            composite_attributes: Option<Attribute>,
            /// Its version.
            version: Option<Attribute>,
        }
    }
}

define_op! {
    /// Something that only its producer defines.
    pub struct CustomCall = "stablehlo.custom_call" [GENERIC_FORM] {
        operands {
            /// Its arguments.
            inputs: Vec<Value>,
        }
        attributes {
            /// What it is.
            call_target_name: Name,
        }
    }
}

define_op! {
    /// Runs the region with a given number, or else the last.
    pub struct Case = "stablehlo.case" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// A scalar `i32`.
            index: Value,
        }
        region_list {
            /// The choices.
            branches,
        }
    }
}

impl Definition for Case {}
impl Definition for Return {}
impl Definition for If {}

impl Definition for While {
    /// `(%state = %initial) : T cond { ... } do { ... }`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let pairs = parser.delimited("(", ")", |parser| {
            let state = parser.value_token()?;
            parser.expect("=")?;
            Ok((state, parser.value_token()?))
        })?;
        let (states, tokens): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let types =
            if parser.eat(":") { parser.separated(|parser| parser.ty())? } else { Vec::new() };
        let initial = parser.all_typed(&tokens, &types)?;
        let written = parser.keyword_dictionary()?;
        let arguments: Vec<_> = states.into_iter().zip(types.iter().copied()).collect();
        parser.expect("cond")?;
        let cond = parser.region(&arguments)?;
        parser.expect("do")?;
        let body = parser.region(&arguments)?;
        rt_dialects::syntax::state(While { initial, cond, body }, &types, written)
    }
}

impl Definition for OptimizationBarrier {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let written = parser.optional_dictionary()?;
        let (mut operands, mut types) = (Vec::new(), Vec::new());
        if parser.eat("(") {
            parser.expect(")")?;
        } else {
            let tokens = parser.tokens()?;
            parser.expect(":")?;
            types = parser.separated(|parser| parser.ty())?;
            operands = parser.all_typed(&tokens, &types)?;
        }
        rt_dialects::syntax::state(OptimizationBarrier { operands }, &types, written)
    }
}

impl Definition for Composite {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let name = Attribute::string(&parser.string()?);
        let tokens = parser.tokens()?;
        syntax::finish::<Composite>(parser, &tokens, vec![("name", name)])
    }
}

impl Definition for CustomCall {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let name = Attribute::string(&parser.symbol()?);
        let tokens = parser.delimited("(", ")", |parser| parser.value_token())?;
        syntax::finish::<CustomCall>(parser, &tokens, vec![("call_target_name", name)])
    }
}
