//! `--inline`, for any ops that implement [`Call`] and [`Callable`].

use std::iter;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rt_ir::definition::AttributeField;
use rt_ir::expr::Atom;
use rt_ir::interfaces::{Call, Callable};
use rt_ir::{
    BuildBranch, Diagnostic, Expr, Location, LocationKind, MAX_NESTING, Mapping, Module, Op,
    Result, Traits, Type, TypeKind,
};
use rustc_hash::FxHashMap;

use crate::symbol_dce::dead_symbols;
use crate::{PASSES, Pass, PassContext, PassInfo, PassOption, Pipeline};

pub(crate) const INLINE: PassInfo = PassInfo {
    name: "inline",
    doc: "Replaces calls with the bodies of the functions that they call.\n\n\
          Callees are done before their callers, and a private function that is no longer referred \
          to is removed. A call stays if it or its callee is `no_inline`, if the callee is recursive \
          or holds an unregistered op, or if the callee has several blocks and the call is inside \
          another op's region. `--remarks-filter-missed=inline` says which.",
    options: &[
        PassOption {
            name: "default-pipeline",
            default: "canonicalize",
            doc: "The built-in passes that simplify each function once its calls are inlined.",
        },
        PassOption {
            name: "inlining-threshold",
            default: "4294967295",
            doc: "Leave a call whose callee has more than this percentage of its caller's ops.",
        },
    ],
    create: |options| {
        let text: String = options.get("default-pipeline")?;
        let simplify = Pipeline::parse(&text, PASSES, options.dialects()).map_err(|error| {
            Diagnostic::error("pass::option", format!("in `default-pipeline`: {}", error.message()))
        })?;
        Ok(Box::new(Inline { simplify, threshold: options.get("inlining-threshold")? }))
    },
};

/// Functions that each call the next twice would grow exponentially, so one run copies no more ops
/// than this.
const MAX_COPIED_OPS: usize = 1 << 21;

struct Inline {
    simplify: Pipeline,
    threshold: usize,
}

/// What decides whether a finished function may be inlined.
struct Summary {
    ops: usize,
    depth: usize,
    obstacle: Option<&'static str>,
}

impl Pass for Inline {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let graph = call_graph(module, root);
        let mut summaries = FxHashMap::<Op, Summary>::default();
        let mut budget = MAX_COPIED_OPS;
        for component in kosaraju_scc(&graph) {
            let is_recursive =
                component.len() > 1 || graph.contains_edge(component[0], component[0]);
            for function in component {
                self.inline_calls(cx, module, function, &summaries, &mut budget);
                if let Err(errors) = self.simplify.run_on(module, function, &mut ()) {
                    errors.into_iter().for_each(|error| cx.emit(error));
                    return Ok(());
                }
                summaries.insert(function, summarise(module, function, is_recursive));
            }
        }
        let dead = dead_symbols(module, root, |op| graph.contains_node(op));
        cx.count("functions erased", dead.len());
        dead.into_iter().for_each(|op| module.erase(op));
        module.drop_unused_weights();
        Ok(())
    }
}

impl Inline {
    fn inline_calls(
        &self,
        cx: &mut PassContext,
        module: &mut Module,
        caller: Op,
        summaries: &FxHashMap<Op, Summary>,
        budget: &mut usize,
    ) {
        let size = module.walk(caller).len();
        // From the last, so that splitting a block at a call moves few ops.
        for (op, callee) in calls(module, caller).into_iter().rev() {
            let obstacle = match summaries.get(&callee) {
                None => Some("its callee is recursive, or outside the op that the pass runs on"),
                Some(summary) if summary.ops > *budget => Some("the program would grow too large"),
                Some(summary) if summary.ops.saturating_mul(100) / size > self.threshold => {
                    Some("its callee is above the threshold")
                }
                Some(summary) => {
                    summary.obstacle.or_else(|| obstacle_at(module, op, callee, summary))
                }
            };
            if let Some(reason) = obstacle {
                let remark = Diagnostic::missed(INLINE.name, format!("this call stays: {reason}"));
                cx.emit(remark.with_label(module.location(op), "not inlined"));
                continue;
            }
            *budget -= summaries[&callee].ops;
            inline_call(module, op, callee);
            cx.count("calls inlined", 1);
        }
    }
}

/// The functions inside `root`, with an edge from each to those that it calls.
fn call_graph(module: &Module, root: Op) -> DiGraphMap<Op, ()> {
    let mut graph = DiGraphMap::new();
    let functions: Vec<_> = module
        .walk(root)
        .into_iter()
        .filter(|&op| module.interface::<dyn Callable>(op).is_some())
        .collect();
    functions.iter().for_each(|&function| _ = graph.add_node(function));
    for function in functions {
        for (_, callee) in calls(module, function) {
            if graph.contains_node(callee) {
                graph.add_edge(function, callee, ());
            }
        }
    }
    graph
}

/// Each call in `function`, with its callee.
fn calls(module: &Module, function: Op) -> Vec<(Op, Op)> {
    module.walk(function).into_iter().filter_map(|op| Some((op, module.callee(op)?))).collect()
}

fn summarise(module: &Module, function: Op, is_recursive: bool) -> Summary {
    let ops = module.walk(function);
    let callable = callable(module, function);
    let obstacle = if is_recursive {
        Some("its callee is recursive")
    } else if callable.forbids_inlining() {
        Some("its callee is `no_inline`")
    } else if module.blocks(callable.body()).is_empty() {
        Some("its callee has no body")
    } else if ops.iter().any(|&op| module.kind(op).info().is_none()) {
        Some("its callee holds an unregistered op")
    } else {
        None
    };
    let depth = |&op: &Op| module.ancestors(op).take_while(|&around| around != function).count();
    Summary { ops: ops.len(), depth: ops.iter().map(depth).max().unwrap_or(0), obstacle }
}

/// Why the call `op` cannot take the body of `callee`.
fn obstacle_at(module: &Module, op: Op, callee: Op, summary: &Summary) -> Option<&'static str> {
    let has_branches = module.blocks(callable(module, callee).body()).len() > 1;
    if module.interface::<dyn Call>(op).is_some_and(|call| call.forbids_inlining()) {
        Some("it is `no_inline`")
    } else if has_branches && branch_builder(module, op).is_none() {
        Some("its callee has several blocks, and the op around it takes one")
    } else if module.ancestors(op).count() + summary.depth > MAX_NESTING {
        Some("regions would nest too deep")
    } else {
        None
    }
}

fn callable(module: &Module, function: Op) -> Box<dyn Callable> {
    module.interface(function).expect("the call graph holds only callables")
}

/// How to branch in the region that holds `call`.
fn branch_builder(module: &Module, call: Op) -> Option<BuildBranch> {
    module.interface::<dyn Callable>(module.parent_op(call)?)?.branch_builder()
}

fn inline_call(module: &mut Module, call: Op, callee: Op) {
    let copy = module.clone_op(callee, &mut Mapping::default());
    let caller = module.location(call);
    for op in module.walk(copy) {
        module.set_location(op, called_from(module.location(op), caller));
    }
    forget_own_symbols(module, copy);
    let arguments =
        module.interface::<dyn Call>(call).expect("it has a callee").arguments().to_vec();
    module.inline_region(
        call,
        callable(module, copy).body(),
        &arguments,
        branch_builder(module, call),
    );
    module.erase(copy);
}

/// `callee`, with `caller` as its outermost call site unless the text could not hold that many.
fn called_from(callee: Location, caller: Location) -> Location {
    let inner = |location: &Location| match location.kind() {
        Some(&LocationKind::CallSite { callee, .. }) => Some(callee),
        _ => None,
    };
    if iter::successors(Some(callee), inner).count() > MAX_NESTING / 4 {
        return callee;
    }
    let site = Location::new(LocationKind::CallSite { callee, caller });
    callee.span().map_or(site, |span| site.with_span(span))
}

/// A size that depends on data differs between calls, so copies of `function` must not share a
/// symbol for it, unless its type says that they do.
fn forget_own_symbols(module: &mut Module, function: Op) {
    let signature = module.attribute(function, "function_type").and_then(Type::from_attribute);
    let Some(TypeKind::Function { inputs, results }) = signature.map(Type::kind) else { return };
    let types = inputs.iter().chain(results);
    let extents = types.flat_map(|ty| ty.shape().unwrap_or_default());
    let given: Vec<Atom> = extents.flat_map(|extent| extent.leaves()).collect();
    let forget = |&extent: &Expr| {
        if extent.leaves().iter().all(|leaf| given.contains(leaf)) { extent } else { Expr::UNKNOWN }
    };
    let mut ops = module.walk(function);
    ops.retain(|&op| module.has_traits(op, Traits::SHAPE_POLYMORPHIC));
    for op in ops {
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments = blocks.flat_map(|&block| module.arguments(block)).copied();
        for value in module.results(op).chain(arguments).collect::<Vec<_>>() {
            let ty = module.ty(value);
            if let Some(shape) = ty.shape().filter(|_| ty.is_tensor()) {
                module.set_type(
                    value,
                    Type::tensor(Vec::from_iter(shape.iter().map(forget)), ty.element()),
                );
            }
        }
    }
}
