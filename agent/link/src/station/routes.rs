//! One Zenoh session for each address, and the robots that come and go on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use zenoh::Session;
use zenoh::sample::SampleKind;

use super::contact::Contact;
use super::{Shared, follow};
use crate::keys::Identity;
use crate::{Address, LocalRobot, local, lock, transport, wire};

const LOOK_FOR_LOCAL_EVERY: Duration = Duration::from_millis(250);
const MAX_CONTACTS: usize = 1000;

/// Takes back what a route has added, however its task ends.
struct Route {
    station: Arc<Shared>,
    address: Address,
    session: Option<Session>,
}

impl Drop for Route {
    fn drop(&mut self) {
        lock(&self.station.troubles).remove(&self.address);
        if let Some(session) = self.session.take() {
            for contact in lock(&self.station.contacts).values() {
                contact
                    .routes
                    .send_modify(|routes| routes.retain(|route| route.zid() != session.zid()));
            }
            self.station
                .runtime
                .spawn(async move { session.close().await.ok() });
        }
        self.station.announce();
    }
}

impl Route {
    fn complain(&self, trouble: String) {
        let before = lock(&self.station.troubles).insert(self.address.clone(), trouble.clone());
        if before != Some(trouble) {
            self.station.announce();
        }
    }
}

pub(super) async fn keep(station: Arc<Shared>, address: Address, identity: Option<Arc<Identity>>) {
    let mut route = Route {
        station: Arc::clone(&station),
        address,
        session: None,
    };
    let key = identity.as_ref().map(|identity| &identity.key);
    let session = transport::dial(&route.address, key, |trouble| route.complain(trouble)).await;
    route.session = Some(session.clone());
    lock(&station.troubles).remove(&route.address);
    let tokens = session
        .liveliness()
        .declare_subscriber(wire::ALL_ROBOTS)
        .history(true);
    let tokens = match tokens.await {
        Ok(tokens) => tokens,
        Err(cause) => {
            return tracing::warn!("cannot look for robots at {}: {cause}", route.address);
        }
    };
    let own_key = key
        .map(|key| key.badge.public_key.clone())
        .unwrap_or_default();
    while let Ok(token) = tokens.recv_async().await {
        let Some((name, run)) = wire::parse_robot_key(token.key_expr().as_str()) else {
            continue;
        };
        let is_alive = token.kind() == SampleKind::Put;
        let index = (token.key_expr().to_string(), own_key.clone());
        let mut contacts = lock(&station.contacts);
        if is_alive && !contacts.contains_key(&index) && contacts.len() < MAX_CONTACTS {
            let contact = Arc::new(Contact::new(&station, name, run, identity.clone()));
            contact.routes.send_replace(vec![session.clone()]);
            contacts.insert(index.clone(), Arc::clone(&contact));
            station.spawn(follow::follow(Arc::clone(&station), contact, index));
        } else if let Some(contact) = contacts.get(&index) {
            contact.routes.send_modify(|routes| {
                routes.retain(|route| route.zid() != session.zid());
                routes.extend(is_alive.then(|| session.clone()));
            });
        }
        station.announce();
    }
}

/// A paired robot on this machine is reached with the station's key if that is of its fleet, and
/// otherwise with the robot's own.
pub(super) async fn keep_local(station: Arc<Shared>, robot: LocalRobot) {
    let identity = match robot
        .key
        .map(|path| Identity::load(&path, &station.home))
        .transpose()
    {
        Ok(identity) => identity,
        Err(cause) => {
            return tracing::warn!("cannot reach the robot at {}: {cause}", robot.address);
        }
    };
    let identity = identity.map(|robots| {
        let is_of_its_fleet = |own: &Arc<Identity>| own.key.fleet == robots.key.fleet;
        station
            .identity
            .clone()
            .filter(is_of_its_fleet)
            .unwrap_or_else(|| Arc::new(robots))
    });
    keep(station, robot.address, identity).await;
}

pub(super) async fn find_local(station: Arc<Shared>) {
    let (mut tasks, mut followed) = (JoinSet::new(), HashMap::new());
    loop {
        let home = station.home.clone();
        let running = tokio::task::spawn_blocking(move || local::running(&home));
        let running = running.await.unwrap_or_default();
        for (_, task) in followed.extract_if(|robot, _| !running.contains(robot)) {
            tokio::task::AbortHandle::abort(&task);
        }
        while tasks.try_join_next().is_some() {}
        for robot in running {
            let keep = || tasks.spawn(keep_local(Arc::clone(&station), robot.clone()));
            followed.entry(robot.clone()).or_insert_with(keep);
        }
        tokio::time::sleep(LOOK_FOR_LOCAL_EVERY).await;
    }
}
