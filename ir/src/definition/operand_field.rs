//! Sharing out an op's operands, regions and successors among its fields.

use smallvec::SmallVec;

use super::{AttributeField, OpInfo, SEGMENT_SIZES};
use crate::{
    Attribute, AttributeKind, Block, Diagnostic, Module, Name, Op, OpKind, OpState, Region, Result,
    Type, Value,
};

/// How many operands a field takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none.
    Optional,
    /// Any number.
    Variadic,
}

/// A Rust type that holds a group of operands.
pub trait OperandField {
    /// How many it takes.
    const ARITY: Arity;

    /// Takes as many `values` as its arity allows.
    fn from_values(values: &[Value]) -> Self;

    /// The operands.
    fn values(&self) -> &[Value];
}

impl OperandField for Value {
    const ARITY: Arity = Arity::One;

    fn from_values(values: &[Value]) -> Self {
        values[0]
    }

    fn values(&self) -> &[Value] {
        std::slice::from_ref(self)
    }
}

impl OperandField for Option<Value> {
    const ARITY: Arity = Arity::Optional;

    fn from_values(values: &[Value]) -> Self {
        values.first().copied()
    }

    fn values(&self) -> &[Value] {
        self.as_slice()
    }
}

impl OperandField for Vec<Value> {
    const ARITY: Arity = Arity::Variadic;

    fn from_values(values: &[Value]) -> Self {
        values.to_vec()
    }

    fn values(&self) -> &[Value] {
        self
    }
}

type GroupSizes = SmallVec<[usize; 6]>;

/// Takes an op apart field by field, for `define_op!`.
#[doc(hidden)]
pub struct Decoder<'m> {
    module: &'m Module,
    op: Op,
    sizes: smallvec::IntoIter<[usize; 6]>,
    operands: &'m [Value],
    regions: std::slice::Iter<'m, Region>,
    successors: std::slice::Iter<'m, Block>,
}

#[doc(hidden)]
impl<'m> Decoder<'m> {
    pub fn new(module: &'m Module, op: Op, info: &OpInfo) -> Result<Decoder<'m>> {
        let (operands, regions) = (module.operands(op), module.regions(op));
        let Some(sizes) = group_sizes(module, op, info) else {
            return Err(miscounted(module, op, "operands", operands.len(), &signature(info)));
        };
        if regions.len() != info.regions.len() {
            let expected = info.regions.len().to_string();
            return Err(miscounted(module, op, "regions", regions.len(), &expected));
        }
        let (regions, successors) = (regions.iter(), module.successors(op).iter());
        Ok(Decoder { module, op, sizes: sizes.into_iter(), operands, regions, successors })
    }

    pub fn operands<T: OperandField>(&mut self) -> T {
        let size = self.sizes.next().expect("there is a size for each field");
        let group;
        (group, self.operands) = self.operands.split_at(size);
        T::from_values(group)
    }

    pub fn region(&mut self) -> Region {
        *self.regions.next().expect("the regions were counted")
    }

    pub fn successor(&mut self) -> Result<Block> {
        self.successors.next().copied().ok_or_else(|| self.wrong_successors("more"))
    }

    pub fn finish(self) -> Result<()> {
        if self.successors.len() == 0 { Ok(()) } else { Err(self.wrong_successors("fewer")) }
    }

    fn wrong_successors(&self, expected: &str) -> Diagnostic {
        let found = self.module.successors(self.op).len();
        miscounted(self.module, self.op, "successors", found, expected)
    }
}

/// How many operands each field gets, or `None` if they cannot be shared out.
fn group_sizes(module: &Module, op: Op, info: &OpInfo) -> Option<GroupSizes> {
    let count = module.operands(op).len();
    let arities = info.operands.iter().map(|&(_, arity)| arity);
    let sizes: GroupSizes = if info.has_segment_sizes() {
        let written = Vec::<i64>::from_attribute(module.properties(op).get(SEGMENT_SIZES)?)?;
        let size = |&size: &i64| usize::try_from(size).ok().filter(|&size| size <= count);
        written.iter().map(size).collect::<Option<_>>()?
    } else {
        let rest = count.checked_sub(arities.clone().filter(|&a| a == Arity::One).count())?;
        arities.clone().map(|arity| if arity == Arity::One { 1 } else { rest }).collect()
    };
    let fits = |(arity, &size): (Arity, &usize)| match arity {
        Arity::One => size == 1,
        Arity::Optional => size <= 1,
        Arity::Variadic => true,
    };
    let is_whole = sizes.len() == arities.len() && sizes.iter().sum::<usize>() == count;
    (is_whole && arities.zip(&sizes).all(fits)).then_some(sizes)
}

fn signature(info: &OpInfo) -> String {
    let fields = info.operands.iter().map(|(field, arity)| match arity {
        Arity::One => field.name.to_owned(),
        Arity::Optional => format!("[{}]", field.name),
        Arity::Variadic => format!("{}...", field.name),
    });
    let fields = fields.collect::<Vec<_>>().join(", ");
    match info.has_segment_sizes() {
        true => format!("({fields}), counted by `{SEGMENT_SIZES}`"),
        false => format!("({fields})"),
    }
}

fn miscounted(module: &Module, op: Op, what: &str, found: usize, expected: &str) -> Diagnostic {
    let message = format!("`{}` has the wrong number of {what}", module.op_name(op));
    Diagnostic::error("verify::count", message)
        .with_label(module.location(op), format!("it has {found}, but takes {expected}"))
}

/// Puts an op together field by field, for `define_op!`.
#[doc(hidden)]
pub struct Encoder {
    pub state: OpState,
    sizes: GroupSizes,
    properties: Vec<(Name, Attribute)>,
}

#[doc(hidden)]
impl Encoder {
    pub fn new(info: &'static OpInfo, result_types: &[Type]) -> Encoder {
        let mut state = OpState::new(OpKind::Registered(info));
        state.result_types = result_types.into();
        Encoder { state, sizes: GroupSizes::new(), properties: Vec::new() }
    }

    pub fn operands(&mut self, field: &impl OperandField) {
        self.sizes.push(field.values().len());
        self.state.operands.extend_from_slice(field.values());
    }

    pub fn attribute<T: AttributeField>(&mut self, name: &str, field: &T, default: Option<T>) {
        let default = default.and_then(|default| default.to_attribute());
        if let Some(attribute) = field.to_attribute().filter(|&value| Some(value) != default) {
            self.properties.push((name.into(), attribute));
        }
    }

    pub fn finish(mut self) -> OpState {
        if self.state.kind.info().is_some_and(OpInfo::has_segment_sizes) {
            let values = self.sizes.iter().map(|&size| size as i64).collect();
            let sizes = AttributeKind::IntegerArray { element: Type::int(32), values };
            self.properties.push((SEGMENT_SIZES.into(), Attribute::new(sizes)));
        }
        OpState { properties: self.properties.into_iter().collect(), ..self.state }
    }
}
