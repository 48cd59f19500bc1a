//! One robot among the world's things, moved a tick at a time.

use leo_sim::{GroundRobot, Object};
use rand_chacha::ChaCha8Rng;

use super::{
    Base, Battery, Manipulator, Pose, Scene, Twist,
    contact::{Collisions, Contacts},
};

pub(crate) struct Body {
    pub base: Base,
    pub arm: Option<Manipulator>,
    pub battery: Battery,
    pub scene: Scene,
    pub collisions: Collisions,
    rng: ChaCha8Rng,
}

impl Body {
    pub fn new(robot: GroundRobot, start: Pose, objects: &[Object], rng: ChaCha8Rng) -> Self {
        Self {
            base: Base::new(robot, start),
            arm: (robot == GroundRobot::Car).then(Manipulator::new),
            battery: Battery::FULL,
            scene: Scene::new(objects),
            collisions: Collisions::default(),
            rng,
        }
    }

    /// Such as `the base touched chair-1`.
    pub fn touch(&self) -> Option<String> {
        self.contacts_at(self.base.pose).describe(&self.scene)
    }

    /// Lets things walk and fall, which they do whatever is in their way.
    pub fn move_things(&mut self, now_s: f64) {
        self.scene.advance_to(now_s);
        let contacts = self.contacts_at(self.base.pose);
        self.collisions.note(&contacts, &self.scene, now_s);
        if let Some(arm) = self.arm.as_mut().filter(|_| !contacts.touches_handled) {
            arm.hand.handled = None;
        }
    }

    pub fn move_base(&mut self, command: Twist, is_stuck: bool, now_s: f64) {
        self.base.drive(command, &mut self.rng);
        let is_driven = self.base.twist != Twist::ZERO;
        self.battery.drain(is_driven);
        if !is_driven {
            return;
        }
        if is_stuck || self.is_blocked(&self.contacts_at(self.base.next_pose()), now_s) {
            self.base.stall();
        } else {
            self.base.go_on(&mut self.rng);
        }
    }

    pub fn move_arm(&mut self, wanted_rad: &[f64], wanted_gap_m: f64, now_s: f64) {
        let Some(arm) = &self.arm else { return };
        let (pose, mut angles_rad) = (self.base.pose, arm.towards(wanted_rad));
        if angles_rad != arm.angles_rad {
            let after = Contacts::find(&self.scene, pose, Some((arm, &arm.shape_at(&angles_rad))));
            let as_they_are = arm.angles_rad.clone();
            if self.is_blocked(&after, now_s) {
                angles_rad = as_they_are;
            }
        }
        let Some(arm) = &mut self.arm else { return };
        arm.move_to(angles_rad);
        let world_from_tool = pose.world_from_body() * arm.shape().body_from_tool;
        let (gripper, scene) = (&arm.chain.gripper, &mut self.scene);
        if let Some(thing) = arm
            .hand
            .work(gripper, wanted_gap_m, world_from_tool, pose, scene)
        {
            self.collisions
                .note(&Contacts::pinching(thing), scene, now_s);
        }
    }

    /// Counts the collision, if the move that would make these contacts is one.
    fn is_blocked(&mut self, after: &Contacts, now_s: f64) -> bool {
        self.collisions.note(after, &self.scene, now_s);
        !after.is_empty() && after.are_deeper_than(&self.contacts_at(self.base.pose))
    }

    fn contacts_at(&self, pose: Pose) -> Contacts {
        let shape = self.arm.as_ref().map(Manipulator::shape);
        Contacts::find(&self.scene, pose, self.arm.as_ref().zip(shape.as_ref()))
    }
}
