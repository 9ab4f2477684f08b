//! The flags that all searches take.

type Filter<'a> = (&'a str, &'a Option<String>);

#[derive(clap::Args)]
pub struct Criteria {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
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

impl Criteria {
    /// Takes the route's names for the two ends of a time range, and its own filters.
    pub fn with<'a>(&'a self, [after, before]: [&'a str; 2], own: &[Filter<'a>]) -> Vec<Filter<'a>> {
        let shared = [
            ("instanceId", &self.instance),
            ("key", &self.key),
            ("businessKey", &self.business_key),
            ("elementId", &self.element),
            ("user", &self.person),
            ("q", &self.search),
            (after, &self.after),
            (before, &self.before),
            ("order", &self.order),
        ];
        [&shared, own].concat()
    }
}
