//! Memory that has a name.

use rt_ir::eval::{Buffer, Datum, Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, AttributeKind, Definition, Module, Name, Op, OpState, Result, Type, Value, define_op,
};

use crate::fields::{Flag, Symbol};
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Named memory of a fixed shape. Only constants, such as a model's weights, can be run.
    ///
    /// ```mlir
    /// memref.global "private" constant @bias : memref<2xf32> = dense<[1.0, 2.0]>
    /// func.func @example() {
    ///   %bias = memref.get_global @bias : memref<2xf32>
    ///   return
    /// }
    /// ```
    pub struct Global = "memref.global" [SYMBOL] {
        attributes {
            /// The name that `memref.get_global` uses.
            name as "sym_name": Name,
            /// `public`, `private` or `nested`.
            visibility as "sym_visibility": Option<Name>,
            /// The memref's type.
            ty as "type": Type,
            /// The elements as a tensor; a unit attribute if uninitialised; absent if external.
            initial_value: Option<Attribute>,
            /// The memory is never written.
            constant: Flag,
            /// A power of two that the address is a multiple of.
            alignment: Option<i64>,
        }
        results {}
    }
}

impl Global {
    /// A private constant that holds `elements` and starts on a cache line.
    ///
    /// # Panics
    /// If `elements` is not a ranked tensor.
    pub fn constant(name: impl Into<Name>, elements: Attribute) -> Global {
        let ty = elements.ty().and_then(|ty| Some(Type::memref(ty.shape()?, ty.element())));
        Global {
            name: name.into(),
            visibility: Some("private".into()),
            ty: ty.expect("the elements are a ranked tensor"),
            initial_value: Some(elements),
            constant: Flag(true),
            alignment: Some(super::CACHE_LINE),
        }
    }

    /// The elements, if this is a constant that has them.
    pub fn elements(&self) -> Option<Attribute> {
        self.initial_value.filter(|value| self.constant.0 && *value.kind() != AttributeKind::Unit)
    }
}

fn tensor_like(memref: Type) -> Option<Type> {
    Some(Type::tensor(memref.shape()?, memref.element()))
}

impl Definition for Global {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.visibility(self.visibility.as_deref())?;
        rules.memref(self.ty)?;
        rules.require(self.ty.static_shape().is_some(), || {
            format!("needs a fixed shape, but has {}", self.ty)
        })?;
        super::verify_alignment(rules, self.alignment)?;
        match self
            .initial_value
            .filter(|value| *value.kind() != AttributeKind::Unit)
            .map(Attribute::ty)
        {
            None => Ok(()),
            Some(None) => Err(rules.unsupported("with this kind of initial value")),
            Some(Some(ty)) => rules.require(Some(ty) == tensor_like(self.ty), || {
                format!("of type {} cannot hold a {ty}", self.ty)
            }),
        }
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let mut constant = parser.eat("constant");
        let name = parser.optional_symbol()?;
        let mut visibility = None;
        if name.is_none() && !constant {
            visibility = Some(parser.string()?);
            constant = parser.eat("constant");
        }
        let name = name.map_or_else(|| parser.symbol(), Ok)?;
        let ty = parser.type_after(":")?;
        let initial_value = match parser.eat("=") {
            true if parser.eat("uninitialized") => Some(Attribute::new(AttributeKind::Unit)),
            true => Some(parser.attribute(tensor_like(ty))?),
            false => None,
        };
        let global = Global {
            name,
            visibility,
            ty,
            initial_value,
            constant: Flag(constant),
            alignment: None,
        };
        state(global, &[], parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        if let Some(visibility) = self.visibility {
            printer.text(&format!(" \"{visibility}\""));
        }
        printer.text(if self.constant.0 { " constant " } else { " " });
        printer.symbol(self.name);
        printer.text(" : ");
        printer.ty(self.ty);
        match self.initial_value {
            Some(value) if *value.kind() == AttributeKind::Unit => printer.text(" = uninitialized"),
            Some(value) => {
                printer.text(" = ");
                printer.untyped_attribute(value);
            }
            None => {}
        }
        printer.dictionary(&["sym_name", "sym_visibility", "type", "initial_value", "constant"]);
    }
}

define_op! {
    /// The memory of a `memref.global`.
    pub struct GetGlobal = "memref.get_global" [PURE, SPECULATABLE] {
        attributes {
            /// The global.
            name: Symbol,
        }
        results {
            /// The memory.
            result: Value,
        }
        format "$name `:` type($result) attr-dict";
    }
}

impl GetGlobal {
    /// The global called `name`. Build it with `Builder::value_typed`.
    pub fn new(name: impl Into<Name>) -> GetGlobal {
        GetGlobal { name: Symbol(name.into()) }
    }

    /// The global that this op, which is `op`, names.
    pub fn global(&self, module: &Module, op: Op) -> Result<Global> {
        let (rules, name) = (Rules::of(module, op), self.name.0);
        rules.memref(rules.result()?)?;
        let global = module.lookup_symbol(op, &name).and_then(|found| module.view(found));
        global.ok_or_else(|| rules.error(format!("names `@{name}`, which is not a global here")))
    }
}

impl Definition for GetGlobal {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        Rules::of(module, op).gives(self.global(module, op)?.ty)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let elements = self.global(module, frame.op())?.elements();
        let elements = elements
            .ok_or_else(|| frame.error("only a constant global with elements can be run"))?;
        let tensor = module
            .tensor(elements)
            .map_err(|error| error.with_label(module.location(frame.op()), "needed here"))?;
        frame.finish(Datum::Buffer(Buffer::read_only(&tensor)))
    }
}
