//! The bounds that a field sets for its value.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use super::field_type::scalar_text;
use crate::Json;
use crate::fault::quote;
use crate::model::FormField;

/// The constraints whose `config` is a number.
const BOUNDS: [&str; 4] = ["min", "max", "minlength", "maxlength"];

impl FormField {
    /// Says what was expected of a value that breaks one of the field's bounds. Null breaks none.
    pub fn check_bounds(&self, value: &Json) -> Result<(), String> {
        if value.as_str() == "null" {
            return Ok(());
        }
        for name in BOUNDS {
            let Some(config) = self.constraints.get(name) else { continue };
            let config = config.as_deref().unwrap_or_default();
            let bound = number(config).ok_or_else(|| {
                format!("a value within its `{name}`, but the model's {} is not a number", quote(config))
            })?;
            let text = scalar_text(value);
            let (size, unit) = match name.ends_with("length") {
                true => (text.map(|text| BigDecimal::from(text.chars().count() as u64)), " characters"),
                false => (text.as_deref().and_then(number), ""),
            };
            let (outside, limit) =
                if name.starts_with("min") { (Ordering::Less, "least") } else { (Ordering::Greater, "most") };
            if size.is_none_or(|size| size.cmp(&bound) == outside) {
                return Err(format!("at {limit} {}{unit}", config.trim()));
            }
        }
        Ok(())
    }
}

pub(crate) fn is_unusable_bound(constraint: &str, config: Option<&str>) -> bool {
    BOUNDS.contains(&constraint) && config.and_then(number).is_none()
}

/// Parses exactly, since a `long` has more digits than a float. Parsing as a float first refuses huge
/// exponents.
fn number(text: &str) -> Option<BigDecimal> {
    const LONGEST: usize = 400;
    let text = text.trim();
    let rounded = text.parse::<f64>().ok().filter(|number| number.is_finite() && text.len() <= LONGEST)?;
    if rounded == 0.0 { Some(0.into()) } else { text.parse().ok() }
}
