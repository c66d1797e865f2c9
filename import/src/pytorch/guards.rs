//! What a program assumes of its inputs' sizes.
//!
//! An export follows one path through the Python code, and records the conditions for that path: a
//! range for each symbol, a SymPy term for each size, and guards in Python. A run checks all three.

use std::collections::HashMap;

use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_ir::{Expr, Value};
use rt_runtime::DType;
use serde_json::Value as Json;

use super::schema::{items, text};
use crate::builder::Builder;
use crate::refusal::{Result, unsupported};

/// How deeply the brackets of a guard may nest.
const MAX_DEPTH: usize = 64;

/// Python's binary operators but for `**`, from the loosest to the tightest. A longer one comes
/// before its start.
const LEVELS: [&[&str]; 5] =
    [&["or"], &["and"], &["==", "!=", "<=", ">=", "<", ">"], &["+", "-"], &["*", "//", "/", "%"]];

/// A size as the input's type has it: a number, a symbol, or else unknown.
pub fn declared_size(size: &Json) -> Expr {
    match (size["as_int"].as_i64(), Linear::of(size)) {
        (Some(number @ 0..), _) => number.into(),
        (_, Some(Linear { symbol, factor: 1, offset: 0 })) => Expr::symbol(symbol),
        _ => Expr::UNKNOWN,
    }
}

/// `factor * symbol + offset`, which is all that `torch.export.Dim` lets a size be.
struct Linear<'a> {
    symbol: &'a str,
    factor: i64,
    offset: i64,
}

impl<'a> Linear<'a> {
    /// Reads `Add(Mul(Integer(2), Symbol('s0', ...)), Integer(1))`, or any part of that.
    fn of(size: &'a Json) -> Option<Self> {
        let term = size["as_expr"]["expr_str"].as_str()?;
        let (before, after) = term.split_once("Symbol('")?;
        let integer = |text: &str| text.split_once("Integer(")?.1.split(')').next()?.parse().ok();
        let product = before.strip_prefix("Add(").unwrap_or(before);
        let factor = if product.is_empty() { 1 } else { integer(product.strip_prefix("Mul(")?)? };
        let offset = if product == before { 0 } else { integer(after)? };
        if after.contains("Symbol(") || factor < 1 {
            return None;
        }
        Some(Linear { symbol: after.split('\'').next()?, factor, offset })
    }
}

/// Stops a run whose `inputs` have sizes for which `program` was not exported.
pub fn require_sizes(b: &mut Builder, program: &Json, inputs: &[(&str, Value)]) -> Result<()> {
    let mut symbols: HashMap<&str, Value> = HashMap::new();
    for &(name, input) in inputs {
        let sizes = items(&program["graph_module"]["graph"]["tensor_values"][name]["sizes"]);
        b.node(name, |b| {
            for (axis, size) in (0..).zip(sizes) {
                let Some(Linear { symbol, factor, offset }) = Linear::of(size) else { continue };
                let extent = b.extent(input, axis);
                let scaled = b.sub(extent, offset);
                let own = b.floor_div(scaled, factor);
                let value = *symbols.entry(symbol).or_insert(own);
                let expected = b.mul(value, factor);
                if !b.provably_equal(scaled, expected) {
                    let holds = b.equal(scaled, expected);
                    b.require(
                        holds,
                        &format!(
                            "axis {axis} to have {} elements",
                            Expr::symbol(symbol) * factor + offset
                        ),
                    );
                }
                if value != own {
                    continue;
                }
                // PyTorch traces as if no size were 0 or 1, but lets a run have those.
                let range = &program["range_constraints"][symbol];
                let size = |bound: i64| bound.saturating_mul(factor).saturating_add(offset);
                if let Some(least @ 3..) = range["min_val"].as_i64() {
                    let holds = b.at_most(least, value);
                    b.require(
                        holds,
                        &format!(
                            "at least {} elements along axis {axis}, as it was exported",
                            size(least)
                        ),
                    );
                }
                if let Some(most) = range["max_val"].as_i64() {
                    let holds = b.at_most(value, most);
                    b.require(
                        holds,
                        &format!(
                            "at most {} elements along axis {axis}, as it was exported",
                            size(most)
                        ),
                    );
                }
            }
            Ok(Vec::new())
        })?;
    }
    // The other guards are about constants and strides.
    for guard in items(&program["guards_code"])
        .iter()
        .map(text)
        .filter(|it| it.contains(".size()") && !it.contains(".stride()"))
    {
        b.node("the exported program", |b| {
            let mut parser = Parser { rest: guard, inputs, depth: 0 };
            let holds = parser.expression(b, 0).filter(|_| parser.rest.trim().is_empty());
            let holds =
                holds.ok_or_else(|| unsupported(format!("the program has the guard `{guard}`")))?;
            let holds = b.cast(holds, DType::Bool);
            b.require(holds, &format!("`{guard}`"));
            Ok(Vec::new())
        })?;
    }
    Ok(())
}

/// Turns a guard such as `L['x'].size()[1] % 8 == 0` into ops on scalars.
struct Parser<'a> {
    rest: &'a str,
    inputs: &'a [(&'a str, Value)],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, word: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(word);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (taken, rest) = rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
        self.rest = rest;
        taken
    }

    fn expression(&mut self, b: &mut Builder, level: usize) -> Option<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.primary(b) };
        let mut left = self.expression(b, level + 1)?;
        // `a < b < c` means that both hold.
        let mut compared = None;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.expression(b, level + 1)?;
            let result = apply(b, operator, compared.unwrap_or(left), right);
            left = if compared.is_some() { b.and(left, result) } else { result };
            compared = if operators.contains(&"<") { Some(right) } else { None };
        }
        Some(left)
    }

    fn primary(&mut self, b: &mut Builder) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH {
            None
        } else if self.eat("(") {
            self.expression(b, 0).filter(|_| self.eat(")"))
        } else if self.eat("-") {
            self.primary(b).map(|value| b.unary(UnaryKind::Neg, value))
        } else if self.eat("not ") {
            self.expression(b, 2)
                .map(|value| b.cast(value, DType::Bool))
                .map(|value| b.unary(UnaryKind::Not, value))
        } else if self.eat("L[") {
            self.size(b)
        } else {
            let word = self.take_while(|c| c.is_ascii_alphanumeric() || c == '.' || c == '_');
            match (word.parse::<i64>(), word.parse::<f64>()) {
                (Ok(number), _) => Some(b.value(number, DType::I64)),
                (_, Ok(number)) => Some(b.value(number, DType::F64)),
                _ => self.call(b, word),
            }
        };
        // A power binds more tightly than a sign before it, and groups from the right.
        let mut value = value?;
        if self.eat("**") {
            let exponent = self.primary(b)?;
            value = apply(b, "**", value, exponent);
        }
        self.depth -= 1;
        Some(value)
    }

    /// `'inputs']['ids'].size()[1]`. The input is named after the keys that lead to it, or the last ones.
    fn size(&mut self, b: &mut Builder) -> Option<Value> {
        let path = self.take_while(|c| c != '.').to_lowercase();
        let keys: Vec<&str> = path
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|key| !key.is_empty())
            .collect();
        let named =
            |first: usize| self.inputs.iter().find(|(name, _)| *name == keys[first..].join("_"));
        let &(_, input) = (0..keys.len()).find_map(named)?;
        let axis = if self.eat(".size()[") {
            self.take_while(|c| c.is_ascii_digit()).parse().ok()?
        } else {
            return None;
        };
        if self.eat("]") { Some(b.extent(input, axis)) } else { None }
    }

    fn call(&mut self, b: &mut Builder, function: &str) -> Option<Value> {
        let mut arguments = Vec::new();
        while self.eat(if arguments.is_empty() { "(" } else { "," }) {
            arguments.push(self.expression(b, 0)?);
        }
        let (&first, others) = arguments.split_first().filter(|_| self.eat(")"))?;
        let name = function.rsplit('.').next()?.trim_start_matches("sym_");
        let rounding = match name {
            "min" | "max" => {
                return Some(others.iter().fold(first, |best, &next| apply(b, name, best, next)));
            }
            "abs" => return Some(b.unary(UnaryKind::Abs, first)),
            "float" => return Some(b.cast(first, DType::F64)),
            "int" | "trunc" => return Some(b.cast(first, DType::I64)),
            "floor" => UnaryKind::Floor,
            "ceil" => UnaryKind::Ceil,
            "round" => UnaryKind::Round,
            _ => return None,
        };
        let rounded = b.unary(rounding, first);
        Some(b.cast(rounded, DType::I64))
    }
}

fn apply(b: &mut Builder, operator: &str, left: Value, right: Value) -> Value {
    let dtype = match operator {
        "and" | "or" => DType::Bool,
        _ if operator == "/" || b.dtype(left).is_float() || b.dtype(right).is_float() => DType::F64,
        _ => DType::I64,
    };
    let (x, y) = (b.cast(left, dtype), b.cast(right, dtype));
    match operator {
        "or" => b.or(x, y),
        "and" => b.and(x, y),
        "==" => b.equal(x, y),
        "!=" => b.compare(CompareKind::Ne, x, y),
        "<=" => b.at_most(x, y),
        ">=" => b.at_most(y, x),
        "<" => b.less(x, y),
        ">" => b.less(y, x),
        "+" => b.add(x, y),
        "-" => b.sub(x, y),
        "**" => b.pow(x, y),
        "*" => b.mul(x, y),
        "//" => b.floor_div(x, y),
        "/" => b.div(x, y),
        "%" => b.modulo(x, y),
        "min" => b.min(x, y),
        _ => b.binary(BinaryKind::Max, x, y),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_group_as_in_python() {
        let cases = [
            ("2 * 3 ** 2", 18.0),
            ("2 ** 3 ** 2", 512.0),
            ("-3 ** 2", -9.0),
            ("(-3) ** 2 * 2", 18.0),
            ("20 // 4.0 ** 0.5", 10.0),
            ("7 - 2 - 1 + 9 % 4 * 3", 7.0),
            ("not 1 < 2 < 2 and 3 > 2", 1.0),
        ];
        for (guard, expected) in cases {
            let options = crate::Options::default();
            let mut b = Builder::new(&options);
            let mut parser = Parser { rest: guard, inputs: &[], depth: 0 };
            let value = parser.expression(&mut b, 0).unwrap();
            assert_eq!(parser.rest, "");
            let value = b.cast(value, DType::F64);
            b.output("value", value);
            let found = rt_dialects::func::interpret(&b.finish(), &[]).unwrap();
            assert_eq!(found[0].elements::<f64>()[0], expected, "{guard}");
        }
    }
}
