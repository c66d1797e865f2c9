//! The text of a module at one moment, with the nodes that each line comes from.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rt_dialects::func::{Call, Func};
use rt_dialects::tloop::Nest;
use rt_ir::{Location, Module, Name, Op};
use rt_lowering::Stage;
use rt_parser::PrintOptions;
use serde_json::{Value as Json, json};

use super::origins::{Origin, Origins};
use super::picture;

/// Longer lines hold the elements of a constant, which nobody reads.
const MAX_LINE_BYTES: usize = 2000;

pub struct Listing {
    pub stage: &'static str,
    pub lines: Vec<String>,
    origins: Vec<Origin>,
    ops: Option<usize>,
    picture: Vec<Json>,
}

impl Listing {
    pub fn of(module: &Module, origins: &mut Origins) -> Listing {
        let stage = Stage::of(module).name();
        let ops = module.walk(module.root());
        if rt_ir::verify(module).is_err() {
            // Custom syntax may take for granted what a failed pass has broken.
            let mut options = PrintOptions::default().without_weights();
            options.generic = true;
            return Listing::plain(stage, &rt_parser::print_op(module, module.root(), &options));
        }

        // The copy has the same handles, and its spans say where each op is printed.
        let mut printed = module.clone();
        rt_parser::attach_source(&mut printed, stage);
        let text = &printed.source().expect("it was just attached").text;
        let mut listing = Listing { ops: Some(ops.len()), ..Listing::plain(stage, text) };
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let by_op = origins_of_ops(module, &ops, origins);
        let mut starts = vec![None; listing.lines.len()];
        for &op in &ops {
            if let Some(span) =
                printed.location(op).span().filter(|_| is_printed(&printed, op, text))
            {
                let line = line_ends.partition_point(|&end| end < span.start as usize);
                starts[line].get_or_insert(by_op[op.index()]);
            }
        }
        listing.origins = spread(&listing.lines, &starts);
        if stage != "vector" {
            listing.picture = picture::boxes(module, &by_op, origins);
        }
        listing
    }

    /// For the LLVM IR or the OpenCL C of `module`.
    pub fn of_code(
        stage: &'static str,
        text: &str,
        module: &Module,
        origins: &mut Origins,
    ) -> Listing {
        let kernels = kernels(module, &module.walk(module.root()), origins);
        let defined_by = |line: &str| {
            let found = match line.strip_prefix("__kernel void k") {
                // OpenCL's kernels are numbered in the order of their first calls.
                Some(name) => kernels.get(name.split_once('_')?.0.parse::<usize>().ok()?),
                None => {
                    let mut words = line.strip_prefix("define ")?.split(['.', '(']);
                    words.find_map(|word| kernels.iter().find(|(name, _)| name.as_str() == word))
                }
            };
            found.map(|&(_, origin)| origin)
        };
        let (mut listing, mut function) = (Listing::plain(stage, text), None);
        for (line, origin) in listing.lines.iter().zip(&mut listing.origins) {
            function = function.or_else(|| defined_by(line));
            *origin = function.unwrap_or(0);
            function = function.filter(|_| line != "}");
        }
        listing
    }

    fn plain(stage: &'static str, text: &str) -> Listing {
        let lines: Vec<String> = text.lines().map(shortened).collect();
        Listing { stage, origins: vec![0; lines.len()], lines, ops: None, picture: Vec::new() }
    }

    pub fn is_like(&self, other: &Listing) -> bool {
        (&self.lines, &self.origins) == (&other.lines, &other.origins)
    }

    pub fn to_json(&self, with_picture: bool) -> Json {
        json!({
            "stage": self.stage,
            "text": self.lines.join("\n"),
            "origins": self.origins,
            "ops": self.ops,
            "picture": if with_picture { &self.picture[..] } else { &[] },
        })
    }
}

/// Whether the span of `op` is of its name in `text`. Custom syntax may leave out a terminator,
/// which then keeps its span from the input.
fn is_printed(printed: &Module, op: Op, text: &str) -> bool {
    let name = printed.location(op).span().and_then(|span| text.get(span.range()));
    name.is_some_and(|name| printed.op_name(op).ends_with(name.trim_matches('"')))
}

/// Each op's origin, by its index. A nest or a kernel is one piece of code, so what is inside it
/// comes from all its nodes.
fn origins_of_ops(module: &Module, ops: &[Op], origins: &mut Origins) -> Vec<Origin> {
    let kernels: HashMap<Name, Origin> = kernels(module, ops, origins).into_iter().collect();
    let (mut by_op, mut is_whole) = (vec![0; module.op_count()], vec![false; module.op_count()]);
    for &op in ops {
        let whole = module.parent_op(op).filter(|parent| is_whole[parent.index()]);
        let function = module.view::<Func>(op);
        let kernel = function.as_ref().and_then(|function| kernels.get(&function.name));
        is_whole[op.index()] = whole.is_some() || kernel.is_some() || module.is::<Nest>(op);
        by_op[op.index()] = match (whole, kernel) {
            (Some(parent), _) => by_op[parent.index()],
            (None, Some(&origin)) => origin,
            (None, None) if function.is_some() || op == module.root() => 0,
            (None, None) => origins.of(module.location(op), &|| picture::label(module, op)),
        };
    }
    by_op
}

/// Each function that is called at the vector stage, and the nodes of all its calls. Equal nests
/// share one.
fn kernels(module: &Module, ops: &[Op], origins: &mut Origins) -> Vec<(Name, Origin)> {
    let mut calls: Vec<(Name, Vec<Location>)> = Vec::new();
    let ops = if Stage::of(module) == Stage::Vector { ops } else { &[] };
    for &op in ops {
        let Some(call) = module.view::<Call>(op) else { continue };
        origins.of(module.location(op), &|| picture::label(module, op));
        match calls.iter_mut().find(|(name, _)| *name == call.callee.0) {
            Some((_, locations)) => locations.push(module.location(op)),
            None => calls.push((call.callee.0, vec![module.location(op)])),
        }
    }
    calls
        .into_iter()
        .map(|(name, locations)| (name, origins.of_all(locations.into_iter())))
        .collect()
}

/// An origin for every line. One on which no op starts belongs to the op that is open around it.
fn spread(lines: &[String], starts: &[Option<Origin>]) -> Vec<Origin> {
    let mut open: Vec<(usize, Origin)> = Vec::new();
    let origin = |(line, start): (&String, &Option<Origin>)| {
        let indent = line.len() - line.trim_start().len();
        while open.pop_if(|(outer, _)| *outer > indent).is_some() {}
        open.extend(start.map(|origin| (indent, origin)));
        open.last().map_or(0, |&(_, origin)| origin)
    };
    lines.iter().zip(starts).map(origin).collect()
}

/// Keeps both ends of a long line, and a hash of the rest so that a change in it shows.
fn shortened(line: &str) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let kept = MAX_LINE_BYTES / 4;
    let (start, end) =
        (line.floor_char_boundary(kept), line.floor_char_boundary(line.len() - kept));
    let mut hasher = DefaultHasher::new();
    line[start..end].hash(&mut hasher);
    format!(
        "{} … {} bytes, hash {:x} … {}",
        &line[..start],
        end - start,
        hasher.finish(),
        &line[end..]
    )
}
