//! Who has control. It takes the time as an argument.

use std::time::Duration;

use crate::{Control, Handover, Refusal};

/// A station asks for news at least once a second.
pub(super) const SILENT_AFTER: Duration = Duration::from_secs(5);

/// JSON clients share it.
pub(super) const JSON_SEAT: u64 = 0;

/// One station, or one JSON client.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Caller {
    pub name: String,
    pub seat: u64,
    /// Empty where there are no keys.
    pub public_key: Vec<u8>,
    pub watch_only: bool,
}

#[derive(Debug)]
struct Seat {
    caller: Caller,
    heard_at: Duration,
}

impl Seat {
    fn is_present(&self, now: Duration) -> bool {
        now.saturating_sub(self.heard_at) < SILENT_AFTER
    }
}

#[derive(Debug, Default)]
pub(super) struct Controller {
    holder: Option<Seat>,
    asker: Option<Seat>,
    /// The holder left their station without letting go.
    abandoned: bool,
    /// For the journal.
    pub notes: Vec<String>,
}

impl Controller {
    pub fn hear(&mut self, now: Duration, caller: &Caller) {
        for seat in self.holder.iter_mut().chain(&mut self.asker) {
            if seat.caller == *caller {
                seat.heard_at = now;
            }
        }
        self.asker.take_if(|asker| !asker.is_present(now));
    }

    pub fn holds(&self, caller: &Caller) -> bool {
        self.holder
            .as_ref()
            .is_some_and(|seat| seat.caller == *caller)
    }

    pub fn is_free(&self) -> bool {
        self.holder.is_none()
    }

    fn asks(&self, caller: &Caller) -> bool {
        self.asker
            .as_ref()
            .is_some_and(|seat| seat.caller == *caller)
    }

    /// False once the operator on whom the robot relies has gone.
    pub fn ground_link_is_up(&self, now: Duration) -> bool {
        !self.abandoned && self.holder.as_ref().is_none_or(|seat| seat.is_present(now))
    }

    pub fn is_attended(&self, now: Duration) -> bool {
        self.holder
            .as_ref()
            .is_some_and(|seat| seat.is_present(now))
    }

    pub fn as_seen_by(&self, now: Duration, caller: &Caller) -> Control {
        let name = |seat: &Option<Seat>| seat.as_ref().map(|seat| seat.caller.name.clone());
        Control {
            holder: name(&self.holder),
            is_mine: self.holds(caller),
            holder_is_present: self.is_attended(now),
            asked_by: name(&self.asker),
            asked_by_me: self.asks(caller),
        }
    }

    /// An order takes control that is free, or that the same operator left at a station now silent.
    /// Another's silence is not enough, as a link that flickers must not change who is flying.
    pub fn claim(&mut self, now: Duration, caller: &Caller) -> Result<(), Refusal> {
        match &self.holder {
            Some(seat) if seat.caller == *caller => {}
            Some(seat) if seat.is_present(now) || seat.caller.name != caller.name => {
                return Err(Refusal::NotInControl {
                    holder: seat.caller.name.clone(),
                });
            }
            _ => self.take(now, caller, "takes control"),
        }
        Ok(())
    }

    pub fn hand_over(
        &mut self,
        now: Duration,
        caller: &Caller,
        how: Handover,
    ) -> Result<(), Refusal> {
        let holder = self.holder.as_ref().map(|seat| seat.caller.name.clone());
        match (how, holder) {
            (Handover::Request | Handover::Seize, _) if self.holds(caller) => {}
            (Handover::Request | Handover::Seize, None) => self.take(now, caller, "takes control"),
            (Handover::Seize, Some(holder)) => {
                self.take(now, caller, &format!("seizes control from {holder}"));
            }
            (Handover::Request, Some(holder)) if !self.is_attended(now) => {
                self.take(
                    now,
                    caller,
                    &format!("takes control from {holder}, who is out of reach"),
                );
            }
            (Handover::Request, Some(holder)) => {
                if let Some(asker) = self.asker.as_ref().filter(|_| !self.asks(caller)) {
                    return Err(
                        format!("{} has asked for control already.", asker.caller.name).into(),
                    );
                }
                self.asker = Some(Seat {
                    caller: caller.clone(),
                    heard_at: now,
                });
                self.note(caller, &format!("asks {holder} for control"));
            }
            (Handover::Release, _) if self.asks(caller) => {
                self.asker = None;
                self.note(caller, "no longer asks for control");
            }
            (_, None) => return Err("Nobody has control.".to_owned().into()),
            (_, Some(holder)) if !self.holds(caller) => {
                return Err(Refusal::NotInControl { holder });
            }
            (Handover::Release, _) => self.let_go(caller, "gives up control"),
            (Handover::Grant | Handover::Deny, _) => {
                let Some(asker) = self.asker.take() else {
                    return Err("Nobody is asking for control.".to_owned().into());
                };
                if how == Handover::Grant {
                    self.note(caller, &format!("hands control to {}", asker.caller.name));
                    self.holder = Some(asker);
                } else {
                    self.note(caller, "keeps control");
                }
            }
        }
        Ok(())
    }

    /// Someone at the robot's own terminal has taken over from an operator who has gone.
    pub fn stop_waiting(&mut self, now: Duration) {
        self.abandoned = false;
        if let Some(seat) = self.holder.take_if(|seat| !seat.is_present(now)) {
            self.note(&seat.caller, "is out of reach, and no longer has control");
        }
    }

    pub fn leave(&mut self, caller: &Caller) {
        self.asker.take_if(|asker| asker.caller == *caller);
        if self.holds(caller) {
            self.let_go(caller, "has left the station");
            self.abandoned = self.holder.is_none();
        }
    }

    fn let_go(&mut self, caller: &Caller, what: &str) {
        self.holder = self.asker.take();
        match self.holder.as_ref().map(|seat| &seat.caller.name) {
            Some(next) => self.note(caller, &format!("{what}, and {next} now has control")),
            None => self.note(caller, what),
        }
    }

    fn take(&mut self, now: Duration, caller: &Caller, what: &str) {
        self.asker.take_if(|asker| asker.caller == *caller);
        self.holder = Some(Seat {
            caller: caller.clone(),
            heard_at: now,
        });
        self.abandoned = false;
        self.note(caller, what);
    }

    fn note(&mut self, caller: &Caller, what: &str) {
        self.notes.push(format!("{} {what}.", caller.name));
    }
}
