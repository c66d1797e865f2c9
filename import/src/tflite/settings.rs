//! The options of a custom operator, by name.

use super::flexbuffer;
use super::node::Node;
use crate::refusal::{Result, invalid, unsupported};

/// The options of a custom operator.
pub struct Settings<'a>(Vec<(&'a str, Option<f64>)>);

impl<'a> Settings<'a> {
    pub fn of(node: &Node<'a>) -> Result<Self> {
        let entries = flexbuffer::entries(&node.operation.custom_options);
        let entries = entries.ok_or_else(|| invalid("its options are damaged"))?;
        // TensorFlow's own notes on a node start with an underscore.
        let is_known =
            |key: &str| key.starts_with('_') || node.operator.attributes().any(|o| o == key);
        match entries.iter().find(|(key, _)| !is_known(key)) {
            Some((key, _)) => Err(unsupported(format!("it has the option `{key}`"))),
            None => Ok(Self(entries)),
        }
    }

    pub fn get_or(&self, name: &str, default: Option<f64>) -> Result<f64> {
        let given = self.0.iter().find(|(key, _)| *key == name);
        let number = given.map_or(default, |(_, number)| *number);
        number.ok_or_else(|| invalid(format!("it lacks the number `{name}`")))
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.get_or(name, None)
    }

    pub fn count(&self, name: &str, default: Option<f64>) -> Result<i64> {
        match self.get_or(name, default)? as i32 {
            count @ 1.. => Ok(count.into()),
            count => Err(invalid(format!("its `{name}` is {count}"))),
        }
    }
}
