//! Which robot a run is for, the rules that it gets, and reaching it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use leo_mavlink::Payload;
use leo_mavlink::link::Address;
use leo_robot::{Body, Zone};
use leo_ros_bridge::Bridge;

use super::RunArgs;
use super::connection::{Connection, RobotClock};
use super::follow_view::{self, FollowView};
use super::senses::{Devices, Senses};
use super::session::Rules;
use super::simulation::{Pace, Simulation};
use crate::config::Config;
use crate::sim_command::SimFlags;

pub enum Target {
    Simulator(Body, Box<leo_sim::Options>),
    Autopilot(Address),
    GroundRobot(Body),
}

pub struct Reached {
    pub connection: Connection,
    pub senses: Senses,
    pub follow_view: Option<FollowView>,
}

impl Target {
    pub fn choose(args: &RunArgs, config: &Config) -> Result<Self> {
        let on_ros = config.ros.as_ref().and_then(|ros| ros.body());
        let address = args.mavlink.as_ref().or(config.mavlink.address.as_ref());
        let target = match (args.sim, address, on_ros) {
            (Some(robot), ..) => {
                Self::Simulator(robot.body(), args.simulator.options_for(robot)?.into())
            }
            // Someone who typed one of these expects a simulator, and must not get a real robot.
            _ if args.simulator != SimFlags::default() => {
                bail!(
                    "--autopilot, --world, --start, --sim-speed, --truth and --seed need --sim uav, car or dog"
                )
            }
            (_, Some(address), None) => Self::Autopilot(address.clone()),
            (_, None, Some(body)) => Self::GroundRobot(body),
            (_, Some(_), Some(_)) => {
                bail!("two robots are named: an autopilot's address, and `robot` under [ros]")
            }
            (_, None, None) => bail!(
                "no robot is named: give --sim uav, --mavlink ADDRESS, or a --config with \
                 `address` under [mavlink] or `robot` under [ros]"
            ),
        };
        ensure!(
            args.forward.is_empty() || target.body().flies(),
            "--forward is for an aircraft"
        );
        ensure!(
            config.arm.is_none() || !matches!(target, Self::Autopilot(_)),
            "[arm] is for a ground robot"
        );
        Ok(target)
    }

    pub fn body(&self) -> Body {
        match self {
            Self::Simulator(body, _) | Self::GroundRobot(body) => *body,
            Self::Autopilot(_) => Body::Aircraft,
        }
    }

    pub fn is_simulated(&self) -> bool {
        matches!(self, Self::Simulator(..))
    }

    pub fn rules(&self, args: &RunArgs, config: &Config) -> Result<Rules> {
        let mut rules = Rules::from_config(config, self.body())?;
        rules.dry_run = args.dry_run;
        rules.confirm_plans &= !args.yes && !args.dry_run && !self.is_simulated();
        let Self::Simulator(_, options) = self else {
            return Ok(rules);
        };
        let world = &options.world;
        let has_own_fence = rules.limits.fence.is_some() || rules.limits.geo_fence.is_some();
        if !has_own_fence && !world.fence.is_empty() {
            let corners: Vec<_> = world.fence.iter().copied().map(Into::into).collect();
            let fence =
                Zone::polygon(&corners).map_err(|cause| anyhow!("the world's fence: {cause}"))?;
            rules.limits.fence = Some(fence);
        }
        let carried = world
            .payload
            .as_ref()
            .map(|payload| match options.autopilot {
                leo_sim::Autopilot::Px4 => Payload::Gripper {},
                leo_sim::Autopilot::ArduPilot => Payload::Servo {
                    output: payload.servo,
                    release_pwm_us: payload.release_pwm,
                },
            });
        rules.driver.payload = rules.driver.payload.or(carried);
        Ok(rules)
    }

    pub fn reach(
        &self,
        args: &RunArgs,
        config: &Config,
        rules: &Rules,
        devices: Devices,
    ) -> Result<Reached> {
        if let Self::Simulator(body, options) = self {
            let flags = &args.simulator;
            let pace = Pace::WhenBusy(flags.sim_speed.unwrap_or(1.0));
            let (simulation, senses) =
                Simulation::new(*body, options, flags.truth.as_deref(), pace, devices)?;
            let view = follow_view::of(&simulation, &options.world);
            if let Some(path) = &args.follow_view {
                follow_view::keep(path, Arc::clone(&view))?;
            }
            return Ok(Reached {
                connection: Connection::simulate(simulation, &args.forward, rules)?,
                senses,
                follow_view: Some(view),
            });
        }
        let arm = config.load_arm()?;
        let start = Instant::now();
        let clock = RobotClock::Real(start);
        let ros = config
            .ros
            .as_ref()
            .map(|table| anyhow::Ok((Bridge::open(&table.bridge())?, table)));
        let ros = ros.transpose()?;
        let mut connection = match (self, &ros) {
            (Self::Autopilot(address), _) => {
                let forward = if args.forward.is_empty() {
                    &config.mavlink.forward
                } else {
                    &args.forward
                };
                Connection::to_aircraft(address, forward, rules.driver, clock)?
            }
            (_, Some((bridge, table))) => {
                Connection::to_ground_robot(bridge.clone(), table, arm, clock)?
            }
            (_, None) => bail!("a ground robot needs a [ros] table"),
        };
        let robot_time = Arc::new(move || start.elapsed());
        let camera = match (
            &config.camera,
            ros.as_ref().filter(|(_, table)| table.has_camera()),
        ) {
            (Some(table), _) => Some((leo_camera::open(table, robot_time)?, table.mount)),
            (None, Some((bridge, table))) => Some(leo_ros::open_camera(bridge, table, robot_time)?),
            (None, None) => None,
        };
        connection.ros = ros.map(|(bridge, _)| bridge);
        Ok(Reached {
            connection,
            senses: devices.on_a_real_robot(camera),
            follow_view: None,
        })
    }
}
