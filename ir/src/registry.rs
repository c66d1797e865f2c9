//! Which ops, types, attributes and interfaces a program knows.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::definition::{Fields, OpInfo, ParametricInfo};
use crate::{Module, Op};

/// A named list of ops.
#[derive(Debug)]
pub struct Dialect {
    /// The prefix of its ops' names.
    pub name: &'static str,
    /// What it is for, in Markdown.
    pub doc: &'static str,
    /// Its ops, each given as `MyOp::INFO`.
    pub ops: &'static [&'static OpInfo],
}

/// The dialects that the parser may meet, and the [interfaces](crate::interfaces) that have been
/// attached to them. Clones share their tables until one of them is changed.
#[derive(Clone, Default)]
pub struct Registry(Arc<Tables>);

#[derive(Clone, Default)]
struct Tables {
    dialects: Vec<&'static Dialect>,
    ops: FxHashMap<&'static str, &'static OpInfo>,
    parametrics: Vec<&'static ParametricInfo>,
    /// By interface, and then by op name. Each value is an `Adapter` for that interface.
    op_interfaces: FxHashMap<TypeId, FxHashMap<&'static str, Erased>>,
    /// By interface, each with its dialect's name. Each value is a `Box` of that interface.
    dialect_interfaces: FxHashMap<TypeId, Vec<(&'static str, Erased)>>,
    /// By type.
    entries: FxHashMap<TypeId, Vec<Erased>>,
}

type Erased = Arc<dyn Any + Send + Sync>;

/// Views an op as the interface `I`.
type Adapter<I> = Box<dyn Fn(&Module, Op) -> Option<Box<I>> + Send + Sync>;

impl Registry {
    /// Adds `dialect` and its ops.
    ///
    /// # Panics
    /// If the `format` or a constraint of one of its ops is malformed.
    pub fn register(&mut self, dialect: &'static Dialect) {
        Arc::make_mut(&mut self.0).dialects.push(dialect);
        for info in dialect.ops {
            self.register_op(info);
        }
    }

    /// Adds one op, whose dialect is not listed. It panics as [`Registry::register`] does.
    pub fn register_op(&mut self, info: &'static OpInfo) {
        info.validate();
        Arc::make_mut(&mut self.0).ops.insert(info.name, info);
    }

    /// Adds a dialect's own type or attribute, given as `MyType::INFO`.
    pub fn register_parametric(&mut self, info: &'static ParametricInfo) {
        Arc::make_mut(&mut self.0).parametrics.push(info);
    }

    /// Makes the op `T` implement the interface `I`. Neither needs to be from your crate, since
    /// `adapt` may wrap the op in a type of your own. This overrides the op's own implementation.
    pub fn attach<T: Fields + 'static, I: ?Sized + 'static>(&mut self, adapt: fn(T) -> Box<I>) {
        let adapter: Adapter<I> = Box::new(move |module, op| module.view(op).map(adapt));
        let attached = Arc::make_mut(&mut self.0).op_interfaces.entry(TypeId::of::<I>());
        attached.or_default().insert(T::INFO.name, Arc::new(adapter));
    }

    /// Makes the dialect called `dialect` implement the interface `I`.
    pub fn attach_to_dialect<I>(&mut self, dialect: &'static str, implementation: Box<I>)
    where
        I: ?Sized + Send + Sync + 'static,
    {
        let attached = Arc::make_mut(&mut self.0).dialect_interfaces.entry(TypeId::of::<I>());
        let attached = attached.or_default();
        attached.retain(|(name, _)| *name != dialect);
        attached.push((dialect, Arc::new(implementation)));
    }

    /// Adds anything else that passes must be able to find, such as a target's description.
    pub fn add_entry<T: Send + Sync + 'static>(&mut self, entry: T) {
        let entries = Arc::make_mut(&mut self.0).entries.entry(TypeId::of::<T>());
        entries.or_default().push(Arc::new(entry));
    }

    /// The entries of type `T`, in the order in which they were added.
    pub fn entries<T: 'static>(&self) -> impl Iterator<Item = &T> {
        let entries = self.0.entries.get(&TypeId::of::<T>()).into_iter().flatten();
        entries.filter_map(|erased| erased.downcast_ref())
    }

    /// The implementation of `I` by the dialect called `dialect`.
    pub fn dialect_interface<I: ?Sized + 'static>(&self, dialect: &str) -> Option<&I> {
        let (_, found) = self.dialect_interfaces::<I>().find(|(name, _)| *name == dialect)?;
        Some(found)
    }

    /// Each dialect that implements `I`, by name, in the order in which they were attached.
    pub fn dialect_interfaces<I: ?Sized + 'static>(
        &self,
    ) -> impl Iterator<Item = (&'static str, &I)> {
        let attached = self.0.dialect_interfaces.get(&TypeId::of::<I>()).into_iter().flatten();
        attached.filter_map(|(name, erased)| Some((*name, &**erased.downcast_ref::<Box<I>>()?)))
    }

    /// The registered types and attributes, in the order of registration.
    pub fn parametrics(&self) -> &[&'static ParametricInfo] {
        &self.0.parametrics
    }

    /// The dialects, in the order of registration.
    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.0.dialects
    }

    /// The op with the full name `name`.
    pub fn op(&self, name: &str) -> Option<&'static OpInfo> {
        self.0.ops.get(name).copied()
    }

    fn adapter<I: ?Sized + 'static>(&self, op_name: &str) -> Option<&Adapter<I>> {
        self.0.op_interfaces.get(&TypeId::of::<I>())?.get(op_name)?.downcast_ref()
    }
}

impl Module {
    /// `op` as the [interface](crate::interfaces) `I`, if it is well formed and implements that.
    pub fn interface<I: ?Sized + 'static>(&self, op: Op) -> Option<Box<I>> {
        let info = self.kind(op).info()?;
        if let Some(adapt) = self.registry().adapter::<I>(info.name) {
            return adapt(self, op);
        }
        let mut slot: Option<Box<I>> = None;
        (info.provide)(self, op, &mut slot);
        slot
    }

    /// The implementation of `I` by the dialect of `op`.
    pub fn dialect_interface<I: ?Sized + 'static>(&self, op: Op) -> Option<&I> {
        self.registry().dialect_interface(self.kind(op).dialect())
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.dialects().iter().map(|dialect| dialect.name)).finish()
    }
}
