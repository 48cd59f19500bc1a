use leo_ros_bridge::{
    Announcement, Bridge, CYCLONE_DDS, Error, FAST_DDS, Goal, GoalState, GoalStatus, Role, StandIn,
};
use zenoh::handlers::FifoChannelHandler;
use zenoh::query::{Query, Queryable};
use zenoh::{Session, Wait};

use crate::{LIMIT, cdr, eventually};

pub const TYPE: &str = "nav2_msgs/action/NavigateToPose";

/// An action server at `/go` that the test plays by hand.
pub struct Server {
    robot: StandIn,
    announcement: Option<Announcement>,
    services: [Queryable<FifoChannelHandler<Query>>; 3],
}

#[derive(Clone, Copy)]
pub enum Service {
    Goal,
    Result,
    Cancel,
}

impl Server {
    pub fn new(session: &Session, vendor: &str) -> Self {
        let serve = |name| {
            session
                .declare_queryable(format!("go/_action/{name}"))
                .wait()
                .unwrap()
        };
        let services = ["send_goal", "get_result", "cancel_goal"].map(serve);
        let mut server = Self {
            robot: StandIn::new(session).unwrap(),
            announcement: None,
            services,
        };
        server.restart(vendor);
        server
    }

    /// The graph never lacks a server meanwhile.
    pub fn restart(&mut self, vendor: &str) {
        self.announcement = Some(
            self.robot
                .announce_on(vendor, Role::ActionServer, "/go", TYPE)
                .unwrap(),
        );
    }

    pub fn take(&self, service: Service) -> Option<Request> {
        self.services[service as usize]
            .try_recv()
            .unwrap()
            .map(Request)
    }

    pub fn await_request(&self, service: Service) -> Request {
        eventually(|| self.take(service))
    }
}

pub struct Request(Query);

impl Request {
    pub fn body(&self) -> Vec<u8> {
        self.0.payload().unwrap().to_bytes()[4..].to_vec()
    }

    pub fn answer(self, body: &[u8]) {
        self.0.reply(self.0.key_expr(), cdr(body)).wait().unwrap();
    }

    pub fn agree_to_cancel(self) {
        let body = [&[0, 0, 0, 0, 1, 0, 0, 0], &self.body()[..]].concat();
        self.answer(&body);
    }
}

pub fn send(bridge: &Bridge) -> Goal {
    bridge
        .action("/go", TYPE)
        .unwrap()
        .send(&cdr(&[7]), LIMIT)
        .unwrap()
}

#[test]
fn a_goal_has_feedback_a_status_and_a_result() {
    let (bridge, session) = Bridge::private();
    let server = Server::new(&session, CYCLONE_DDS);
    let goal = send(&bridge);
    assert_eq!(goal.poll(), GoalState::Pending);
    let request = server.take(Service::Goal).unwrap();
    let mut uuid = request.body();
    assert_eq!(uuid.split_off(16), [7]);
    request.answer(&[1]);
    assert_eq!(goal.poll(), GoalState::Accepted);

    let publish = |topic, parts: &[&[u8]]| {
        session
            .put(format!("go/_action/{topic}"), cdr(&parts.concat()))
            .wait()
            .unwrap()
    };
    publish("feedback", &[&uuid, &[3]]);
    publish("feedback", &[&[9; 16], &[4]]);
    publish("feedback", &[&uuid[..5]]);
    assert_eq!(
        (goal.take_feedback(), goal.take_feedback()),
        (Some(cdr(&[3])), None)
    );
    publish(
        "status",
        &[&[2, 0, 0, 0], &[9; 24], &[6, 0, 0, 0], &uuid, &[0; 8], &[2]],
    );
    assert_eq!(goal.status(), GoalStatus::Executing);

    let request = server.take(Service::Result).unwrap();
    assert_eq!(request.body(), uuid);
    request.answer(&[4, 0, 8]);
    let (status, reply) = (GoalStatus::Succeeded, cdr(&[4, 0, 8]));
    assert_eq!(goal.poll(), GoalState::Ended { status, reply });
    drop(goal);
    assert!(server.take(Service::Cancel).is_none());
}

#[test]
fn a_cancellation_before_acceptance_is_repeated_until_the_server_agrees() {
    let (bridge, session) = Bridge::private();
    let server = Server::new(&session, CYCLONE_DDS);
    let goal = send(&bridge);
    let request = server.take(Service::Goal).unwrap();
    goal.cancel();
    let early = server.take(Service::Cancel).unwrap();
    assert_eq!(early.body(), [&request.body()[..16], &[0; 8]].concat());
    request.answer(&[1]);
    early.answer(&[2, 0, 0, 0, 0, 0, 0, 0]);
    goal.poll();
    server.take(Service::Cancel).unwrap().answer(&[0; 8]);
    goal.poll();
    assert!(goal.cancel_refused());
    server.take(Service::Cancel).unwrap().agree_to_cancel();
    goal.poll();
    assert!(!goal.cancel_refused() && server.take(Service::Cancel).is_none());
}

#[test]
fn a_dropped_goal_is_cancelled_and_a_kept_one_is_not() {
    let (bridge, session) = Bridge::private();
    let server = Server::new(&session, CYCLONE_DDS);
    let kept = send(&bridge);
    kept.keep();
    drop(server.take(Service::Goal));
    assert!(matches!(kept.poll(), GoalState::Failed(_)));
    send(&bridge).keep();
    assert!(server.take(Service::Cancel).is_none());
    drop(send(&bridge));
    assert!(server.take(Service::Cancel).is_some());
}

#[test]
fn a_goal_may_be_refused_or_rejected() {
    let (bridge, session) = Bridge::private();
    let mut server = Server::new(&session, FAST_DDS);
    assert!(matches!(
        send(&bridge).poll(),
        GoalState::Failed(Error::Middleware(_))
    ));
    assert!(server.services.iter().all(|service| service.is_empty()));

    server.restart(CYCLONE_DDS);
    let other_type = bridge
        .action("/go", "a/action/B")
        .unwrap()
        .send(&cdr(&[7]), LIMIT);
    assert!(matches!(other_type, Err(Error::Missing(_))));
    let goal = send(&bridge);
    server.take(Service::Goal).unwrap().answer(&[0]);
    assert_eq!(goal.poll(), GoalState::Rejected);
}

#[test]
fn a_goal_fails_when_its_server_goes_and_its_successor_hears_nothing() {
    let (bridge, session) = Bridge::private();
    let mut server = Server::new(&session, CYCLONE_DDS);
    let goal = send(&bridge);
    server.take(Service::Goal).unwrap().answer(&[1]);
    assert_eq!(goal.poll(), GoalState::Accepted);
    server.announcement = None;
    assert!(matches!(goal.poll(), GoalState::Failed(Error::NoAnswer(_))));
    server.restart(FAST_DDS);
    goal.cancel();
    assert!(server.take(Service::Cancel).is_none());
}
