//! The flags of a node, in `weir worker` or `weir serve`.

use weir_worker::{DEFAULT_SLOTS, NodeSettings, host_name};

use super::handlers::HandlerFlags;

#[derive(clap::Args)]
pub struct NodeFlags {
    /// The node's name, unique in the cluster [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// How many jobs run at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SLOTS)]
    slots: u32,
    /// The node's capacity relative to the others
    #[arg(long, value_name = "W", default_value_t = 1.0)]
    weight: f64,
    #[command(flatten)]
    handlers: HandlerFlags,
}

impl NodeFlags {
    pub fn settings(self) -> anyhow::Result<NodeSettings> {
        let (name, handlers) = (self.name.or_else(host_name).unwrap_or_default(), self.handlers.handlers()?);
        let settings =
            NodeSettings { name, slots: self.slots, weight: self.weight, handlers, metrics_address: None };
        settings.check()?;
        Ok(settings)
    }
}
