//! The desk and the control rules, under a link that loses, repeats and reorders.

use std::collections::HashSet;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::control::Caller;
use super::desk::{Arrival, Desk};
use crate::{Handover, Nudge, Order, Refusal, wire};

type Verdict = Result<Option<Order>, Refusal>;

fn caller(name: &str) -> Caller {
    Caller {
        name: name.into(),
        seat: 1,
        public_key: Vec::new(),
        watch_only: name == "watcher",
    }
}

fn say(text: &str) -> Order {
    Order::Say { text: text.into() }
}

fn arrival(name: &str, id: u64, issued: Duration, order: Order) -> Arrival {
    let stops =
        order == Order::Stop || matches!(&order, Order::Say { text } if text.starts_with("stop"));
    Arrival {
        caller: caller(name),
        id,
        issued,
        order,
        stops,
    }
}

struct Bench {
    desk: Desk<Verdict>,
    now: Duration,
}

impl Bench {
    fn new() -> Self {
        Self {
            desk: Desk::new(),
            now: Duration::from_secs(100),
        }
    }

    /// An order that spent `delay_ms` on its way.
    fn late(&mut self, name: &str, order: Order, delay_ms: u64) -> Verdict {
        self.now += Duration::from_millis(1);
        self.desk.controller.hear(self.now, &caller(name));
        let issued = self.now - Duration::from_millis(delay_ms);
        let arrival = arrival(name, self.now.as_millis() as u64, issued, order);
        self.desk.receive(self.now, arrival, |_, verdict| verdict)
    }

    fn send(&mut self, name: &str, order: Order) -> Verdict {
        self.late(name, order, 0)
    }

    fn holder(&self) -> Option<String> {
        self.desk
            .controller
            .as_seen_by(self.now, &caller("watcher"))
            .holder
    }
}

#[test]
fn no_order_takes_effect_twice_late_after_a_stop_or_without_control() {
    let (mut carried_out, mut refusals) = (0, HashSet::new());
    for seed in 0..200 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let orders = [
            Order::Stop,
            Order::Resume,
            Order::Land,
            say("fly"),
            Order::Control(Handover::Seize),
        ];
        let mut copies = Vec::new();
        for id in 0..60 {
            let issued = Duration::from_millis(random.random_range(0..200_000));
            let name = ["ada", "ada", "bo", "watcher"].choose(&mut random).unwrap();
            let order = arrival(
                name,
                id,
                issued,
                orders.choose(&mut random).unwrap().clone(),
            );
            for _ in 0..random.random_range(0..5) {
                let longest_ms = *[50, 5000, 150_000].choose(&mut random).unwrap();
                copies.push((
                    issued + Duration::from_millis(random.random_range(0..longest_ms)),
                    order.clone(),
                ));
            }
        }
        copies.sort_by_key(|(at, _)| *at);

        let (mut desk, mut done, mut stops) = (Desk::new(), HashSet::new(), Vec::new());
        let mut refused = HashSet::new();
        for (now, copy) in copies {
            let Arrival {
                id, issued, caller, ..
            } = copy.clone();
            let is_timely_stop = copy.stops && now - issued <= wire::STOP_LIFETIME;
            let answer: Verdict = desk.receive(now, copy, |controller, verdict| {
                if let Ok(Some(order)) = &verdict {
                    assert!(done.insert(id) && !refused.contains(&id), "seed {seed}");
                    assert!(now - issued <= wire::lifetime(order), "seed {seed}");
                    if *order == Order::Stop {
                        stops.push((caller.clone(), issued, now));
                    } else {
                        for (stopper, given, arrived) in &stops {
                            let stopped_at = if *stopper == caller { given } else { arrived };
                            assert!(issued >= *stopped_at, "seed {seed}");
                        }
                        assert!(
                            controller.holds(&caller) && !caller.watch_only,
                            "seed {seed}"
                        );
                    }
                    carried_out += 1;
                }
                verdict
            });
            assert!(answer.is_ok() || !is_timely_stop, "seed {seed}");
            if let Err(refusal) = answer {
                assert!(
                    !done.contains(&id) || now - issued > 2 * wire::STOP_LIFETIME,
                    "seed {seed}"
                );
                refused.insert(id);
                refusals.insert(std::mem::discriminant(&refusal));
            }
        }
    }
    assert!(
        carried_out > 2000 && refusals.len() == 4,
        "{carried_out} {refusals:?}"
    );
}

#[test]
fn control_changes_hands_only_when_someone_says_so() {
    let mut bench = Bench::new();
    let not_in_control = |holder: &str| {
        Err(Refusal::NotInControl {
            holder: holder.into(),
        })
    };
    assert_eq!(bench.send("ada", say("fly")), Ok(Some(say("fly"))));
    assert_eq!(bench.send("bo", Order::Land), not_in_control("ada"));
    for (answer, holder) in [(Handover::Deny, "ada"), (Handover::Grant, "bo")] {
        bench.send("bo", Order::Control(Handover::Request)).unwrap();
        assert_eq!(
            bench.send("bo", Order::Control(Handover::Grant)),
            not_in_control("ada")
        );
        bench.send("ada", Order::Control(answer)).unwrap();
        assert_eq!(bench.holder().unwrap(), holder);
    }

    bench.now += Duration::from_secs(6);
    assert!(!bench.desk.controller.ground_link_is_up(bench.now));
    assert_eq!(bench.send("ada", Order::Land), not_in_control("bo"));
    bench
        .send("ada", Order::Control(Handover::Request))
        .unwrap();
    assert!(bench.holder().unwrap() == "ada" && bench.desk.controller.ground_link_is_up(bench.now));
    assert_eq!(
        bench.send("watcher", Order::Control(Handover::Seize)),
        Err(Refusal::WatchOnly)
    );
    bench.send("bo", Order::Control(Handover::Seize)).unwrap();
    assert_eq!(
        bench.desk.controller.notes.last().unwrap(),
        "bo seizes control from ada."
    );
}

#[test]
fn closing_the_station_loses_the_ground_link_and_letting_go_does_not() {
    let mut bench = Bench::new();
    bench.send("ada", say("fly")).unwrap();
    bench.desk.controller.leave(&caller("ada"));
    assert!(bench.holder().is_none() && !bench.desk.controller.ground_link_is_up(bench.now));
    bench.send("bo", say("fly")).unwrap();
    bench.send("bo", Order::Control(Handover::Release)).unwrap();
    assert!(bench.holder().is_none() && bench.desk.controller.ground_link_is_up(bench.now * 2));
}

#[test]
fn what_follows_a_stop_in_a_line_needs_control() {
    let mut bench = Bench::new();
    let line = say("stop and land");
    assert_eq!(bench.send("bo", line.clone()), Ok(Some(line.clone())));
    bench.send("ada", say("fly")).unwrap();
    for name in ["bo", "watcher"] {
        assert_eq!(bench.send(name, line.clone()), Ok(Some(Order::Stop)));
    }
    assert_eq!(bench.send("ada", line.clone()), Ok(Some(line.clone())));
    assert_eq!(bench.late("ada", line, 15_000), Ok(Some(Order::Stop)));
}

#[test]
fn only_the_station_that_sent_a_stop_can_follow_it_before_it_arrives() {
    let mut bench = Bench::new();
    let overtaken = Err(Refusal::Overtaken);
    bench.late("ada", Order::Stop, 500).unwrap();
    assert_eq!(bench.late("ada", Order::Land, 600), overtaken);
    assert_eq!(bench.late("bo", Order::Land, 400), overtaken);
    assert_eq!(bench.late("ada", Order::Land, 400), Ok(Some(Order::Land)));

    bench.send("bo", Order::Stop).unwrap();
    bench.late("ada", Order::Stop, 300).unwrap();
    assert_eq!(bench.late("ada", Order::Land, 200), overtaken);
}

#[test]
fn a_nudge_that_is_late_or_behind_its_release_moves_nothing() {
    let mut bench = Bench::new();
    let forward = |forward| {
        Order::Nudge(Nudge {
            forward,
            ..Nudge::default()
        })
    };
    assert_eq!(bench.late("ada", forward(1.0), 600), Err(Refusal::Expired));
    assert!(bench.late("ada", forward(0.0), 600).is_ok());
    assert!(bench.send("ada", forward(0.0)).is_ok());
    assert_eq!(
        bench.late("ada", forward(1.0), 100),
        Err(Refusal::Overtaken)
    );
    assert!(
        bench.send("ada", forward(f32::NAN)).is_err() && bench.send("ada", forward(1.5)).is_err()
    );
}

#[test]
fn a_flood_of_orders_is_refused_and_a_stop_still_gets_through() {
    let mut bench = Bench::new();
    let taken = (0..3100)
        .filter(|_| bench.send("ada", Order::Land).is_ok())
        .count();
    assert_eq!(taken, 3000);
    assert_eq!(bench.send("bo", Order::Stop), Ok(Some(Order::Stop)));
}
