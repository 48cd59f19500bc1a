//! What every robot tells of itself: its clock, frames, odometry, battery and switches.

use glam::{DAffine3, DQuat, DVec3};
use leo_render::Body;
use leo_ros_msgs::{
    geometry_msgs::{self, PoseWithCovariance, Transform, TransformStamped, TwistWithCovariance},
    nav_msgs::Odometry,
    rosgraph_msgs::Clock,
    sensor_msgs::{BatteryState, Joy},
    std_msgs::Bool,
    tf2_msgs::TFMessage,
};
use leo_sim::GroundSetup;

use super::{
    BASE_FRAME, MAP_FRAME, Now, ODOMETRY_FRAME, camera, laser, quaternion, ros_pose, vector,
};
use crate::{
    graph::{Graph, Latched, Outlet},
    physics::{Base, Battery},
};

const CAMERA_FRAME: &str = "camera_link";
const DISCHARGING: u8 = 2;

pub(crate) struct Sensors {
    clock: Outlet<Clock>,
    /// A Go2 has none.
    odometry: Option<Outlet<Odometry>>,
    transforms: Outlet<TFMessage>,
    battery: Outlet<BatteryState>,
    joystick: Outlet<Joy>,
    emergency_stop: Outlet<Bool>,
    has_map: bool,
    _static_transforms: (Outlet<TFMessage>, Vec<Latched>),
}

impl Sensors {
    pub fn new(
        graph: &Graph,
        body: Body,
        setup: &GroundSetup,
        has_odometry: bool,
    ) -> zenoh::Result<Self> {
        let start = Now::default();
        let body_from_optical = leo_render::mount(body).body_from_camera();
        let body_from_camera = DAffine3::from_translation(body_from_optical.translation);
        let camera_from_optical = body_from_camera.inverse() * body_from_optical;
        let mut fixed = vec![
            transform(start, BASE_FRAME, CAMERA_FRAME, body_from_camera),
            transform(start, CAMERA_FRAME, camera::FRAME, camera_from_optical),
        ];
        let laser = transform(start, BASE_FRAME, laser::FRAME, laser::body_from_laser());
        fixed.extend(setup.laser.then_some(laser));
        // Each from a publisher of its own, so that a listener has to merge them.
        let latch = |transform| {
            let transforms = vec![transform];
            graph.latch("/tf_static", &TFMessage { transforms })
        };
        let latched = fixed.into_iter().map(latch).collect::<Result<_, _>>()?;
        Ok(Self {
            clock: graph.outlet("/clock")?,
            odometry: has_odometry.then(|| graph.outlet("/odom")).transpose()?,
            transforms: graph.outlet("/tf")?,
            battery: graph.outlet("/battery_state")?,
            joystick: graph.outlet("/joy")?,
            emergency_stop: graph.outlet("/e_stop")?,
            has_map: setup.nav2,
            _static_transforms: (graph.outlet("/tf_static")?, latched),
        })
    }

    pub fn report_time(&self, now: Now) {
        self.clock.put(&Clock { clock: now.stamp() });
    }

    pub fn report_motion(&self, now: Now, base: &Base) {
        let position = base.odometry.position.extend(0.0);
        let odometry_from_body = DAffine3::from_rotation_translation(base.attitude(), position);
        let transforms = vec![transform(
            now,
            ODOMETRY_FRAME,
            BASE_FRAME,
            odometry_from_body,
        )];
        self.transforms.put(&TFMessage { transforms });
        if self.has_map && now.is_every_ms(100) {
            let transforms = vec![transform(
                now,
                MAP_FRAME,
                ODOMETRY_FRAME,
                DAffine3::IDENTITY,
            )];
            self.transforms.put(&TFMessage { transforms });
        }
        let Some(odometry) = &self.odometry else {
            return;
        };
        odometry.put(&Odometry {
            header: now.header(ODOMETRY_FRAME),
            child_frame_id: BASE_FRAME.to_owned(),
            pose: PoseWithCovariance {
                pose: ros_pose(base.odometry, base.attitude()),
                ..PoseWithCovariance::default()
            },
            twist: TwistWithCovariance {
                twist: geometry_msgs::Twist {
                    linear: vector(base.twist.with_z(0.0)),
                    angular: vector(DVec3::Z * base.twist.z),
                },
                ..TwistWithCovariance::default()
            },
        });
    }

    pub fn report_battery(&self, now: Now, battery: &Battery) {
        let share = match battery.is_monitored {
            true => battery.percent as f32 / 100.0,
            false => f32::NAN,
        };
        self.battery.put(&BatteryState {
            header: now.header(BASE_FRAME),
            voltage: 21.0 + 4.2 * share,
            temperature: f32::NAN,
            current: f32::NAN,
            charge: f32::NAN,
            capacity: f32::NAN,
            design_capacity: f32::NAN,
            percentage: share,
            power_supply_status: DISCHARGING,
            present: true,
            ..BatteryState::default()
        });
    }

    pub fn report_stick(&self, now: Now, forward: f32) {
        self.joystick.put(&Joy {
            header: now.header("joy"),
            axes: vec![0.0, forward],
            buttons: vec![0; 4],
        });
    }

    pub fn report_emergency_stop(&self, is_pressed: bool) {
        self.emergency_stop.put(&Bool { data: is_pressed });
    }
}

fn transform(now: Now, parent: &str, child: &str, parent_from_child: DAffine3) -> TransformStamped {
    TransformStamped {
        header: now.header(parent),
        child_frame_id: child.to_owned(),
        transform: Transform {
            translation: vector(parent_from_child.translation),
            rotation: quaternion(DQuat::from_affine3(&parent_from_child)),
        },
    }
}
