//! The simplifications of branches. Merging blocks needs no knowledge of these ops, so the rewrite
//! driver does that.

use rt_ir::interfaces::Canonicalize;
use rt_ir::{Block, Module, Op, Rewriter, Value};

use super::{Assert, Br, CondBr};
use crate::arith::{Constant, Select};
use crate::support::scalar::lane_count;

/// A longer chain of blocks that only jump on may be a cycle.
const MAX_FORWARDS: usize = 16;

impl Canonicalize for Assert {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let holds =
            Constant::integer_of(rewriter.module(), self.condition).is_some_and(|it| it != 0);
        if holds {
            rewriter.erase(op);
        }
        holds
    }
}

impl Canonicalize for Br {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let Some(onward) = skip_forwarders(rewriter.module(), self) else { return false };
        rewriter.before(op).build(onward);
        rewriter.erase(op);
        true
    }
}

impl Canonicalize for CondBr {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let on_true = jump(self.on_true, &self.true_arguments);
        let on_false = jump(self.on_false, &self.false_arguments);
        if let Some(condition) = Constant::integer_of(module, self.condition) {
            rewriter.before(op).build(if condition == 0 { on_false } else { on_true });
        } else if self.can_select(module) {
            let mut builder = rewriter.before(op);
            let pairs = self.true_arguments.iter().zip(&self.false_arguments);
            let choose = |(&a, &b)| builder.value(Select::new(self.condition, a, b));
            let arguments = pairs.map(choose).collect();
            builder.build(Br { arguments, destination: self.on_true });
        } else {
            let (new_true, new_false) =
                (skip_forwarders(module, &on_true), skip_forwarders(module, &on_false));
            if new_true.is_none() && new_false.is_none() {
                return false;
            }
            let on_true = new_true.unwrap_or(on_true);
            let on_false = new_false.unwrap_or(on_false);
            rewriter.before(op).build(CondBr {
                condition: self.condition,
                true_arguments: on_true.arguments,
                false_arguments: on_false.arguments,
                on_true: on_true.destination,
                on_false: on_false.destination,
            });
        }
        rewriter.erase(op);
        true
    }
}

impl CondBr {
    /// Whether both edges lead to one block, and differ at most in scalars and vectors.
    fn can_select(&self, module: &Module) -> bool {
        let mut pairs = self.true_arguments.iter().zip(&self.false_arguments);
        self.on_true == self.on_false
            && pairs.all(|(a, b)| a == b || lane_count(module.ty(*a)).is_some())
    }
}

fn jump(destination: Block, arguments: &[Value]) -> Br {
    Br { arguments: arguments.to_vec(), destination }
}

/// Where `edge` ends up, if it leads to blocks that hold nothing but a `cf.br`.
fn skip_forwarders(module: &Module, edge: &Br) -> Option<Br> {
    let mut edge = follow(module, edge)?;
    for _ in 0..MAX_FORWARDS {
        match follow(module, &edge) {
            Some(next) => edge = next,
            None => return Some(edge),
        }
    }
    None
}

fn follow(module: &Module, edge: &Br) -> Option<Br> {
    let only = module.ops(edge.destination).next()?;
    let next: Br = module.view(only)?;
    // A later block may use the arguments, and then needs this one to define them.
    let parameters = module.arguments(edge.destination);
    if parameters.iter().flat_map(|&it| module.uses(it)).any(|used| used.op != only) {
        return None;
    }
    let passed = |&value: &Value| match parameters.iter().position(|&it| it == value) {
        Some(position) => edge.arguments[position],
        None => value,
    };
    Some(Br { arguments: next.arguments.iter().map(passed).collect(), ..next })
}
