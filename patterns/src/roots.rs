//! Patterns with several roots: finding the later ones, and placing what replaces them all.

use rt_ir::{Module, Op, Place, Traits, Value};
use rustc_hash::FxHashSet;

use super::attempt::{Attempt, Outcome};
use super::datum::{Datum, Trouble};
use super::syntax::{Form, TermId};

impl Attempt<'_, '_> {
    /// Matches the root `id` with one of the ops that use a value of the earlier roots.
    pub fn match_later_root(&mut self, id: TermId) -> Outcome {
        let module = self.module();
        let block = module.parent_block(self.roots[0]);
        let values = self.candidates(id).expect("it was checked to share a value");
        let mut ops: Vec<_> = values.into_iter().filter_map(|it| module.defining_op(it)).collect();
        ops.retain(|op| module.parent_block(*op) == block && !self.roots.contains(op));
        if ops.is_empty() {
            return self
                .at(id, Err(Trouble::Miss("no other op of this block is like that".into())));
        }
        let root = ops[self.choices.choose(ops.len())];
        self.roots.push(root);
        self.match_value(id, self.module().result(root))
    }

    /// The values that the term `id` could stand for, if a variable inside it is bound.
    fn candidates(&self, id: TermId) -> Option<Vec<Value>> {
        let module = self.module();
        match self.set.terms[id].form {
            Form::Variable => match self.bindings.get(self.text(id))? {
                &Datum::Value(value) => Some(vec![value]),
                _ => Some(Vec::new()),
            },
            Form::Named(_, inner) | Form::Typed(inner, _) => self.candidates(inner),
            Form::Op(ref form) => {
                let operands = form.operands.iter().find_map(|&it| self.candidates(it))?;
                let users = operands.iter().flat_map(|&it| module.uses(it)).map(|it| it.op);
                let is_like = |&op: &Op| {
                    module.op_name(op) == self.set.ops[&id].name
                        && self.set.has_kind(form, module, op)
                        && module.results(op).len() == 1
                };
                let mut users: Vec<_> = users.filter(is_like).collect();
                users.sort_by_key(|op| op.index());
                users.dedup();
                Some(users.into_iter().map(|op| module.result(op)).collect())
            }
            _ => None,
        }
    }
}

/// Moves what `replacements` are made of to before the first of `roots`, so that the users of each
/// root can see them. The ops from `first_new` on have just been built. On failure, nothing is moved.
pub fn hoist(
    module: &mut Module,
    roots: &[Op],
    replacements: &[Value],
    first_new: usize,
) -> Result<(), Trouble> {
    let block = module.parent_block(roots[0]).expect("a root is in a block");
    let old = module.ops(block).filter(|op| op.index() < first_new);
    // In this order each op comes after those that it uses.
    let mut later: Vec<_> = old.skip_while(|op| !roots.contains(op)).collect();
    later.extend((first_new..module.op_count()).map(Op::from_index));
    let mut needed: FxHashSet<Value> = replacements.iter().copied().collect();
    let mut moved = Vec::new();
    for &op in later.iter().rev() {
        if !module.results(op).any(|result| needed.contains(&result)) {
            continue;
        }
        if roots.contains(&op) {
            return Err(Trouble::Miss("a replacement would depend on a replaced op".into()));
        }
        if !module.has_traits(op, Traits::PURE) || !module.regions(op).is_empty() {
            let name = module.op_name(op);
            return Err(Trouble::Miss(format!("a `{name}` between the roots cannot be moved")));
        }
        needed.extend(module.operands(op));
        moved.push(op);
    }
    for op in moved.into_iter().rev() {
        module.insert(op, Place::Before(later[0]));
    }
    Ok(())
}
