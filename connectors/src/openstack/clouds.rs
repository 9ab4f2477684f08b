//! A cloud's settings, from `OS_*` variables or `clouds.yaml`, as OpenStack's own tools find them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

/// What those tools call the cloud of the `OS_*` variables.
const FROM_VARIABLES: &str = "envvars";

/// Settings by their names in `clouds.yaml`. The variable for `auth_url` is `OS_AUTH_URL`, and so on.
type Settings = BTreeMap<String, String>;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Cloud {
    pub name: String,
    settings: Settings,
}

impl Cloud {
    /// The first of these that is set.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().filter_map(|name| self.settings.get(*name)).map(String::as_str).find(|it| !it.is_empty())
    }
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    clouds: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    auth: BTreeMap<String, Option<String>>,
    region_name: Option<String>,
    /// The first is the default.
    #[serde(default)]
    regions: Vec<Region>,
    interface: Option<String>,
    endpoint_type: Option<String>,
    insecure: Option<bool>,
    cacert: Option<String>,
    verify: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Region {
    Name(String),
    Described { name: String },
}

pub(super) fn environment() -> BTreeMap<String, String> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(_, value)| !value.is_empty()).collect()
}

pub(super) fn find(name: Option<&str>, environment: &BTreeMap<String, String>) -> Result<Cloud, String> {
    let name = name.or(environment.get("OS_CLOUD").map(String::as_str));
    if name.is_none_or(|name| name == FROM_VARIABLES) && environment.contains_key("OS_AUTH_URL") {
        let setting = |(name, value): (&String, &String)| {
            Some((name.strip_prefix("OS_")?.to_lowercase(), value.clone()))
        };
        let settings = environment.iter().filter_map(setting).collect();
        return Ok(Cloud { name: FROM_VARIABLES.into(), settings });
    }
    let mut clouds = read("clouds.yaml", "OS_CLIENT_CONFIG_FILE", environment)?;
    let (name, mut settings) = match (name, clouds.len()) {
        (Some(name), _) => {
            clouds.remove_entry(name).ok_or(format!("this worker's clouds.yaml has no cloud `{name}`"))?
        }
        (None, 2..) => {
            return Err("this worker has several clouds; set the input `cloud`, or OS_CLOUD".into());
        }
        (None, _) => (clouds.pop_first()).ok_or(
            "this worker has no cloud; start it with OS_AUTH_URL and the like set, or with a clouds.yaml",
        )?,
    };
    settings
        .extend(read("secure.yaml", "OS_CLIENT_SECURE_FILE", environment)?.remove(&name).unwrap_or_default());
    // Where the variables describe no cloud of their own, this one chooses among a cloud's regions.
    let region = environment.get("OS_REGION_NAME").filter(|_| !environment.contains_key("OS_AUTH_URL"));
    settings.extend(region.map(|region| ("region_name".into(), region.clone())));
    Ok(Cloud { name, settings })
}

fn read(
    file: &str,
    variable: &str,
    environment: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, Settings>, String> {
    let path_in = |name: &str| environment.get(name).map(PathBuf::from);
    let own = path_in("XDG_CONFIG_HOME").or_else(|| Some(path_in("HOME")?.join(".config")));
    let folders =
        [Some(".".into()), own.map(|folder| folder.join("openstack")), Some("/etc/openstack".into())];
    let mut usual = folders.into_iter().flatten().map(|folder: PathBuf| folder.join(file));
    let Some(path) = path_in(variable).or_else(|| usual.find(|path| path.exists())) else {
        return Ok(BTreeMap::new());
    };
    let text =
        std::fs::read_to_string(&path).map_err(|error| format!("can't read {}: {error}", path.display()))?;
    // The parser's own message quotes the file, passwords included.
    let File { clouds } = serde_saphyr::from_str(&text).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        format!("{} is not a valid {file}, at line {line}", path.display())
    })?;
    Ok(clouds.into_iter().map(|(name, entry)| (name, entry.into_settings())).collect())
}

impl Entry {
    fn into_settings(self) -> Settings {
        let insecure = self.insecure.or(self.verify.map(|verify| !verify)).map(|it| it.to_string());
        let first_region =
            self.regions.into_iter().next().map(|(Region::Name(name) | Region::Described { name })| name);
        let others = [
            ("region_name", self.region_name.or(first_region)),
            ("interface", self.interface.or(self.endpoint_type)),
            ("cacert", self.cacert),
            ("insecure", insecure),
        ];
        let all = self.auth.into_iter().chain(others.map(|(name, value)| (name.to_owned(), value)));
        all.filter_map(|(name, value)| Some((name.replace('-', "_"), value?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOUDS: &str = "\u{feff}# Downloaded from the dashboard\r
clouds:\r
  east: &east\r
    auth:\r
      auth_url: https://east.example:5000\r
      username: weir\r
      project_id: 0012345\r
    endpoint_type: \"internal\"\r
    identity_api_version: 3\r
    regions: [{name: East}, West]\r
  west:\r
    <<: *east\r
    region_name: West\r
    verify: False\r
";

    fn found(name: Option<&str>, clouds: &str, variables: &[(&str, &str)]) -> Result<Cloud, String> {
        let folder = tempfile::tempdir().unwrap();
        let mut environment: Settings =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let secure = "clouds: {west: {auth: {password: 007700}}}";
        for (variable, text) in [("OS_CLIENT_CONFIG_FILE", clouds), ("OS_CLIENT_SECURE_FILE", secure)] {
            let path = folder.path().join(variable);
            std::fs::write(&path, text).unwrap();
            environment.insert(variable.into(), path.display().to_string());
        }
        find(name, &environment)
    }

    #[test]
    fn a_cloud_is_read_with_its_secrets_and_its_digits_as_written() {
        let west =
            found(None, CLOUDS, &[("OS_CLOUD", "west"), ("OS_AUTH_URL", "https://other.example")]).unwrap();
        let names = ["auth_url", "project_id", "password", "region_name", "insecure"];
        assert_eq!(
            names.map(|name| west.get(&[name]).unwrap()),
            ["https://east.example:5000", "0012345", "007700", "West", "true"]
        );
    }

    #[test]
    fn the_variables_are_the_default_cloud_and_lend_nothing_to_another() {
        let variables = [("OS_AUTH_URL", "https://other.example"), ("OS_PASSWORD", "hunter2")];
        assert_eq!(found(None, CLOUDS, &variables).unwrap().get(&["password"]), Some("hunter2"));
        assert_eq!(found(Some("east"), CLOUDS, &variables).unwrap().get(&["password"]), None);
    }

    #[test]
    fn the_first_of_the_regions_is_the_default() {
        let east = |variables| found(Some("east"), CLOUDS, variables).unwrap();
        let settings = ["region_name", "interface"].map(|name| east(&[]).settings[name].clone());
        assert_eq!(settings, ["East", "internal"]);
        assert_eq!(east(&[("OS_REGION_NAME", "West")]).get(&["region_name"]), Some("West"));
    }

    #[test]
    fn what_is_missing_or_wrong_is_named_without_quoting_the_file() {
        for (name, clouds, expected) in [
            (None, CLOUDS, "several clouds"),
            (Some("north"), CLOUDS, "no cloud `north`"),
            (None, "clouds: {}", "OS_AUTH_URL"),
            (None, "clouds:\n  a:\n    auth:\n      password: [hunter2]", "line 4"),
        ] {
            let error = found(name, clouds, &[]).err().unwrap();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
