//! Bringing a schedule file to a model that has just been read.

use std::collections::BTreeMap;

use rt_dialects::graph::External;
use rt_ir::infer::Shapes;
use rt_ir::{
    Builder, Diagnostic, Location, Module, Name, Op, Result, Severity, Traits, Type, Value,
};
use rt_lowering::Stage;
use rt_lowering::schedules::{NodeSettings, record_entries};

use super::Schedules;

/// Each suggestion looks at every node, so a file for another model would take quadratic time.
const MAX_SUGGESTIONS: usize = 20;

impl Schedules {
    /// Sets the nodes' attributes, and leaves the kernels' entries for the scheduler. Gives a
    /// warning for each entry that is of no use.
    pub(crate) fn apply(&self, module: &mut Module) -> Result<Vec<Diagnostic>> {
        let warning =
            |message: String| Diagnostic::new(Severity::Warning, "schedules::unmatched", message);
        let stage = Stage::of(module);
        if stage == Stage::Vector {
            return Ok(vec![
                warning("the schedules are not used: the input is past them".into())
                    .with_help("start from the model, or from a dump of an earlier stage"),
            ]);
        }
        record_entries(module, &self.kernels);

        let (mut nodes, mut warnings) = (ops_by_node(module), Vec::new());
        for (node, place) in &self.nodes {
            let Some(ops) = nodes.get_mut(node.name.as_str()) else {
                let mut unmatched =
                    self.at(*place, warning(format!("the model has no node `{}`", node.name)));
                if warnings.len() < MAX_SUGGESTIONS {
                    unmatched = unmatched.with_suggestion(&node.name, nodes.keys().copied());
                }
                warnings.push(unmatched);
                continue;
            };
            if let Some(name) = node.call {
                if stage != Stage::Graph {
                    let error = Diagnostic::error(
                        "schedules::invalid",
                        "only a node of a graph can be replaced",
                    );
                    return Err(self.at(*place, error));
                }
                *ops = vec![replace(module, ops, name).map_err(|error| self.at(*place, error))?];
            }
            let mut settings = NodeSettings::default();
            (settings.fuse, settings.pack, settings.winograd) =
                (node.fuse, node.pack, node.winograd);
            for &op in ops.iter() {
                settings.record(module, op);
            }
        }
        Ok(warnings)
    }

    fn at(&self, place: Location, diagnostic: Diagnostic) -> Diagnostic {
        match self.source.as_ref().zip(place.span()) {
            Some((source, span)) => diagnostic.with_label_in(source, span, "for this entry"),
            None => diagnostic,
        }
    }
}

/// The ops that compute each node, in order.
fn ops_by_node(module: &Module) -> BTreeMap<&'static str, Vec<Op>> {
    let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for op in module.walk(module.root()) {
        let Some(result) = module.results(op).find(|&result| module.ty(result).is_tensor()) else {
            continue;
        };
        let mut names = module.location(op).node_names();
        if names.is_empty() {
            names.extend(module.written_name(result).map(Name::new));
        }
        for name in names.into_iter().filter(|_| !module.has_traits(op, Traits::CONSTANT)) {
            nodes.entry(name.as_str()).or_default().push(op);
        }
    }
    nodes
}

/// Replaces `ops` with a call of the C kernel `name`, which takes all that they take.
fn replace(module: &mut Module, ops: &[Op], name: Name) -> Result<Op> {
    let last = *ops.last().expect("a node has an op");
    let is_inside = |user: Op| module.ancestors(user).any(|outer| ops.contains(&outer));
    let results = ops.iter().flat_map(|&op| module.results(op));
    let outputs: Vec<Value> =
        results.filter(|&it| module.uses(it).any(|user| !is_inside(user.op))).collect();
    let inputs = module.captured_values(ops);

    let shapes = Shapes::of(module);
    let [input_types, output_types]: [Vec<Type>; 2] =
        [&inputs, &outputs].map(|values| values.iter().map(|&value| shapes.ty(value)).collect());
    let written: Vec<Type> = outputs.iter().map(|&output| module.ty(output)).collect();
    let external = External::new(name, Type::function(input_types, output_types), inputs);
    let call = Builder::before(module, last).build_typed(external, &written);
    for (old, new) in outputs.into_iter().zip(module.results(call)) {
        module.set_value_name(new, module.value_name(old));
        module.replace_uses(old, new);
    }
    for &op in ops.iter().rev() {
        module.erase(op);
    }
    // Its shapes may depend on data, or other nodes may lie between its ops.
    rt_ir::verify(module).map_err(|mut errors| {
        let error = errors.swap_remove(0);
        let message = format!("this node cannot become a call: {}", error.message());
        error.restated("schedules::invalid", message)
    })?;
    Ok(call)
}
