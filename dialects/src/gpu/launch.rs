//! `gpu.launch`, its terminator, and `gpu.barrier`.

use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::{KnownConstants, RegionBranch, RegionEdge};
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle, ValueToken};
use rt_ir::{
    Attribute, Builder, Definition, Module, Op, OpState, Region, Result, Type, Value, define_op,
};

use super::{Id, IdKind, is_workgroup_memref, lockstep};
use crate::arith::Constant;
use crate::scf;
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

/// The arguments of a body that come before its memory.
const ID_COUNT: usize = 12;
/// Where upstream records how many of the other arguments are a group's memory.
const MEMORY_COUNT: &str = "workgroup_attributions";

define_op! {
    /// Runs its body once for each work-item of a grid of groups. Groups run in any order. The
    /// work-items of one share the memory after `workgroup`, which is uninitialised, and can wait for
    /// each other at a `gpu.barrier`. Nothing runs if a size is 0 or less.
    ///
    /// ```mlir
    /// func.func @reverse(%from: memref<4xf32>, %to: memref<4xf32>) {
    ///   %c1 = arith.constant 1 : index
    ///   %c3 = arith.constant 3 : index
    ///   %c4 = arith.constant 4 : index
    ///   gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
    ///       threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
    ///       workgroup(%shared : memref<4xf32, #gpu.address_space<workgroup>>) {
    ///     %own = memref.load %from[%tx] : memref<4xf32>
    ///     memref.store %own, %shared[%tx] : memref<4xf32, #gpu.address_space<workgroup>>
    ///     gpu.barrier
    ///     %mirror = arith.subi %c3, %tx : index
    ///     %other = memref.load %shared[%mirror] : memref<4xf32, #gpu.address_space<workgroup>>
    ///     memref.store %other, %to[%tx] : memref<4xf32>
    ///     gpu.terminator
    ///   }
    ///   return
    /// }
    /// ```
    pub struct Launch = "gpu.launch" [SINGLE_BLOCK] {
        operands {
            /// Empty: upstream's asynchronous launches are outside our subset.
            dependencies: Vec<Value>,
            /// The number of groups along `x`.
            grid_x: Value where INDEX,
            /// The same along `y`.
            grid_y: Value where INDEX,
            /// The same along `z`.
            grid_z: Value where INDEX,
            /// The work-items of a group along `x`: a constant.
            group_x: Value where INDEX,
            /// The same along `y`.
            group_y: Value where INDEX,
            /// The same along `z`.
            group_z: Value where INDEX,
            /// Absent: clusters are outside our subset.
            cluster_x: Option<Value>,
            /// Absent.
            cluster_y: Option<Value>,
            /// Absent.
            cluster_z: Option<Value>,
            /// Absent: a group's memory has a fixed size.
            dynamic_memory: Option<Value>,
        }
        regions {
            /// Takes the position of the group, that of the work-item, the number of groups and their
            /// size, each along `x`, `y` and `z`; and then the group's memory.
            body,
        }
        interfaces { RegionBranch }
    }
}

impl Launch {
    /// The most work-items in a group. No device allows more.
    pub const MAX_GROUP_ITEMS: i64 = 1 << 16;

    /// A body for a launch, to which [`Module::add_argument`] can add memory.
    pub fn create_body(module: &mut Module) -> Region {
        module.create_body(&[Type::index(); ID_COUNT]).0
    }

    /// Builds a launch of `grid` groups of `group` work-items. `body` need not be filled yet, but
    /// must have all its memory.
    pub fn build(builder: &mut Builder, grid: [Value; 3], group: [Value; 3], body: Region) -> Op {
        let launch = Launch::new(grid, group, body);
        let count = launch.memory(builder.module).len();
        let op = builder.build_typed(launch, &[]);
        if count > 0 {
            builder.module.set_attribute(op, MEMORY_COUNT, memory_count(count));
        }
        op
    }

    fn new(grid: [Value; 3], group: [Value; 3], body: Region) -> Launch {
        let ([grid_x, grid_y, grid_z], [group_x, group_y, group_z]) = (grid, group);
        Launch {
            dependencies: Vec::new(),
            grid_x,
            grid_y,
            grid_z,
            group_x,
            group_y,
            group_z,
            cluster_x: None,
            cluster_y: None,
            cluster_z: None,
            dynamic_memory: None,
            body,
        }
    }

    /// The launch that `op` is inside.
    pub fn around(module: &Module, op: Op) -> Option<Launch> {
        module.ancestors(op).skip(1).find_map(|outer| module.view(outer))
    }

    /// The number of groups along each dimension.
    pub fn grid(&self) -> [Value; 3] {
        [self.grid_x, self.grid_y, self.grid_z]
    }

    /// The work-items of a group along each dimension.
    pub fn group(&self) -> [Value; 3] {
        [self.group_x, self.group_y, self.group_z]
    }

    /// [`Launch::group`] as numbers, which it is in a verified module.
    pub fn group_sizes(&self, module: &Module) -> [i64; 3] {
        self.group().map(|size| Constant::integer_of(module, size).unwrap_or(0))
    }

    /// The argument of the body for `id`, which is not a global position.
    pub fn argument(&self, module: &Module, id: Id) -> Value {
        assert_ne!(id.kind, IdKind::Global);
        self.arguments(module)[3 * id.kind as usize + id.dimension as usize]
    }

    /// The memrefs that the work-items of a group share.
    pub fn memory<'m>(&self, module: &'m Module) -> &'m [Value] {
        &self.arguments(module)[ID_COUNT..]
    }

    fn arguments<'m>(&self, module: &'m Module) -> &'m [Value] {
        module.arguments(module.entry_block(self.body))
    }
}

fn memory_count(count: usize) -> Attribute {
    Attribute::integer(count as i64, Type::int(64))
}

impl Definition for Launch {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        if module.operands(op).len() != 6 || module.results(op).len() > 0 {
            return Err(rules.unsupported("with tokens, clusters or memory of a dynamic size"));
        }
        if Launch::around(module, op).is_some() {
            return Err(rules.unsupported("inside another"));
        }
        let &[block] = module.blocks(self.body) else {
            return Err(rules.unsupported("with a body of several blocks"));
        };
        let Some((ids, memory)) = module.arguments(block).split_at_checked(ID_COUNT) else {
            return Err(rules.error(format!("needs a body that takes {ID_COUNT} indices")));
        };
        rules.indices("block arguments", ids, ID_COUNT)?;

        let declared = module.attribute(op, MEMORY_COUNT).and_then(Attribute::as_integer);
        if declared.unwrap_or(0) != memory.len() as i64 {
            return Err(rules.unsupported("with private memory"));
        }
        let is_usable = |ty: Type| is_workgroup_memref(ty) && ty.static_shape().is_some();
        if !memory.iter().all(|&memref| is_usable(module.ty(memref))) {
            let what = "with memory other than a `#gpu.address_space<workgroup>` of a fixed size";
            return Err(rules.unsupported(what));
        }

        let sizes = self.group_sizes(module);
        let items = sizes.into_iter().fold(1, i64::saturating_mul);
        if sizes.iter().any(|&size| size < 1) || items > Launch::MAX_GROUP_ITEMS {
            let most = Launch::MAX_GROUP_ITEMS;
            let what = format!("with groups whose size is not a constant from 1 to {most}");
            return Err(rules.unsupported(&what));
        }
        let is_ended = module.last_op(block).is_some_and(|last| module.is::<Terminator>(last));
        rules.require(is_ended, || "needs its region to end with `gpu.terminator`".into())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        lockstep::run(frame, self).map(|()| Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let blocks = Sizes::parse(parser, "blocks")?;
        let threads = Sizes::parse(parser, "threads")?;
        let ids = [blocks.positions, threads.positions, blocks.names, threads.names];
        let mut arguments: Vec<_> =
            ids.into_iter().flatten().map(|name| (name, Type::index())).collect();
        if parser.eat("workgroup") {
            let memory = |p: &mut dyn OpParser| Ok((p.value_token()?, p.type_after(":")?));
            arguments.extend(parser.delimited("(", ")", memory)?);
        }
        let body = parser.region(&arguments)?;
        let mut written = parser.optional_dictionary()?;
        if arguments.len() > ID_COUNT {
            written = written.with(MEMORY_COUNT, memory_count(arguments.len() - ID_COUNT));
        }
        state(Launch::new(blocks.values, threads.values, body), &[], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        let (ids, _) = self.arguments(module).as_chunks::<3>();
        for (keyword, positions, names, sizes) in
            [(" blocks(", ids[0], ids[2], self.grid()), (" threads(", ids[1], ids[3], self.group())]
        {
            printer.enclosed(keyword, &positions, ") in (");
            printer.separated(names.into_iter().zip(sizes), |printer, (name, size)| {
                printer.value(name);
                printer.text(" = ");
                printer.value(size);
            });
            printer.text(")");
        }
        if !self.memory(module).is_empty() {
            printer.text(" workgroup(");
            printer.separated(self.memory(module), |printer, &memref| {
                printer.value(memref);
                printer.type_after(" : ", memref);
            });
            printer.text(")");
        }
        printer.text(" ");
        printer.region(self.body, RegionStyle { hide_arguments: true, hide_terminator: false });
        printer.optional_dictionary(module.attributes(printer.op()).without(MEMORY_COUNT));
    }
}

/// `keyword(%x, %y, %z) in (%size_x = %0, %size_y = %1, %size_z = %2)`.
struct Sizes {
    positions: [ValueToken; 3],
    names: [ValueToken; 3],
    values: [Value; 3],
}

impl Sizes {
    fn parse(parser: &mut dyn OpParser, keyword: &str) -> Result<Sizes> {
        parser.expect(keyword)?;
        let positions = Sizes::parse_three(parser, |p| p.value_token())?;
        parser.expect("in")?;
        let sizes = Sizes::parse_three(parser, |p| {
            let name = p.value_token()?;
            p.expect("=")?;
            Ok((name, p.operand_of(Type::index())?))
        })?;
        Ok(Sizes { positions, names: sizes.map(|it| it.0), values: sizes.map(|it| it.1) })
    }

    fn parse_three<T>(
        parser: &mut dyn OpParser,
        item: fn(&mut dyn OpParser) -> Result<T>,
    ) -> Result<[T; 3]> {
        let mut after = |token| parser.expect(token).and_then(|()| item(parser));
        let items = [after("(")?, after(",")?, after(",")?];
        parser.expect(")")?;
        Ok(items)
    }
}

impl RegionBranch for Launch {
    fn successors(
        &self,
        _: &Module,
        _: Op,
        _: Option<Region>,
        _: KnownConstants,
    ) -> Vec<RegionEdge> {
        vec![RegionEdge::enter(self.body, &[]), RegionEdge::leave(&[])]
    }
}

define_op! {
    /// Ends the body of `gpu.launch`.
    pub struct Terminator = "gpu.terminator" [PURE, TERMINATOR] {
        results {}
        format "attr-dict";
    }
}

impl Definition for Terminator {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let in_launch = module.parent_op(op).is_some_and(|parent| module.is::<Launch>(parent));
        Rules::of(module, op).require(in_launch, || "must be directly inside a `gpu.launch`".into())
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

define_op! {
    /// Waits until all work-items of the group are here. Each then sees what the others have written.
    ///
    /// It may be inside `scf.for`, `scf.if` and `scf.while`, if all of the group take the same way
    /// through those.
    pub struct Barrier = "gpu.barrier" [] {
        results {}
        format "attr-dict";
    }
}

impl Definition for Barrier {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let is_control = |&outer: &Op| {
            module.is::<scf::For>(outer)
                || module.is::<scf::If>(outer)
                || module.is::<scf::While>(outer)
        };
        let owner = module.ancestors(op).skip(1).find(|outer| !is_control(outer));
        if owner.is_some_and(|owner| module.is::<Launch>(owner)) {
            return Ok(());
        }
        let what = "outside the loops and branches of a `gpu.launch`";
        Err(Rules::of(module, op).unsupported(what))
    }
}
