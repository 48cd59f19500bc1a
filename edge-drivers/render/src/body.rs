//! The robots: what each looks like, and where its camera is.

use glam::{Affine3A, DVec3, Quat, Vec3};
use leo_camera::Mount;
use leo_sim::GroundRobot;

use crate::{
    MOUNT, Moment,
    mesh::{Colour, Finish, Mesh},
    shapes::{DARK, STEEL},
};

const SHELL: Colour = [232, 234, 238];
const ORANGE: Colour = [240, 110, 30];
/// How much lower a dog is when it lies.
const CROUCH_M: f64 = 0.22;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Body {
    #[default]
    Aircraft,
    Car,
    Dog,
}

impl From<GroundRobot> for Body {
    fn from(robot: GroundRobot) -> Self {
        match robot {
            GroundRobot::Car => Self::Car,
            GroundRobot::Dog => Self::Dog,
        }
    }
}

/// The robot's camera, from the point between its feet or wheels.
pub fn mount(body: Body) -> Mount {
    let level_at = |ahead_m, up_m| Mount {
        position_m: DVec3::new(ahead_m, 0.0, up_m),
        ..Mount::default()
    };
    match body {
        Body::Aircraft => MOUNT,
        // Set back, so that the nearest bottle that the arm can reach is not too near for depth.
        Body::Car => level_at(0.15, 0.3),
        Body::Dog => level_at(0.25, 0.33),
    }
}

impl Body {
    /// Where the view that follows it is taken from.
    pub(crate) fn follower(self) -> Mount {
        let (position_m, pan_deg, tilt_deg) = match self {
            Self::Aircraft => (DVec3::new(-2.4, 0.0, 1.3), 0.0, 22.0),
            // From one side, or the base would hide the arm's work.
            Self::Car | Self::Dog => (DVec3::new(-1.1, -1.0, 1.2), 33.0, 24.0),
        };
        Mount {
            position_m,
            pan_deg,
            tilt_deg,
            roll_deg: 0.0,
        }
    }

    /// Without the arm.
    pub(crate) fn mesh(self, moment: &Moment) -> Mesh {
        match self {
            Self::Aircraft => aircraft(),
            Self::Car => car(),
            Self::Dog => {
                let raised = moment.ground.as_ref().map_or(1.0, |ground| ground.raised);
                dog((CROUCH_M * (1.0 - raised)) as f32)
            }
        }
    }
}

/// The arm's links and fingers, each with its place on the body.
pub(crate) fn limbs(moment: &Moment) -> impl Iterator<Item = (Mesh, Affine3A)> {
    let limbs = moment.ground.iter().flat_map(|ground| &ground.limbs);
    limbs.filter_map(|&(from, to, radius_m)| {
        let (along, length_m) = (to - from).as_vec3().normalize_and_length();
        if length_m == 0.0 {
            return None;
        }
        let width_m = 2.0 * radius_m as f32;
        let mut mesh = Mesh::new(Vec3::new(width_m, width_m, length_m));
        mesh.spindle(&[[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]], ORANGE);
        let turn = Quat::from_rotation_arc(Vec3::Z, along);
        Some((
            mesh,
            Affine3A::from_rotation_translation(turn, from.as_vec3()),
        ))
    })
}

fn aircraft() -> Mesh {
    let mut mesh = Mesh::new(Vec3::new(0.5, 0.5, 0.2));
    mesh.ellipsoid([0.0, 0.0, 0.7], [0.24, 0.16, 0.24], [240, 240, 244]);
    mesh.legs(0.17, [0.03; 2], [0.0, 0.6], DARK);
    for x in [-0.3, 0.3] {
        mesh.block([x - 0.025, x + 0.025], [-0.3, 0.3], [0.68, 0.8], DARK);
        let rotor = Finish::Matt(if x > 0.0 { [240, 110, 30] } else { STEEL });
        for y in [-0.3, 0.3] {
            mesh.turned(
                [x, y],
                [0.2; 2],
                &[[0.1, 0.75], [0.1, 0.92], [1.0, 0.95], [0.0, 1.0]],
                rotor,
            );
        }
    }
    mesh.block([-0.3, 0.3], [-0.04, 0.04], [0.68, 0.8], DARK);
    mesh
}

fn car() -> Mesh {
    let mut mesh = Mesh::new(Vec3::new(0.7, 0.7, 0.36));
    let deck = [
        [0.0, 0.1],
        [0.44, 0.1],
        [0.46, 0.2],
        [0.46, 0.48],
        [0.0, 0.48],
    ];
    mesh.spindle(&deck, SHELL);
    mesh.spindle(&[[0.2, 0.48], [0.2, 0.62]], DARK);
    mesh.spindle(&[[0.0, 0.62], [0.4, 0.62], [0.4, 0.7], [0.0, 0.7]], STEEL);
    for y in [-0.45, 0.45] {
        mesh.ellipsoid([0.0, y, 0.24], [0.13, 0.05, 0.24], DARK);
    }
    mesh.block([0.18, 0.2], [-0.02, 0.02], [0.7, 0.78], DARK);
    mesh.block([0.17, 0.21], [-0.08, 0.08], [0.78, 0.89], DARK);
    mesh
}

fn dog(crouch_m: f32) -> Mesh {
    const STANDING_M: f32 = 0.4;
    let height_m = STANDING_M - crouch_m;
    let mut mesh = Mesh::new(Vec3::new(0.62, 0.32, height_m));
    let below_top = |metres: f32| 1.0 - metres / height_m;
    let (belly, hips) = (below_top(0.14), below_top(0.08));
    mesh.block([-0.45, 0.32], [-0.3, 0.3], [belly, below_top(0.02)], SHELL);
    mesh.ellipsoid(
        [0.37, 0.0, below_top(0.07)],
        [0.13, 0.27, 0.07 / height_m],
        STEEL,
    );
    for (x, y) in [(-0.36, -0.4), (-0.36, 0.4), (0.22, -0.4), (0.22, 0.4)] {
        mesh.ellipsoid([x, y, hips], [0.09, 0.1, 0.05 / height_m], STEEL);
        let leg = [[0.0, 0.0], [0.7, 0.0], [0.5, hips / 2.0], [1.0, hips]];
        mesh.turned([x, y], [0.045, 0.08], &leg, Finish::Matt(DARK));
    }
    mesh
}
