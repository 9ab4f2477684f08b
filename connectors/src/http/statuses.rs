//! Lists of statuses, such as `404, 5XX`.

use weir_worker::Failure;

use crate::inputs::Inputs;

pub(super) struct Statuses(Vec<String>);

impl Statuses {
    pub fn of(inputs: Inputs, name: &str) -> Result<Self, Failure> {
        let items: Vec<String> = inputs.list(name).iter().map(|item| item.to_ascii_uppercase()).collect();
        let is_status = |item: &String| {
            matches!(item.as_bytes(), [b'1'..=b'5', b'X', b'X'] | [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'])
        };
        match items.iter().all(is_status) {
            true => Ok(Self(items)),
            false => Err(inputs.wrong(name, "statuses, such as 404, 5XX")),
        }
    }

    pub fn has(&self, status: u16) -> bool {
        self.0.contains(&status.to_string()) || self.0.contains(&format!("{}XX", status / 100))
    }
}
