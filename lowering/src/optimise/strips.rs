//! `--fuse-strips`.
//!
//! A strip is a contiguous part of each tensor between the nests of a chain. Attention's scores,
//! for one, are made, normalised and used a few rows at a time, and never exist as a whole.

mod cut;

use rt_dialects::tloop::{self, Nest, Strips};
use rt_ir::definition::AttributeField;
use rt_ir::{Builder, Expr, Module, Name, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rustc_hash::FxHashMap;

use self::cut::Cut;
use crate::Target;
use crate::nests::{Body, Hooks, NestView, Output, flat_offset, nest, nests_in};

pub const PASS: PassInfo = PassInfo {
    name: "fuse-strips",
    doc: "Runs chains of scheduled nests strip by strip, where the tensors between them would not \
          fit in cache.\n\n\
          A chain becomes a `tloop.strips`, each strip of which is one thread's task. Only chains \
          of fixed sizes are fused, and only if no element is computed twice.",
    options: &[],
    create: |_| Ok(Box::new(FuseStrips)),
};

/// The symbol for a strip's number. The dot keeps it apart from a model's own symbols.
const STRIP: &str = "strip.number";
/// With fewer strips than this, threads would be left idle.
const MIN_STRIPS: i64 = 8;
/// How many finer cuts are tried after the coarsest that fits.
const MAX_REFINEMENT: i64 = 4;

struct FuseStrips;

impl Pass for FuseStrips {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let cache = Target::of(module)?.l2_bytes;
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
    links: Vec<(NestView, Cut)>,
}

impl Chain {
    fn ending_in(module: &Module, op: Op, cache: i64) -> Option<Chain> {
        let last = member(module, op)
            .filter(|_| !module.parent_op(op).is_some_and(|it| module.is::<Strips>(it)))?;
        let made_here =
            last.reads.iter().filter(|read| NestView::defining(module, read.tensor).is_some());
        let (position, bytes) = made_here
            .filter_map(|read| Some((read.op, bytes(module, read.tensor)?)))
            .max_by_key(|it| it.1)?;
        // A quarter of the cache leaves room for the strip of the next tensor and for the weights.
        let fewest = (bytes * 4 / cache).max(MIN_STRIPS);
        let mut counts = (fewest..fewest * MAX_REFINEMENT)
            .take_while(|_| bytes > cache)
            .filter(|count| bytes % count == 0);
        counts.find_map(|strips| {
            let last = member(module, op)?;
            let cut = Cut::following(
                module,
                &last,
                last.reads.iter().find(|read| read.op == position)?,
                strips,
            )?;
            let mut chain = Chain { strips, links: vec![(last, cut)] };
            chain.grow(module, cache);
            let is_inside = |(view, _): &(NestView, Cut)| {
                module.result(view.op) == module.operands(position)[0]
            };
            chain.links.iter().any(is_inside).then_some(chain)
        })
    }

    /// Adds the nests before the chain, for as long as the strips of their results line up.
    fn grow(&mut self, module: &Module, cache: i64) {
        let mut wanted: Vec<Value> = self.links[0].0.reads.iter().map(|read| read.tensor).collect();
        while let Some((view, cut)) =
            wanted.iter().find_map(|&tensor| self.link_for(module, tensor, cache))
        {
            wanted.retain(|&tensor| tensor != module.result(view.op));
            wanted.extend(view.reads.iter().map(|read| read.tensor));
            self.links.push((view, cut));
        }
    }

    fn link_for(&self, module: &Module, tensor: Value, cache: i64) -> Option<(NestView, Cut)> {
        let view = member(module, module.defining_op(tensor)?)?;
        let cut = Cut::following(module, &view, &view.writes[0], self.strips)?;
        let reads = self
            .links
            .iter()
            .flat_map(|(view, cut)| view.reads.iter().map(move |read| (view, cut, read)));
        let reads: Vec<_> = reads.filter(|(.., read)| read.tensor == tensor).collect();
        let lines_up = reads.len() == module.uses(tensor).count()
            && reads.iter().all(|(view, cut, read)| cut.stays_in_strip(module, view, read))
            && module.parent_block(view.op) == module.parent_block(self.links[0].0.op);
        // What every strip reads again must stay in cache too.
        let links = self.links.iter().map(|(view, cut)| (view, cut)).chain([(&view, &cut)]);
        let shared: f64 = links.map(|(view, cut)| cut.shared_bytes(module, view)).sum();
        (lines_up && shared <= cache as f64).then_some((view, cut))
    }

    fn fuse(self, module: &mut Module) {
        let last = self.links[0].0.op;
        let ty = module.ty(module.result(last));
        let (body, block) = module.create_body(&[ty]);
        let mut parts =
            Parts { strips: self.strips, local: FxHashMap::default(), writes_part: true };
        let mut result = module.arguments(block)[0];
        for (view, cut) in self.links.iter().rev() {
            let whole = module.result(view.op);
            parts.writes_part = view.op != last;
            let output = match parts.writes_part {
                true => {
                    Type::tensor([parts.length(module, whole)], module.ty(whole).element()).into()
                }
                false => Output { ty, init: Some(module.arguments(block)[0]) },
            };
            let mut builder = Builder::at_end(module, block, module.location(view.op));
            let op = nest(&mut builder, &cut.extents, &[output], |body, indices, outputs| {
                let mut copier = cut.copier(view, indices);
                parts.local.insert(view.output_arguments[0], outputs[0]);
                copier.copy(body, view.block, &mut parts);
            });
            copy_schedules(module, view, cut, op);
            result = module.result(op);
            module.set_value_name(result, module.value_name(whole));
            parts.local.insert(whole, result);
        }

        let locations = self.links.iter().rev().map(|(view, _)| module.location(view.op));
        let location = locations.reduce(|so_far, next| so_far.fuse(next)).unwrap_or_default();
        let mut builder = Builder { location, ..Builder::before(module, last) };
        builder.inside(block).build_typed(tloop::Yield { values: vec![result] }, &[]);
        let fused =
            builder.value_typed(Strips { count: self.strips, symbol: Name::new(STRIP), body }, ty);
        module.replace(last, &[fused]);
        self.links[1..].iter().for_each(|(view, _)| module.erase(view.op));
    }
}

/// The nest `op`, if it can be part of a chain.
fn member(module: &Module, op: Op) -> Option<NestView> {
    let view = NestView::of(module, op)?;
    let mut loops = view.loops.iter().chain(view.reductions.iter().flat_map(|it| &it.loops));
    let is_plain = module.operands(op).is_empty()
        && module.attribute(op, "schedule").is_some()
        && (view.writes.len(), view.output_arguments.len()) == (1, 1)
        && bytes(module, view.output_arguments[0]).is_some()
        && loops.all(|each| each.extent.as_constant().is_some_and(|extent| extent > 1));
    is_plain.then_some(view)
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

/// Redirects accesses to the tensors between nests to this strip's parts of them.
struct Parts {
    strips: i64,
    /// What stands for each whole tensor and output.
    local: FxHashMap<Value, Value>,
    /// Whether the nest being copied is any but the last.
    writes_part: bool,
}

impl Parts {
    fn length(&self, module: &Module, whole: Value) -> Expr {
        strip_length(module, whole, self.strips)
    }

    fn index(&self, module: &Module, whole: Value, indices: &[Expr]) -> [Expr; 1] {
        let offset = flat_offset(module.ty(whole).shape().unwrap_or_default(), indices);
        [offset - Expr::symbol(STRIP) * self.length(module, whole)]
    }
}

impl Hooks for Parts {
    fn read(&mut self, body: &mut Body, tensor: Value, indices: &[Expr]) -> Value {
        match self.local.get(&tensor) {
            Some(&part) => body.read(part, &self.index(body.module, tensor, indices)),
            None => body.read(tensor, indices),
        }
    }

    fn write(&mut self, body: &mut Body, value: Value, output: Value, indices: &[Expr]) {
        let part = self.index(body.module, output, indices);
        body.write(value, self.local[&output], if self.writes_part { &part } else { indices });
    }
}

/// The number of elements in one of `strips` parts of `tensor`.
fn strip_length(module: &Module, tensor: Value, strips: i64) -> Expr {
    let count: Expr = module.ty(tensor).shape().unwrap_or_default().iter().copied().product();
    count.exact_div(strips.into()).unwrap_or(Expr::UNKNOWN)
}
