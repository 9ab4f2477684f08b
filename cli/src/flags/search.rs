//! The flags that all searches take.

use weir_client::{InstanceId, Search};

#[derive(clap::Args)]
pub struct Criteria {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<InstanceId>,
    /// Only those of this process
    #[arg(long)]
    key: Option<String>,
    /// Only those with this business key
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// Only those at this element
    #[arg(long, value_name = "ID")]
    element: Option<String>,
    /// Only those that concern this person
    #[arg(long, value_name = "USER")]
    person: Option<String>,
    /// Only those whose text has these words
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only those from this date or time on
    #[arg(long, value_name = "TIME")]
    after: Option<String>,
    /// Only those before this date or time
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    /// Which come first
    #[arg(long, value_parser = ["oldest", "newest"])]
    order: Option<String>,
}

impl From<Criteria> for Search {
    fn from(criteria: Criteria) -> Self {
        let Criteria { instance, key, business_key, element, person, search, after, before, order } =
            criteria;
        let (instance_id, element_id) = (instance, element);
        Self { instance_id, key, business_key, element_id, user: person, q: search, order, after, before }
    }
}
