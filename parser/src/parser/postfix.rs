//! An expression in postfix order, by Dijkstra's shunting yard. Neither making it nor evaluating it
//! needs recursion, however long or deep the expression is.

use crate::lexer::Token;

/// A terminal of the expression grammar.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    /// A number, name, variable, value or `?`.
    Leaf(Token),
    /// The name in `min(a, b)`.
    Function(Operator),
    /// An operator that binds as tightly as `*`.
    Scale(Operator),
    Plus,
    Minus,
    Open,
    Close,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    FloorDiv,
    CeilDiv,
    Mod,
    Min,
    Max,
    Broadcast,
}

/// One step of an expression in postfix order.
#[derive(Clone, Copy, Debug)]
pub enum Postfix {
    Leaf(Token),
    Negate,
    /// A binary operator, and the offset at which it is written.
    Apply(Operator, usize),
}

/// What has been read, and waits for the end of its operands.
enum Pending {
    Operation(Postfix),
    Parenthesis,
    /// A function, with how many of its commas have been read.
    Call(Postfix, usize),
}

/// Reorders `symbols`, each of which comes with its offset. Operands and operators must alternate, and
/// parentheses match. Gives `None` if a function or a parenthesis has the wrong number of arguments.
pub fn reorder(symbols: Vec<(usize, Symbol)>) -> Option<Vec<Postfix>> {
    let (mut steps, mut pending, mut follows_operand) = (Vec::new(), Vec::new(), false);
    let mut symbols = symbols.into_iter();
    while let Some((at, symbol)) = symbols.next() {
        let mut binary = |operator| {
            let step = Postfix::Apply(operator, at);
            finish_operations(&mut pending, &mut steps, precedence(step));
            pending.push(Pending::Operation(step));
        };
        match symbol {
            Symbol::Leaf(token) => steps.push(Postfix::Leaf(token)),
            Symbol::Minus if !follows_operand => pending.push(Pending::Operation(Postfix::Negate)),
            Symbol::Minus => binary(Operator::Subtract),
            Symbol::Plus => binary(Operator::Add),
            Symbol::Scale(operator) => binary(operator),
            Symbol::Open => pending.push(Pending::Parenthesis),
            Symbol::Function(operator) => {
                let _parenthesis = symbols.next();
                pending.push(Pending::Call(Postfix::Apply(operator, at), 0));
            }
            Symbol::Comma => {
                finish_operations(&mut pending, &mut steps, 0);
                let Some(Pending::Call(_, commas)) = pending.last_mut() else { return None };
                *commas += 1;
            }
            Symbol::Close => {
                finish_operations(&mut pending, &mut steps, 0);
                match pending.pop()? {
                    Pending::Parenthesis => {}
                    Pending::Call(step, 1) => steps.push(step),
                    _ => return None,
                }
            }
        }
        follows_operand = matches!(symbol, Symbol::Leaf(_) | Symbol::Close);
    }
    finish_operations(&mut pending, &mut steps, 0);
    Some(steps)
}

/// Moves to `steps` the last operations of `pending`, as long as their precedence is at least `least`.
fn finish_operations(pending: &mut Vec<Pending>, steps: &mut Vec<Postfix>, least: u8) {
    while let Some(&Pending::Operation(step)) = pending.last()
        && precedence(step) >= least
    {
        steps.push(step);
        pending.pop();
    }
}

fn precedence(step: Postfix) -> u8 {
    match step {
        Postfix::Apply(Operator::Add | Operator::Subtract, _) => 1,
        Postfix::Apply(..) => 2,
        Postfix::Negate | Postfix::Leaf(_) => 3,
    }
}
