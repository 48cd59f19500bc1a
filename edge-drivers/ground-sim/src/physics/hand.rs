//! Two parallel fingers, and what they close on.

use glam::{DAffine3, DQuat, DVec3};

use super::{Pose, Scene, Solid, base::RADIUS_M, chain::Joint, manipulator::Limb};
use crate::TICK_S;

/// The fingers' extent along the tool's x axis. The palm's face is at their root.
const FINGER_ROOT_M: f64 = -0.07;
const FINGER_TIP_M: f64 = 0.008;
const FINGER_RADIUS_M: f64 = 0.008;
const PALM_RADIUS_M: f64 = 0.015;
/// A grip on less of a thing's least width than this is on an edge or a curve, and squeezes it out.
const FIRM_SHARE: f64 = 0.9;
/// The fingers squeeze when they are told to be this much narrower than what they hold.
const SQUEEZE_M: f64 = 0.001;
/// Friction holds a load for so long after the squeeze ends.
const SLACK_S: f64 = 0.2;
/// A load that is going to slip does so once it has been moved this far.
const SLIPS_AFTER_M: f64 = 0.03;
/// How far from the fingers or the base a thing ends up that tumbles off them.
const TUMBLE_M: f64 = 0.1;

pub(crate) struct Load {
    pub thing: usize,
    /// The thing's own axes were the world's when it was picked up.
    pub tool_from_load: DAffine3,
    pub lattice: Vec<DVec3>,
    picked_at: DVec3,
    slack_s: f64,
}

#[derive(Default)]
pub(crate) struct Hand {
    pub gap_m: f64,
    pub speed_m_s: f64,
    /// The fingers press on something.
    pub is_stalled: bool,
    pub load: Option<Load>,
    /// The movable thing that the fingers close on, for as long as the hand touches it.
    pub handled: Option<usize>,
    pub will_slip: bool,
}

impl Hand {
    /// The palm and the fingers, in the tool's frame.
    pub fn limbs(&self, gripper: &Joint) -> [Limb; 3] {
        let palm_end = DVec3::new(
            FINGER_ROOT_M - PALM_RADIUS_M,
            gripper.range.end() / 2.0,
            0.0,
        );
        let finger = |side: f64| {
            let y = side * (self.gap_m / 2.0 + FINGER_RADIUS_M);
            let tip = DVec3::new(FINGER_TIP_M - FINGER_RADIUS_M, y, 0.0);
            (palm_end.with_y(y), tip, FINGER_RADIUS_M)
        };
        let palm = (palm_end.with_y(-palm_end.y), palm_end, PALM_RADIUS_M);
        [palm, finger(-1.0), finger(1.0)]
    }

    /// Moves the fingers for one tick. Returns the thing that they pinch, if it is not one to lift.
    pub fn work(
        &mut self,
        gripper: &Joint,
        wanted_m: f64,
        world_from_tool: DAffine3,
        base: Pose,
        scene: &mut Scene,
    ) -> Option<usize> {
        let before_m = self.gap_m;
        let free_m = gripper.follow(before_m, wanted_m, TICK_S);
        let mut pinched = None;
        if self.load.is_some() {
            self.carry(free_m, world_from_tool, base, scene);
        } else {
            pinched = self.close(free_m, world_from_tool, scene);
        }
        self.speed_m_s = (self.gap_m - before_m) / TICK_S;
        self.is_stalled = self.gap_m > free_m;
        pinched
    }

    fn close(
        &mut self,
        free_m: f64,
        world_from_tool: DAffine3,
        scene: &mut Scene,
    ) -> Option<usize> {
        let between = (free_m < self.gap_m).then(|| self.between(world_from_tool, scene));
        self.gap_m = free_m;
        let (index, [low_m, high_m]) = between.flatten()?;
        let thing = &mut scene.things[index];
        let outer_m = 2.0 * high_m.max(-low_m);
        let is_loose = thing.object.movable && thing.object.walk.is_none();
        self.handled = is_loose.then_some(index);
        if free_m >= outer_m {
            return None;
        }
        if !is_loose {
            self.gap_m = outer_m;
            return Some(index);
        }
        let width_m = high_m - low_m;
        self.gap_m = free_m.max(width_m);
        // The finger that touches first slides the thing towards the other.
        let half_m = self.gap_m / 2.0;
        let slide_m = (-half_m - low_m).max(0.0) + (half_m - high_m).min(0.0);
        thing.solid.centre += (world_from_tool.matrix3.y_axis * slide_m).with_z(0.0);
        let is_firm = width_m >= FIRM_SHARE * 2.0 * thing.solid.half_m.min_element();
        let is_squeezed = free_m <= width_m - SQUEEZE_M;
        if is_squeezed && !is_firm {
            let outwards = (thing.solid.centre - world_from_tool.translation).with_z(0.0);
            thing.solid.centre += outwards.normalize_or_zero() * (width_m - free_m).min(0.005);
        } else if is_squeezed {
            let world_from_load = DAffine3::from_translation(thing.solid.centre);
            self.load = Some(Load {
                thing: index,
                tool_from_load: world_from_tool.inverse() * world_from_load,
                lattice: thing.solid.lattice(),
                picked_at: thing.solid.centre,
                slack_s: 0.0,
            });
        }
        None
    }

    /// The thing that the fingers would meet first, and its extent across them.
    fn between(&self, world_from_tool: DAffine3, scene: &Scene) -> Option<(usize, [f64; 2])> {
        let reach_m = self.gap_m / 2.0 + FINGER_RADIUS_M;
        let near = scene.near(world_from_tool.translation.truncate(), 0.2);
        near.filter(|(_, thing)| thing.falling_m_s.is_none())
            .flat_map(|(index, thing)| thing.parts().map(move |part| (index, part)))
            .filter_map(|(index, part)| Some((index, extent(world_from_tool, part)?)))
            .filter(|(_, [low_m, high_m])| high_m.max(-low_m) <= reach_m)
            .max_by(|(_, a), (_, b)| a[1].max(-a[0]).total_cmp(&b[1].max(-b[0])))
    }

    fn carry(&mut self, free_m: f64, world_from_tool: DAffine3, base: Pose, scene: &mut Scene) {
        let Some(load) = &mut self.load else { return };
        let thing = &mut scene.things[load.thing];
        thing.solid.centre = (world_from_tool * load.tool_from_load).translation;
        let is_squeezed = free_m <= self.gap_m - SQUEEZE_M;
        load.slack_s = if is_squeezed {
            0.0
        } else {
            load.slack_s + TICK_S
        };
        let slips = self.will_slip && thing.solid.centre.distance(load.picked_at) > SLIPS_AFTER_M;
        if !slips && load.slack_s < SLACK_S && free_m < self.gap_m + SQUEEZE_M {
            return;
        }
        let clear_m = thing.solid.half_m.truncate().length() + TUMBLE_M;
        let mut from_base = thing.solid.centre.truncate() - base.position;
        if slips {
            self.will_slip = false;
            from_base += from_base.normalize_or_zero() * clear_m;
        }
        thing.solid.centre = (base.position + from_base).extend(thing.solid.centre.z);
        if thing.solid.distance_on_floor(base.position) < RADIUS_M {
            let beside = DVec3::new(0.0, RADIUS_M + clear_m, thing.solid.centre.z);
            thing.solid.centre = base.world_from_body().transform_point3(beside);
        }
        thing.falling_m_s = Some(0.0);
        self.load = None;
    }

    pub fn load_turn(&self, world_from_tool: DAffine3) -> DQuat {
        let turn = |load: &Load| DQuat::from_affine3(&(world_from_tool * load.tool_from_load));
        self.load.as_ref().map_or(DQuat::IDENTITY, turn)
    }
}

/// How far a solid extends along the tool's y axis, where the fingers' pads face it.
fn extent(world_from_tool: DAffine3, solid: Solid) -> Option<[f64; 2]> {
    const STEPS: u8 = 17;
    let along = (0..=STEPS).map(|step| {
        FINGER_ROOT_M + (FINGER_TIP_M - FINGER_ROOT_M) * f64::from(step) / f64::from(STEPS)
    });
    along
        .flat_map(|x| [-FINGER_RADIUS_M, 0.0, FINGER_RADIUS_M].map(|z| DVec3::new(x, 0.0, z)))
        .map(|pad| world_from_tool.transform_point3(pad))
        .filter_map(|pad| solid.crossing(pad, world_from_tool.matrix3.y_axis))
        .map(<[f64; 2]>::from)
        .reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
}
