//! A user's C kernel at the vector stage: a function that has an `rt.kernel` attribute, and no body.

use rt_ir::definition::AttributeField;
use rt_ir::eval::Frame;
use rt_ir::{
    Attribute, AttributeKind, Diagnostic, Dictionary, Module, Name, Op, Result, Type, TypeKind,
};
use rt_runtime::DType;

use super::{Call, Func};

const ATTRIBUTE: &str = "rt.kernel";

/// What a declaration says about the C function that it stands for.
///
/// For each input and then each output, the declaration takes a flat memref, and an `index` for
/// each axis. It gives the function's status, as an `i32`.
#[derive(Clone, Debug, PartialEq)]
pub struct ExternalKernel {
    /// What follows [`ExternalKernel::PREFIX`].
    pub name: Name,
    /// The element type and the rank of each input and output.
    pub tensors: Vec<(DType, usize)>,
    /// How many of those are inputs.
    pub input_count: usize,
}

impl ExternalKernel {
    /// What the name of every such function starts with, so that a model can call no other.
    pub const PREFIX: &str = "rt_kernel_";

    /// The function's name in C.
    pub fn symbol(&self) -> String {
        format!("{}{}", ExternalKernel::PREFIX, self.name)
    }

    /// The kernel that `op` calls, if it is a call of a well-formed declaration of one.
    pub fn called_by(module: &Module, op: Op) -> Option<ExternalKernel> {
        let (declaration, function) = module.view::<Call>(op)?.function(module, op).ok()?;
        let fields = Dictionary::from_attribute(module.attribute(declaration, ATTRIBUTE)?)?;
        let AttributeKind::Array(dtypes) = fields.get("dtypes")?.kind() else { return None };
        let ranks = Vec::<i64>::from_attribute(fields.get("ranks")?)?;
        let tensor = |(dtype, rank): (&Attribute, i64)| {
            Some((DType::from_name(&dtype.as_string()?)?, rank.try_into().ok()?))
        };
        let kernel = ExternalKernel {
            name: fields.get("name")?.as_string().filter(|name| is_identifier(name))?,
            tensors: dtypes.iter().zip(ranks).map(tensor).collect::<Option<_>>()?,
            input_count: fields.get("inputs")?.as_integer()?.try_into().ok()?,
        };
        (module.blocks(function.body).is_empty() && kernel.fits(&function)).then_some(kernel)
    }

    /// Marks `declaration` as that of this kernel.
    pub fn record(&self, module: &mut Module, declaration: Op) {
        let dtypes = self.tensors.iter().map(|(dtype, _)| Attribute::string(dtype.name()));
        let ranks: Vec<i64> = self.tensors.iter().map(|&(_, rank)| rank as i64).collect();
        let fields = Dictionary::default()
            .with("name", Attribute::string(&self.name))
            .with("dtypes", Attribute::new(AttributeKind::Array(dtypes.collect())))
            .with("ranks", ranks.to_attribute().expect("integers are always stored"))
            .with("inputs", Attribute::integer(self.input_count as i64, Type::int(64)));
        module.set_attribute(
            declaration,
            ATTRIBUTE,
            Attribute::new(AttributeKind::Dictionary(fields)),
        );
    }

    fn fits(&self, function: &Func) -> bool {
        let mut types = function.inputs().iter();
        let takes_each = self.tensors.iter().all(|&(_, rank)| {
            types.next().is_some_and(|ty| matches!(ty.kind(), TypeKind::MemRef { .. }))
                && (0..rank).all(|_| types.next() == Some(&Type::index()))
        });
        takes_each
            && types.next().is_none()
            && self.input_count <= self.tensors.len()
            && function.results() == [Type::int(32)]
    }

    pub(crate) fn check_name(module: &Module, op: Op, name: Name) -> Result<()> {
        if is_identifier(&name) {
            return Ok(());
        }
        Err(Diagnostic::error("verify::op", format!("`{name}` cannot be part of a name in C"))
            .with_label(module.attribute_location(op, "name"), "use letters, digits and `_`"))
    }

    pub(crate) fn cannot_interpret(frame: &Frame, name: Name) -> Diagnostic {
        let message = format!("`{}{name}` cannot be interpreted", ExternalKernel::PREFIX);
        Diagnostic::error("eval::undefined", message)
            .with_label(frame.module().location(frame.op()), "only compiled code can call C")
    }
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
