//! Branches and loops on buffers.
//!
//! A region is lowered like a function, with an arena of its own. It owns the buffers that it is
//! handed, so a loop updates its states in place, and it gives away the ones that it yields.

use rt_dialects::{scf, tloop};
use rt_ir::{Op, Result, Type, Value};

use super::super::interface::ranked_memref;
use super::{Lowering, Memory};

impl Lowering<'_, '_> {
    pub(super) fn lower_if(&mut self, op: Op, branch: &tloop::If) -> Result<()> {
        let (condition, types) = (self.load_scalar(branch.condition), self.result_memrefs(op));
        let (given, allocations) = self.release_dying(op);
        let mut lower = |source| {
            let outer = self.code.symbols.clone();
            let (region, _) = self.code.open_scope(&[]);
            let values =
                self.lower_block(self.code.module.entry_block(source), &given, &allocations)?;
            self.close_region(values, &types, op);
            self.code.symbols = outer;
            Ok::<_, rt_ir::Diagnostic>(region)
        };
        let (then_region, else_region) = (lower(branch.then_region)?, lower(branch.else_region)?);
        let new =
            self.code.here().build_typed(scf::If { condition, then_region, else_region }, &types);
        self.adopt_results(op, new);
        Ok(())
    }

    /// Gives up the adopted tensors that `op` is the last to use, and their allocations. A branch
    /// that owns one can yield it without a copy.
    fn release_dying(&mut self, op: Op) -> (Vec<Value>, Vec<Value>) {
        let Memory { storage, owned, .. } = &mut self.memory;
        let release = |&tensor: &Value| Some((tensor, owned.remove(&storage.number(tensor)?)?.1?));
        storage.handed_to(op).iter().filter_map(release).unzip()
    }

    pub(super) fn lower_while(&mut self, op: Op, repeat: &tloop::While) -> Result<()> {
        let types = self.result_memrefs(op);
        let copies: Vec<Value> = repeat.initial.iter().map(|&state| self.copy(state)).collect();
        let initial = self.cast_all(copies, &types);

        let (before, values) = self.code.open_scope(&types);
        let flag = self.flatten(values[0], Type::tensor([], Type::int(1)));
        let condition = self.load_first(flag, Type::int(1));
        self.code.here().build_typed(scf::Condition { condition, values }, &[]);
        self.code.close_scope();

        let outer = self.code.symbols.clone();
        let (after, states) = self.code.open_scope(&types);
        let body = self.code.module.entry_block(repeat.body);
        let arguments = self.code.module.arguments(body).to_vec();
        let next = self.lower_block(body, &arguments, &states)?;
        self.close_region(next, &types, op);
        self.code.symbols = outer;

        let new = self.code.here().build_typed(scf::While { initial, before, after }, &types);
        self.adopt_results(op, new);
        Ok(())
    }

    fn result_memrefs(&self, op: Op) -> Vec<Type> {
        let module = &*self.code.module;
        module.results(op).map(|result| ranked_memref(module.ty(result))).collect()
    }

    fn close_region(&mut self, values: Vec<Value>, types: &[Type], owner: Op) {
        self.code.location = self.code.module.location(owner);
        let values = self.cast_all(values, types);
        self.code.here().build_typed(scf::Yield { values }, &[]);
        self.code.close_scope();
    }

    fn cast_all(&mut self, memrefs: Vec<Value>, types: &[Type]) -> Vec<Value> {
        let cast = |(source, &ty)| {
            if self.code.module.ty(source) == ty {
                source
            } else {
                self.code.here().value_typed(rt_dialects::memref::Cast { source }, ty)
            }
        };
        memrefs.into_iter().zip(types).map(cast).collect()
    }

    fn adopt_results(&mut self, old: Op, new: Op) {
        let [tensors, memrefs] =
            [old, new].map(|op| self.code.module.results(op).collect::<Vec<_>>());
        self.adopt(&tensors, &memrefs);
    }

    /// Takes over the allocations `memrefs`, which hold `tensors` and give new symbols their sizes.
    pub(super) fn adopt(&mut self, tensors: &[Value], memrefs: &[Value]) {
        self.bind_sizes(tensors, memrefs);
        for (&tensor, &memref) in tensors.iter().zip(memrefs) {
            let flat = self.flatten(memref, self.code.module.ty(tensor));
            let number = self.memory.storage.number(tensor).expect("it was planned for");
            self.buffers.insert(tensor, flat);
            self.memory.owned.insert(number, (flat, Some(memref)));
        }
    }
}
