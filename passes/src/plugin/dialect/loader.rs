//! Opening a dialect plugin, and registering proxies for what it defines.

use std::path::Path;

use rt_ir::definition::constraints::ANY;
use rt_ir::definition::{AttributeInfo, FieldInfo, OpInfo, ParametricInfo, ValueGroup};
use rt_ir::{Dialect, Module, Name, Op, Registry, Result, Traits};

use super::channel::Guest;
use super::proxy::{self, Owner};
use super::wire::{ARITIES, Catalogue, Field, OpEntry, Problem, Request};
use crate::plugin::loader::{entry_point, refusal};
use crate::plugin::{RELEASE, abi};

/// Adds any dialects of the plugin at `path` to `registry`. This runs its code, so it must be one
/// that you trust.
pub fn load(path: &Path, registry: &mut Registry) -> Result<()> {
    let Some(header) = entry_point(path, abi::DIALECT_SYMBOL)? else { return Ok(()) };
    // SAFETY: it starts with a header, whatever its release.
    let release = unsafe { &*header }.release.text();
    if release != RELEASE {
        let why = format!("its dialects were built with rt {release}, and this is rt {RELEASE}");
        return Err(refusal("plugin::version", path, why).with_help("build it again with this rt"));
    }
    // SAFETY: this is what the symbol gives in our release, and a plugin is never unloaded.
    let guest: &'static Guest = unsafe { &*header.cast() };
    if registry.dialect_interfaces::<Owner>().any(|(_, owner)| std::ptr::eq(owner.0, guest)) {
        return Ok(());
    }

    let catalogue: Result<Catalogue, Problem> = guest.ask(&Request::Catalogue, None);
    let Catalogue { dialects, parametrics } = catalogue.map_err(Problem::diagnostic)?;
    let mut extended = registry.clone();
    for (dialect, ops) in dialects {
        let FieldInfo { name, doc } = keep(&dialect);
        if extended.dialects().iter().any(|known| known.name == name) {
            let error =
                refusal("plugin::name", path, format!("there is already a dialect `{name}`"));
            return Err(error.with_help("give its dialect another name"));
        }
        if let Some(stray) = ops.iter().find(|entry| proxy::dialect_of(&entry.op.name) != name) {
            let why = format!("its op `{}` is not named after its dialect `{name}`", stray.op.name);
            return Err(refusal("plugin::name", path, why));
        }
        let ops = ops.iter().map(|entry| &*Box::leak(Box::new(op_info(entry))));
        extended.register(Box::leak(Box::new(Dialect { name, doc, ops: leak(ops) })));
        extended.attach_to_dialect(name, Box::new(Owner(guest)));
    }
    for (parametric, parameters) in parametrics {
        let FieldInfo { name, doc } = keep(&parametric);
        let owner = extended.dialect_interface::<Owner>(proxy::dialect_of(name));
        if !owner.is_some_and(|owner| std::ptr::eq(owner.0, guest)) {
            let why = format!("`{name}` is not named after one of its dialects");
            return Err(refusal("plugin::name", path, why));
        }
        let parameters = leak(parameters.iter().map(keep));
        let (parse, print) = (proxy::parse_parameters, proxy::print_parameters);
        let info = ParametricInfo::with_syntax(name, doc, parameters, parse, print);
        extended.register_parametric(Box::leak(Box::new(info)));
    }
    *registry = extended;
    Ok(())
}

/// Whether a plugin defines `op`.
pub fn is_from_plugin(module: &Module, op: Op) -> bool {
    module.dialect_interface::<Owner>(op).is_some()
}

/// The plugin checks constraints and attributes, so the proxy has none.
fn op_info(entry: &OpEntry) -> OpInfo {
    let group = |(field, arity): &(Field, usize)| {
        let FieldInfo { name, doc } = keep(field);
        ValueGroup { name, doc, arity: ARITIES[*arity], constraint: ANY }
    };
    let attribute = |field| {
        let FieldInfo { name, doc } = keep(field);
        AttributeInfo {
            name,
            field: name,
            doc,
            problem: |_| None,
            default: || None,
            parse: |parser| parser.attribute(None),
            print: |printer, attribute| printer.attribute(attribute),
        }
    };
    let FieldInfo { name, doc } = keep(&entry.op);
    OpInfo {
        name,
        doc,
        traits: Traits::from_bits_truncate(entry.traits),
        operands: leak(entry.operands.iter().map(group)),
        results: entry.results.as_ref().map(|results| leak(results.iter().map(group))),
        attributes: leak(entry.attributes.iter().map(attribute)),
        regions: leak(entry.regions.iter().map(keep)),
        region_list: entry.region_list.as_ref().map(keep),
        successors: leak(entry.successors.iter().map(keep)),
        interfaces: &[],
        format: || None,
        provide: |_, _, _| {},
        decode: proxy::decode,
        needed_properties: |module, op| Ok(proxy::properties(module, op)?.needed),
        all_properties: |module, op| Ok(proxy::properties(module, op)?.all),
        parse: proxy::parse_op,
    }
}

fn keep(field: &Field) -> FieldInfo {
    FieldInfo { name: Name::new(&field.name).as_str(), doc: Name::new(&field.doc).as_str() }
}

fn leak<T>(items: impl Iterator<Item = T>) -> &'static [T] {
    items.collect::<Vec<_>>().leak()
}
