//! Collections that are refused at their first item too many. Read whole, a body of tiny items would
//! take ten times its size in memory before anybody counted them.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use weir_engine::Variables;
use weir_engine::limits::MAX_VARIABLES;

/// For `deserialize_with`. `null` counts as none.
pub fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Variables, D::Error> {
    Option::deserialize(deserializer).map(|given| given.map_or_else(Variables::new, |FewVariables(all)| all))
}

pub struct FewVariables(pub Variables);

impl<'de> Deserialize<'de> for FewVariables {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Variables::new()))
    }
}

impl<'de> Visitor<'de> for FewVariables {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = entries.next_entry()? {
            self.0.insert(name, value);
            if self.0.len() > MAX_VARIABLES {
                return Err(A::Error::custom(format!("expected at most {MAX_VARIABLES} variables")));
            }
        }
        Ok(self)
    }
}

/// For `deserialize_with`.
pub fn list<'de, const MOST: usize, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_seq(List::<MOST, T>(PhantomData))
}

struct List<const MOST: usize, T>(PhantomData<T>);

impl<'de, const MOST: usize, T: Deserialize<'de>> Visitor<'de> for List<MOST, T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut given: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = given.next_element()? {
            if items.len() == MOST {
                return Err(A::Error::custom(format!("expected at most {MOST} items")));
            }
            items.push(item);
        }
        Ok(items)
    }
}
