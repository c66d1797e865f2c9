//! The table of how each op is converted.

use std::sync::LazyLock;

use rt_dialects::graph;
use rt_dialects::tloop::LowerToLoops;
use rt_import::{Builder, Refusal, invalid, unsupported};
use rt_ir::definition::Fields;
use rt_ir::{Mapping, Module, Op, Traits, Value};
use rt_tensor::DType;
use rustc_hash::FxHashMap;

use super::lazy::{Extent, Lazy};
use super::scope::{Node, Result, element_of};
use super::{arith, control, linalg, stablehlo, tensor, tm_tensor};
use crate::linalg::Structure;
use crate::stablehlo::CustomCall;

pub static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut rules = Rules(FxHashMap::default());
    arith::add_rules(&mut rules);
    control::add_rules(&mut rules);
    linalg::add_rules(&mut rules);
    stablehlo::add_rules(&mut rules);
    tensor::add_rules(&mut rules);
    tm_tensor::add_rules(&mut rules);
    rules
});

/// A rule for each op, by its name.
pub struct Rules(FxHashMap<&'static str, Box<Rule>>);

type Rule = dyn Fn(&mut Builder, Node) -> Result<Vec<Converted>> + Send + Sync;

/// What a rule gives for one result.
pub enum Converted {
    /// A tensor with all its elements, or what [`Node::pack`] gives.
    Value(Value),
    Lazy(Lazy),
}

/// What a rule may give: nothing, one result or several.
pub trait Results {
    fn into_list(self) -> Vec<Converted>;
}

impl Results for () {
    fn into_list(self) -> Vec<Converted> {
        Vec::new()
    }
}

impl Results for Value {
    fn into_list(self) -> Vec<Converted> {
        vec![Converted::Value(self)]
    }
}

impl Results for Lazy {
    fn into_list(self) -> Vec<Converted> {
        vec![Converted::Lazy(self)]
    }
}

impl<R: Results> Results for Vec<R> {
    fn into_list(self) -> Vec<Converted> {
        self.into_iter().flat_map(R::into_list).collect()
    }
}

impl Rules {
    /// Adds a rule that copes with operands that differ from lane to lane.
    pub fn in_lanes<T: Fields + 'static, R: Results + 'static>(
        &mut self,
        rule: fn(&mut Builder, Node, T) -> Result<R>,
    ) {
        let typed = move |b: &mut Builder, node: Node| Ok(rule(b, node, view(node)?)?.into_list());
        self.0.insert(T::INFO.name, Box::new(typed));
    }

    /// Adds a rule whose operands must be the same in all lanes.
    pub fn add<T: Fields + 'static, R: Results + 'static>(
        &mut self,
        rule: fn(&mut Builder, Node, T) -> Result<R>,
    ) {
        let typed = move |b: &mut Builder, node: Node| {
            require_uniform(b, node)?;
            Ok(rule(b, node, view(node)?)?.into_list())
        };
        self.0.insert(T::INFO.name, Box::new(typed));
    }

    /// Adds a rule that computes each element from the same element of each operand. It works on
    /// [raw](Node::raw) values, and the result has the shape of the operands.
    pub fn elementwise<T: Fields + 'static>(
        &mut self,
        rule: impl Fn(&mut Builder, Node, T) -> Result<Value> + Send + Sync + 'static,
    ) {
        let typed = move |b: &mut Builder, node: Node| {
            let shape = common_shape(b, node)?;
            Ok(Lazy { value: rule(b, node, view(node)?)?, shape }.into_list())
        };
        self.0.insert(T::INFO.name, Box::new(typed));
    }

    /// Like [`Rules::elementwise`], for an op that is just a function of its `N` operands, and of
    /// the element type of its result.
    pub fn function<T: Fields + 'static, const N: usize>(
        &mut self,
        rule: impl Fn(&mut Builder, [Value; N], DType) -> Value + Send + Sync + 'static,
    ) {
        self.elementwise(move |b, node, _: T| {
            let operands = node.source().operands(node.op).iter().map(|&operand| node.raw(operand));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            let operands =
                operands.try_into().map_err(|_| invalid(format!("it must have {N} operands")))?;
            Ok(rule(b, operands, node.dtype()?))
        });
    }

    pub fn unary<T: Fields + 'static>(
        &mut self,
        rule: impl Fn(&mut Builder, Value) -> Value + Send + Sync + 'static,
    ) {
        self.function::<T, 1>(move |b, [x], _| rule(b, x));
    }

    pub fn binary<T: Fields + 'static>(
        &mut self,
        rule: impl Fn(&mut Builder, Value, Value) -> Value + Send + Sync + 'static,
    ) {
        self.function::<T, 2>(move |b, [x, y], _| rule(b, x, y));
    }

    /// Says that the op `T` is one `graph.unary`.
    pub fn same_as<T: Fields + 'static>(&mut self, kind: graph::UnaryKind) {
        self.unary::<T>(move |b, x| b.unary(kind, x));
    }

    /// Converts an op that is not [unknown](why_unknown).
    pub fn apply(&self, b: &mut Builder, node: Node) -> Result<Vec<Converted>> {
        let source = node.source();
        if let Some(rule) = self.0.get(source.op_name(node.op)) {
            return rule(b, node);
        }
        require_uniform(b, node)?;
        match Structure::of(source, node.op) {
            Some(structure) => Ok(linalg::convert(b, node, &structure)?.into_list()),
            None => Ok(copy(b, node)?.into_list()),
        }
    }
}

/// Why no rule is for `op`, if none is and it needs one.
pub fn why_unknown(source: &Module, op: Op) -> Option<Refusal> {
    if let Some(call) = source.view::<CustomCall>(op) {
        return stablehlo::why_unknown_target(&call);
    }
    let is_known = RULES.0.contains_key(source.op_name(op))
        || Structure::of(source, op).is_some()
        || source.kind(op).dialect() == graph::DIALECT.name
        || source.interface::<dyn LowerToLoops>(op).is_some()
        || source.has_traits(op, Traits::TERMINATOR)
        || source.symbol_name(op).is_some()
        || op == source.root();
    if is_known {
        return None;
    }
    let mut types = source.results(op).map(|result| source.ty(result));
    Some(types.find_map(|ty| element_of(ty).err()).unwrap_or_else(|| invalid("it has no lowering")))
}

fn view<T: Fields>(node: Node) -> Result<T> {
    node.source().view(node.op).ok_or_else(|| invalid("its operands or attributes are malformed"))
}

fn require_uniform(b: &Builder, node: Node) -> Result<()> {
    for &operand in node.source().operands(node.op) {
        if node.get(operand)?.varies(b) {
            return Err(unsupported(
                "it takes a value that differs between the points of the op around it",
            ));
        }
    }
    Ok(())
}

/// The shape that the operands share, but for those that are scalars.
fn common_shape(b: &Builder, node: Node) -> Result<Vec<Extent>> {
    let mut common: Vec<Extent> = Vec::new();
    for &operand in node.source().operands(node.op) {
        let shape = &node.get(operand)?.shape;
        if common.is_empty() {
            common.clone_from(shape);
        }
        let differs = |(first, second): (&Extent, &Extent)| {
            first.fixed().is_some() && second.fixed().is_some() && first != second
        };
        if !shape.is_empty()
            && (shape.len() != common.len() || common.iter().zip(shape).any(differs))
        {
            return Err(invalid("its operands must have the same shape"));
        }
    }
    if !common.is_empty() {
        require_uniform(b, node)?;
    }
    Ok(common)
}

/// An op that the graph stage already has.
fn copy(b: &mut Builder, node: Node) -> Result<Vec<Value>> {
    let mut mapping = Mapping::default();
    for value in node.source().captured_values(&[node.op]) {
        mapping.insert(value, node.dense(b, value)?);
    }
    let raw = b.raw();
    let copy = raw.module.clone_op(node.op, &mut mapping);
    raw.module.insert(copy, raw.place);
    Ok(raw.module.results(copy).collect())
}

/// `listed` as axes of a tensor of `rank`, of which none may repeat. Messages call them `what`.
pub fn axes(listed: &[i64], rank: usize, what: &str) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &axis in listed {
        match usize::try_from(axis) {
            Ok(axis) if axis < rank && !axes.contains(&axis) => axes.push(axis),
            _ => {
                return Err(invalid(format!(
                    "its {what} must be different axes below {rank}, not {listed:?}"
                )));
            }
        }
    }
    Ok(axes)
}

pub fn axis(listed: i64, rank: usize) -> Result<usize> {
    match usize::try_from(listed) {
        Ok(axis) if axis < rank => Ok(axis),
        _ => Err(invalid(format!("it uses axis {listed} of a tensor of rank {rank}"))),
    }
}

/// `listed`, which must have `count` items. Messages call them `what`.
pub fn counted<'l, T>(listed: &'l [T], count: usize, what: &str) -> Result<&'l [T]> {
    if listed.len() == count {
        return Ok(listed);
    }
    Err(invalid(format!("it needs {count} {what}, not {}", listed.len())))
}
