//! Keeps a connection to an MCP server, on standard input and output or over streamable HTTP.

mod remote;
mod settings;

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use leo_mission::Addition;
use rmcp::model::{ClientConfig, Implementation, Tool};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceExt};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use self::settings::{Selection, Transport};
pub(crate) use self::settings::{ServerConfig, Settings};
use crate::children::{describe_exit, keep_tail};

const CONNECT_PATIENCE: Duration = Duration::from_secs(120);
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
const MAX_TOOLS: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The first attempt to connect is over.
    pub was_tried: bool,
    /// They stay while the server is down, and fail when called.
    pub tools: Vec<Addition>,
    pub problems: Vec<String>,
    pub peer: Option<Peer<RoleClient>>,
}

/// Keeps a server connected until this is dropped.
pub(crate) struct Server {
    pub settings: Arc<Settings>,
    pub state: watch::Receiver<State>,
    _running: DropGuard,
}

impl Server {
    pub fn start(
        settings: Settings,
        tasks: &TaskTracker,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let connection = Connection {
            settings: settings.into(),
            state: watch::Sender::default(),
            on_change: Box::new(on_change),
            closing: CancellationToken::new(),
        };
        let server = Self {
            settings: connection.settings.clone(),
            state: connection.state.subscribe(),
            _running: connection.closing.clone().drop_guard(),
        };
        tasks.spawn(connection.keep_up());
        server
    }
}

struct Connection {
    settings: Arc<Settings>,
    state: watch::Sender<State>,
    on_change: Box<dyn Fn() + Send + Sync>,
    closing: CancellationToken,
}

#[derive(Default)]
struct Client {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let leo = Implementation::new("leo", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), leo)
    }
}

type Service = RunningService<RoleClient, Client>;

impl Connection {
    async fn keep_up(self) {
        let mut pause = FIRST_RETRY;
        while !self.closing.is_cancelled() {
            let began = Instant::now();
            let Err(cause) = self.attempt().await else {
                return;
            };
            self.change(|state| {
                state.peer = None;
                state.problems = vec![self.settings.without_key(cause.trim())];
            });
            if began.elapsed() > LONGEST_RETRY {
                pause = FIRST_RETRY;
            }
            timeout(pause, self.closing.cancelled()).await.ok();
            pause = LONGEST_RETRY.min(2 * pause);
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(change);
        (self.on_change)();
        // Only now are its tools in the toolbox, which is what start-up waits for.
        self.state.send_modify(|state| state.was_tried = true);
    }

    /// Succeeds only by being closed.
    async fn attempt(&self) -> Result<(), String> {
        let (launcher, words) = match &self.settings.transport {
            Transport::Program(launcher, words) => (launcher, words),
            Transport::Http(endpoint) => {
                let config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str());
                let http = StreamableHttpClientTransport::with_client(endpoint.client()?, config);
                let served = self.serve(Client::default().serve(http)).await;
                return served.map_err(|cause| cause.replace(endpoint.url.as_str(), "its url"));
            }
        };
        let mut family = launcher.start(words, [Stdio::piped(), Stdio::piped(), Stdio::piped()])?;
        let child = &mut family.child;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let mut complaint = Vec::new();
        let run = async {
            let served = tokio::select! {
                served = self.serve(Client::default().serve((output, input))) => served,
                _ = family.child.wait() => Err(String::new()),
            };
            // Its input has closed, which is how a server is asked to exit.
            let exit = timeout(CLOSE_PATIENCE, family.child.wait()).await;
            family.end().await;
            served.map_err(|cause| exit.map_or(cause, |exit| format!("it {}", describe_exit(exit))))
        };
        let listen = async {
            keep_tail(errors, &mut complaint).await;
            std::future::pending().await
        };
        let served = tokio::select! {
            served = run => served,
            served = listen => served,
        };
        let complaint = String::from_utf8_lossy(&complaint);
        let last_words = complaint.trim().lines().next_back().unwrap_or_default();
        served.map_err(|cause| format!("{cause}. {last_words}"))
    }

    async fn serve<E: ToString>(
        &self,
        connect: impl Future<Output = Result<Service, E>>,
    ) -> Result<(), String> {
        let connect = timeout(CONNECT_PATIENCE, connect);
        let service = match self.closing.run_until_cancelled(connect).await {
            None => return Ok(()),
            Some(Err(_)) => return Err(format!("it did not answer in {CONNECT_PATIENCE:?}")),
            Some(Ok(service)) => service.map_err(|error| error.to_string())?,
        };
        let (peer, close) = (service.peer().clone(), service.cancellation_token());
        let tools_changed = service.service().tools_changed.clone();
        let follow = async {
            loop {
                match timeout(
                    CONNECT_PATIENCE,
                    peer.list_all_tools_with_max_pages(MAX_TOOLS),
                )
                .await
                {
                    Ok(Ok(list)) => self.offer(&list.items, &peer),
                    Ok(Err(error)) => return format!("it does not list its tools: {error}"),
                    Err(_) => return "it does not list its tools".into(),
                }
                tokio::join!(tools_changed.notified(), tokio::time::sleep(FIRST_RETRY));
            }
        };
        let mut closed = std::pin::pin!(service.waiting());
        tokio::select! {
            cause = follow => Err(cause),
            _ = &mut closed => Err("it closed the connection".into()),
            () = self.closing.cancelled() => {
                close.cancel();
                timeout(CLOSE_PATIENCE, closed).await.ok();
                Ok(())
            }
        }
    }

    fn offer(&self, listed: &[Tool], peer: &Peer<RoleClient>) {
        let (mut tools, mut problems) = (Vec::new(), Vec::new());
        let offered = |tool: &&Tool| self.settings.offered.has(&tool.name);
        for tool in listed.iter().filter(offered) {
            if tools.len() == MAX_TOOLS {
                problems.push(format!("it has over {MAX_TOOLS} tools: choose with `only`"));
                break;
            }
            match remote::addition(tool, &self.settings, self.state.subscribe()) {
                Ok(addition) => tools.push(addition),
                Err(cause) => problems.push(format!("{}: {cause}", tool.name)),
            }
        }
        if let Selection::Named(names) = &self.settings.offered {
            let is_missing = |name: &&String| listed.iter().all(|tool| tool.name != **name);
            let missing = names.iter().filter(is_missing);
            problems.extend(missing.map(|name| format!("it has no tool {name}")));
        }
        let peer = Some(peer.clone());
        self.change(|state| (state.tools, state.problems, state.peer) = (tools, problems, peer));
    }
}
