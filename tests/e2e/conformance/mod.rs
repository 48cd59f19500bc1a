//! One suite for every robot, and then what only ground robots can do.

#[allow(dead_code)]
#[path = "../../../models/detect/tests/support/mod.rs"]
pub mod checkpoint;
mod ground;
mod over_zenoh;
mod robot;
mod suite;

use robot::Robot;

macro_rules! conform {
    ($($name:ident: $robot:ident,)*) => {$(
        mod $name {
            conform!($robot: reach stop stale_data fence link_loss cancel takeover);
        }
    )*};
    ($robot:ident: $($case:ident)*) => {$(
        #[test]
        fn $case() {
            super::suite::$case(super::Robot::$robot);
        }
    )*};
}

conform! {
    px4: Px4,
    ardupilot: ArduPilot,
    car: Car,
    car_by_nav2: CarByNav2,
    go2: Go2,
    quadruped: Quadruped,
}
