//! The names that values print with. A million values have a million names, so they are kept in
//! one string and not interned.

use super::{Module, Value};
use crate::Name;

/// A part of the module's string of names; empty for a value that has none.
#[derive(Clone, Copy, Default)]
pub(super) struct NameRange {
    start: u32,
    end: u32,
}

impl Module {
    /// The name that `value` should print with. It need not be unique.
    pub fn value_name(&self, value: Value) -> Option<Name> {
        self.name_hint(value).map(Name::new)
    }

    /// [`Module::value_name`], without interning it.
    pub fn name_hint(&self, value: Value) -> Option<&str> {
        self.written_name(value).filter(|name| !starts_with_digit(name))
    }

    /// What follows the `%` of `value` in the source: a name, a number, or either with `#1`.
    pub fn written_name(&self, value: Value) -> Option<&str> {
        let NameRange { start, end } = self.values[value].name;
        if start < end { Some(&self.names[start as usize..end as usize]) } else { None }
    }

    /// Sets the name that `value` should print with.
    pub fn set_value_name(&mut self, value: Value, name: Option<Name>) {
        match name.map_or("", Name::as_str) {
            // A number is what a value without a name is called, so this name must not be one.
            name if starts_with_digit(name) => self.set_written_name(value, &format!("_{name}")),
            name => self.set_written_name(value, name),
        }
    }

    /// Records what follows the `%` of `value` in the source.
    #[doc(hidden)]
    pub fn set_written_name(&mut self, value: Value, name: &str) {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        let end = u32::try_from(self.names.len()).expect("the names take less than 4 GiB");
        self.values[value].name = NameRange { start, end };
    }

    pub(super) fn copy_name(&mut self, from: Value, to: Value) {
        self.values[to].name = self.values[from].name;
    }
}

fn starts_with_digit(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}
