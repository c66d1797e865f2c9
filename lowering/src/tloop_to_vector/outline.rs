//! The module-level symbols that a lowered function needs: kernels and weights.

use rt_dialects::func::{Call, Func, Return};
use rt_dialects::memref::{GetGlobal, Global};
use rt_ir::{Attribute, AttributeKind, Builder, Dictionary, Module, Name, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, flat_memref, stored_type};
use super::storage::element_count;
use super::{kernel, legality};
use crate::nests::{Loop, NestView};

/// Creates each distinct kernel and weight once, under a name of its own.
pub struct Outliner {
    taken: FxHashSet<Name>,
    kernels: FxHashMap<Fingerprint, Name>,
    weights: FxHashMap<Attribute, Name>,
}

/// A nest with its values numbered in order of appearance: for each op its name, properties and
/// operands, and then the type and the argument of each tensor.
type Fingerprint = (Vec<(&'static str, Dictionary, Vec<usize>, Vec<Type>)>, Vec<(Type, usize)>);

impl Outliner {
    pub fn new(module: &Module) -> Outliner {
        let names = module
            .ops(module.body())
            .filter_map(|op| module.attribute(op, "sym_name")?.as_string());
        Outliner {
            taken: names.collect(),
            kernels: FxHashMap::default(),
            weights: FxHashMap::default(),
        }
    }

    /// The flat buffer that holds `elements`, for use in the function `user`.
    pub fn weight(
        &mut self,
        code: &mut Code,
        user: Op,
        elements: Attribute,
        hint: Option<Name>,
    ) -> Value {
        let tensor = elements.ty().expect("a constant has a type");
        let ty = Type::tensor([element_count(tensor)], stored_type(tensor));
        let flat = Attribute::new(match elements.kind().clone() {
            AttributeKind::Dense { data, .. } => AttributeKind::Dense { ty, data },
            AttributeKind::DenseResource { name, .. } => AttributeKind::DenseResource { ty, name },
            other => other,
        });
        let name = self.weights.get(&flat).copied().unwrap_or_else(|| {
            let name = self.fresh_name(hint.map_or("constant", Name::as_str));
            let mut builder =
                Builder { location: code.location, ..Builder::before(code.module, user) };
            builder.build_typed(Global::constant(name, flat), &[]);
            self.weights.insert(flat, name);
            name
        });
        code.here().value_typed(GetGlobal::new(name), flat_memref(tensor))
    }

    /// Calls the kernel for `view`, where `buffers` pairs each tensor and output with its buffer.
    pub fn call(&mut self, code: &mut Code, user: Op, view: &NestView, buffers: &[(Value, Value)]) {
        // A buffer that is updated in place is passed once, so arguments never overlap.
        let mut arguments = Vec::new();
        let positions: Vec<_> = buffers
            .iter()
            .map(|&(tensor, buffer)| (tensor, intern(&mut arguments, buffer)))
            .collect();
        let symbols = legality::symbols(code.module, view.op);
        arguments.extend(symbols.iter().map(|symbol| code.symbols[symbol]));

        let node = node_names(code.module, view.op);
        let fingerprint = fingerprint(code.module, view.op, &positions);
        let name = self.kernels.get(&fingerprint).copied().unwrap_or_else(|| {
            let name = self.fresh_name(node.first().map_or("kernel", |name| name.as_str()));
            let types: Vec<_> =
                arguments.iter().map(|&argument| code.module.ty(argument)).collect();
            let (body, block) = code.module.create_body(&types);
            let parameters = code.module.arguments(block).to_vec();
            let mut inner = Code::new(code.module, block, code.location);
            inner.symbols =
                symbols.iter().rev().copied().zip(parameters.iter().rev().copied()).collect();
            kernel::emit(
                inner,
                view,
                positions.iter().map(|&(tensor, at)| (tensor, parameters[at])).collect(),
            );
            let mut builder =
                Builder { location: code.location, ..Builder::before(code.module, user) };
            builder.inside(block).build_typed(Return { values: Vec::new() }, &[]);
            builder.build_typed(
                Func::new(name, Type::function(types, Vec::new()), body).private(),
                &[],
            );
            self.kernels.insert(fingerprint, name);
            name
        });

        let call = code.here().build_typed(Call::new(name, arguments), &[]);
        let node: Vec<_> = node.into_iter().map(Name::as_str).collect();
        if !node.is_empty() {
            code.module.set_attribute(call, "rt.node", Attribute::string(&node.join(" + ")));
        }
        if symbols.is_empty() {
            code.module.set_attribute(
                call,
                "rt.flops",
                Attribute::integer(operation_count(view), Type::int(64)),
            );
        }
    }

    /// An unused symbol that resembles `hint`, and is safe in an object file.
    fn fresh_name(&mut self, hint: &str) -> Name {
        let words =
            hint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_");
        // The number keeps it apart from the C library's symbols.
        let numbered = (self.taken.len()..).map(|number| Name::new(&format!("{stem}_{number}")));
        let name = numbered
            .into_iter()
            .find(|name| !self.taken.contains(name))
            .expect("numbers never run out");
        self.taken.insert(name);
        name
    }
}

/// The position of `item` in `items`, where it is added if it is new.
fn intern(items: &mut Vec<Value>, item: Value) -> usize {
    items.iter().position(|&other| other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

fn fingerprint(module: &Module, nest: Op, positions: &[(Value, usize)]) -> Fingerprint {
    let mut seen: Vec<_> = positions.iter().map(|&(tensor, _)| tensor).collect();
    let describe = |op| {
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments = blocks.flat_map(|&block| module.arguments(block));
        let values = module.operands(op).iter().chain(arguments).copied().chain(module.results(op));
        let numbers = values.map(|value| intern(&mut seen, value)).collect();
        (
            module.op_name(op),
            module.properties(op),
            numbers,
            module.results(op).map(|it| module.ty(it)).collect(),
        )
    };
    let ops = module.walk(nest).into_iter().map(describe).collect();
    (ops, positions.iter().map(|&(tensor, position)| (module.ty(tensor), position)).collect())
}

/// The model's nodes that `nest` computes; in a dump without locations, its result's name.
fn node_names(module: &Module, nest: Op) -> Vec<Name> {
    let mut names = module.location(nest).node_names();
    names.dedup();
    if names.is_empty() {
        names.extend(module.results(nest).find_map(|result| module.value_name(result)));
    }
    names
}

/// How many scalar operations the nest does. A multiply-add counts as two.
fn operation_count(view: &NestView) -> i64 {
    let reduced: f64 = view
        .reads
        .iter()
        .filter(|read| !read.inner_loops.is_empty())
        .map(|read| view.trips(read))
        .sum();
    (if reduced > 0.0 { reduced } else { Loop::points(&view.loops) * view.arithmetic as f64 })
        as i64
}
