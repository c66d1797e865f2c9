//! Changing types, and joining the converted values with the ops that stay.

use rt_ir::definition::AttributeField;
use rt_ir::interfaces::{Call, RegionBranch};
use rt_ir::{Builder, Module, Op, Place, Result, Traits, Type, TypeKind, Use, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::cannot_convert;

/// What each type becomes. The default changes none.
#[derive(Default)]
pub struct TypeConverter {
    convert: Option<Box<dyn Fn(Type) -> Option<Type>>>,
    materialize: Option<Materialize>,
}

/// Builds a value of the given type that equals the given one, if there is a way.
type Materialize = fn(&mut Builder, Value, Type) -> Option<Value>;

impl TypeConverter {
    /// `convert` gives the new type, or `None` for one that stays. Where it gives `None` for a tensor,
    /// a memref, a vector or a function type, it is asked about the parts.
    pub fn new(convert: impl Fn(Type) -> Option<Type> + 'static) -> TypeConverter {
        TypeConverter { convert: Some(Box::new(convert)), materialize: None }
    }

    /// Has `materialize` convert a value to or from its new type, where it meets an op that stays.
    pub fn with_materialization(self, materialize: Materialize) -> TypeConverter {
        TypeConverter { materialize: Some(materialize), ..self }
    }

    /// What `ty` becomes.
    pub fn convert(&self, ty: Type) -> Type {
        let Some(convert) = &self.convert else { return ty };
        if let Some(converted) = convert(ty) {
            return converted;
        }
        let all = |types: &[Type]| types.iter().map(|&ty| self.convert(ty)).collect();
        Type::new(match ty.kind().clone() {
            TypeKind::Tensor { shape, element } => {
                TypeKind::Tensor { shape, element: self.convert(element) }
            }
            TypeKind::MemRef { shape, element } => {
                TypeKind::MemRef { shape, element: self.convert(element) }
            }
            TypeKind::Vector { shape, element } => {
                TypeKind::Vector { shape, element: self.convert(element) }
            }
            TypeKind::Function { inputs, results } => {
                TypeKind::Function { inputs: all(&inputs), results: all(&results) }
            }
            _ => return ty,
        })
    }

    pub(super) fn is_identity(&self) -> bool {
        self.convert.is_none()
    }

    pub(super) fn changes(&self, ty: Type) -> bool {
        self.convert(ty) != ty
    }

    /// `value` as a `ty`, built at `place` for the sake of `op`.
    fn bridge(
        &self,
        module: &mut Module,
        op: Op,
        place: Place,
        value: Value,
        ty: Type,
    ) -> Result<Value> {
        let mut builder = Builder { location: module.location(op), place, module };
        let bridged = self.materialize.and_then(|materialize| materialize(&mut builder, value, ty));
        bridged.ok_or_else(|| {
            let why =
                format!("it stays, and nothing turns a {} into a {ty} for it", module.ty(value));
            cannot_convert(module, op, &why)
        })
    }
}

/// The value of the new type that stands for each value whose type changes.
#[derive(Default)]
pub(super) struct ValueMap {
    /// What patterns have given.
    replaced: FxHashMap<Value, Value>,
    /// Stand-ins for the values that were asked for before, or without, being replaced.
    placeholders: FxHashMap<Value, Value>,
    /// The keys of `placeholders` and `replaced`, in the order in which they came.
    order: Vec<Value>,
}

impl ValueMap {
    pub fn get(&mut self, module: &mut Module, types: &TypeConverter, value: Value) -> Value {
        if let Some(&new) = self.replaced.get(&value).or(self.placeholders.get(&value)) {
            return new;
        }
        let ty = types.convert(module.ty(value));
        if ty == module.ty(value) {
            return value;
        }
        let nowhere = module.create_block();
        let placeholder = module.add_argument(nowhere, ty, module.value_location(value));
        self.placeholders.insert(value, placeholder);
        self.order.push(value);
        placeholder
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        if !self.placeholders.contains_key(&old) {
            self.order.push(old);
        }
        self.replaced.insert(old, new);
    }

    /// Joins the ops inside `root` that stay with the converted values. The replaced ops are gone.
    pub fn finish(mut self, module: &mut Module, types: &TypeConverter, root: Op) -> Result<()> {
        let mut adapted = module.walk(root);
        adapted.retain(|&op| passes_values_on(module, op));
        for &op in &adapted {
            let arguments = module.inner_blocks(op).flat_map(|block| module.arguments(block));
            let values = module.operands(op).iter().chain(arguments).copied();
            for value in values.chain(module.results(op)).collect::<Vec<_>>() {
                self.get(module, types, value);
            }
            if module.has_traits(op, Traits::FUNCTION)
                && let Some(ty) =
                    module.attribute(op, "function_type").and_then(Type::from_attribute)
            {
                let converted = types.convert(ty).to_attribute().expect("a type is always stored");
                module.set_attribute(op, "function_type", converted);
            }
        }

        // Which value each placeholder turns out to be. That may be another placeholder.
        let mut resolved = FxHashMap::default();
        for old in std::mem::take(&mut self.order) {
            let new = self.settle(module, types, old)?;
            resolved.extend(self.placeholders.get(&old).map(|&placeholder| (placeholder, new)));
        }
        for op in module.walk(root) {
            for index in 0..module.operands(op).len() {
                while let Some(&value) = resolved.get(&module.operands(op)[index]) {
                    module.set_operand(op, index, value);
                }
            }
        }
        Ok(())
    }

    /// Gives the remaining users of `old` what they need, and gives its converted value.
    fn settle(&self, module: &mut Module, types: &TypeConverter, old: Value) -> Result<Value> {
        let (old_type, new_type) = (module.ty(old), types.convert(module.ty(old)));
        let uses: Vec<Use> = module.uses(old).collect();
        let (owner, after) = match module.def(old) {
            ValueDef::Result(op, _) if module.is_erased(op) => (op, None),
            ValueDef::Result(op, _) => (op, Some(module.place_after(op))),
            ValueDef::Argument(block, _) => {
                // A pattern has moved the block's ops elsewhere, and replaced its arguments.
                let Some(owner) = module.block_owner(block) else { return Ok(old) };
                (owner, module.ops(block).next().map(Place::Before))
            }
        };
        let mut keeps_type = false;
        let new = if let Some(&new) = self.replaced.get(&old) {
            new
        } else if passes_values_on(module, owner) {
            module.set_type(old, new_type);
            old
        } else if let Some(after) = after {
            keeps_type = true;
            types.bridge(module, owner, after, old, new_type)?
        } else {
            return Err(cannot_convert(
                module,
                owner,
                "its pattern left a value without a replacement",
            ));
        };
        for Use { op, index } in uses {
            if passes_values_on(module, op) {
                module.set_operand(op, index, new);
            } else if !keeps_type {
                let bridged = types.bridge(module, op, Place::Before(op), new, old_type)?;
                module.set_operand(op, index, bridged);
            }
        }
        Ok(new)
    }
}

/// Whether `op` only hands values from one place to another, and so works with any types.
fn passes_values_on(module: &Module, op: Op) -> bool {
    if module.has_traits(op, Traits::TERMINATOR) {
        return module.parent_op(op).is_some_and(|parent| passes_values_on(module, parent));
    }
    module.has_traits(op, Traits::FUNCTION)
        || module.interface::<dyn Call>(op).is_some()
        || module.interface::<dyn RegionBranch>(op).is_some()
}
