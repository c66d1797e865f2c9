//! A module as the text that crosses the boundary, in either direction.
//!
//! Plain text loses the spans that diagnostics point at, so each location carries its own.

use std::sync::Arc;

use rt_ir::definition::AttributeField;
use rt_ir::{
    Attribute, AttributeKind, Diagnostic, Dictionary, Location, LocationKind, Module, Registry,
    Result, Source, Span, Type,
};
use rt_parser::{ParseOptions, PrintOptions};
use rustc_hash::FxHashMap;

/// The key of the metadata that holds a span: two offsets, or none.
const SPAN: &str = "rt.span";

/// The text of `module`. Generic form lets the other side carry ops that it does not know.
pub fn write(mut module: Module) -> String {
    relocate(&mut module, wrap);
    let mut options = PrintOptions::default().without_weights();
    (options.generic, options.debug_info) = (true, true);
    rt_parser::print_op(&module, module.root(), &options)
}

/// The module in `text`, which has not been verified. Its spans point into `source`.
pub fn read(
    text: Source,
    source: Option<Arc<Source>>,
    dialects: &Registry,
) -> Result<Module, Vec<Diagnostic>> {
    let (text, mut options) = (Arc::new(text), ParseOptions::default());
    options.allow_unregistered = true;
    let quote = |errors: Vec<Diagnostic>| -> Vec<_> {
        errors.into_iter().map(|error| error.in_source(&text)).collect()
    };
    let mut module = rt_parser::parse(&text, dialects, &options).map_err(quote)?;
    relocate(&mut module, unwrap);
    let nothing = || Arc::new(Source::new("", ""));
    module.set_source(source.unwrap_or_else(nothing));
    Ok(module)
}

/// The `loc(...)` of a label.
pub fn write_location(location: Location) -> String {
    Attribute::new(AttributeKind::Location(wrap(location))).to_string()
}

/// The inverse of [`write_location`]. A label that cannot be placed is still worth showing.
pub fn read_location(text: &str) -> Location {
    match rt_parser::parse_attribute(text, &Registry::default()).map(Attribute::kind) {
        Ok(AttributeKind::Location(location)) => unwrap(*location),
        _ => Location::default(),
    }
}

/// The error for `fault`, which is in the IR that `pass` left.
pub fn invalid(pass: &str, fault: Diagnostic) -> Diagnostic {
    let message = format!("`--{pass}` returned invalid IR: {}", fault.message());
    fault.restated("plugin::invalid", message)
}

fn relocate(module: &mut Module, change: fn(Location) -> Location) {
    // All the ops of a kernel share one location.
    let mut known = FxHashMap::default();
    let mut change = |location| *known.entry(location).or_insert_with(|| change(location));
    for op in module.walk(module.root()) {
        module.set_location(op, change(module.location(op)));
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments: Vec<_> = blocks.flat_map(|&it| module.arguments(it)).copied().collect();
        for argument in arguments {
            module.set_value_location(argument, change(module.value_location(argument)));
        }
    }
}

fn wrap(location: Location) -> Location {
    let inner = location.kind().map(|_| with_parts(location, wrap));
    if let (Some(inner), None) = (inner, location.span()) {
        return inner;
    }
    let values = location.span().iter().flat_map(|it| [it.start, it.end]).map(i64::from).collect();
    let offsets = Attribute::new(AttributeKind::IntegerArray { element: Type::int(64), values });
    let metadata = AttributeKind::Dictionary(Dictionary::default().with(SPAN, offsets));
    Location::new(LocationKind::FusedWith(Attribute::new(metadata), Vec::from_iter(inner)))
}

fn unwrap(location: Location) -> Location {
    let offsets =
        |metadata| Vec::<i64>::from_attribute(Dictionary::from_attribute(metadata)?.get(SPAN)?);
    if let Some(LocationKind::FusedWith(metadata, inner)) = location.kind()
        && let Some(offsets) = offsets(*metadata)
    {
        let inner = inner.first().map_or(Location::default(), |&inner| with_parts(inner, unwrap));
        return match offsets.into_iter().map(u32::try_from).collect::<Vec<_>>()[..] {
            [Ok(start), Ok(end)] if start <= end => inner.with_span(Span { start, end }),
            _ => inner,
        };
    }
    with_parts(location, unwrap)
}

/// `location` without its span. The parts of a fused one have spans too, so they go through `change`.
fn with_parts(location: Location, change: fn(Location) -> Location) -> Location {
    match location.kind() {
        Some(LocationKind::Fused(parts)) => {
            Location::new(LocationKind::Fused(parts.iter().copied().map(change).collect()))
        }
        _ => location.without_span(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_crosses_with_every_span() {
        let (here, there) = (Span::from(3..7), Span::from(20..21));
        let named = Location::named("a \"node\"");
        let fused = named.with_span(here).fuse(there.into()).fuse(Location::named("other"));
        for location in [Location::default(), here.into(), named, named.with_span(here), fused] {
            assert_eq!(read_location(&write_location(location)), location);
        }
        assert_eq!(read_location("loc(fused<{rt.span = [9, -1]}>[])"), Location::default());
    }
}
