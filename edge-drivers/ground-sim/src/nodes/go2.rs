//! A Unitree Go2's sport service. Its writers belong to no ROS node, so the graph omits them.

use leo_ros_msgs::{
    unitree_api::{Request, Response, ResponseHeader, ResponseStatus},
    unitree_go::{IMUState, SportModeState, WirelessController},
};
use serde::Deserialize;

use super::{Now, Setpoint};
use crate::{
    TICK_S,
    graph::{Graph, Inlet, Outlet},
    physics::{Base, Twist},
};

const DAMP: i64 = 1001;
const BALANCE_STAND: i64 = 1002;
const STOP_MOVE: i64 = 1003;
const STAND_UP: i64 = 1004;
const STAND_DOWN: i64 = 1005;
const RECOVERY_STAND: i64 = 1006;
const MOVE: i64 = 1008;

const ERROR_UNKNOWN_API: i32 = 3203;
const ERROR_BAD_PARAMETER: i32 = 3204;
/// Healthy robots report this too.
const ERROR_CODE: u32 = 1002;

const RISES_IN_S: f64 = 1.5;
const LYING_M: f64 = 0.07;
const STANDING_M: f64 = 0.32;

#[derive(Clone, Copy, PartialEq)]
enum Posture {
    Lying,
    Damped,
    Rising {
        then_balances: bool,
    },
    /// Up, but it will not walk.
    Locked,
    Balancing,
    Sinking,
}

#[derive(Deserialize)]
struct MoveParameter {
    x: f64,
    y: f64,
    z: f64,
}

pub(crate) struct Go2 {
    requests: Inlet<Request>,
    responses: Outlet<Response>,
    state: Outlet<SportModeState>,
    slow_state: Outlet<SportModeState>,
    remote: Outlet<WirelessController>,
    has_constant_mode: bool,
    posture: Posture,
    /// From 0, lying, to 1, standing.
    pub raised: f64,
    pub moves_received: u64,
    pub commands_received: u64,
}

impl Go2 {
    pub const MOVE_HOLDS_S: f64 = 1.0;

    pub fn new(graph: &Graph, has_constant_mode: bool) -> zenoh::Result<Self> {
        Ok(Self {
            requests: graph.inlet("/api/sport/request")?,
            responses: graph.unlisted_outlet("/api/sport/response")?,
            state: graph.unlisted_outlet("/sportmodestate")?,
            slow_state: graph.unlisted_outlet("/lf/sportmodestate")?,
            remote: graph.unlisted_outlet("/wirelesscontroller")?,
            has_constant_mode,
            posture: Posture::Lying,
            raised: 0.0,
            moves_received: 0,
            commands_received: 0,
        })
    }

    pub fn can_walk(&self) -> bool {
        self.posture == Posture::Balancing
    }

    pub fn posture_name(&self) -> &'static str {
        match self.posture {
            Posture::Lying => "lying",
            Posture::Damped => "damped",
            Posture::Rising { .. } => "rising",
            Posture::Locked => "locked",
            Posture::Balancing => "standing",
            Posture::Sinking => "sinking",
        }
    }

    pub fn listen(&mut self, now: Now, setpoint: &mut Setpoint) {
        for request in self.requests.take() {
            let code = self.obey(&request, now, setpoint);
            if !request.header.policy.noreply {
                let header = ResponseHeader {
                    identity: request.header.identity,
                    status: ResponseStatus { code },
                };
                self.responses.put(&Response {
                    header,
                    ..Response::default()
                });
            }
        }
    }

    /// A request that the posture rules out is answered as a success, and ignored.
    fn obey(&mut self, request: &Request, now: Now, setpoint: &mut Setpoint) -> i32 {
        use Posture::{Balancing, Damped, Locked, Lying, Rising, Sinking};
        let api = request.header.identity.api_id;
        if api == MOVE {
            self.moves_received += 1;
            let Ok(MoveParameter { x, y, z }) = serde_json::from_str(&request.parameter) else {
                return ERROR_BAD_PARAMETER;
            };
            if self.can_walk() {
                setpoint.offer(Twist::new(x, y, z), now.seconds(), now);
            }
            return 0;
        }
        self.commands_received += 1;
        self.posture = match (api, self.posture) {
            (DAMP, _) => Damped,
            (STAND_UP | RECOVERY_STAND, Lying | Damped) => Rising {
                then_balances: api == RECOVERY_STAND,
            },
            (STAND_UP, Balancing) => Locked,
            (BALANCE_STAND | RECOVERY_STAND, Locked) => Balancing,
            (STAND_DOWN, Locked | Balancing) => Sinking,
            (BALANCE_STAND | STOP_MOVE | STAND_UP | STAND_DOWN | RECOVERY_STAND, same) => same,
            _ => return ERROR_UNKNOWN_API,
        };
        setpoint.offer(Twist::ZERO, now.seconds(), now);
        0
    }

    pub fn advance(&mut self) {
        let step = TICK_S / RISES_IN_S;
        let change = match self.posture {
            Posture::Rising { .. } => step,
            Posture::Sinking => -step,
            Posture::Damped => -3.0 * step,
            Posture::Lying | Posture::Locked | Posture::Balancing => 0.0,
        };
        self.raised = (self.raised + change).clamp(0.0, 1.0);
        self.posture = match self.posture {
            Posture::Rising { then_balances } if self.raised == 1.0 => match then_balances {
                true => Posture::Balancing,
                false => Posture::Locked,
            },
            Posture::Sinking if self.raised == 0.0 => Posture::Lying,
            same => same,
        };
    }

    pub fn report(&self, now: Now, base: &Base) {
        let height_m = LYING_M + self.raised * (STANDING_M - LYING_M);
        let [x, y, z, w] = base.attitude().as_quat().to_array();
        let [roll, pitch] = base.roll_and_pitch_rad();
        let state = SportModeState {
            stamp: now.stamp(),
            error_code: ERROR_CODE,
            imu_state: IMUState {
                quaternion: [w, x, y, z],
                gyroscope: [0.0, 0.0, base.twist.z as f32],
                accelerometer: [0.0, 0.0, 9.81],
                rpy: [roll, pitch, base.odometry.yaw_rad].map(|angle| angle as f32),
                temperature: 60,
            },
            mode: self.mode(base),
            gait_type: base.is_stepping().into(),
            position: base.odometry.position.extend(height_m).as_vec3().into(),
            body_height: height_m as f32,
            velocity: base.twist.with_z(0.0).as_vec3().into(),
            yaw_speed: base.twist.z as f32,
            ..SportModeState::default()
        };
        self.state.put(&state);
        if now.is_every_ms(100) {
            self.slow_state.put(&state);
        }
    }

    pub fn report_stick(&self, ly: f32) {
        self.remote.put(&WirelessController {
            ly,
            ..WirelessController::default()
        });
    }

    fn mode(&self, base: &Base) -> u8 {
        match self.posture {
            _ if self.has_constant_mode => 0,
            Posture::Balancing if base.is_stepping() => 3,
            Posture::Balancing => 1,
            Posture::Lying | Posture::Sinking => 5,
            Posture::Locked | Posture::Rising { .. } => 6,
            Posture::Damped => 7,
        }
    }
}
