//! Sharing out an op's operands, regions and successors among its fields.

use smallvec::SmallVec;

use super::group_sizes::GroupSizes;
use super::{AttributeField, OpInfo, SEGMENT_SIZES, ValueGroup};
use crate::{
    Attribute, AttributeKind, Block, Diagnostic, Dictionary, Module, Name, Op, OpKind, OpState,
    Region, Result, Type, Value,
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

    /// The type of [`OperandField::OMITTED`]: `Self`, unless the field is required.
    type Omitted;

    /// What the field holds when a constructor does not take it.
    const OMITTED: Self::Omitted;

    /// Takes as many `values` as its arity allows.
    fn from_values(values: &[Value]) -> Self;

    /// The operands.
    fn values(&self) -> &[Value];
}

/// Makes it a type error for a constructor to leave out a required operand.
#[doc(hidden)]
pub struct Required;

impl OperandField for Value {
    type Omitted = Required;
    const OMITTED: Required = Required;
    const ARITY: Arity = Arity::One;

    fn from_values(values: &[Value]) -> Self {
        values[0]
    }

    fn values(&self) -> &[Value] {
        std::slice::from_ref(self)
    }
}

impl OperandField for Option<Value> {
    type Omitted = Self;
    const OMITTED: Self = None;
    const ARITY: Arity = Arity::Optional;

    fn from_values(values: &[Value]) -> Self {
        values.first().copied()
    }

    fn values(&self) -> &[Value] {
        self.as_slice()
    }
}

impl OperandField for Vec<Value> {
    type Omitted = Self;
    const OMITTED: Self = Vec::new();
    const ARITY: Arity = Arity::Variadic;

    fn from_values(values: &[Value]) -> Self {
        values.to_vec()
    }

    fn values(&self) -> &[Value] {
        self
    }
}

/// Takes an op apart field by field, for `define_op!`.
#[doc(hidden)]
pub struct Decoder<'m> {
    module: &'m Module,
    op: Op,
    sizes: GroupSizes,
    next_group: usize,
    operands: &'m [Value],
    regions: std::slice::Iter<'m, Region>,
    successors: std::slice::Iter<'m, Block>,
}

#[doc(hidden)]
impl<'m> Decoder<'m> {
    pub fn new(module: &'m Module, op: Op, info: &OpInfo) -> Result<Decoder<'m>> {
        let (operands, regions) = (module.operands(op), module.regions(op));
        let Some(sizes) = GroupSizes::of_operands(info, operands.len(), module.properties(op))
        else {
            let mut expected = signature(info.operands);
            if info.has_segment_sizes() {
                expected += &format!(", counted by `{SEGMENT_SIZES}`");
            }
            return Err(miscounted(module, op, "operands", operands.len(), &expected));
        };
        let has_too_many = regions.len() > info.regions.len() && info.region_list.is_none();
        if regions.len() < info.regions.len() || has_too_many {
            let expected = info.regions.len().to_string();
            return Err(miscounted(module, op, "regions", regions.len(), &expected));
        }
        let (regions, successors) = (regions.iter(), module.successors(op).iter());
        Ok(Decoder { module, op, sizes, next_group: 0, operands, regions, successors })
    }

    pub fn operands<T: OperandField>(&mut self) -> T {
        let size = self.sizes.range(self.next_group).len();
        self.next_group += 1;
        let group;
        (group, self.operands) = self.operands.split_at(size);
        T::from_values(group)
    }

    pub fn region(&mut self) -> Region {
        *self.regions.next().expect("the regions were counted")
    }

    pub fn other_regions(&mut self) -> Vec<Region> {
        self.regions.by_ref().copied().collect()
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

/// `properties`, with the sizes of the operand groups if `info` needs them.
pub(super) fn with_segment_sizes(
    info: &OpInfo,
    properties: Dictionary,
    sizes: &[usize],
) -> Dictionary {
    if !info.has_segment_sizes() {
        return properties;
    }
    let values = sizes.iter().map(|&size| size as i64).collect();
    let sizes = AttributeKind::IntegerArray { element: Type::int(32), values };
    properties.with(SEGMENT_SIZES, Attribute::new(sizes))
}

/// Updates the sizes that `op` stores, before the operands that are `is_removed` go.
pub(crate) fn shrink_operand_groups(
    module: &mut Module,
    op: Op,
    is_removed: &dyn Fn(usize) -> bool,
) {
    let Some(info) = module.kind(op).info() else { return };
    let properties = module.properties(op);
    let Some(sizes) = GroupSizes::of_operands(info, module.operands(op).len(), properties) else {
        return;
    };
    let remaining = |group| sizes.range(group).filter(|&index| !is_removed(index)).count();
    let sizes: Vec<usize> = (0..info.operands.len()).map(remaining).collect();
    module.set_properties(op, with_segment_sizes(info, properties, &sizes));
}

pub(super) fn signature(groups: &[ValueGroup]) -> String {
    let fields = groups.iter().map(|group| match group.arity {
        Arity::One => group.name.to_owned(),
        Arity::Optional => format!("[{}]", group.name),
        Arity::Variadic => format!("{}...", group.name),
    });
    format!("({})", fields.collect::<Vec<_>>().join(", "))
}

pub(super) fn miscounted(
    module: &Module,
    op: Op,
    what: &str,
    found: usize,
    expected: &str,
) -> Diagnostic {
    let message = format!("`{}` has the wrong number of {what}", module.op_name(op));
    Diagnostic::error("verify::count", message)
        .with_label(module.location(op), format!("it has {found}, but takes {expected}"))
}

/// Puts an op together field by field, for `define_op!`.
#[doc(hidden)]
pub struct Encoder {
    pub state: OpState,
    sizes: SmallVec<[usize; 6]>,
    properties: Vec<(Name, Attribute)>,
}

#[doc(hidden)]
impl Encoder {
    pub fn new(info: &'static OpInfo, result_types: &[Type]) -> Encoder {
        let mut state = OpState::new(OpKind::Registered(info));
        state.result_types = result_types.into();
        Encoder { state, sizes: SmallVec::new(), properties: Vec::new() }
    }

    pub fn operands(&mut self, field: &impl OperandField) {
        self.sizes.push(field.values().len());
        self.state.operands.extend_from_slice(field.values());
    }

    pub fn attribute<T: AttributeField>(&mut self, name: &str, field: &T, default: Option<T>) {
        let default = default.and_then(|default| default.to_attribute());
        if let Some(attribute) = field.to_attribute()
            && Some(attribute) != default
        {
            self.properties.push((name.into(), attribute));
        }
    }

    pub fn finish(self) -> OpState {
        let info = self.state.kind.info().expect("`new` made it registered");
        let properties =
            with_segment_sizes(info, self.properties.into_iter().collect(), &self.sizes);
        OpState { properties, ..self.state }
    }
}
