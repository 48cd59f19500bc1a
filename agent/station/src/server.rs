//! The web server: its address, its routes and the headers that confine the page.

use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Path, Query, Request, State, WebSocketUpgrade};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    X_DNS_PREFETCH_CONTROL,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use leo_link::Fleet;
use serde::Deserialize;
use tokio::net::TcpListener;

use crate::access::{Secret, check_source};
use crate::reports::Reports;
use crate::{files, tab};

pub const DEFAULT_PORT: u16 = 8470;
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// An open tab calls ten times a second. This leaves time for a reload.
const DESERTED_AFTER_MS: u64 = 10_000;
const CHECK_FOR_TABS_EVERY: Duration = Duration::from_secs(1);

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; \
    base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const REPORT_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; \
    img-src data:; frame-ancestors 'self'; base-uri 'none'; form-action 'none'";

pub(crate) struct Shared {
    pub fleet: Fleet,
    pub reports: Reports,
    /// When any tab last called.
    pub called_ms: AtomicU64,
    token: Secret,
    started: Instant,
}

impl Shared {
    pub fn clock_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}

/// Serves the page on loopback from now on, and returns the address that opens it. Without a
/// `port`, it takes [`DEFAULT_PORT`] or, if that is busy, any free one.
pub async fn serve_page(fleet: Fleet, port: Option<u16>) -> io::Result<String> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match bind(port.unwrap_or(DEFAULT_PORT)).await {
        Err(error) if port.is_none() && error.kind() == ErrorKind::AddrInUse => bind(0).await?,
        bound => bound?,
    };
    let token = Secret::random();
    let address = format!(
        "http://{}/?token={}",
        listener.local_addr()?,
        token.as_str()
    );
    let shared = Arc::new(Shared {
        fleet,
        reports: Reports::default(),
        called_ms: AtomicU64::new(0),
        token,
        started: Instant::now(),
    });
    tokio::spawn(step_away_while_deserted(Arc::clone(&shared)));
    let routes = Router::new()
        .route("/", get(index))
        .route("/socket", get(socket))
        .route("/report/{ticket}", get(report))
        .route("/{*path}", get(file))
        .layer(middleware::from_fn(confine))
        .with_state(shared);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

/// A robot must not take a station with no tab, or with a tablet out of range, for an operator.
async fn step_away_while_deserted(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(CHECK_FOR_TABS_EVERY).await;
        if shared.clock_ms() > shared.called_ms.load(Ordering::Relaxed) + DESERTED_AFTER_MS {
            shared.fleet.step_away().await;
        }
    }
}

async fn confine(request: Request, next: Next) -> Response {
    let mut response = match check_source(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    let resource_policy = HeaderName::from_static("cross-origin-resource-policy");
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, PAGE_POLICY),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_DNS_PREFETCH_CONTROL, "off"),
        (resource_policy, "same-origin"),
    ] {
        let header = response.headers_mut().entry(name);
        header.or_insert(HeaderValue::from_static(value));
    }
    response
}

#[derive(Deserialize)]
struct Offer {
    #[serde(default)]
    token: String,
}

async fn index(State(shared): State<Arc<Shared>>, Query(offer): Query<Offer>) -> Response {
    if shared.token.matches(&offer.token) {
        Html(files::INDEX).into_response()
    } else {
        (StatusCode::UNAUTHORIZED, Html(files::LOCKED)).into_response()
    }
}

async fn socket(
    State(shared): State<Arc<Shared>>,
    Query(offer): Query<Offer>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    if !shared.token.matches(&offer.token) {
        let reason = "Refused: the token is missing or wrong.\n";
        return (StatusCode::UNAUTHORIZED, reason).into_response();
    }
    let accept = |upgrade: WebSocketUpgrade| {
        upgrade
            .max_message_size(MAX_MESSAGE_BYTES)
            .max_frame_size(MAX_MESSAGE_BYTES)
            .on_upgrade(|socket| tab::serve(socket, shared))
    };
    upgrade.map(accept).into_response()
}

async fn report(State(shared): State<Arc<Shared>>, Path(ticket): Path<String>) -> Response {
    let Some(html) = shared.reports.find(&ticket) else {
        let reason = "Open this report again from the Missions tab.\n";
        return (StatusCode::NOT_FOUND, reason).into_response();
    };
    ([(CONTENT_SECURITY_POLICY, REPORT_POLICY)], Html(html)).into_response()
}

async fn file(Path(path): Path<String>) -> Response {
    match files::find(&path) {
        Some((media_type, content)) => ([(CONTENT_TYPE, media_type)], content).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
