//! `--fuse-strips`: running a chain of nests a piece at a time, so that its tensors stay in cache.
//!
//! `--fuse` cannot merge two nests that both have reductions without repeating one of them. But if a
//! range of the later nest's rows needs only a range of the earlier one's, the chain can run on one
//! such *strip* after another. The tensor between them then never exists as a whole:
//!
//! ```text
//! %s = nest (%i < 96, %j < 350) { .. %q[%i, %k] .. }            96 x 350
//! %y = nest (%i < 96, %d < 8)   { .. %s[%i, %j] .. }
//!
//! %y = strips {count = 4} {
//!   %s = nest (%i < 24, %j < 350) { .. %q[24*strip + %i, %k] .. }    24 x 350
//!        nest (%i < 24, %d < 8)   { %y[24*strip + %i, %d] = .. %s[%i, %j] .. }
//! }
//! ```
//!
//! The search starts from the last nest and its largest input. It cuts that nest's loops, and adds
//! earlier nests for as long as the strips of their results line up. Each strip is one thread's
//! task, so strips must write disjoint parts of the result. They may read overlapping parts, as under
//! a sliding window, and then those rows are computed twice.

mod cut;

use std::cmp::Reverse;

use rt_dialects::tloop::{self, Count, Nest, Strips};
use rt_ir::definition::AttributeField;
use rt_ir::{Builder, Expr, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rustc_hash::FxHashMap;

use self::cut::{Cut, Part};
use crate::Cpu;
use crate::nests::{Access, Body, Hooks, Loop, NestView, Output, flat_offset, nest, nests_in};
use crate::schedules::NodeSettings;

pub const PASS: PassInfo = PassInfo {
    name: "fuse-strips",
    doc: "Runs chains of scheduled nests strip by strip, where the tensors between them would not \
          fit in cache.\n\n\
          A chain becomes a `tloop.strips`, each strip of which is one thread's task. Only chains \
          of fixed sizes are fused. Where a window reaches into the next strip, as a depthwise \
          convolution's does, the rows that both need are computed twice if that is cheaper than \
          a trip through memory.",
    options: &[],
    create: |_| Ok(Box::new(FuseStrips)),
};

/// The symbol for a strip's number. The dot keeps it apart from a model's own symbols.
pub const STRIP: &str = "strip.number";
/// With fewer strips than this, threads would be left idle.
const MIN_STRIPS: i64 = 8;
/// How many finer cuts are tried after the coarsest that fits.
const MAX_REFINEMENT: i64 = 4;
/// About what one program can count on of a shared cache.
const LAST_LEVEL_BYTES: i64 = 8 << 20;
/// Bounds the search for strips that only fit there.
const MAX_COARSE_STRIPS: i64 = 256;
/// Writing a float out of a core's own cache and reading it back takes as long as this many
/// multiply-adds: 8 bytes at about 24 a cycle, against 16 or 32 multiply-adds.
const SPILL_IN_TERMS: f64 = 8.0;

struct FuseStrips;

impl Pass for FuseStrips {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let cache = Cpu::of(module, "`--fuse-strips`")?.l2_bytes;
        for op in nests_in(module, root).into_iter().rev() {
            if let Some(chain) = Chain::ending_in(module, op, cache) {
                chain.fuse(module);
            }
        }
        Ok(())
    }
}

struct Chain {
    strips: i64,
    /// From the last nest to the first.
    links: Vec<Link>,
}

struct Link {
    view: NestView,
    cut: Cut,
}

impl Chain {
    /// The longest chain that keeps the largest input of the nest `op` in cache.
    fn ending_in(module: &Module, op: Op, cache: i64) -> Option<Chain> {
        let last = member(module, op)
            .filter(|_| !module.parent_op(op).is_some_and(|it| module.is::<Strips>(it)))?;
        let (read, bytes) = largest_input(module, &last)?;
        // That input may itself be made from a larger one, as a strided layer's result is.
        let earlier = NestView::defining(module, read.tensor)?;
        let largest = largest_input(module, &earlier).map_or(bytes, |it| it.1.max(bytes));
        // A quarter of the cache leaves room for the strip of the next tensor and for the weights.
        let fewest = (bytes * 4 / cache).max(MIN_STRIPS);
        let counts = (fewest..fewest * MAX_REFINEMENT).take_while(|_| largest > cache);
        let chain = |strips| {
            let mut accesses = [read, &last.writes[0]].into_iter();
            let cut = accesses.find_map(|access| Cut::following(module, &last, access, strips))?;
            let mut chain = Chain { strips, links: vec![Link { view: member(module, op)?, cut }] };
            chain.grow(module, cache);
            let inner = || chain.links[1..].iter().map(|link| module.result(link.view.op));
            let is_useful = inner().any(|tensor| tensor == read.tensor)
                && inner().any(|tensor| self::bytes(module, tensor) > Some(cache));
            if is_useful { Some(chain) } else { None }
        };
        let divides = |count: &i64| bytes % count == 0;
        let chains = counts.filter(divides).filter_map(chain);
        chains.min_by_key(|chain| Reverse(chain.links.len())).or_else(|| {
            // Larger strips, such as the images of a batch, at least stay in the last-level cache.
            let coarser = (MIN_STRIPS..fewest.min(MAX_COARSE_STRIPS)).rev();
            coarser.take_while(|_| bytes > LAST_LEVEL_BYTES).filter(divides).find_map(chain)
        })
    }

    /// Adds the nests before the chain, for as long as the strips of their results line up.
    fn grow(&mut self, module: &Module, cache: i64) {
        let mut wanted: Vec<_> = self.links[0].view.reads.iter().map(|read| read.tensor).collect();
        while let Some(link) = wanted.iter().find_map(|&it| self.link_for(module, it, cache)) {
            wanted.retain(|&tensor| tensor != module.result(link.view.op));
            wanted.extend(link.view.reads.iter().map(|read| read.tensor));
            self.links.push(link);
        }
    }

    fn link_for(&self, module: &Module, tensor: Value, cache: i64) -> Option<Link> {
        let view = member(module, module.defining_op(tensor)?)?;
        let reads =
            self.links.iter().flat_map(|it| it.view.reads.iter().map(move |read| (it, read)));
        let reaches = reads.filter(|(_, read)| read.tensor == tensor);
        let reaches = reaches.map(|(link, read)| link.cut.reach(&link.view, read));
        let reaches: Vec<_> = reaches.collect::<Option<_>>()?;
        let is_private = reaches.len() == module.uses(tensor).count()
            && module.parent_block(view.op) == module.parent_block(self.links[0].view.op);
        let reach =
            reaches.into_iter().map(Some).reduce(|a, b| a?.union(b?))?.filter(|_| is_private)?;

        let own = Cut::following(module, &view, &view.writes[0], self.strips);
        let cut = own.filter(|cut| cut.part.holds(reach)).or_else(|| {
            let cut = Cut::overlapping(module, &view, reach)?;
            let (whole, part) =
                (bytes(module, tensor)?, cut.part.length * view.writes[0].element_bytes(module));
            let terms = view.reductions.first().map_or(1.0, |it| Loop::points(&it.loops));
            let repeated = (part * self.strips - whole) as f64 / whole as f64;
            if whole > cache && part <= cache / 2 && repeated * terms <= SPILL_IN_TERMS {
                Some(cut)
            } else {
                None
            }
        })?;
        let link = Link { view, cut };
        // What every strip reads again must stay in cache too.
        let links = self.links.iter().chain([&link]);
        let shared: f64 = links.map(|link| link.cut.shared_bytes(module, &link.view)).sum();
        if shared <= cache as f64 { Some(link) } else { None }
    }

    fn fuse(self, module: &mut Module) {
        let last = self.links[0].view.op;
        let ty = module.ty(module.result(last));
        let (body, block) = module.create_body(&[ty]);
        let mut parts = Parts::default();
        let mut result = module.arguments(block)[0];
        for Link { view, cut } in self.links.iter().rev() {
            let (whole, part) =
                (module.result(view.op), Some(cut.part).filter(|_| view.op != last));
            let output = match part {
                Some(part) => Type::tensor([part.length.into()], module.ty(whole).element()).into(),
                None => Output { ty, init: Some(module.arguments(block)[0]) },
            };
            let mut builder = Builder::at_end(module, block, module.location(view.op));
            let op = nest(&mut builder, &cut.extents, &[output], |body, indices, outputs| {
                parts.0.insert(view.output_arguments[0], (outputs[0], part));
                cut.copier(view, indices).copy(body, view.block, &mut parts);
            });
            copy_schedules(module, view, cut, op);
            result = module.result(op);
            module.set_value_name(result, module.value_name(whole));
            parts.0.insert(whole, (result, part));
        }

        let locations = self.links.iter().rev().map(|link| module.location(link.view.op));
        let location = locations.reduce(|so_far, next| so_far.fuse(next)).unwrap_or_default();
        let mut builder = Builder { location, ..Builder::before(module, last) };
        builder.inside(block).build_typed(tloop::Yield { values: vec![result] }, &[]);
        let count = Count(self.strips.into());
        let fused =
            builder.value_typed(Strips { init: None, count, symbol: STRIP.into(), body }, ty);
        module.replace(last, &[fused]);
        self.links[1..].iter().for_each(|link| module.erase(link.view.op));
    }
}

/// The read of the largest tensor that another nest makes for `view`, and that tensor's size.
fn largest_input<'v>(module: &Module, view: &'v NestView) -> Option<(&'v Access, i64)> {
    let is_made = |read: &&Access| module.producer::<Nest>(read.tensor).is_some();
    let sized = |read: &'v Access| Some((read, bytes(module, read.tensor)?));
    view.reads.iter().filter(is_made).filter_map(sized).max_by_key(|it| it.1)
}

/// The nest `op`, if it can be part of a chain.
fn member(module: &Module, op: Op) -> Option<NestView> {
    let view = NestView::of_unordered(module, op)?;
    let mut loops = view.loops.iter().chain(view.reductions.iter().flat_map(|it| &it.loops));
    let is_plain = module.operands(op).is_empty()
        && module.attribute(op, "schedule").is_some()
        && NodeSettings::of(module, op).fuse != Some(false)
        && (view.writes.len(), view.output_arguments.len()) == (1, 1)
        && bytes(module, view.output_arguments[0]).is_some()
        && loops.all(|each| each.extent.as_constant().is_some_and(|extent| extent > 1));
    if is_plain { Some(view) } else { None }
}

fn bytes(module: &Module, tensor: Value) -> Option<i64> {
    let ty = module.ty(tensor);
    (ty.shape()?.iter().copied().product::<Expr>() * ty.dtype()?.size() as i64)
        .as_constant()
        .filter(|&it| it < 1 << 48)
}

/// Gives the nest `strip` the schedules of `whole`, from which it was cut.
fn copy_schedules(module: &mut Module, whole: &NestView, cut: &Cut, strip: Op) {
    let schedule =
        module.view::<Nest>(whole.op).and_then(|nest| nest.schedule).map(|it| cut.reschedule(&it));
    let copies = NestView::of(module, strip).expect("it is a nest").reductions;
    let reductions = whole
        .reductions
        .iter()
        .zip(copies)
        .map(|(old, new)| (new.op, module.attribute(old.op, "schedule")));
    for (op, schedule) in reductions.chain([(strip, schedule.to_attribute())]).collect::<Vec<_>>() {
        schedule.inspect(|&schedule| module.set_attribute(op, "schedule", schedule));
    }
}

/// What stands for each whole tensor and output within a strip, and which part of it that holds.
#[derive(Default)]
struct Parts(FxHashMap<Value, (Value, Option<Part>)>);

impl Parts {
    fn redirect(&self, module: &Module, whole: Value, indices: &[Expr]) -> (Value, Vec<Expr>) {
        let (local, part) = self.0.get(&whole).copied().unwrap_or((whole, None));
        let offset = || flat_offset(module.ty(whole).shape().unwrap_or_default(), indices);
        (local, part.map_or_else(|| indices.to_vec(), |part| vec![offset() - part.origin]))
    }
}

impl Hooks for Parts {
    fn read(&mut self, body: &mut Body, tensor: Value, indices: &[Expr]) -> Value {
        let (tensor, indices) = self.redirect(body.module, tensor, indices);
        body.read(tensor, &indices)
    }

    fn write(&mut self, body: &mut Body, value: Value, output: Value, indices: &[Expr]) {
        let (output, indices) = self.redirect(body.module, output, indices);
        body.write(value, output, &indices);
    }
}
