//! A RabbitMQ of three nodes.

use std::sync::Arc;

use tempfile::TempDir;
use weir_devcluster::{DataDir, NameService, RabbitMq, secret};

pub const NODES: usize = 3;

pub struct RabbitMqNodes {
    running: [Option<RabbitMq>; NODES],
    names: Arc<NameService>,
    dirs: [DataDir; NODES],
    _folder: TempDir,
}

impl RabbitMqNodes {
    pub async fn start() -> Self {
        let folder = weir_tests::folder_on_disk("weir-rabbitmq-");
        let dirs = std::array::from_fn(|node| DataDir::open(&folder.path().join(name(node))).unwrap());
        let mut peers = "cluster_formation.peer_discovery_backend = classic_config\n".to_owned();
        let shared_secret = secret();
        for (node, dir) in dirs.iter().enumerate() {
            // A node looks only for those before it, since it waits for any that it doesn't find.
            peers += &format!("cluster_formation.classic_config.nodes.{node} = {}@localhost\n", name(node));
            std::fs::create_dir_all(dir.path().join("rabbitmq/conf.d")).unwrap();
            if node > 0 {
                dir.write("rabbitmq/conf.d/peers.conf", &peers).unwrap();
            }
            for file in ["rabbitmq/.erlang.cookie", "rabbitmq-password"] {
                dir.write(file, &shared_secret).unwrap();
            }
        }
        let names = NameService::start(&dirs[0]).await.unwrap();
        let mut nodes = Self { running: Default::default(), names, dirs, _folder: folder };
        for node in 0..NODES {
            nodes.start_node(node).await;
        }
        // A node takes connections a moment before it counts as running.
        let all_joined = format!(
            "[ok = rpc:call(Node, rabbit, await_startup, []) || Node <- rabbit_nodes:all()],
             {NODES} = length(rabbit_nodes:all_running())."
        );
        super::servers::evaluate(nodes.node(0), &all_joined).await;
        nodes
    }

    pub async fn start_node(&mut self, node: usize) {
        let mut server =
            RabbitMq::start_node(&self.dirs[node], &name(node), self.names.clone()).await.unwrap();
        server.process = server.process.disposable();
        self.running[node] = Some(server);
    }

    pub fn kill(&mut self, node: usize) {
        self.running[node] = None;
    }

    pub fn node(&self, node: usize) -> &RabbitMq {
        self.running[node].as_ref().expect("the node runs")
    }

    /// The ports of the nodes that run.
    pub fn ports(&self) -> Vec<u16> {
        let port = |node: &RabbitMq| reqwest::Url::parse(&node.url).unwrap().port().unwrap();
        self.running.iter().flatten().map(port).collect()
    }
}

fn name(node: usize) -> String {
    format!("weir-{node}")
}
