//! Service calls.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::guard::Inquiry;
use crate::lane::{Exchange, Owed, Runner};
use crate::query::{Query, check_cdr};
use crate::wire::Wire;
use crate::{Bridge, Error, Role, lock};

type Outcome<T> = Arc<Mutex<Option<Result<T, Error>>>>;

/// An answer that has yet to come: by default, a service's reply as CDR.
pub struct PendingCall<T = Vec<u8>> {
    outcome: Outcome<T>,
    runner: Runner,
    _bridge: Bridge,
}

impl<T: Clone> PendingCall<T> {
    pub fn poll(&self) -> Option<Result<T, Error>> {
        if matches!(self.runner, Runner::Lockstep(_)) {
            self.runner.nudge();
        }
        lock(&self.outcome).clone()
    }
}

impl Bridge {
    /// Calls a service, if all its servers are on Cyclone DDS. That takes a moment to learn, so a
    /// refusal ([`Error::Middleware`]) comes from [`PendingCall::poll`]. The timeout is in real
    /// time, and a private bridge has none. Dropping the call withdraws it, unless it has left.
    pub fn call(
        &self,
        service: &str,
        request: Vec<u8>,
        timeout: Duration,
    ) -> Result<PendingCall, Error> {
        check_cdr(&request)?;
        self.find(service, Role::ServiceServer, &[])?;
        let outcome = Outcome::default();
        let call = Call {
            check: Check::new(self, service, Role::ServiceServer)?,
            unsent: Some((request, self.wire().backlog.owe())),
            timeout,
            reply: None,
            outcome: outcome.clone(),
        };
        Ok(self.pending(outcome, call))
    }

    /// Learns whether a request to this service or action would be refused now, and sends none.
    pub fn check_server(&self, name: &str, role: Role) -> Result<PendingCall<()>, Error> {
        self.find(name, role, &[])?;
        let outcome = Outcome::default();
        let check = Check::new(self, name, role)?;
        Ok(self.pending(outcome.clone(), (check, outcome)))
    }

    fn pending<T>(&self, outcome: Outcome<T>, exchange: impl Exchange) -> PendingCall<T> {
        let runner = Runner::start(self.wire().lockstep, exchange);
        PendingCall {
            outcome,
            runner,
            _bridge: self.clone(),
        }
    }
}

struct Check {
    wire: Arc<Wire>,
    name: String,
    role: Role,
    inquiry: Option<Inquiry>,
}

impl Check {
    fn new(bridge: &Bridge, name: &str, role: Role) -> Result<Self, Error> {
        let (wire, name) = (bridge.wire().clone(), bridge.resolve(name)?);
        Ok(Self {
            wire,
            name,
            role,
            inquiry: None,
        })
    }

    fn verdict(&mut self) -> Option<Result<(), Error>> {
        let inquiry = self
            .inquiry
            .get_or_insert_with(|| Inquiry::begin(&self.wire, &self.name, self.role));
        Some(inquiry.answer(&self.wire)?.permit())
    }
}

impl Exchange for (Check, Outcome<()>) {
    fn advance(&mut self) -> bool {
        let verdict = self.0.verdict();
        lock(&self.1).clone_from(&verdict);
        verdict.is_some()
    }
}

struct Call {
    check: Check,
    unsent: Option<(Vec<u8>, Owed)>,
    timeout: Duration,
    reply: Option<Query>,
    outcome: Outcome<Vec<u8>>,
}

impl Call {
    /// The caller has given up, perhaps for a stop.
    fn is_withdrawn(&self) -> bool {
        Arc::strong_count(&self.outcome) == 1
    }

    fn result(&mut self) -> Option<Result<Vec<u8>, Error>> {
        if self.unsent.is_some() {
            if let Err(refusal) = self.check.verdict()? {
                return Some(Err(refusal));
            }
            let (request, _owed) = self.unsent.take().filter(|_| !self.is_withdrawn())?;
            let Check { wire, name, .. } = &self.check;
            self.reply = Some(Query::request(
                wire,
                &wire.names.key(name),
                request,
                self.timeout,
            ));
        }
        let reply = self.reply.as_mut()?.first()?;
        Some(reply.map_err(|fate| Error::NoAnswer(format!("{} {fate}", self.check.name))))
    }
}

impl Exchange for Call {
    fn advance(&mut self) -> bool {
        let result = self.result();
        let ended = result.is_some() || self.is_withdrawn();
        *lock(&self.outcome) = result;
        ended
    }
}
