//! Whether a move keeps within the joint limits, and clear of everything.

use std::f64::consts::TAU;
use std::fmt;

use glam::{DAffine3, DVec3};

use crate::shape::{Ball, Part, Shape};
use crate::workspace::Solid;
use crate::{Arm, Block, Joints, Workspace};

/// Between two checked positions, a ball can come this much nearer than allowed and no more.
/// Every margin below is at least as large.
const UNSEEN_M: f64 = 0.004;
const LINK_MARGIN_M: f64 = 0.008;
/// Plans keep this much more room than the gate asks for, so that it accepts them from where the
/// arm has really stopped.
pub(crate) const PLAN_MARGIN_M: f64 = 0.006;
/// A part that starts too near may waver by this much on its way out.
const WAVER_M: f64 = 0.002;
/// The hand may touch a thing that it could hold, in a move that starts or ends this close to it.
const HANDLING_M: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hazard<'a> {
    Floor,
    Base,
    Itself,
    Thing(&'a str),
    /// With the distance to keep.
    Person(&'a str, f64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Contact<'a> {
    pub part: Part,
    pub hazard: Hazard<'a>,
}

impl fmt::Display for Contact<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = match self.part {
            Part::Root | Part::Link => "the arm",
            Part::Palm | Part::Finger => "the gripper",
            Part::Cargo => "what the gripper holds",
        };
        match self.hazard {
            Hazard::Floor => write!(out, "{part} would hit the floor"),
            Hazard::Base => write!(out, "{part} would hit the robot's base"),
            Hazard::Itself => write!(out, "{part} would hit the arm"),
            Hazard::Thing(name) => write!(out, "{part} would hit {name}"),
            Hazard::Person(name, distance_m) => {
                write!(out, "{part} would come within {distance_m} m of {name}")
            }
        }
    }
}

/// Who has to keep clear of an obstacle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    Everything,
    /// The hand and the wrist are at work on it.
    LinksOnly,
    /// The fingers go around it, and the palm and the wrist need only not touch it.
    BetweenFingers,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Obstacle<'a> {
    pub hazard: Hazard<'a>,
    /// In the world.
    pub solid: Solid,
    pub rule: Rule,
}

/// The arm, as it is shaped just now, among what it must keep clear of.
#[derive(Clone)]
pub(crate) struct Scene<'a> {
    pub arm: &'a Arm,
    pub shape: &'a Shape,
    pub world_from_body: DAffine3,
    pub obstacles: Vec<Obstacle<'a>>,
    pub extra_margin_m: f64,
}

/// The floor, the base and the arm itself come before the obstacles in each ball's row of gaps.
const OWN_HAZARDS: [Hazard<'static>; 3] = [Hazard::Floor, Hazard::Base, Hazard::Itself];

impl<'a> Scene<'a> {
    pub fn empty(arm: &'a Arm, extra_margin_m: f64) -> Self {
        Self {
            arm,
            shape: &arm.shape,
            world_from_body: DAffine3::IDENTITY,
            obstacles: Vec::new(),
            extra_margin_m,
        }
    }

    /// Leaves out what is too far for the arm to get near with `cargo_m` sticking out of its hand.
    pub fn new(arm: &'a Arm, workspace: &'a Workspace, extra_margin_m: f64, cargo_m: f64) -> Self {
        let mount = workspace
            .world_from_body
            .transform_point3(arm.chain.mount());
        let hand_m = arm.config.gripper_opening_m + arm.config.finger_length_m;
        let range_m = arm.chain.length_m() + arm.config.link_radius_m + hand_m + cargo_m;
        let keep_m = workspace.person_distance_m.max(0.0);
        let people =
            (workspace.people.iter()).map(|p| (p, Hazard::Person(&p.name, keep_m), keep_m));
        let things = (workspace.things.iter()).map(|t| (t, Hazard::Thing(&t.name), 0.0));
        let obstacles = people
            .chain(things)
            .filter(|(block, _, keep_m)| block.solid().distance_m(mount) < range_m + keep_m)
            .map(|(block, hazard, _)| Obstacle {
                hazard,
                solid: block.solid(),
                rule: Rule::Everything,
            });
        Self {
            world_from_body: workspace.world_from_body,
            obstacles: obstacles.collect(),
            ..Self::empty(arm, extra_margin_m)
        }
    }

    /// Lets the hand touch the small things that it is beside at either end of a move.
    pub fn handling(mut self, from: &Joints, to: &Joints) -> Self {
        let tools = [from, to].map(|end| {
            self.world_from_body
                .transform_point3(self.arm.body_from_tool(end).translation)
        });
        for obstacle in &mut self.obstacles {
            let Obstacle { hazard, solid, .. } = *obstacle;
            if matches!(hazard, Hazard::Thing(_))
                && self.arm.could_hold(solid.half_size_m * 2.0)
                && tools.iter().any(|&at| solid.distance_m(at) < HANDLING_M)
            {
                obstacle.rule = Rule::LinksOnly;
            }
        }
        self
    }

    pub fn with(&self, block: &'a Block, rule: Rule) -> Self {
        let mut scene = self.clone();
        scene.obstacles.push(Obstacle {
            hazard: Hazard::Thing(&block.name),
            solid: block.rounded(),
            rule,
        });
        scene
    }

    fn row_length(&self) -> usize {
        OWN_HAZARDS.len() + self.obstacles.len()
    }

    fn place(&self, positions: &Joints, centres: &mut Vec<DVec3>) {
        let (chain, balls) = (&self.arm.chain, &self.shape.balls);
        let frames = chain.frames(positions);
        centres.clear();
        centres.extend(balls.iter().map(|b| b.centre(chain, positions, &frames)));
    }

    /// One ball's room to spare from each hazard in turn. Negative is too near.
    fn gaps_m(&self, index: usize, centres: &[DVec3]) -> impl Iterator<Item = f64> {
        let (ball, centre) = (&self.shape.balls[index], centres[index]);
        let keep_m = ball.radius_m + self.margin_m(ball);
        let nearest_link_m = || {
            let inner = centres[..self.shape.inner_count].iter();
            let squares = inner.map(|other| other.distance_squared(centre));
            squares.fold(f64::INFINITY, f64::min).sqrt() - self.arm.config.link_radius_m
        };
        let base_m = self.arm.base().distance_m(centre);
        let own_m = match ball.part {
            Part::Root => [f64::INFINITY; 3],
            Part::Link => [centre.z, base_m, f64::INFINITY],
            _ => [centre.z, base_m, nearest_link_m()],
        };

        let is_of_hand = index >= self.shape.inner_count;
        let in_world = self.world_from_body.transform_point3(centre);
        let others_m = self.obstacles.iter().map(move |obstacle| {
            let distance_m = obstacle.solid.distance_m(in_world);
            match (obstacle.hazard, obstacle.rule, ball.part) {
                (Hazard::Person(_, away_m), ..) => distance_m - keep_m - away_m,
                (_, Rule::BetweenFingers, Part::Finger) => f64::INFINITY,
                (_, Rule::BetweenFingers, _) if is_of_hand => distance_m - ball.radius_m,
                (_, Rule::LinksOnly, _) if is_of_hand => f64::INFINITY,
                _ => distance_m - keep_m,
            }
        });
        own_m.map(|m| m - keep_m).into_iter().chain(others_m)
    }

    /// Every ball's gaps, one row after another.
    fn measure(&self, positions: &Joints) -> Vec<f64> {
        let mut centres = Vec::new();
        self.place(positions, &mut centres);
        let mut gaps_m = Vec::with_capacity(centres.len() * self.row_length());
        (0..centres.len()).for_each(|ball| gaps_m.extend(self.gaps_m(ball, &centres)));
        gaps_m
    }

    fn margin_m(&self, ball: &Ball) -> f64 {
        match ball.part {
            Part::Cargo => UNSEEN_M,
            Part::Finger => UNSEEN_M + self.extra_margin_m,
            _ => LINK_MARGIN_M + self.extra_margin_m,
        }
    }

    fn contact(&self, gap_index: usize) -> Contact<'a> {
        let column = gap_index % self.row_length();
        Contact {
            part: self.shape.balls[gap_index / self.row_length()].part,
            hazard: match column.checked_sub(OWN_HAZARDS.len()) {
                Some(obstacle) => self.obstacles[obstacle].hazard,
                None => OWN_HAZARDS[column],
            },
        }
    }

    /// The least room that the arm has in one position, and where.
    pub fn tightest(&self, positions: &Joints) -> (f64, Contact<'a>) {
        let gaps_m = self.measure(positions);
        let (index, &gap_m) = (gaps_m.iter().enumerate())
            .min_by(|a, b| a.1.total_cmp(b.1))
            .expect("a hand has balls");
        (gap_m, self.contact(index))
    }

    pub fn check_position(&self, positions: &Joints) -> Result<(), Contact<'a>> {
        match self.tightest(positions) {
            (gap_m, contact) if gap_m < 0.0 => Err(contact),
            _ => Ok(()),
        }
    }

    /// Checks the whole line. Each ball is looked at again before it can have used up its room.
    pub fn check_line(&self, from: &Joints, to: &Joints) -> Result<(), Contact<'a>> {
        let travels_m: Vec<f64> = (self.shape.balls.iter())
            .map(|ball| ball.most_travel_m(&self.arm.chain, from, to))
            .collect();
        let least_m = self.least_gaps_m(&self.measure(from));
        let row = self.row_length();
        let mut clear_until = vec![0.0; travels_m.len()];
        let mut centres = Vec::new();
        let (mut share, mut stride) = (0.0, 0.0);
        loop {
            self.place(&from.lerp(to, share), &mut centres);
            for (ball, clear_until) in clear_until.iter_mut().enumerate() {
                // Those that are nearly due come along, which saves positions.
                if *clear_until > share + stride && share < 1.0 {
                    continue;
                }
                let mut spare_m = f64::INFINITY;
                for (gap_m, index) in self.gaps_m(ball, &centres).zip(ball * row..) {
                    if gap_m < least_m[index] {
                        return Err(self.contact(index));
                    }
                    spare_m = spare_m.min(gap_m - least_m[index]);
                }
                *clear_until = share + (spare_m + UNSEEN_M) / travels_m[ball];
            }
            if share == 1.0 {
                return Ok(());
            }
            let next = clear_until.iter().copied().fold(1.0, f64::min);
            (share, stride) = (next, next - share);
        }
    }

    /// What each gap may shrink to: nothing, or what it started at if that is less.
    fn least_gaps_m(&self, at_start_m: &[f64]) -> Vec<f64> {
        let allowed = |gap_m: f64| if gap_m < 0.0 { gap_m - WAVER_M } else { 0.0 };
        let mut least_m: Vec<f64> = at_start_m.iter().copied().map(allowed).collect();
        // When someone has walked up, it is the arm's nearest point that must come no nearer.
        // Holding every part to that would leave no way to fold it.
        let row = self.row_length();
        for (obstacle, column) in self.obstacles.iter().zip(OWN_HAZARDS.len()..) {
            if let Hazard::Person(_, away_m) = obstacle.hazard {
                let gaps_m = least_m[column..].iter().step_by(row);
                let nearest_m = gaps_m.copied().fold(0.0, f64::min).max(-away_m);
                for least_m in least_m[column..].iter_mut().step_by(row) {
                    *least_m = least_m.min(nearest_m);
                }
            }
        }
        least_m
    }
}

impl Arm {
    /// Whether the straight line in joint space keeps within the limits and clear of the floor,
    /// the base, the arm itself, things and people. What starts too near may leave, but not go
    /// deeper. The hand may touch a thing that it could hold, where the move starts or ends by it.
    pub fn check_move(
        &self,
        from: &Joints,
        to: &Joints,
        workspace: &Workspace,
    ) -> Result<(), String> {
        self.check_inputs(from, workspace)?;
        self.check_numbers(to)?;
        for (index, joint) in self.chain.joints.iter().enumerate() {
            let (name, start, end) = (&self.names[index], from[index], to[index]);
            let (lower, upper) = (joint.limits.lower, joint.limits.upper);
            if end < lower.min(start) || end > upper.max(start) {
                return Err(format!(
                    "{name} would go to {end:.3}, outside its limits of {lower:.3} to {upper:.3}"
                ));
            }
            if (end - start).abs() > 2.0 * TAU {
                return Err(format!("{name} would make more than two turns in one move"));
            }
        }
        Scene::new(self, workspace, 0.0, 0.0)
            .handling(from, to)
            .check_line(from, to)
            .map_err(|contact| contact.to_string())
    }

    pub(crate) fn check_inputs(&self, from: &Joints, workspace: &Workspace) -> Result<(), String> {
        self.check_numbers(from)?;
        if !workspace.is_finite() {
            return Err("the position of the robot, or of something near it, is unknown".into());
        }
        for ((joint, &position), name) in self.chain.joints.iter().zip(&**from).zip(&self.names) {
            let (lower, upper) = (joint.limits.lower, joint.limits.upper);
            if !(lower - 1.0..=upper + 1.0).contains(&position) {
                return Err(format!(
                    "{name} is at {position:.3}, far outside its limits of {lower:.3} to \
                     {upper:.3}: the URDF does not match the arm"
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn check_numbers(&self, positions: &Joints) -> Result<(), String> {
        if positions.len() != self.names.len() {
            return Err(format!(
                "{} positions were given for the {} joints {:?}",
                positions.len(),
                self.names.len(),
                self.names
            ));
        }
        match positions.iter().position(|position| !position.is_finite()) {
            Some(index) => Err(format!("{}'s position is not a number", self.names[index])),
            None => Ok(()),
        }
    }
}
