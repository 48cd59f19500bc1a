use leo_ros_bridge::{Bridge, CYCLONE_DDS, Error, FAST_DDS, Role, StandIn};
use zenoh::Wait;

use crate::{LIMIT, cdr};

const TRIGGER: &str = "std_srvs/srv/Trigger";

#[test]
fn every_call_is_judged_by_the_servers_of_that_moment() {
    let (bridge, session) = Bridge::private();
    let robot = StandIn::new(&session).unwrap();
    let requests = session.declare_queryable("beep").wait().unwrap();
    let serve = |vendor| {
        robot
            .announce_on(vendor, Role::ServiceServer, "/beep", TRIGGER)
            .unwrap()
    };
    let call = || bridge.call("/beep", cdr(&[1]), LIMIT);
    let assert_refused = |middleware: &str| {
        let Some(Err(Error::Middleware(text))) = call().unwrap().poll() else {
            panic!("not refused")
        };
        assert!(
            text.contains(middleware) && text.contains("RMW_IMPLEMENTATION=rmw_cyclonedds_cpp")
        );
        let check = bridge.check_server("/beep", Role::ServiceServer).unwrap();
        assert_eq!(check.poll(), Some(Err(Error::Middleware(text))));
        assert!(requests.is_empty());
    };
    assert!(matches!(call(), Err(Error::Missing(_))));

    let cyclone = serve(CYCLONE_DDS);
    let pending = call().unwrap();
    assert_eq!(pending.poll(), None);
    let request = requests.try_recv().unwrap().unwrap();
    assert_eq!(request.payload().unwrap().to_bytes(), cdr(&[1]));
    request.reply("beep", cdr(&[2])).wait().unwrap();
    assert_eq!(pending.poll(), Some(Ok(cdr(&[2]))));

    let fast = serve(FAST_DDS);
    assert_refused("Fast DDS");
    drop((cyclone, fast));
    let other = serve("0101");
    assert_refused("other than Cyclone");
    drop(other);

    // One bridge vouches for its server, and another says nothing about its own.
    let _cyclone = serve(CYCLONE_DDS);
    let silent = session
        .liveliness()
        .declare_token("@/b2/@ros2_lv/SS/beep/std_srvs§srv§Trigger");
    let _silent = silent.wait().unwrap();
    assert_refused("did not say");
}

#[test]
fn a_call_that_is_dropped_during_the_check_is_never_sent() {
    let (bridge, session) = crate::running::connected();
    let requests = session.declare_queryable("beep").wait().unwrap();
    let key = "@/a1/ros2/dds/0110/reader/0110/rq/beepRequest";
    let admin = session.declare_queryable(key).wait().unwrap();
    let token = session
        .liveliness()
        .declare_token("@/a1/@ros2_lv/SS/beep/a§srv§B");
    let _token = token.wait().unwrap();
    let call = |value| crate::eventually(|| bridge.call("/beep", cdr(&[value]), LIMIT).ok());
    let vouch = |inquiry: zenoh::query::Query| inquiry.reply(key, "{}").wait().unwrap();

    let dropped = call(1);
    let inquiry = admin.recv().unwrap();
    drop(dropped);
    vouch(inquiry);
    let _kept = call(2);
    vouch(admin.recv().unwrap());
    assert_eq!(
        requests.recv().unwrap().payload().unwrap().to_bytes(),
        cdr(&[2])
    );
}

#[test]
fn a_server_that_drops_the_request_is_reported() {
    let (bridge, session) = Bridge::private();
    let robot = StandIn::new(&session).unwrap();
    let _server = robot
        .announce(Role::ServiceServer, "/beep", TRIGGER)
        .unwrap();
    let _requests = session
        .declare_queryable("beep")
        .callback(drop)
        .wait()
        .unwrap();
    let pending = bridge.call("/beep", cdr(&[0]), LIMIT).unwrap();
    assert!(matches!(pending.poll(), Some(Err(Error::NoAnswer(_)))));
    assert!(matches!(
        bridge.call("/beep", vec![9], LIMIT),
        Err(Error::Invalid(_))
    ));
}
