//! Ties the world, the robot, its nodes and the link to one clock.

use std::{io, path::Path, time::Duration};

use glam::DVec2;
use leo_render::Renderer;
use leo_sim::{
    Fault, GroundRobot, GroundTruth, Options, Quadruped, Truth, TruthFile, TwistKind, World,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use zenoh::Session;

use crate::{
    GroundSimError, TICK_MS,
    faults::{self, Faults},
    graph::Graph,
    nodes::{ArmNodes, CameraNode, CmdVel, Go2, Laser, Nav2, Now, Sensors, Setpoint},
    physics::{Body, Pose, Twist, wrapped},
};

const TICK: Duration = Duration::from_millis(TICK_MS);
const TRUTH_PERIOD_MS: u64 = 100;

/// What takes the commands for the base.
enum Drive {
    CmdVel { node: CmdVel, received: u64 },
    Go2(Box<Go2>),
}

/// One ground robot in one world. Equal options, given equal messages at equal times, give
/// equal runs.
pub struct GroundSimulator {
    robot: GroundRobot,
    world: World,
    now: Now,
    /// Time that has been given but does not fill a tick yet.
    spare: Duration,
    body: Body,
    faults: Faults,
    drive: Drive,
    setpoint: Setpoint,
    /// What the motors were last told.
    command: Twist,
    sensors: Sensors,
    laser: Option<Laser>,
    arm: Option<ArmNodes>,
    nav2: Option<Nav2>,
    camera: Option<CameraNode>,
    graph: Graph,
    truth_file: Option<TruthFile>,
}

impl GroundSimulator {
    /// The session must stamp its samples, as a bridge's does.
    pub fn new(
        robot: GroundRobot,
        options: &Options,
        truth_file: Option<&Path>,
        session: Session,
    ) -> Result<Self, GroundSimError> {
        let (world, setup) = (&options.world, &options.world.ground);
        let body = body_at_start(robot, options)?;
        for scheduled in &world.faults {
            faults::check(&scheduled.fault, robot, setup)?;
        }
        let graph = Graph::new(session, setup.dds)?;
        let is_go2 = robot == GroundRobot::Dog && setup.quadruped == Quadruped::Go2;
        let (drive, holds_s) = if is_go2 {
            let go2 = Go2::new(&graph, setup.constant_mode)?;
            (Drive::Go2(Box::new(go2)), Go2::MOVE_HOLDS_S)
        } else {
            let usual = match robot {
                GroundRobot::Car => TwistKind::Stamped,
                GroundRobot::Dog => TwistKind::Plain,
            };
            let node = CmdVel::new(&graph, setup.cmd_vel.unwrap_or(usual))?;
            (Drive::CmdVel { node, received: 0 }, CmdVel::TIMEOUT_S)
        };
        let laser = || Laser::new(&graph, ChaCha8Rng::seed_from_u64(!options.seed));
        let arm = |arm| ArmNodes::new(&graph, arm, setup.gripper);
        let mut simulator = Self {
            robot,
            world: world.clone(),
            now: Now::default(),
            spare: Duration::ZERO,
            faults: Faults::scheduled(world.faults.clone()),
            drive,
            setpoint: Setpoint::holding_for(match setup.keeps_last_velocity {
                true => f64::INFINITY,
                false => holds_s,
            }),
            command: Twist::ZERO,
            sensors: Sensors::new(&graph, robot.into(), setup, !is_go2)?,
            laser: setup.laser.then(laser).transpose()?,
            arm: body.arm.as_ref().map(arm).transpose()?,
            nav2: setup.nav2.then(|| Nav2::new(&graph, setup)).transpose()?,
            camera: None,
            body,
            graph,
            truth_file: truth_file.map(TruthFile::create).transpose()?,
        };
        simulator.record_truth()?;
        Ok(simulator)
    }

    /// Publishes the rendered camera from now on, while anyone subscribes to it.
    pub fn add_camera(&mut self, width_px: u32) -> Result<(), GroundSimError> {
        let renderer = Renderer::on(self.robot.into(), &self.world, width_px)?;
        self.camera = Some(CameraNode::new(&self.graph, renderer)?);
        Ok(())
    }

    pub fn inject(&mut self, fault: Fault) -> Result<(), GroundSimError> {
        faults::check(&fault, self.robot, &self.world.ground)?;
        self.faults.strike(&fault, self.now, &mut self.body);
        Ok(())
    }

    /// Advances in whole ticks of 20 ms, and keeps the remainder for the next call. Never sleeps.
    ///
    /// If the truth file cannot be written, the step is still completed, the error is returned
    /// once, and the run goes on without the file.
    pub fn step(&mut self, dt: Duration) -> io::Result<()> {
        let mut recorded = Ok(());
        self.spare = self.spare.saturating_add(dt);
        while self.spare >= TICK {
            self.spare -= TICK;
            self.tick();
            if let Err(error) = self.record_truth() {
                self.truth_file = None;
                recorded = Err(error);
            }
        }
        recorded
    }

    pub fn truth(&self) -> Truth {
        let Body { base, scene, .. } = &self.body;
        let [roll, nose_down] = base.roll_and_pitch_rad().map(f64::to_degrees);
        let load = self.body.arm.iter().find_map(|arm| arm.hand.load.as_ref());
        let (setpoints_received, base_commands) = match &self.drive {
            Drive::CmdVel { received, .. } => (*received, 0),
            Drive::Go2(go2) => (go2.moves_received, go2.commands_received),
        };
        let arm_commands = self.arm.as_ref().map_or(0, |arm| arm.commands_received);
        let ground = self.ground_truth();
        Truth {
            t: self.now.seconds(),
            x: base.pose.position.x,
            y: base.pose.position.y,
            z: 0.0,
            yaw: base.pose.yaw_rad.to_degrees(),
            roll,
            pitch: 0.0 - nose_down,
            speed_m_s: base.twist.truncate().length(),
            collisions: self.body.collisions.count,
            holding: load.map(|load| scene.things[load.thing].object.name.clone()),
            objects: scene.movable_centres(),
            armed: self.has_power(),
            airborne: false,
            mode: match self.drive {
                Drive::CmdVel { .. } => "CMD_VEL",
                Drive::Go2(_) => "SPORT",
            },
            battery_percent: self.body.battery.percent,
            camera_stale: self.faults.camera_stale.holds(self.now),
            commands_received: base_commands + arm_commands + ground.goals_received,
            setpoints_received,
            ground: Some(ground),
        }
    }

    fn ground_truth(&self) -> GroundTruth {
        let (posture, raised) = match &self.drive {
            Drive::CmdVel { .. } => ("standing", 1.0),
            Drive::Go2(go2) => (go2.posture_name(), go2.raised),
        };
        let commanded = self.setpoint.twist;
        let mut truth = GroundTruth {
            posture,
            raised,
            commanded: commanded.with_z(commanded.z.to_degrees()).into(),
            last_collision: self.body.collisions.last.clone(),
            goals_received: self.nav2.as_ref().map_or(0, Nav2::goals_received)
                + self.arm.as_ref().map_or(0, ArmNodes::goals_received),
            navigating: self.nav2.as_ref().is_some_and(Nav2::is_driving),
            ..GroundTruth::default()
        };
        if let Some(arm) = &self.body.arm {
            let shape = arm.shape();
            let world_from_tool = self.body.base.pose.world_from_body() * shape.body_from_tool;
            truth.joints = arm.angles_rad.clone();
            truth.gripper_m = Some(arm.hand.gap_m);
            truth.load_turn = arm.hand.load_turn(world_from_tool);
            truth.limbs = shape.links.into_iter().chain(shape.hand).collect();
        }
        truth
    }

    fn has_power(&self) -> bool {
        !self.faults.emergency_stop.holds(self.now) && self.body.battery.percent > 0.0
    }

    fn tick(&mut self) {
        self.faults.strike_due(self.now, &mut self.body);
        let link_is_up = !self.faults.link_loss.holds(self.now);
        self.graph.link.set_up(link_is_up);
        self.listen();
        self.now.0 += 1;
        self.move_world();
        self.report();
    }

    fn listen(&mut self) {
        let now = self.now;
        match &mut self.drive {
            Drive::CmdVel { node, received } => *received += node.listen(now, &mut self.setpoint),
            Drive::Go2(go2) => go2.listen(now, &mut self.setpoint),
        }
        if let Some(nav2) = &mut self.nav2
            && let Some(twist) = nav2.drive(now, self.body.base.odometry)
        {
            self.setpoint.offer(twist, now.seconds(), now);
        }
        if let (Some(nodes), Some(arm)) = (&mut self.arm, &self.body.arm) {
            nodes.listen(now, arm);
        }
    }

    fn move_world(&mut self) {
        let (now, has_power) = (self.now, self.has_power());
        let mut can_move = has_power;
        if let Drive::Go2(go2) = &mut self.drive {
            if has_power {
                go2.advance();
            }
            can_move &= go2.can_walk();
        }
        if !can_move {
            self.command = Twist::ZERO;
        } else if !self.faults.ignore_setpoints.holds(now) {
            self.command = self.setpoint.in_force(now);
        }
        self.body.move_things(now.seconds());
        let is_stuck = self.faults.stuck.holds(now);
        self.body.move_base(self.command, is_stuck, now.seconds());
        if let (Some(nodes), Some(arm)) = (&self.arm, &self.body.arm) {
            // Without power the joints are braked, and the fingers keep their grip.
            let (angles_rad, gap_m) = match (has_power, arm.hand.is_stalled) {
                (true, _) => (nodes.wanted_angles_rad(now), nodes.wanted_gap_m),
                (false, true) => (arm.angles_rad.clone(), 0.0),
                (false, false) => (arm.angles_rad.clone(), arm.hand.gap_m),
            };
            self.body.move_arm(&angles_rad, gap_m, now.seconds());
        }
    }

    fn report(&mut self) {
        let (now, faults, body) = (self.now, &self.faults, &self.body);
        let go2 = match &self.drive {
            Drive::Go2(go2) => Some(go2),
            Drive::CmdVel { .. } => None,
        };
        self.sensors.report_time(now);
        if !faults.odometry_stale.holds(now) {
            self.sensors.report_motion(now, &body.base);
            go2.inspect(|go2| go2.report(now, &body.base));
        }
        if let Some(laser) = self
            .laser
            .as_mut()
            .filter(|_| !faults.scan_stale.holds(now))
        {
            laser.report(now, body.base.pose, &body.scene);
        }
        if let (Some(nodes), Some(arm)) = (&self.arm, &body.arm)
            && !faults.joints_stale.holds(now)
        {
            nodes.report(now, arm, &body.base);
        }
        if now.is_every_ms(1000) {
            self.sensors.report_battery(now, &body.battery);
        }
        if now.is_every_ms(100) {
            self.sensors
                .report_emergency_stop(faults.emergency_stop.holds(now));
            if let Some(forward) = faults.stick(now) {
                self.sensors.report_stick(now, forward);
                go2.inspect(|go2| go2.report_stick(forward));
            }
        }
        let takes_picture =
            now.is_every_ms(CameraNode::PERIOD_MS) && !faults.camera_stale.holds(now);
        let truth = (takes_picture && self.camera.is_some()).then(|| self.truth());
        if let Some((camera, truth)) = self.camera.as_mut().zip(truth) {
            camera.report(now, &truth);
        }
    }

    fn record_truth(&mut self) -> io::Result<()> {
        let is_due = self.truth_file.is_some() && self.now.is_every_ms(TRUTH_PERIOD_MS);
        let truth = is_due.then(|| self.truth());
        let due = self.truth_file.as_mut().zip(truth);
        due.map_or(Ok(()), |(file, truth)| file.append(&truth))
    }
}

fn body_at_start(robot: GroundRobot, options: &Options) -> Result<Body, GroundSimError> {
    let [x, y, z, yaw_deg] = options.start;
    if z != 0.0 {
        return Err(GroundSimError::StartsAirborne(robot));
    }
    let start = Pose {
        position: DVec2::new(x, y),
        yaw_rad: wrapped(yaw_deg.to_radians()),
    };
    let rng = ChaCha8Rng::seed_from_u64(options.seed);
    let body = Body::new(robot, start, &options.world.objects, rng);
    match body.touch() {
        Some(touch) => Err(GroundSimError::StartsInside { robot, x, y, touch }),
        None => Ok(body),
    }
}
