//! The cluster that suffers the faults: two dispatchers and three workers, each with a proxy
//! in front of each server.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use weir_devcluster::{Launcher, Servers, secret, wait_for_worker};
use weir_tests::{Api, Handler, PATIENCE, Process, Producer, Reply, Signal, program, session, until};

use super::clients::Clients;
use super::frame::{Frame, Server};
use super::interceptor::Interceptor;
use super::models::Model;
use super::proxy::Proxy;
use super::record::Crash;
use super::servers::OwnServers;
use super::service::JobService;

pub static NAMES: [&str; 5] = ["dispatcher-1", "dispatcher-2", "worker-1", "worker-2", "worker-3"];
pub const DISPATCHERS: Range<usize> = 0..2;
pub const WORKERS: Range<usize> = 2..5;
/// How late the service may get to a call that a node made before it died.
const CALL_DELAY: Duration = Duration::from_secs(3);
const LOG_LINES_SHOWN: usize = 40;

pub struct Testbed {
    members: Vec<Member>,
    pub servers: OwnServers,
    pub frames: Arc<Interceptor<Frame>>,
    pub service: Arc<JobService>,
    pub clients: Arc<Clients>,
    pub random: SmallRng,
    outages: Vec<Crash>,
    /// When each process was killed, frozen or cut off from Postgres.
    strikes: Vec<(usize, SystemTime)>,
    /// By the id of the node's incarnation.
    losses: BTreeMap<i64, Crash>,
}

struct Member {
    process: Option<Process>,
    launcher: Launcher,
    postgres: Proxy,
    rabbitmq: Proxy,
    handler: Handler,
}

impl Testbed {
    pub async fn set_up(servers: OwnServers, seed: u64) -> Self {
        let mut testbed = Self {
            members: Vec::new(),
            servers,
            frames: Arc::default(),
            service: Arc::default(),
            clients: Arc::default(),
            random: SmallRng::seed_from_u64(seed),
            outages: Vec::new(),
            strikes: Vec::new(),
            losses: BTreeMap::new(),
        };
        let (admin_token, urls) = (secret(), testbed.servers.urls().clone());
        for (member, name) in NAMES.into_iter().enumerate() {
            let postgres =
                Proxy::start(member, Server::Postgres, &urls.database_url, testbed.frames.clone()).await;
            let rabbitmq =
                Proxy::start(member, Server::RabbitMq, &urls.amqp_url, testbed.frames.clone()).await;
            let logs = testbed.servers.folder().join(name);
            std::fs::create_dir(&logs).unwrap();
            let database_url = format!("{}?sslmode=disable", postgres.url);
            let launcher = Launcher {
                program: program(),
                servers: Servers { database_url, amqp_url: rabbitmq.url.clone() },
                admin_token: admin_token.clone(),
                logs: Some(logs),
                variables: Vec::new(),
            };
            let handler = testbed.service.handler(name).await;
            testbed.members.push(Member { process: None, launcher, postgres, rabbitmq, handler });
        }
        testbed.revive().await;
        for model in Model::ALL {
            testbed.api().deploy(&model.xml()).await;
        }
        testbed.api().put("/events", serde_json::json!({ "enabled": true })).await;
        testbed
    }

    /// Has the start queue replicated, and the processes connect to different nodes.
    pub async fn use_all_rabbitmq_nodes(&mut self) {
        let producer = Producer::at(&self.servers.urls().amqp_url, &self.api()).await;
        DISPATCHERS.for_each(|member| self.kill(member));
        producer.declare_quorum_queues(20).await;
        self.spread_over_rabbitmq_nodes();
        self.proxies(Server::RabbitMq).for_each(Proxy::cut);
        self.revive().await;
    }

    /// Sends new connections to the nodes that run, as a load balancer does.
    pub fn spread_over_rabbitmq_nodes(&mut self) {
        let ports = self.servers.rabbitmq_nodes().ports();
        for (proxy, port) in self.proxies(Server::RabbitMq).zip(ports.iter().cycle()) {
            proxy.lead_to(*port);
        }
    }

    pub fn api(&self) -> Api {
        self.clients.dispatchers.lock().unwrap().values().next().unwrap().clone()
    }

    pub fn database_url(&self) -> &str {
        &self.servers.urls().database_url
    }

    pub fn pick(&mut self, among: Range<usize>) -> usize {
        self.random.random_range(among)
    }

    /// Sleeps for a seeded number of milliseconds.
    pub async fn linger(&mut self, milliseconds: Range<u64>) {
        tokio::time::sleep(Duration::from_millis(self.random.random_range(milliseconds))).await;
    }

    pub fn process(&self, member: usize) -> &Process {
        self.members[member].process.as_ref().unwrap()
    }

    pub fn proxy(&self, member: usize, server: Server) -> &Proxy {
        let Member { postgres, rabbitmq, .. } = &self.members[member];
        if server == Server::Postgres { postgres } else { rabbitmq }
    }

    pub fn proxies(&self, server: Server) -> impl Iterator<Item = &Proxy> {
        (0..NAMES.len()).map(move |member| self.proxy(member, server))
    }

    /// Notes that the cluster has a reason to give the member up.
    pub fn strike(&mut self, member: usize) {
        self.strikes.push((member, SystemTime::now()));
    }

    pub fn freeze(&mut self, member: usize) {
        self.strike(member);
        self.process(member).signal(Signal::STOP);
    }

    pub fn kill(&mut self, member: usize) {
        self.strike(member);
        self.clients.dispatchers.lock().unwrap().remove(&member);
        let mut process = self.members[member].process.take().unwrap();
        process.check_running().expect("no process ends by itself");
        process.kill();
    }

    /// Starts the processes that are not running, and tries again as a supervisor would.
    pub async fn revive(&mut self) {
        for (index, member) in self.members.iter_mut().enumerate().filter(|(_, it)| it.process.is_none()) {
            until(async || member.start(index, &self.clients).await, Result::is_ok).await.unwrap();
        }
    }

    /// Waits until every dispatcher's `/readyz` answers with this status and has this in its body.
    pub async fn until_readiness(&self, status: u16, text: &str) {
        let dispatchers = self.clients.dispatchers.lock().unwrap().clone();
        for api in dispatchers.values() {
            let is_expected = |reply: &Reply| reply.status == status && reply.body.to_string().contains(text);
            until(async || api.readiness().await, is_expected).await;
        }
    }

    /// Waits until every process has found its way back by itself, and has every worker run a job.
    pub async fn recover(&mut self) {
        self.revive().await;
        self.until_readiness(200, "ready").await;
        let roll_call =
            async { self.clients.until_ended(&self.clients.start(Model::RollCall, 1).await?).await };
        let answered = tokio::time::timeout(PATIENCE, roll_call).await;
        let processes = self.members.iter_mut().filter_map(|member| member.process.as_mut());
        processes.for_each(|process| process.check_running().expect("no process ends by itself"));
        assert_eq!(answered, Ok(Some(())), "every worker runs a job: {:?}", self.clients.refusals);
        self.note_losses().await;
    }

    /// The id of the worker's latest incarnation.
    pub async fn node_id(&self, member: usize) -> i64 {
        let database = session(self.database_url()).await;
        let latest = "SELECT max(id) FROM nodes WHERE name = $1";
        database.query_one(latest, &[&NAMES[member]]).await.unwrap().get(0)
    }

    /// Waits until the node has been given up, and all its jobs are free.
    pub async fn until_vacated(&self, node: i64) {
        let database = session(self.database_url()).await;
        let vacated = "SELECT FROM nodes WHERE id = $1 AND vacated";
        until(async || database.query(vacated, &[&node]).await.unwrap().len(), |rows| *rows == 1).await;
    }

    /// Notes that Postgres has been down since then.
    pub fn note_outage(&mut self, from: SystemTime) {
        let until = SystemTime::now() + CALL_DELAY;
        self.outages.push(Crash { node: None, from, until, is_provoked: true });
    }

    /// The store forgets them after ten minutes.
    pub async fn note_losses(&mut self) {
        let lost = "SELECT id, name, heartbeat_at,
                           coalesce((SELECT min(started_at) FROM nodes WHERE name = lost.name AND id > lost.id), now())
                    FROM nodes lost WHERE state = 'lost'";
        for row in session(self.database_url()).await.query(lost, &[]).await.unwrap() {
            let (name, from, replaced): (String, SystemTime, SystemTime) =
                (row.get(1), row.get(2), row.get(3));
            // A last heartbeat may have been on its way.
            let silence = from - CALL_DELAY..replaced;
            let is_provoked =
                self.strikes.iter().any(|(member, at)| NAMES[*member] == name && silence.contains(at));
            let crash = Crash { node: Some(name), from, until: replaced + CALL_DELAY, is_provoked };
            self.losses.insert(row.get(0), crash);
        }
    }

    pub fn crashes(&self) -> Vec<Crash> {
        self.outages.iter().chain(self.losses.values()).cloned().collect()
    }
}

impl Member {
    async fn start(&mut self, index: usize, clients: &Clients) -> anyhow::Result<()> {
        self.process = Some(if DISPATCHERS.contains(&index) {
            let started = self.launcher.dispatcher("127.0.0.1:0").await?;
            let api = Api::new(started.client.url(), &self.launcher.admin_token);
            clients.dispatchers.lock().unwrap().insert(index, api);
            started.process.disposable()
        } else {
            let mut flags = ["work", NAMES[index]].map(|job_type| self.handler.flag(job_type));
            if index == WORKERS.start {
                let program = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/faults/forward.mjs");
                flags[0] = format!("--handler=work=stream:node '{program}' {}", self.handler.url);
            }
            let mut worker = self.launcher.worker(NAMES[index], &flags)?.disposable();
            wait_for_worker(&mut worker).await?;
            worker
        });
        Ok(())
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let folders = NAMES.iter().chain(&["logs"]).map(|name| self.servers.folder().join(name));
            for log in folders.flat_map(std::fs::read_dir).flatten().flatten() {
                let text = std::fs::read_to_string(log.path()).unwrap_or_default();
                let lines: Vec<_> = text.lines().collect();
                let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
                eprintln!("---- {}\n{}", log.path().display(), last.join("\n"));
            }
        }
    }
}
