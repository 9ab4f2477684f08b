//! Keystone, Nova and Cinder, as far as Weir uses them. The contract tests hold it to the real ones.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::text;
use crate::handlers::site::{Seen, Site};

const PASSWORD: &str = "fake-password";
const SECRET: &str = "fake-application-secret";
const IMAGE: &str = "11111111-1111-4111-8111-111111111111";
const NETWORK: &str = "22222222-2222-4222-8222-222222222222";
const MOST_SERVERS: usize = 5;
const MOST_GIB: u64 = 20;
const CHANGE_TAKES: Duration = Duration::from_millis(400);

type Answer = (u16, Value);

pub struct Fake {
    site: Site,
    cloud: Arc<Mutex<Cloud>>,
}

/// What real clouds do, though a test bed's drivers never will.
#[derive(Default)]
pub struct Mishaps {
    /// What a new server becomes, instead of `ACTIVE`.
    pub server_becomes: Option<Value>,
    pub attaching_fails: bool,
    /// As real Nova may, if a server is deleted while it is being built.
    pub leaves_boot_volumes_reserved: bool,
    /// Lists ignore their filters, and have one item a page.
    pub lists_are_crude: bool,
    /// A create makes two, and answers 500.
    pub creates_stutter: bool,
    /// So many requests are answered 503.
    pub outage: usize,
    /// Tokens up to this number are revoked, but for the first, which is the test's own.
    pub revoked_through: u64,
}

#[derive(Default)]
pub struct Cloud {
    pub mishaps: Mishaps,
    pub logins: u64,
    /// By id, each with its `kind`.
    resources: BTreeMap<String, Value>,
    /// Fields that a resource gets at a time. Null removes it.
    changes: Vec<(Instant, String, Value)>,
    made: u64,
}

impl Fake {
    pub async fn start() -> Self {
        let cloud = Arc::<Mutex<Cloud>>::default();
        let served = cloud.clone();
        let site = Site::start(move |seen: Seen| {
            let mut cloud = served.lock().unwrap();
            let (status, body) = cloud.answer(&seen);
            let token = [("x-subject-token", format!("token-{}", cloud.logins))];
            std::future::ready((StatusCode::from_u16(status).unwrap(), token, Json(body)))
        });
        Self { site: site.await, cloud }
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let variables = [
            ("OS_AUTH_URL", &*format!("{}/v3", self.site.url)),
            ("OS_USERNAME", "demo"),
            ("OS_PASSWORD", PASSWORD),
            ("OS_PROJECT_NAME", "demo"),
            ("OS_REGION_NAME", "RegionOne"),
            ("OS_IMAGE_ID", IMAGE),
            ("OS_NETWORK_ID", NETWORK),
        ];
        variables.map(|(name, value)| (name.into(), value.into())).into()
    }
}

fn error(code: u16, message: &str) -> Answer {
    (code, json!({ "error": { "code": code, "message": message } }))
}

impl Cloud {
    fn answer(&mut self, seen: &Seen) -> Answer {
        self.catch_up();
        let (path, body) = (Vec::from_iter(seen.uri.path().split('/').skip(1)), seen.json());
        let token = seen.header("x-auth-token").and_then(|token| token.strip_prefix("token-")?.parse().ok());
        let version = seen.header("openstack-api-version").unwrap_or_default();
        match (seen.method.as_str(), &path[..]) {
            _ if self.mishaps.outage > 0 => {
                self.mishaps.outage -= 1;
                error(503, "The service is down.")
            }
            ("POST", ["v3", "auth", "tokens"]) => self.log_in(&body["auth"], seen.header("host").unwrap()),
            _ if token.is_none_or(|number: u64| (2..=self.mishaps.revoked_through).contains(&number)) => {
                error(401, "The request requires authentication.")
            }
            ("POST", ["v3", "users", _, "application_credentials"]) => {
                (201, json!({ "application_credential": { "id": "fake", "secret": SECRET } }))
            }
            ("GET", ["nova", "flavors"]) => (
                200,
                json!({ "flavors": [{ "id": "1", "name": "m1.tiny" }, { "id": "2", "name": "m1.diskless" }] }),
            ),
            ("GET", ["cinder", "attachments"]) => {
                let volume = seen.query("volume_id");
                (200, json!({ "attachments": [{ "id": volume, "volume_id": volume }] }))
            }
            ("DELETE", ["cinder", "attachments", volume]) => {
                self.change(volume, "detaching", attached_as(Vec::new()));
                (200, json!({}))
            }
            ("GET", [_, kind, "detail"]) => self.list(kind, seen),
            ("POST", ["nova", "servers"]) if matches!(version, "compute 2.52" | "compute 2.60") => {
                self.create_server(&body["server"])
            }
            ("POST", ["cinder", "volumes"]) => self.create_volume(&body["volume"]),
            (_, [_, _, id, ..]) if !self.resources.contains_key(*id) => error(404, "It could not be found."),
            ("GET", [_, kind, id]) => (200, json!({ kind.trim_end_matches('s'): self.resources[*id] })),
            ("DELETE", [_, _, id]) => self.delete(id),
            ("POST", ["nova", "servers", server, "os-volume_attachments"]) => {
                self.attach(server, text(&body["volumeAttachment"], "volumeId"), version)
            }
            ("GET", ["nova", "servers", server, "os-volume_attachments", volume]) => {
                if self.attachments(volume).iter().any(|it| it["server_id"] == *server) {
                    (200, json!({}))
                } else {
                    error(404, "The volume is not attached to the server.")
                }
            }
            ("DELETE", ["nova", "servers", server, "os-volume_attachments", volume]) => {
                self.detach(server, volume)
            }
            _ => error(400, "The fake has no such call."),
        }
    }

    fn catch_up(&mut self) {
        for (_, id, fields) in Vec::from_iter(self.changes.extract_if(.., |(at, ..)| *at <= Instant::now())) {
            match (fields, self.resources.get_mut(&id)) {
                (Value::Object(fields), Some(Value::Object(resource))) => resource.extend(fields),
                _ => drop(self.resources.remove(&id)),
            }
        }
    }

    fn change(&mut self, id: &str, status_meanwhile: &str, then: Value) {
        self.resources.get_mut(id).unwrap()["status"] = status_meanwhile.into();
        self.changes.push((Instant::now() + CHANGE_TAKES, id.into(), then));
    }

    fn log_in(&mut self, auth: &Value, host: &str) -> Answer {
        let is_right = match auth["identity"]["methods"][0].as_str() {
            Some("password") => {
                auth["identity"]["password"]["user"]["password"] == PASSWORD && auth["scope"].is_object()
            }
            _ => auth["identity"]["application_credential"]["secret"] == SECRET && auth["scope"].is_null(),
        };
        if !is_right {
            return error(401, "The request requires authentication.");
        }
        self.logins += 1;
        let entry = |kind: &str, path: &str| {
            let endpoint = json!({ "interface": "public", "region_id": "RegionOne", "url": format!("http://{host}/{path}") });
            json!({ "type": kind, "endpoints": [endpoint] })
        };
        let catalog = [entry("compute", "nova"), entry("volumev3", "cinder")];
        let (expiry, user) = ("2999-01-01T00:00:00.000000Z", json!({ "id": "demo" }));
        (201, json!({ "token": { "expires_at": expiry, "user": user, "catalog": catalog } }))
    }

    fn all(&self, kind: &str) -> Vec<&Value> {
        self.resources.values().filter(|resource| resource["kind"] == kind).collect()
    }

    fn list(&self, kind: &str, seen: &Seen) -> Answer {
        let mut found = self.all(kind);
        let is_crude = self.mishaps.lists_are_crude && seen.query("limit").is_none();
        let mut links = Vec::new();
        if is_crude {
            found
                .retain(|resource| seen.query("marker").is_none_or(|marker| text(resource, "id") > &*marker));
            links.extend(found.get(1).map(|_| json!({ "rel": "next", "href": "http://nothing.invalid/" })));
            found.truncate(1);
        } else if let Some(tag) = seen.query("tags") {
            found.retain(|server| server["tags"].as_array().unwrap().contains(&json!(tag)));
        } else if let Some(filter) = seen.query("metadata") {
            let filter: BTreeMap<String, Value> = serde_json::from_str(&filter).unwrap();
            found.retain(|volume| filter.iter().all(|(key, value)| volume["metadata"][key] == *value));
        }
        (200, json!({ kind: found, format!("{kind}_links"): links }))
    }

    fn create_server(&mut self, server: &Value) -> Answer {
        let boot_volume = server["block_device_mapping_v2"][0]["uuid"].as_str();
        let can_boot = boot_volume.map_or(server["imageRef"] == IMAGE, |id| {
            self.resources.get(id).is_some_and(|it| it["imageRef"] == IMAGE && it["status"] == "available")
        });
        if !matches!(text(server, "flavorRef"), "1" | "2") || !can_boot || server["networks"].is_null() {
            return error(400, "The flavor, the image or the networks could not be found.");
        } else if server["flavorRef"] == "2" && boot_volume.is_none() {
            return error(403, "Only volume-backed servers are allowed for flavors with zero disk.");
        } else if self.all("servers").len() >= MOST_SERVERS {
            return error(403, "Quota exceeded for instances");
        }
        let active = json!({ "status": "ACTIVE", "addresses": { "private": [{ "addr": "192.0.2.1" }] } });
        let outcome = self.mishaps.server_becomes.clone().unwrap_or(active);
        let answer = self.create("servers", server, "BUILD", outcome);
        if let Some((volume, server)) = boot_volume.zip(answer.1["server"]["id"].as_str()) {
            self.attach(server, volume, "");
        }
        answer
    }

    fn create_volume(&mut self, volume: &Value) -> Answer {
        let total: u64 =
            self.all("volumes").into_iter().chain([volume]).filter_map(|it| it["size"].as_u64()).sum();
        if total > MOST_GIB {
            return error(413, "The requested volume exceeds the allowed gigabytes quota.");
        }
        let is_multiattach = volume["volume_type"] == "multiattach";
        let available = json!({ "status": "available", "attachments": [], "multiattach": is_multiattach });
        self.create("volumes", volume, "creating", available)
    }

    fn create(&mut self, kind: &str, wanted: &Value, status: &str, then: Value) -> Answer {
        let stutters = std::mem::take(&mut self.mishaps.creates_stutter);
        self.made += 1;
        let (id, mut resource) = (format!("00000000-0000-4000-8000-{:012}", self.made), wanted.clone());
        (resource["id"], resource["kind"]) = (json!(id), json!(kind));
        self.resources.insert(id.clone(), resource);
        self.change(&id, status, then.clone());
        if stutters {
            self.create(kind, wanted, status, then);
            return error(500, "The database went away.");
        }
        (202, json!({ kind.trim_end_matches('s'): { "id": id, "adminPass": PASSWORD } }))
    }

    fn delete(&mut self, id: &str) -> Answer {
        let status = text(&self.resources[id], "status").to_owned();
        if self.resources[id]["kind"] == "servers" {
            let boot = self.resources[id]["block_device_mapping_v2"][0].clone();
            for volume in Vec::from_iter(self.all("volumes").into_iter().map(|it| text(it, "id").to_owned()))
            {
                if boot["uuid"] == volume && self.mishaps.leaves_boot_volumes_reserved {
                    self.change(&volume, "reserved", json!({ "status": "reserved" }));
                } else if boot["uuid"] == volume && boot["delete_on_termination"] == true {
                    self.change(&volume, "deleting", Value::Null);
                } else if self.attachments(&volume).iter().any(|it| it["server_id"] == id) {
                    self.detach(id, &volume);
                }
            }
            self.change(id, &status, Value::Null);
        } else if status == "available" {
            self.change(id, "deleting", Value::Null);
        } else {
            return error(400, "The volume's status must be available or error.");
        }
        (202, Value::Null)
    }

    fn attachments(&self, volume: &str) -> Vec<Value> {
        self.resources[volume]["attachments"].as_array().cloned().unwrap_or_default()
    }

    fn attach(&mut self, server: &str, volume: &str, version: &str) -> Answer {
        let (status, is_multiattach) =
            (&self.resources[volume]["status"], self.resources[volume]["multiattach"] == true);
        if is_multiattach && version != "compute 2.60" {
            let message = "Multiattach volumes are only supported starting with compute API version 2.60.";
            return error(400, message);
        } else if status != "available" && !(is_multiattach && status == "in-use") {
            return error(400, "The volume's status must be available.");
        }
        let mut attachments = self.attachments(volume);
        if !self.mishaps.attaching_fails {
            attachments.push(json!({ "server_id": server, "device": "/dev/vdb" }));
        }
        self.change(volume, "reserved", attached_as(attachments));
        (200, json!({}))
    }

    fn detach(&mut self, server: &str, volume: &str) -> Answer {
        let mut attachments = self.attachments(volume);
        attachments.retain(|attachment| attachment["server_id"] != server);
        self.change(volume, "detaching", attached_as(attachments));
        (202, Value::Null)
    }
}

fn attached_as(attachments: Vec<Value>) -> Value {
    json!({ "status": if attachments.is_empty() { "available" } else { "in-use" }, "attachments": attachments })
}
