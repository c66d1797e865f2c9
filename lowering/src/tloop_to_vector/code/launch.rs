//! A launch whose work-items work together.

use rt_dialects::gpu::{self, Dimension, Id, IdKind, Launch};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::{Code, Scope};
use crate::launches::Team;

/// A launch along one dimension, whose body is being emitted.
#[must_use]
pub struct OpenLaunch {
    /// The position of the group.
    pub number: Value,
    pub team: Team,
    groups: Value,
    body: Region,
}

impl Code<'_> {
    pub fn open_launch(&mut self, groups: Expr, size: i64) -> OpenLaunch {
        let groups = self.index(groups);
        let body = Launch::create_body(self.module);
        let block = self.module.entry_block(body);
        self.scopes.push(Scope { block, emitted: FxHashMap::default() });
        let [number, member] = [IdKind::Block, IdKind::Thread]
            .map(|kind| Id { kind, dimension: Dimension::X }.build(&mut self.here()));
        OpenLaunch { number, team: Team { block, member, size }, groups, body }
    }

    pub fn close_launch(&mut self, open: OpenLaunch) {
        self.here().build_typed(gpu::Terminator {}, &[]);
        self.close_scope();
        let [size, one] = [open.team.size, 1].map(|number| self.index(number.into()));
        Launch::build(&mut self.here(), [open.groups, one, one], [size, one, one], open.body);
    }

    /// Memory for `count` elements, which `team` shares.
    pub fn group_memory(&mut self, team: &Team, count: i64, element: Type) -> Value {
        let ty = gpu::workgroup_memref(count, element);
        let memory = self.module.add_argument(team.block, ty, self.location);
        self.mutable.insert(memory);
        memory
    }

    pub fn barrier(&mut self) {
        self.here().build_typed(gpu::Barrier {}, &[]);
        self.reloaded.clear();
    }

    /// Combines the scalar `own` of every member of `team`.
    pub fn reduce_team(&mut self, team: &Team, kind: ReduceKind, own: Value) -> Value {
        let (combiner, _) = self.combiner(kind, own);
        team.combine(&mut self.here(), combiner, own)
    }
}
