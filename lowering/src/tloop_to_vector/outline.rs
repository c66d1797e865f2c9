//! The module-level symbols that a lowered function needs: kernels and weights.

use rt_dialects::func::{Func, Return};
use rt_dialects::memref::{GetGlobal, Global};
use rt_ir::{Attribute, AttributeKind, Builder, Dictionary, Module, Name, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, flat_memref, stored_type};
use super::kernel;
use super::storage::element_count;
use super::work::Work;
use crate::nests::NestView;
use crate::nests::symbols::{numbered, numbered_type};

/// Creates each distinct kernel and weight once, under a name of its own.
pub struct Outliner {
    taken: FxHashSet<Name>,
    kernels: FxHashMap<Fingerprint, Name>,
    weights: FxHashMap<Attribute, Name>,
}

/// A nest with its values and symbols numbered in order of appearance: for each op its name, properties and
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
    pub fn call(
        &mut self,
        code: &mut Code,
        user: Op,
        view: &NestView,
        buffers: &[(Value, Value)],
    ) -> Result<()> {
        // A buffer that is updated in place is passed once, so arguments never overlap.
        let mut arguments = Vec::new();
        let place = |&(tensor, buffer): &(Value, Value)| (tensor, intern(&mut arguments, buffer));
        let positions: Vec<_> = buffers.iter().map(place).collect();
        let work = Work::of(code.module, view.op);
        let fingerprint = fingerprint(code.module, view.op, &positions, &work.symbols);
        let name = match self.kernels.get(&fingerprint) {
            Some(&name) => name,
            None => self.define(code, user, &work, &arguments, |_, code, parameters| {
                let buffers = positions.iter().map(|&(tensor, at)| (tensor, parameters[at]));
                kernel::emit(code, view, buffers.collect())
            })?,
        };
        self.kernels.insert(fingerprint, name);
        work.call(code, name, arguments);
        Ok(())
    }

    /// Creates a function for `work` that takes buffers like `buffers`, and then its symbols.
    pub fn define(
        &mut self,
        caller: &mut Code,
        user: Op,
        work: &Work,
        buffers: &[Value],
        emit: impl FnOnce(&mut Outliner, Code, &[Value]) -> Result<()>,
    ) -> Result<Name> {
        let (module, location) = (&mut *caller.module, caller.location);
        let mut types: Vec<_> = buffers.iter().map(|&buffer| module.ty(buffer)).collect();
        types.extend(work.symbols.iter().map(|_| Type::index()));
        let (body, block) = module.create_body(&types);
        let parameters = module.arguments(block).to_vec();
        let (buffers, sizes) = parameters.split_at(buffers.len());
        let mut code = Code::new(module, block, location);
        code.symbols = work.symbols.iter().copied().zip(sizes.iter().copied()).collect();
        emit(self, code, buffers)?;

        let name = self.fresh_name(work.nodes.first().map_or("kernel", |name| name.as_str()));
        let mut builder = Builder { location, ..Builder::before(module, user) };
        builder.inside(block).build_typed(Return { values: Vec::new() }, &[]);
        builder
            .build_typed(Func::new(name, Type::function(types, Vec::new()), body).private(), &[]);
        Ok(name)
    }

    /// An unused symbol that resembles `hint`, and is safe in an object file.
    pub fn fresh_name(&mut self, hint: &str) -> Name {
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

fn fingerprint(
    module: &Module,
    nest: Op,
    positions: &[(Value, usize)],
    symbols: &[Name],
) -> Fingerprint {
    let mut numbers: FxHashMap<Value, usize> = FxHashMap::default();
    let mut number = |value: Value| {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    };
    let tensors = positions.iter().map(|&(tensor, at)| {
        number(tensor);
        (numbered_type(module.ty(tensor), symbols), at)
    });
    let tensors = tensors.collect();
    let describe = |op| {
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments = blocks.flat_map(|&block| module.arguments(block));
        let values = module.operands(op).iter().chain(arguments).copied().chain(module.results(op));
        let entries = module.properties(op).entries().iter();
        let properties = entries.map(|&(name, value)| match value.kind() {
            AttributeKind::Exprs(exprs) => {
                (name, Attribute::new(AttributeKind::Exprs(numbered(exprs, symbols))))
            }
            _ => (name, value),
        });
        (
            module.op_name(op),
            properties.collect(),
            values.map(&mut number).collect(),
            module.results(op).map(|it| numbered_type(module.ty(it), symbols)).collect(),
        )
    };
    (module.walk(nest).into_iter().map(describe).collect(), tensors)
}
