//! Greets a run of a robot, reads what was missed, and then keeps asking for news.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::contact::Contact;
use super::remote::Remote;
use super::{ContactIndex, Shared};
use crate::wire::{self, Ask, Excerpt, Hello, News};
use crate::{Refusal, lock};

const RETRY_AFTER: Duration = Duration::from_millis(200);
const RETRY_A_REFUSAL_AFTER: Duration = Duration::from_secs(2);

/// Asks for less, and waits longer, on a link too slow for a full answer.
struct Appetite {
    max_bytes: u32,
    patience: Duration,
}

impl Appetite {
    const FULL: Self = Self {
        max_bytes: 32 * 1024,
        patience: Duration::from_secs(4),
    };

    fn note(&mut self, answered: bool, took: Duration) {
        if !answered && took >= self.patience {
            self.max_bytes = (self.max_bytes / 4).max(1024);
            self.patience = (self.patience * 2).min(Duration::from_secs(32));
        } else if answered && took < Self::FULL.patience / 2 {
            *self = Self {
                max_bytes: (self.max_bytes * 2).min(Self::FULL.max_bytes),
                ..Self::FULL
            };
        }
    }
}

pub(super) async fn follow(station: Arc<Shared>, contact: Arc<Contact>, index: ContactIndex) {
    let reading = async {
        let (robot, hello) = greet(&station, &contact, &index).await?;
        let mut follower = Follower {
            station: &station,
            contact: &contact,
            robot,
            appetite: Appetite::FULL,
        };
        follower.read_earlier_runs(&hello.earlier_runs).await?;
        follower.read_news().await
    };
    contact.ended.run_until_cancelled(reading).await;
    lock(&station.contacts).retain(|_, listed| !Arc::ptr_eq(listed, &contact));
}

/// A robot that refuses us is listed with its reason, for as long as it is there.
async fn greet(
    station: &Shared,
    contact: &Arc<Contact>,
    index: &ContactIndex,
) -> Option<(Arc<Remote>, Hello)> {
    let mut stand_in: Option<Arc<Remote>> = None;
    let hello = loop {
        match contact
            .ask::<Hello>(Ask::Hello, Appetite::FULL.patience * 2)
            .await
        {
            Ok(hello) => break Some(hello),
            Err(Refusal::Unreachable) => {
                // Under this lock, no token can bring back a contact that nobody follows.
                let mut contacts = lock(&station.contacts);
                if !contact.is_alive() {
                    contacts.remove(index);
                    break None;
                }
            }
            Err(Refusal::Unacknowledged) => tokio::time::sleep(RETRY_AFTER).await,
            Err(refusal) => {
                let robot = stand_in
                    .get_or_insert_with(|| enlist(&mut lock(&station.robots), None, contact));
                lock(&robot.state).problem = Some(refusal.to_string());
                station.announce();
                tokio::time::sleep(RETRY_A_REFUSAL_AFTER).await;
            }
        }
    };
    let mut robots = lock(&station.robots);
    robots.retain(|robot| {
        stand_in
            .as_ref()
            .is_none_or(|stand_in| !Arc::ptr_eq(robot, stand_in))
    });
    station.announce();
    let hello = hello?;
    let is_the_same = |robot: &&Arc<Remote>| {
        let before = robot.contact();
        robot.instance == Some(hello.instance)
            && before.name == contact.name
            && before.identity.is_some() == contact.identity.is_some()
            // Two robots made from one disk image have one instance, and are both alive.
            && (hello.earlier_runs.contains(&before.run) || !before.is_alive())
    };
    let robot = match robots.iter().find(is_the_same).cloned() {
        Some(robot) => {
            lock(&robot.state).restarted_as(Arc::clone(contact));
            robot
        }
        None => enlist(&mut robots, Some(hello.instance), contact),
    };
    lock(&robot.state).profile = hello.profile.clone();
    Some((robot, hello))
}

fn enlist(
    robots: &mut Vec<Arc<Remote>>,
    instance: Option<u64>,
    contact: &Arc<Contact>,
) -> Arc<Remote> {
    // No name has a dot, so this is never another robot's own.
    let mut id = contact.name.clone();
    let mut number = 1;
    while robots.iter().any(|robot| robot.id == id) {
        number += 1;
        id = format!("{}.{number}", contact.name);
    }
    let robot = Arc::new(Remote::new(id, instance, Arc::clone(contact)));
    robots.push(Arc::clone(&robot));
    robot
}

struct Follower<'a> {
    station: &'a Shared,
    contact: &'a Arc<Contact>,
    robot: Arc<Remote>,
    appetite: Appetite,
}

impl Follower<'_> {
    /// `None` once a later run's follower has taken over, and with it the history.
    fn state(&self) -> Option<std::sync::MutexGuard<'_, super::remote::State>> {
        Some(lock(&self.robot.state)).filter(|state| Arc::ptr_eq(&state.contact, self.contact))
    }

    /// Asks until there is an answer, through any outage.
    async fn ask<T: serde::de::DeserializeOwned>(
        &mut self,
        ask: impl Fn(u32) -> Ask,
    ) -> (Result<T, Refusal>, Duration) {
        loop {
            if !self.contact.is_alive() {
                self.contact
                    .routes
                    .subscribe()
                    .wait_for(|routes| !routes.is_empty())
                    .await
                    .ok();
                self.appetite = Appetite::FULL;
            }
            let asked = Instant::now();
            let answer = self
                .contact
                .ask(ask(self.appetite.max_bytes), self.appetite.patience)
                .await;
            self.appetite.note(answer.is_ok(), asked.elapsed());
            match answer {
                Err(Refusal::Unreachable | Refusal::Unacknowledged | Refusal::Expired) => {
                    tokio::time::sleep(RETRY_AFTER).await;
                }
                answer => return (answer, asked.elapsed()),
            }
        }
    }

    async fn read_earlier_runs(&mut self, earlier: &[u64]) -> Option<()> {
        let (last_read, _) = self.state()?.reading;
        if last_read == self.contact.run {
            return Some(());
        }
        let known = earlier.iter().position(|run| *run == last_read);
        if known.is_none() {
            self.state()?
                .remark("Some events may be missing here. The robot's journal has them.");
        }
        for &run in &earlier[known.unwrap_or(0)..] {
            if run != last_read {
                self.state()?.begin_reading(run);
            }
            loop {
                let (_, cursor) = self.state()?.reading;
                let ask = |max_bytes| Ask::EarlierEvents {
                    run,
                    cursor,
                    max_bytes,
                };
                match self.ask::<Excerpt>(ask).await.0 {
                    Ok(excerpt) if excerpt.lines.is_empty() => break,
                    Ok(excerpt) => self.state()?.take_events(&excerpt),
                    Err(refusal) => break self.state()?.remark(&refusal.to_string()),
                }
                self.station.announce();
            }
        }
        self.state()?.begin_reading(self.contact.run);
        Some(())
    }

    async fn read_news(&mut self) -> Option<()> {
        loop {
            let (_, cursor) = self.state()?.reading;
            match self
                .ask::<News>(|max_bytes| Ask::News { cursor, max_bytes })
                .await
            {
                (Ok(news), took) => {
                    let (revocations, profile) = (news.revocations, news.profile);
                    self.state()?.take_news(news, took);
                    self.station.announce();
                    self.share_revocations(revocations).await;
                    self.refresh_profile(profile).await?;
                }
                (Err(refusal), _) => {
                    self.state()?.problem = Some(refusal.to_string());
                    self.station.announce();
                    tokio::time::sleep(RETRY_A_REFUSAL_AFTER).await;
                }
            }
        }
    }

    async fn refresh_profile(&mut self, fingerprint: u64) -> Option<()> {
        let is_known = wire::fingerprint(&wire::encode(&self.state()?.profile)) == fingerprint;
        if !is_known && let (Ok(Hello { profile, .. }), _) = self.ask(|_| Ask::Hello).await {
            self.state()?.profile = profile;
        }
        Some(())
    }

    /// Revocations spread from any member to any other that it meets.
    async fn share_revocations(&self, robots_fingerprint: u64) {
        let Some(identity) = self.contact.identity.clone() else {
            return;
        };
        if identity.revocations_fingerprint() != robots_fingerprint
            && let Ok(theirs) = self
                .contact
                .ask(
                    Ask::Revocations(identity.revocations()),
                    self.appetite.patience,
                )
                .await
        {
            tokio::task::spawn_blocking(move || identity.learn(theirs))
                .await
                .ok();
        }
    }
}
