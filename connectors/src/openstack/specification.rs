//! The bodies of the requests that create a server and a volume. Making one checks the task's inputs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use weir_worker::Failure;

use super::resource::{Kind, TAG_KEY, part};
use super::session::{Call, Session};
use crate::inputs::Inputs;

/// What a server boots from.
pub(super) enum Boot {
    /// An image, on the flavour's own disk.
    Image,
    /// A volume that the task makes from an image, and that is deleted with the server.
    NewVolume,
    /// A volume that exists, and that outlasts the server.
    Volume(String),
}

impl Boot {
    pub fn of(inputs: Inputs) -> Result<Self, Failure> {
        let is_given = |name| inputs.json(name).is_some();
        if is_given("bootVolumeId") {
            match ["bootVolumeSize", "bootVolumeType", "image"].into_iter().find(|name| is_given(name)) {
                Some(name) => Err(inputs.wrong(name, "empty beside `bootVolumeId`")),
                None => Ok(Self::Volume(inputs.id("bootVolumeId")?)),
            }
        } else if is_given("bootVolumeSize") || is_given("bootVolumeType") {
            Ok(Self::NewVolume)
        } else {
            Ok(Self::Image)
        }
    }
}

/// `made_volume` is the id of the volume that was made from [`boot_volume`].
pub(super) fn server(inputs: Inputs, tag: &str, made_volume: Option<&str>) -> Result<Value, Failure> {
    let from_volume = |id: &str, goes_with_server: bool| {
        json!([{ "boot_index": 0, "uuid": id, "source_type": "volume", "destination_type": "volume",
                 "delete_on_termination": goes_with_server }])
    };
    let (image, devices) = match (made_volume, Boot::of(inputs)?) {
        (Some(id), _) => (None, from_volume(id, true)),
        (None, Boot::Volume(id)) => (None, from_volume(&id, false)),
        (None, _) => (Some(inputs.required("image")?), Value::Null),
    };
    let each = |key: &str, names: &[String]| names.iter().map(|name| json!({ key: name })).collect::<Value>();
    let networks = match &inputs.list("networks")[..] {
        [] => json!("auto"),
        [word] if word == "auto" || word == "none" => json!(word),
        ids => each("uuid", ids),
    };
    let fields = json!({
        "name": name(inputs),
        "availability_zone": inputs.text("availabilityZone"),
        "flavorRef": inputs.required("flavor")?,
        "imageRef": image,
        "block_device_mapping_v2": devices,
        "networks": networks,
        "key_name": inputs.text("keyName"),
        "security_groups": each("name", &inputs.list("securityGroups")),
        "user_data": inputs.text("userData").map(|text| BASE64_STANDARD.encode(text)),
        "metadata": inputs.texts("metadata")?,
        "tags": Vec::from_iter(inputs.list("tags").into_iter().chain([tag.to_owned()])),
    });
    Ok(request(Kind::Server, &fields))
}

pub(super) fn volume(inputs: Inputs, tag: &str) -> Result<Value, Failure> {
    let mut metadata = inputs.texts("metadata")?;
    metadata.insert(TAG_KEY.into(), tag.into());
    let fields = json!({
        "name": name(inputs),
        "availability_zone": inputs.text("availabilityZone"),
        "size": size(inputs, "size")?,
        "volume_type": inputs.text("volumeType"),
        "imageRef": inputs.text("image"),
        "metadata": metadata,
    });
    Ok(request(Kind::Volume, &fields))
}

/// Nova could make this volume itself, but it would have no tag, and Nova leaves it behind if the
/// image takes too long to copy.
pub(super) fn boot_volume(inputs: Inputs, tag: &str) -> Result<Value, Failure> {
    let fields = json!({
        "name": format!("{:.250}-boot", name(inputs)),
        "availability_zone": inputs.text("bootVolumeZone"),
        "size": size(inputs, "bootVolumeSize")?,
        "volume_type": inputs.text("bootVolumeType"),
        "imageRef": inputs.required("image")?,
        "metadata": { TAG_KEY: tag },
    });
    Ok(request(Kind::Volume, &fields))
}

/// The id of the volume that the server of this request boots from.
pub(super) fn boot_volume_id(body: &Value) -> Option<&str> {
    body["server"]["block_device_mapping_v2"][0]["uuid"].as_str()
}

fn request(kind: Kind, fields: &Value) -> Value {
    let fields = fields.as_object().into_iter().flatten();
    let given = fields.filter(|(_, value)| !value.is_null() && **value != json!([]));
    json!({ kind.name(): Map::from_iter(given.map(|(name, value)| (name.clone(), value.clone()))) })
}

fn name(inputs: Inputs) -> String {
    inputs.text("name").unwrap_or_else(|| format!("weir-{}", inputs.0.id))
}

fn size(inputs: Inputs, name: &str) -> Result<u32, Failure> {
    const EXPECTED: &str = "a whole number of GiB";
    // A number that went through a script or a form may read `10.0`.
    let whole = |text: &str| text.strip_suffix(".0").unwrap_or(text).parse().ok();
    inputs.parsed(name, EXPECTED, whole)?.ok_or_else(|| inputs.wrong(name, EXPECTED))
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
