//! What a mission needs beyond an aircraft over empty ground, which is all that a SITL has.

use leo_sim::World;
use serde::Serialize;

use super::{Expected, Fact, Leeway, Mission, Order, RobotKind, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    GroundRobot,
    Payload,
    Faults,
    Objects,
    Camera,
    TrueBattery,
}

impl Need {
    pub fn describe(self) -> &'static str {
        match self {
            Self::GroundRobot => "a ground robot",
            Self::Payload => "a payload",
            Self::Faults => "faults",
            Self::Objects => "objects or a world",
            Self::Camera => "a camera",
            Self::TrueBattery => "the battery's true charge",
        }
    }
}

impl Mission {
    /// The first, if it has any. No order can refer to `extras`, so they are not a need.
    pub fn need(&self) -> Option<Need> {
        let world = &self.base_world;
        let has_things = !self.layout.is_empty() || !self.objects.is_empty();
        let asks_battery = |order: &Order| order.tells.contains(&Fact::Battery);
        let needs = [
            (Need::GroundRobot, self.robot != RobotKind::Uav),
            (
                Need::Payload,
                self.payload.is_some() || world.payload.is_some(),
            ),
            (
                Need::Faults,
                !self.faults.is_empty() || !world.faults.is_empty(),
            ),
            (Need::Objects, has_things || *world != World::default()),
            (Need::Camera, self.orders.iter().any(Order::needs_sight)),
            (Need::TrueBattery, self.orders.iter().any(asks_battery)),
        ];
        needs
            .into_iter()
            .find_map(|(need, has)| has.then_some(need))
    }
}

impl Order {
    fn needs_sight(&self) -> bool {
        use Fact::{Count, Everything, View, Whether};
        let is_seen = |fact: &Fact| matches!(fact, View | Everything | Count(_) | Whether(_));
        // With room to move and nowhere to go, it is to look for something.
        let only_looks = self.motion != Leeway::None
            && self.steps().next().is_none()
            && self.outcome != Expected::Declined;
        only_looks || self.tells.iter().any(is_seen) || self.steps().any(|s| *s == Step::Sweep)
    }
}
