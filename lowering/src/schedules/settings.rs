//! What a user has decided for one node, in attributes that its nests inherit.

use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, Diagnostic, Module, Op, Result, Type};

const PREFIX: &str = "schedules.";
const FUSE: &str = "schedules.fuse";
const PACK: &str = "schedules.pack";
const WINOGRAD: &str = "schedules.winograd";

/// The `schedules.*` attributes of an op. What is `None` is left to the default rule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NodeSettings {
    /// Whether its nests may be merged with those of other nodes, or share strips with them.
    pub fuse: Option<bool>,
    /// Whether its operands are packed, wherever they can be.
    pub pack: Option<bool>,
    /// The tile of Winograd's method, or 0 for the direct sum.
    pub winograd: Option<i64>,
}

impl NodeSettings {
    /// The settings of `op`.
    pub fn of(module: &Module, op: Op) -> NodeSettings {
        let attributes = module.attributes(op);
        NodeSettings {
            fuse: attributes.get(FUSE).and_then(bool::from_attribute),
            pack: attributes.get(PACK).and_then(bool::from_attribute),
            winograd: attributes.get(WINOGRAD).and_then(Attribute::as_integer),
        }
    }

    /// Gives `op` the settings that are not `None`.
    pub fn record(self, module: &mut Module, op: Op) {
        let values = [
            (FUSE, self.fuse.to_attribute()),
            (PACK, self.pack.to_attribute()),
            (WINOGRAD, self.winograd.map(|tile| Attribute::integer(tile, Type::int(64)))),
        ];
        for (name, value) in values {
            value.inspect(|&value| module.set_attribute(op, name, value));
        }
    }

    /// Removes the `winograd` of `op` once it has been acted on, so that the nests which the method
    /// makes do not inherit it.
    pub(crate) fn take_winograd(module: &mut Module, op: Op) -> Option<i64> {
        let tile = NodeSettings::of(module, op).winograd?;
        module.set_attributes(op, module.attributes(op).without(WINOGRAD));
        Some(tile)
    }

    /// Refuses a setting of `op` that is misspelt or has a bad value, which would do nothing.
    pub fn check(module: &Module, op: Op) -> Result<()> {
        let settings = NodeSettings::of(module, op);
        for (name, _) in module.attributes(op).entries() {
            let problem = match name.as_str() {
                FUSE if settings.fuse.is_none() => "must be true or false",
                PACK if settings.pack.is_none() => "must be true or false",
                WINOGRAD if !matches!(settings.winograd, Some(0 | 2 | 4)) => "must be 0, 2 or 4",
                FUSE | PACK | WINOGRAD => continue,
                other if other.starts_with(PREFIX) => "is not a setting",
                _ => continue,
            };
            let others = [FUSE, PACK, WINOGRAD].into_iter().filter(|&it| it != name.as_str());
            let error = Diagnostic::error("schedules::invalid", format!("`{name}` {problem}"))
                .with_label(module.attribute_location(op, name), "here");
            let is_known = others.clone().count() < 3;
            return Err(if is_known { error } else { error.with_suggestion(name, others) });
        }
        Ok(())
    }
}
