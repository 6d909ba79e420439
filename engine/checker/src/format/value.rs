//! Stored values.

use super::convert::{Stores, variants};

variants!(Value for trawl_value::Value {
    "Bool" => Bool(truth: bool),
    "Int" => Int(number: i32),
    "Str" => Str(text: String),
    "ModelValue" => ModelValue(name: String),
    "Set" => Set(items: Vec<Value>),
    "Tuple" => Tuple(items: Vec<Value>),
    "Record" => Record(fields: Vec<(String, Value)>),
    "Function" => Function(entries: Vec<(Value, Value)>),
    "Symbolic" => Symbolic(text: String),
    "BigInt" => BigInt(digits: String),
});

pub type State = Vec<(String, Value)>;
