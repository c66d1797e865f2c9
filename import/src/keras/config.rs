//! Typed access to the JSON in which Keras describes a layer.

use serde_json::{Value as Json, json};

use crate::refusal::{Result, invalid, list, unsupported};

/// A layer's options. One that is null counts as left out.
#[derive(Clone, Copy)]
pub struct Config<'a>(pub &'a Json);

impl<'a> Config<'a> {
    pub fn get<T: FromJson<'a>>(self, name: &str) -> Result<Option<T>> {
        read(name, &self.0[name])
    }

    pub fn get_or<T: FromJson<'a>>(self, name: &str, default: T) -> Result<T> {
        Ok(self.get(name)?.unwrap_or(default))
    }

    pub fn require<T: FromJson<'a>>(self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| invalid(format!("it lacks its `{name}`")))
    }

    pub fn flag(self, name: &str) -> Result<bool> {
        self.get_or(name, false)
    }

    /// A count for each of `rank` axes. One count stands for all, and none for 1.
    pub fn counts(self, name: &str, rank: usize) -> Result<Vec<i64>> {
        let counts: Vec<i64> = self.get_or(name, vec![1])?;
        let counts = if counts.len() == 1 { counts.repeat(rank) } else { counts };
        if counts.len() != rank || counts.iter().any(|&count| count < 1) {
            return Err(invalid(format!("its `{name}` must be {rank} positive numbers")));
        }
        Ok(counts)
    }

    /// A string that names one of `options`, of which the first is the default.
    pub fn choice<T: Copy>(self, name: &str, options: &[(&str, T)]) -> Result<T> {
        let word = self.get_or(name, options[0].0)?;
        let found = options.iter().find(|(option, _)| option.eq_ignore_ascii_case(word));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let words = list(options.iter().map(|&(word, _)| word));
            unsupported(format!("its `{name}` is `{word}`"))
                .help(format!("the supported values are {words}"))
        })
    }

    pub fn has_channels_last(self) -> Result<bool> {
        self.choice("data_format", &[("channels_last", true), ("channels_first", false)])
    }
}

/// `json`, which is the option or the argument `name`.
pub fn read<'a, T: FromJson<'a>>(name: &str, json: &'a Json) -> Result<Option<T>> {
    let wrong = || invalid(format!("its `{name}` must be {}", T::DESCRIPTION));
    if json.is_null() { Ok(None) } else { T::read(elements(json)).map(Some).ok_or_else(wrong) }
}

pub trait FromJson<'a>: Sized {
    const DESCRIPTION: &'static str;
    fn read(json: &'a Json) -> Option<Self>;
}

macro_rules! from_json {
    ($($type:ty, $description:literal, |$json:ident| $read:expr;)*) => {$(
        impl<'a> FromJson<'a> for $type {
            const DESCRIPTION: &'static str = $description;
            fn read($json: &'a Json) -> Option<Self> {
                $read
            }
        }
    )*};
}

// No integer option has a use for more than 32 bits, and sums of such cannot overflow.
from_json! {
    bool, "true or false", |json| json.as_bool();
    i64, "a 32-bit integer", |json| json.as_i64().filter(|&int| i32::try_from(int).is_ok());
    f64, "a number", |json| json.as_f64().or_else(|| json.as_str()?.parse().ok());
    &'a str, "a string", |json| json.as_str();
    Vec<i64>, "one or more 32-bit integers", |json| match json {
        Json::Array(items) => items.iter().map(i64::read).collect(),
        _ => Some(vec![i64::read(json)?]),
    };
}

/// What [`simplify`] makes the class of an array that keeps its element type.
const TYPED_ARRAY: &str = "__typed_array__";

/// The name of the element type of `json`, if it is an array that was given to a call.
pub fn element_type(json: &Json) -> Option<&str> {
    if json["class_name"] == TYPED_ARRAY { json["dtype"].as_str() } else { None }
}

/// `json`, or its plain lists if it is such an array.
pub fn elements(json: &Json) -> &Json {
    if json["class_name"] == TYPED_ARRAY { &json["value"] } else { json }
}

/// `json` with plain lists for the tuples and arrays that Keras wraps. An array that is an argument
/// of a call keeps its element type, which decides the result's.
pub fn simplify(json: Json) -> Json {
    match json {
        Json::Array(items) => items.into_iter().map(simplify).collect(),
        Json::Object(mut fields) => {
            let wrapped = match fields.get("class_name").and_then(Json::as_str) {
                Some("__tuple__" | "__numpy__" | "__tensor__" | "TensorShape") => fields
                    .remove("items")
                    .or_else(|| Some(fields.get_mut("config")?.get_mut("value")?.take())),
                _ => None,
            };
            match wrapped {
                Some(contents) => simplify(contents),
                None => fields.into_iter().map(simplify_field).collect(),
            }
        }
        other => other,
    }
}

fn simplify_field((key, value): (String, Json)) -> (String, Json) {
    let value = match (key.as_str(), value) {
        ("args", Json::Array(items)) => items.into_iter().map(simplify_argument).collect(),
        ("kwargs", Json::Object(fields)) => {
            fields.into_iter().map(|(key, value)| (key, simplify_argument(value))).collect()
        }
        (_, value) => simplify(value),
    };
    (key, value)
}

fn simplify_argument(json: Json) -> Json {
    if !matches!(json["class_name"].as_str(), Some("__numpy__" | "__tensor__")) {
        return simplify(json);
    }
    let dtype = json["config"]["dtype"].clone();
    json!({ "class_name": TYPED_ARRAY, "dtype": dtype, "value": simplify(json) })
}
