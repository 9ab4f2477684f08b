//! Camunda's typed values. A variable is stored as the plain JSON that expressions and `/v1` should
//! see. Where its type can't be told from that, the value also keeps its [`ValueType`].

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weir_engine::limits::MAX_VARIABLE_BYTES;
use weir_engine::{Json, ObjectType, ValueType, Variables};

use super::scalars::{Text, scalar_text, stored_time, time};
use crate::http::bounded::FewVariables;
use crate::http::null_as_default;

const JSON_FORMAT: &str = "application/json";

/// A variable as a request brings it, in its stored form.
#[derive(Deserialize)]
#[serde(try_from = "Incoming")]
pub struct TypedValue(pub Json);

/// A map of them, or null.
#[derive(Default, Deserialize)]
#[serde(try_from = "Option<FewVariables>")]
pub struct TypedValues(pub Variables);

impl TryFrom<Option<FewVariables>> for TypedValues {
    type Error = String;

    fn try_from(given: Option<FewVariables>) -> Result<Self, String> {
        let mut variables = given.map(|given| given.0).unwrap_or_default();
        for (name, value) in &mut variables {
            let incoming = value.parse::<Incoming>().map_err(|error| error.to_string());
            *value = incoming
                .and_then(TypedValue::try_from)
                .map_err(|cause| format!("variable `{name}`: {cause}"))?
                .0;
        }
        Ok(Self(variables))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a variable such as {\"value\": 1, \"type\": \"Integer\"}")]
struct Incoming {
    r#type: Option<Text>,
    value: Option<Json>,
    #[serde(default, deserialize_with = "null_as_default")]
    value_info: Info,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    transient: Option<bool>,
    object_type_name: Option<String>,
    serialization_data_format: Option<Text>,
    filename: Option<Text>,
    mime_type: Option<Text>,
    /// So spelled by Camunda's documentation and its JavaScript client.
    mimetype: Option<Text>,
    encoding: Option<Text>,
}

/// The stored form of a File.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    pub filename: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// In base64.
    #[serde(default)]
    content: String,
}

impl TryFrom<Incoming> for TypedValue {
    type Error = String;

    fn try_from(Incoming { r#type, value, value_info }: Incoming) -> Result<Self, String> {
        let (value, is_transient) = (value.unwrap_or_else(Json::null), value_info.transient == Some(true));
        let stored = match r#type {
            Some(Text(name)) => declared(&name.to_ascii_lowercase(), value, value_info)?,
            None => value,
        };
        if stored.as_str().len() > MAX_VARIABLE_BYTES {
            return Err(format!("a variable takes at most {} MiB as JSON", MAX_VARIABLE_BYTES >> 20));
        }
        Ok(Self(stored.with_transient(is_transient)))
    }
}

fn declared(kind: &str, value: Json, info: Info) -> Result<Json, String> {
    let (given, is_null) = (inferred(&value), value.as_str() == "null");
    if matches!(kind, "json" | "object" | "xml") && given != Some(ValueType::String) && !is_null {
        return Err(format!("a value of type {kind} must be serialised as a string, or be null"));
    }
    let misfit = || format!("the value can't be converted to the type {kind}");
    let text = if is_null { None } else { Some(scalar_text(&value).ok_or_else(misfit)?) };
    let plain = |convert: fn(&str) -> Option<Json>| text.as_deref().map_or(Some(Json::null()), convert);
    let as_text = |text: &str| Some(json!(text).into());
    let (value_type, stored) = match kind {
        "null" => return Ok(Json::null()),
        "string" => (ValueType::String, plain(as_text)),
        "xml" => (ValueType::Xml, plain(as_text)),
        "boolean" => (ValueType::Boolean, plain(|text| scalar::<bool>(&text.to_ascii_lowercase()))),
        "short" => (ValueType::Short, plain(scalar::<i16>)),
        "integer" => (ValueType::Integer, plain(scalar::<i32>)),
        "long" => (ValueType::Long, plain(scalar::<i64>)),
        "double" => {
            (ValueType::Double, plain(|text| scalar::<f64>(text).filter(|finite| finite.as_str() != "null")))
        }
        "date" => (ValueType::Date, plain(scalar::<Timestamp>)),
        "json" => (ValueType::Spin, plain(|text| serde_json::from_str(text).ok())),
        "bytes" => (ValueType::Bytes, plain(|text| Some(json!(tidy_base64(text)?).into()))),
        "file" => (ValueType::File, Some(file(text.as_deref(), info)?)),
        "object" => return object(text.as_deref(), info),
        _ => return Err(format!("unsupported value type {kind:?}")),
    };
    let stored = stored.ok_or_else(misfit)?;
    Ok(if inferred(&stored).as_ref() == Some(&value_type) { stored } else { stored.with_type(value_type) })
}

fn scalar<T: std::str::FromStr + Serialize>(text: &str) -> Option<Json> {
    Json::from_value(&text.trim().parse::<T>().ok()?).ok()
}

/// Only JSON can be looked into. Any other format, such as Java's own, is passed on as text.
fn object(text: Option<&str>, info: Info) -> Result<Json, String> {
    let format = info.serialization_data_format.map(|format| format.0);
    if info.object_type_name.as_ref().is_some_and(|name| name.len() > 4_000) {
        return Err("objectTypeName: expected at most 4000 bytes".into());
    }
    let stored = match text.filter(|_| format.as_deref() == Some(JSON_FORMAT)) {
        Some(text) => {
            serde_json::from_str(text).map_err(|error| format!("the value is not JSON: {error}"))?
        }
        None => Json::from(json!(text)),
    };
    Ok(stored.with_type(ValueType::Object(ObjectType { class: info.object_type_name, format }.into())))
}

fn file(content: Option<&str>, info: Info) -> Result<Json, String> {
    let file = File {
        filename: info.filename.ok_or("a File needs a valueInfo.filename")?.0,
        mime_type: Text::filled(info.mime_type.or(info.mimetype)),
        encoding: Text::filled(info.encoding),
        content: tidy_base64(content.unwrap_or_default()).ok_or("the value of a File is not base64")?,
    };
    Json::from_value(&file).map_err(|error| error.to_string())
}

/// Encoders differ in line breaks, padding and two letters.
fn tidy_base64(text: &str) -> Option<String> {
    let letters = text.bytes().filter(|letter| !letter.is_ascii_whitespace() && *letter != b'=');
    let letters = letters.map(|letter| match letter {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    Some(STANDARD.encode(STANDARD_NO_PAD.decode(letters.collect::<Vec<u8>>()).ok()?))
}

/// The type that the JSON shows. `None` for null, a list or a map.
fn inferred(value: &Json) -> Option<ValueType> {
    let text = value.as_str();
    Some(match text.as_bytes().first()? {
        b'{' | b'[' | b'n' => return None,
        b'"' => ValueType::String,
        b't' | b'f' => ValueType::Boolean,
        _ if text.parse::<i32>().is_ok() => ValueType::Integer,
        _ if text.parse::<i64>().is_ok() => ValueType::Long,
        _ => ValueType::Double,
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownValue {
    r#type: &'static str,
    value: Json,
    value_info: Value,
}

/// With `deserialize`, an Object is its structure instead of its text.
pub fn show(stored: &Json, deserialize: bool) -> ShownValue {
    let serialised = || if stored.as_str() == "null" { Json::null() } else { json!(stored.as_str()).into() };
    let value_type = match stored.value_type() {
        ValueType::Plain if deserialize && stored.as_str().starts_with(['[', '{']) => {
            ValueType::of_instance(None, stored.as_str())
        }
        ValueType::Plain if stored.as_str() == "null" => {
            return ShownValue { r#type: "Null", value: Json::null(), value_info: json!({}) };
        }
        ValueType::Plain => inferred(stored).unwrap_or(ValueType::Spin),
        declared => declared.clone(),
    };
    let (value, value_info) = match &value_type {
        ValueType::Spin | ValueType::SpinList | ValueType::Jackson | ValueType::JacksonList => {
            (serialised(), json!({}))
        }
        ValueType::Object(info) => {
            let is_text = info.format.as_deref() == Some(JSON_FORMAT) && !deserialize;
            (if is_text { serialised() } else { stored.clone() }, json!(info))
        }
        ValueType::Date | ValueType::JodaDate => {
            (json!(stored.parse().ok().and_then(stored_time).map(time)).into(), json!({}))
        }
        // Clients that go by the JSON would take `3` for an integer.
        ValueType::Double if stored.as_str().parse::<i64>().is_ok() => {
            (stored.parse::<f64>().map_or_else(|_| stored.clone(), |it| json!(it).into()), json!({}))
        }
        ValueType::File => {
            let mut info: Value = stored.parse().unwrap_or_default();
            info.as_object_mut().and_then(|info| info.remove("content"));
            (Json::null(), info)
        }
        _ => (stored.clone(), json!({})),
    };
    ShownValue { r#type: value_type.camunda_name(), value, value_info }
}

pub fn show_all(variables: &Variables, deserialize: bool) -> BTreeMap<String, ShownValue> {
    variables.iter().map(|(name, value)| (name.clone(), show(value, deserialize))).collect()
}

/// Variables never pass through a `Value`, which can't hold all JSON: half a surrogate pair, or deep nesting.
#[derive(Serialize)]
pub struct WithVariables {
    #[serde(flatten)]
    pub fields: Value,
    /// Left out unless they are asked for: pycamunda can't take a null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<BTreeMap<String, ShownValue>>,
}

/// The content of a File with its description, or of Bytes.
pub fn binary(stored: &Json) -> Option<(Vec<u8>, Option<File>)> {
    match stored.value_type() {
        ValueType::File => stored
            .parse::<File>()
            .ok()
            .and_then(|file| Some((STANDARD.decode(&file.content).ok()?, Some(file)))),
        ValueType::Bytes => {
            Some((STANDARD.decode(stored.parse::<Option<String>>().ok()?.unwrap_or_default()).ok()?, None))
        }
        _ => None,
    }
}
