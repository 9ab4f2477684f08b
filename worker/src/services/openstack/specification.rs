//! The bodies of the requests that create a server and a volume.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::resource::{Kind, TAG_KEY, part};
use super::session::{Call, Session};
use crate::Failure;
use crate::services::inputs::Inputs;

/// Checks the inputs, and asks the cloud nothing.
pub(super) fn of(kind: Kind, inputs: Inputs, tag: &str) -> Result<Value, Failure> {
    let mut body = match kind {
        Kind::Server => server(inputs, tag)?,
        Kind::Volume => volume(inputs, tag)?,
    };
    body["name"] = inputs.text("name").unwrap_or_else(|| format!("weir-{}", inputs.0.id)).into();
    body["availability_zone"] = inputs.text("availabilityZone").into();
    let fields =
        body.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && **value != json!([]));
    Ok(json!({ kind.name(): Map::from_iter(fields.map(|(name, value)| (name.clone(), value.clone()))) }))
}

fn server(inputs: Inputs, tag: &str) -> Result<Value, Failure> {
    let each = |key: &str, names: &[String]| names.iter().map(|name| json!({ key: name })).collect::<Value>();
    let networks = match &inputs.list("networks")[..] {
        [] => json!("auto"),
        [word] if word == "auto" || word == "none" => json!(word),
        ids => each("uuid", ids),
    };
    Ok(json!({
        "flavorRef": inputs.required("flavor")?,
        "imageRef": inputs.required("image")?,
        "networks": networks,
        "key_name": inputs.text("keyName"),
        "security_groups": each("name", &inputs.list("securityGroups")),
        "user_data": inputs.text("userData").map(|text| BASE64_STANDARD.encode(text)),
        "metadata": inputs.texts("metadata")?,
        "tags": Vec::from_iter(inputs.list("tags").into_iter().chain([tag.to_owned()])),
    }))
}

fn volume(inputs: Inputs, tag: &str) -> Result<Value, Failure> {
    const EXPECTED: &str = "a whole number of GiB";
    // A number that went through a script or a form may read `10.0`.
    let whole = |text: &str| text.strip_suffix(".0").unwrap_or(text).parse::<u32>().ok();
    let mut metadata = inputs.texts("metadata")?;
    metadata.insert(TAG_KEY.into(), tag.into());
    Ok(json!({
        "size": inputs.parsed("size", EXPECTED, whole)?.ok_or_else(|| inputs.wrong("size", EXPECTED))?,
        "volume_type": inputs.text("volumeType"),
        "imageRef": inputs.text("image"),
        "metadata": metadata,
    }))
}

/// People know flavours by name, and Nova takes only ids. It is Nova that refuses an unknown one.
pub(super) async fn resolve_flavor(session: &Session, body: &mut Value) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Flavor {
        id: String,
        name: String,
    }
    let Some(wanted) = body.pointer_mut("/server/flavorRef") else { return Ok(()) };
    let answer = session.send(Call::new(Kind::Server, Method::GET, &["flavors"])).await?.accepted()?;
    let flavors: Vec<Flavor> = part(&answer.json()?, "flavors")?;
    let by_id = flavors.iter().find(|flavor| *wanted == flavor.id);
    if let Some(flavor) = by_id.or_else(|| flavors.iter().find(|flavor| *wanted == flavor.name)) {
        *wanted = flavor.id.clone().into();
    }
    Ok(())
}
