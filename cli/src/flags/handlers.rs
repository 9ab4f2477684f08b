//! The flags that say what serves each job type, which `weir up` passes on to its workers.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use weir_connectors::Services;
use weir_worker::{DEFAULT_OUTAGE_LIMIT, Handler, Handlers, SCRIPT_JOB_TYPE};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

/// None is parsed by clap, whose messages would repeat a URL's secrets.
#[derive(clap::Args)]
pub struct HandlerFlags {
    /// Serve a job type with a built-in, a URL, exec:PROGRAM or stream:PROGRAM. TYPE may hold `*`
    #[arg(long, value_name = "TYPE=HANDLER")]
    handler: Vec<String>,
    /// How long one attempt may take. Without a TYPE: for URLs and programs [default: 3600]
    #[arg(long, value_name = "[TYPE=]SECONDS")]
    handler_timeout: Vec<String>,
    /// How long a handler may be unavailable before its jobs use up attempts
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_OUTAGE_LIMIT.as_secs())]
    handler_outage: u64,
    /// Run at most N jobs at once on a worker of all the types that match
    #[arg(long, value_name = "TYPE=N")]
    handler_limit: Vec<String>,
    /// Leave a variable, such as a long loop's collection, out of the jobs of the types that match
    #[arg(long, value_name = "TYPE=VARIABLE")]
    handler_omit: Vec<String>,
    /// Let HTTP tasks call this host, such as api.example.com, *.example.com or 127.0.0.1:9000
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// A TOML file of URLs with their secrets, which tasks use by name
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Send the mail of mail tasks through this server: smtp://USER:PASSWORD@HOST:PORT or smtps://...
    #[arg(long, value_name = "URL")]
    smtp_url: Option<String>,
    /// The sender of mail whose task names none
    #[arg(long, value_name = "ADDRESS")]
    mail_from: Option<String>,
    /// Let a tenant other than `default` use a credential, a cloud or `mail`. Both may hold `*`
    #[arg(long, value_name = "NAME=TENANT")]
    grant: Vec<String>,
    /// Leave these built-ins for HTTP, OpenStack or other clusters to other workers
    #[arg(long, value_name = "TYPE")]
    no_built_in: Vec<String>,
}

impl HandlerFlags {
    pub fn handlers(&self) -> anyhow::Result<Handlers> {
        let scripts = Handler::isolated_scripts(std::env::current_exe()?, "script-runner");
        let mut handlers = Handlers::default()
            .serve(SCRIPT_JOB_TYPE, scripts)
            .with_services(self.services()?)
            .outage_limit(Duration::from_secs(self.handler_outage));
        let mut general_timeout = DEFAULT_TIMEOUT;
        for text in &self.handler_timeout {
            let (job_type, seconds) =
                pair(text).map_or((None, text.trim()), |(key, value)| (Some(key), value));
            let seconds = seconds.parse::<NonZero<u32>>().ok();
            let seconds = seconds.context("--handler-timeout: expected SECONDS or TYPE=SECONDS, from 1")?;
            let timeout = Duration::from_secs(seconds.get().into());
            match job_type {
                Some(job_type) => handlers = handlers.timeout(job_type, timeout),
                None => general_timeout = timeout,
            }
        }
        for text in &self.handler_limit {
            let limit = pair(text).and_then(|(job_type, jobs)| Some((job_type, jobs.parse().ok()?)));
            let (job_type, jobs) = limit.context("--handler-limit: expected TYPE=N, with N from 1")?;
            handlers = handlers.limit(job_type, jobs);
        }
        for text in &self.handler_omit {
            let (job_type, variable) = pair(text).context("--handler-omit: expected TYPE=VARIABLE")?;
            handlers = handlers.omit(job_type, variable);
        }
        for rule in &self.handler {
            let served = rule.parse().and_then(|rule| handlers.with_rule(rule, general_timeout));
            handlers = served.map_err(|error| anyhow::anyhow!("--handler: {error}"))?;
        }
        Ok(self.no_built_in.iter().map(|pattern| pattern.trim()).fold(handlers, Handlers::without_services))
    }

    fn services(&self) -> anyhow::Result<Services> {
        let mut services = (self.allow_host.iter())
            .try_fold(Services::default(), |services, host| services.allow_host(host))
            .context("--allow-host")?;
        for text in &self.grant {
            let (name, tenant) = pair(text).context("--grant: expected NAME=TENANT")?;
            services = services.grant(name, tenant);
        }
        if let Some(url) = &self.smtp_url {
            services =
                services.with_mail(url, self.mail_from.as_deref()).context("--smtp-url or --mail-from")?;
        }
        let Some(file) = &self.credentials else { return Ok(services) };
        services.with_credentials(file).with_context(|| format!("can't use {}", file.display()))
    }

    /// What is not among the arguments, which anyone on the machine can list.
    pub fn to_variables(&self) -> impl Iterator<Item = (String, String)> {
        let variables = [("WEIR_SMTP_URL", &self.smtp_url), ("WEIR_MAIL_FROM", &self.mail_from)];
        variables.into_iter().filter_map(|(name, value)| Some((name.into(), value.clone()?)))
    }

    pub fn to_arguments(&self) -> Vec<String> {
        let credentials = Vec::from_iter(self.credentials.iter().map(|file| file.display().to_string()));
        let outage = vec![self.handler_outage.to_string()];
        let flags = [
            ("handler", &self.handler),
            ("handler-timeout", &self.handler_timeout),
            ("handler-outage", &outage),
            ("handler-limit", &self.handler_limit),
            ("handler-omit", &self.handler_omit),
            ("allow-host", &self.allow_host),
            ("credentials", &credentials),
            ("grant", &self.grant),
            ("no-built-in", &self.no_built_in),
        ];
        flags
            .iter()
            .flat_map(|(name, values)| values.iter().map(move |value| format!("--{name}={value}")))
            .collect()
    }
}

fn pair(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.rsplit_once('=')?;
    Some((key.trim(), value.trim())).filter(|(key, value)| !key.is_empty() && !value.is_empty())
}
