//! Dimension and index expressions, affine maps and integer sets. All share one grammar.

use rt_ir::syntax::ValueToken;
use rt_ir::{
    AffineConstraint, AffineExpr, AffineMap, AffineOperator, Diagnostic, Expr, IntegerSet,
    MAX_NESTING, Result, Type,
};

use super::Parser;
use super::postfix::{self, Operator, Postfix, Symbol};
use super::tokens::{invalid, syntax_error};
use crate::lexer::{Kind, Token, token_at};

/// An affine sum is a tree as deep as it is long, so it gets more room than other nesting.
const MAX_AFFINE_DEPTH: usize = 5 * MAX_NESTING;

/// The names in `(d0, d1)[s0]`.
struct AffineInputs<'a> {
    dimensions: Vec<&'a str>,
    symbols: Vec<&'a str>,
}

/// An affine expression under construction.
struct Affine {
    expression: AffineExpr,
    depth: usize,
    has_dimensions: bool,
}

impl<'a> Parser<'a> {
    /// An integer expression. With `allows_values` its variables are `%names`, else `$numbers`.
    pub(super) fn expression(&mut self, allows_values: bool) -> Result<Expr> {
        let start = self.token.start;
        let (mut stack, mut has_unknown) = (Vec::<Expr>::new(), false);
        for step in self.steps()? {
            let mut pop = || stack.pop().expect("postfix order gives each operator its operands");
            let next = match step {
                Postfix::Leaf(token) => {
                    has_unknown |= token.kind == Kind::Question;
                    self.leaf(token, allows_values)?
                }
                Postfix::Negate => match pop() {
                    value if value == i64::MIN.into() => value,
                    value => -value,
                },
                Postfix::Apply(operator, _) => {
                    let (b, a) = (pop(), pop());
                    apply(operator, a, b)
                }
            };
            stack.push(next);
        }
        Some(stack[0]).filter(|value| value.is_known() || has_unknown).ok_or_else(|| {
            invalid("this expression divides by zero or grows too large", self.since(start))
        })
    }

    fn leaf(&mut self, token: Token, allows_values: bool) -> Result<Expr> {
        let fault = |message| syntax_error(message, token.location());
        match token.kind {
            Kind::Integer => self.leaf_integer(token).map(Expr::from),
            Kind::Question => Ok(Expr::UNKNOWN),
            Kind::ValueName if allows_values => {
                let value = self.defined_value(ValueToken(token.span()), Some(Type::index()))?;
                Ok(Expr::variable(value.index() as u32))
            }
            Kind::ValueName => Err(fault("an attribute cannot use a value")),
            Kind::Variable if allows_values => Err(fault("a variable is written as a value here")),
            Kind::Variable => self.text_of(token)[1..]
                .parse()
                .map(Expr::variable)
                .map_err(|_| fault("this variable's number is too large")),
            _ => self.name_of(token).map(Expr::symbol),
        }
    }

    /// The magnitude of the least `i64` stands for that number, which negation then leaves alone.
    fn leaf_integer(&self, token: Token) -> Result<i64> {
        let text = self.text_of(token);
        let magnitude = text
            .strip_prefix("0x")
            .map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
        let is_negated = self.text[..token.start].ends_with('-');
        match magnitude {
            Ok(magnitude) if magnitude < (1 << 63) + u64::from(is_negated) => Ok(magnitude as i64),
            _ => Err(syntax_error("this integer does not fit in 64 bits", token.location())),
        }
    }

    /// Takes the longest run of tokens that could be one expression, and puts it in postfix order.
    fn steps(&mut self) -> Result<Vec<Postfix>> {
        let mut symbols = Vec::new();
        let (mut depth, mut wants_operand) = (0, true);
        while let Some(symbol) = self.expression_symbol(wants_operand, depth > 0) {
            match symbol {
                Symbol::Open => depth += 1,
                Symbol::Close => depth -= 1,
                _ => {}
            }
            wants_operand = !matches!(symbol, Symbol::Leaf(_) | Symbol::Close);
            let mut token = self.token;
            if token.kind == Kind::ValueName {
                token.end = self.value_token()?.0.end as usize;
                symbols.push((token.start, Symbol::Leaf(token)));
            } else {
                symbols.push((self.bump().start, symbol));
            }
        }
        if wants_operand || depth > 0 {
            return Err(self.expected(if wants_operand { "an expression" } else { "`)`" }));
        }
        let start = symbols[0].0;
        postfix::reorder(symbols).ok_or_else(|| {
            syntax_error("this expression has the wrong number of arguments", self.since(start))
        })
    }

    fn expression_symbol(&self, wants_operand: bool, is_enclosed: bool) -> Option<Symbol> {
        use Kind::{Identifier, Integer, Question, String, ValueName, Variable};
        let is_call = || self.peek().kind == Kind::LeftParen;
        Some(match (wants_operand, self.text_of(self.token)) {
            (_, "-") => Symbol::Minus,
            (true, "(") => Symbol::Open,
            (true, "min") if is_call() => Symbol::Function(Operator::Min),
            (true, "max") if is_call() => Symbol::Function(Operator::Max),
            (true, "broadcast") if is_call() => Symbol::Function(Operator::Broadcast),
            (true, _) => match self.token.kind {
                Integer | Identifier | String | Question | ValueName | Variable => {
                    Symbol::Leaf(self.token)
                }
                _ => return None,
            },
            (false, "+") => Symbol::Plus,
            (false, "*") => Symbol::Scale(Operator::Multiply),
            (false, "floordiv") => Symbol::Scale(Operator::FloorDiv),
            (false, "ceildiv") => Symbol::Scale(Operator::CeilDiv),
            (false, "mod") => Symbol::Scale(Operator::Mod),
            (false, ")") if is_enclosed => Symbol::Close,
            (false, ",") if is_enclosed => Symbol::Comma,
            _ => return None,
        })
    }

    /// `<(d0)[s0] -> (results)>`.
    pub(super) fn affine_map(&mut self) -> Result<AffineMap> {
        let inputs = self.affine_inputs()?;
        self.expect("->")?;
        let results = self.delimited("(", ")", |parser| parser.affine_expression(&inputs))?;
        self.expect(">")?;
        let (dimensions, symbols) = (inputs.dimensions.len() as u32, inputs.symbols.len() as u32);
        Ok(AffineMap { dimensions, symbols, results })
    }

    /// `<(d0)[s0] : (constraints)>`.
    pub(super) fn integer_set(&mut self) -> Result<IntegerSet> {
        let inputs = self.affine_inputs()?;
        self.expect(":")?;
        let constraints = self.delimited("(", ")", |parser| parser.affine_constraint(&inputs))?;
        self.expect(">")?;
        let (dimensions, symbols) = (inputs.dimensions.len() as u32, inputs.symbols.len() as u32);
        Ok(IntegerSet { dimensions, symbols, constraints })
    }

    fn affine_inputs(&mut self) -> Result<AffineInputs<'a>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut name = |parser: &mut Self| {
            let token = parser.take(Kind::Identifier, "a name")?;
            let name = parser.text_of(token);
            let twice =
                || Diagnostic::error("parse::redefinition", format!("redefinition of `{name}`"));
            if seen.insert(name) {
                Ok(name)
            } else {
                Err(twice().with_label(token.location(), "here"))
            }
        };
        self.expect("<")?;
        let dimensions = self.delimited("(", ")", &mut name)?;
        let symbols = if self.at("[") { self.delimited("[", "]", name)? } else { Vec::new() };
        Ok(AffineInputs { dimensions, symbols })
    }

    fn affine_constraint(&mut self, inputs: &AffineInputs) -> Result<AffineConstraint> {
        let lhs = self.affine_expression(inputs)?;
        let relation = self.token.kind;
        if !matches!(relation, Kind::Greater | Kind::Less | Kind::Equal)
            || self.peek().kind != Kind::Equal
        {
            return Err(self.expected("`>=`, `<=` or `==`"));
        }
        self.resume_at(self.peek().end);
        let rhs = self.affine_expression(inputs)?;
        let expression = match if relation == Kind::Less { (rhs, lhs) } else { (lhs, rhs) } {
            (larger, AffineExpr::Constant(0)) => larger,
            (larger, smaller) => AffineExpr::binary(AffineOperator::Subtract, larger, smaller),
        };
        Ok(AffineConstraint { expression, is_equality: relation == Kind::Equal })
    }

    fn affine_expression(&mut self, inputs: &AffineInputs) -> Result<AffineExpr> {
        let mut stack: Vec<Affine> = Vec::new();
        for step in self.steps()? {
            let mut pop = || stack.pop().expect("postfix order gives each operator its operands");
            let next = match step {
                Postfix::Leaf(token) => self.affine_leaf(token, inputs)?,
                Postfix::Negate => pop().negate(),
                Postfix::Apply(operator, at) => {
                    let (rhs, lhs) = (pop(), pop());
                    lhs.apply(operator, rhs).map_err(|why| {
                        invalid(
                            format!("this is not affine: {why}"),
                            token_at(self.text, at).location(),
                        )
                    })?
                }
            };
            if next.depth > MAX_AFFINE_DEPTH {
                let message = format!("an affine expression has over {MAX_AFFINE_DEPTH} levels");
                return Err(Diagnostic::error("parse::limit", message)
                    .with_label(self.token.location(), "it ends here"));
            }
            stack.push(next);
        }
        Ok(stack.remove(0).expression)
    }

    fn affine_leaf(&self, token: Token, inputs: &AffineInputs) -> Result<Affine> {
        let name = self.text_of(token);
        let position =
            |names: &[&str]| names.iter().position(|&each| each == name).map(|at| at as u32);
        let expression = match (position(&inputs.dimensions), position(&inputs.symbols)) {
            (Some(position), _) => AffineExpr::Dimension(position),
            (_, Some(position)) => AffineExpr::Symbol(position),
            _ if token.kind == Kind::Integer => AffineExpr::Constant(self.leaf_integer(token)?),
            _ => {
                let error = Diagnostic::error(
                    "parse::undefined",
                    format!("`{name}` is not an input of this map or set"),
                )
                .with_label(token.location(), "used here");
                return Err(error.with_suggestion(
                    name,
                    inputs.dimensions.iter().chain(&inputs.symbols).copied(),
                ));
            }
        };
        Ok(Affine {
            has_dimensions: matches!(expression, AffineExpr::Dimension(_)),
            expression,
            depth: 0,
        })
    }
}

impl Affine {
    fn negate(self) -> Affine {
        let expression = match self.expression {
            AffineExpr::Constant(value) => AffineExpr::Constant(value.wrapping_neg()),
            other => AffineExpr::Negate(Box::new(other)),
        };
        Affine { expression, depth: self.depth + 1, ..self }
    }

    fn apply(self, operator: Operator, rhs: Affine) -> Result<Affine, &'static str> {
        let operator = match operator {
            Operator::Add => AffineOperator::Add,
            Operator::Subtract => AffineOperator::Subtract,
            Operator::Multiply if self.has_dimensions && rhs.has_dimensions => {
                return Err("it multiplies two dimensions");
            }
            Operator::Multiply => AffineOperator::Multiply,
            Operator::Min | Operator::Max | Operator::Broadcast => {
                return Err("it calls a function");
            }
            _ if rhs.has_dimensions => return Err("it divides by a dimension"),
            Operator::FloorDiv => AffineOperator::FloorDiv,
            Operator::CeilDiv => AffineOperator::CeilDiv,
            Operator::Mod => AffineOperator::Mod,
        };
        Ok(Affine {
            depth: self.depth.max(rhs.depth) + 1,
            has_dimensions: self.has_dimensions || rhs.has_dimensions,
            expression: AffineExpr::binary(operator, self.expression, rhs.expression),
        })
    }
}

fn apply(operator: Operator, a: Expr, b: Expr) -> Expr {
    match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::FloorDiv => a.floor_div(b),
        Operator::CeilDiv => a.ceil_div(b),
        Operator::Mod => a.modulo(b),
        Operator::Min => a.minimum(b),
        Operator::Max => a.maximum(b),
        Operator::Broadcast => a.broadcast(b),
    }
}
