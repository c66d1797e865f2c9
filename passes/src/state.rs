//! Making `@main` one step of a model with [states](rt_runtime::state).
//!
//! ```text
//! @main(%x, %past: Px64)                      @main(%x, %storage: (P + P_spare)x64, %rows, %wanted)
//!   %new = f(%x)                                %past = slice %storage, up to P
//!   %present = concat %past, %new        =>     %new = f(%x)
//!   %y = g(%present)                            %y = if %wanted { g(concat %past, %new) } else { zeros }
//!   return %y, %present                         return %y, %new
//! ```
//!
//! The slice is only an index expression, and attention reads both parts of a concatenation where
//! they lie. So nothing copies the past.

mod pairs;
mod unwanted;

use rt_dialects::func::{self, Func};
use rt_dialects::graph::{Cast, Concat, Shape, Slice, UpdateSlice};
use rt_ir::definition::Fields;
use rt_ir::expr::Atom;
use rt_ir::{
    Attribute, Block, Builder, Dictionary, Expr, Location, Module, Op, Result, Type, Value,
};
use rt_runtime::DType;
use rt_runtime::state::Update;

use self::pairs::Pair;
use crate::subgraph::integers;

/// Makes each output that matches the first of two `patterns` the next step's value of the input
/// that the second then names. One `*` in each stands for the same text. It needs inferred types.
pub fn make_stateful(module: &mut Module, patterns: &[(String, String)]) -> Result<()> {
    let (main, function) = func::main(module)?;
    rt_ir::infer::require_ranks(module, main)?;
    let (block, exit) = pairs::body(module, main, &function)?;
    let pairs = pairs::find(module, main, patterns)?;
    let (inputs, outputs) = (module.arguments(block).to_vec(), module.operands(exit).to_vec());
    let signature = func::signature(module)?;
    let is_state = |position| pairs.iter().any(|pair| pair.input == position);

    let mut step = Step {
        block,
        exit,
        own: Vec::new(),
        arg_attrs: Vec::new(),
        groups: Vec::new(),
        starts: Vec::new(),
    };
    let described = |list: &[Dictionary], position: usize, name: &str| {
        list.get(position).copied().unwrap_or_default().with("rt.name", Attribute::string(name))
    };
    for (position, port) in signature.inputs.iter().enumerate().filter(|&(it, _)| !is_state(it)) {
        step.own.push(inputs[position]);
        step.arg_attrs.push(described(&function.arg_attrs, position, &port.name));
    }
    let (mut results, mut res_attrs) = (Vec::new(), Vec::new());
    for (position, port) in signature.outputs.iter().enumerate() {
        if pairs.iter().all(|pair| pair.output != position) {
            results.push(outputs[position]);
            res_attrs.push(described(&function.res_attrs, position, &port.name));
        }
    }

    let own_results = results.len();
    let mut storages = Vec::new();
    for &Pair { input, output } in &pairs {
        let past = inputs[input];
        let (update, change) = step.find_update(module, past, outputs[output]);
        let attributes =
            func::state::describe(described(&[], 0, &signature.inputs[input].name), update);
        let storage = step.add_argument(module, module.ty(past), attributes);
        storages.push((past, storage, update, change));
        results.push(change);
        res_attrs.push(described(&[], 0, &signature.outputs[output].name));
    }
    for (number, &start) in step.starts.iter().enumerate() {
        results.push(start);
        res_attrs.push(described(&[], 0, &format!("state_start_{number}")));
    }
    module.set_operands(exit, &results);

    let lengths: Vec<Value> =
        (0..step.groups.len()).map(|it| step.add_length(module, it)).collect();
    for (past, storage, update, change) in storages {
        match update {
            Update::Append { axis, group } => {
                step.read_from_storage(module, past, storage, change, axis, lengths[group]);
            }
            _ => module.replace_uses(past, storage),
        }
    }
    let flag = Type::tensor([], DType::Bool.into());
    let wanted = step.add_argument(module, flag, described(&[], 0, "outputs_wanted"));
    unwanted::skip_unless(module, wanted, exit, own_results);
    module.remove_arguments(block, is_state);

    let types = |values: &[Value]| values.iter().map(|&value| module.ty(value)).collect();
    let ty = Type::function(types(module.arguments(block)), types(module.operands(exit)));
    let function = Func { ty, arg_attrs: step.arg_attrs, res_attrs, ..function };
    module.set_properties(main, function.into_state(&[]).properties);
    rt_ir::infer::infer_afresh(module, main);
    Ok(())
}

/// The function while it is rewritten.
struct Step {
    block: Block,
    exit: Op,
    /// The inputs that the caller still provides.
    own: Vec<Value>,
    arg_attrs: Vec<Dictionary>,
    /// The length of each group of states, which is a symbol.
    groups: Vec<Expr>,
    /// Where the new rows go, for each state that is overwritten.
    starts: Vec<Value>,
}

impl Step {
    fn add_argument(&mut self, module: &mut Module, ty: Type, attributes: Dictionary) -> Value {
        let name = attributes.get("rt.name").and_then(Attribute::as_string).expect("it is named");
        let argument = module.add_argument(self.block, ty, Location::named(name.as_str()));
        module.set_value_name(argument, Some(name));
        self.arg_attrs.push(attributes);
        argument
    }

    /// How `past` becomes `present`, and what the step returns for that.
    fn find_update(&mut self, module: &mut Module, past: Value, present: Value) -> (Update, Value) {
        if past == present {
            return (
                Update::Keep,
                unwanted::placeholder(&mut Builder::before(module, self.exit), &[0], DType::U8),
            );
        }
        if let Some(update) = module.producer::<UpdateSlice>(before_cast(module, present))
            && is_state(module, update.input, past)
            && let Some(axis) = axis_of(module, past, update.axis)
        {
            let mut builder = Builder::before(module, self.exit);
            self.starts.push(cast(&mut builder, update.start, DType::I64.into()));
            let element = builder.module.ty(past).element();
            return (Update::Overwrite { axis }, cast(&mut builder, update.update, element));
        }
        let Some((axis, rows)) = appended_rows(module, past, present) else {
            return (Update::Replace, present);
        };
        let length = module.ty(past).shape().expect("it has a rank")[axis];
        let group = self.groups.iter().position(|&it| it == length).unwrap_or_else(|| {
            self.groups.push(length);
            self.groups.len() - 1
        });
        let (to, mut builder) = (module.ty(past).element(), Builder::before(module, self.exit));
        let change = match rows[..] {
            [only] => only,
            _ => builder.value(Concat::new(rows, axis as i64)),
        };
        (Update::Append { axis, group }, cast(&mut builder, change, to))
    }

    /// Adds the argument whose shape gives the rows of `group`, and gives their number as a list.
    fn add_length(&mut self, module: &mut Module, group: usize) -> Value {
        let length = self.groups[group];
        let ty = Type::tensor([length, spare(length), Expr::ZERO], DType::U8.into());
        let name = Attribute::string(&format!("state_rows_{group}"));
        let input = self.add_argument(module, ty, Dictionary::default().with("rt.name", name));
        let first = module.ops(self.block).next().expect("it has a terminator");
        let mut builder =
            Builder { location: module.value_location(input), ..Builder::before(module, first) };
        let input = builder.value(Shape { input });
        let (starts, ends) = (integers(&mut builder, &[0]), integers(&mut builder, &[1]));
        builder.value(Slice { input, starts, ends, axes: vec![0], steps: Vec::new() })
    }

    /// Replaces `past` with as much of `storage` as `length` says.
    fn read_from_storage(
        &self,
        module: &mut Module,
        past: Value,
        storage: Value,
        rows: Value,
        axis: usize,
        length: Value,
    ) {
        // Exporters leave extents open that the new rows settle, such as the size of a head.
        let is_settled = |extent: Expr| {
            let has_it =
                |&input: &Value| module.ty(input).shape().is_some_and(|it| it.contains(&extent));
            extent.as_constant().is_some() || (extent.is_known() && self.own.iter().any(has_it))
        };
        let mut shape = module.ty(past).shape().expect("it has a rank").to_vec();
        for (position, &new) in module.ty(rows).shape().unwrap_or_default().iter().enumerate() {
            if position != axis && shape[position].as_constant().is_none() && is_settled(new) {
                shape[position] = new;
            }
        }
        shape[axis] = shape[axis] + spare(shape[axis]);
        module.set_type(storage, Type::tensor(shape, module.ty(past).element()));

        let place = module.place_after(module.defining_op(length).expect("a slice gives it"));
        let mut builder = Builder { place, location: module.value_location(past), module };
        let starts = integers(&mut builder, &[0]);
        let used = Slice {
            input: storage,
            starts,
            ends: length,
            axes: vec![axis as i64],
            steps: Vec::new(),
        };
        let used = builder.value(used);
        module.replace_uses(past, used);
    }
}

/// The symbol for the unused rows of storage that has `length` in use.
fn spare(length: Expr) -> Expr {
    Expr::symbol(format!("{length}_spare").as_str())
}

/// The axis and the parts that `present` adds to the end of `past`, if that is all it does.
fn appended_rows(module: &Module, past: Value, present: Value) -> Option<(usize, Vec<Value>)> {
    let Concat { inputs, axis } = module.producer(before_cast(module, present))?;
    let (&first, rows) = inputs.split_first()?;
    let axis = axis_of(module, past, axis)?;
    let is_open = matches!(module.ty(past).shape()?[axis].as_atom(), Some(Atom::Symbol(_)));
    if is_state(module, first, past) && is_open && !rows.is_empty() {
        Some((axis, rows.to_vec()))
    } else {
        None
    }
}

/// Whether `value` has the elements of `past`. A 16-bit cache may be widened on its way in, and
/// rounded on its way out.
fn is_state(module: &Module, value: Value, past: Value) -> bool {
    let is_half = matches!(module.ty(past).dtype(), Some(DType::F16 | DType::BF16));
    let is_single = module.ty(value).dtype() == Some(DType::F32);
    value == past || (is_half && is_single && before_cast(module, value) == past)
}

fn before_cast(module: &Module, value: Value) -> Value {
    module.producer::<Cast>(value).map_or(value, |cast| cast.input)
}

fn cast(builder: &mut Builder, input: Value, to: Type) -> Value {
    if builder.module.ty(input).element() == to {
        return input;
    }
    builder.value(Cast { input, to })
}

/// `axis` of `tensor`, counted from the first.
fn axis_of(module: &Module, tensor: Value, axis: i64) -> Option<usize> {
    Some(axis.checked_rem_euclid(module.ty(tensor).shape()?.len() as i64)? as usize)
}
