//! `leo sim`: a simulated robot alone, for any MAVLink or Zenoh client.

use std::{
    io::Write,
    net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use leo_robot::Body;
use leo_sim::{Autopilot, GroundRobot, Options, UdpSimulator, World};

const STEP: Duration = Duration::from_millis(20);
/// A host that falls further behind slows the simulation instead of racing to catch up.
const MAX_CATCH_UP: Duration = Duration::from_millis(10);
const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const MAX_COORDINATE_M: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum SimulatedRobot {
    Uav,
    /// A differential base that carries an arm
    Car,
    Dog,
}

impl SimulatedRobot {
    pub fn body(self) -> Body {
        match self {
            Self::Uav => Body::Aircraft,
            Self::Car => Body::Car,
            Self::Dog => Body::Dog,
        }
    }
}

/// The options that `leo sim` and `leo run --sim` share.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Simulator")]
pub struct SimFlags {
    /// The firmware to imitate [default: px4]
    #[arg(long, value_name = "px4|ardupilot")]
    pub autopilot: Option<Autopilot>,
    /// A built-in world or a world file [default: empty]
    #[arg(long, value_name = "NAME|FILE")]
    pub world: Option<PathBuf>,
    /// The starting pose in metres and degrees; Z above 0 starts airborne [default: 0,0,0,0]
    #[arg(long, value_name = "X,Y,Z,YAW", allow_hyphen_values = true, value_parser = parse_start)]
    pub start: Option<[f64; 4]>,
    /// Simulated seconds per real second [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = parse_speed)]
    pub sim_speed: Option<f64>,
    /// Write the simulator's own record here, as JSON lines
    #[arg(long, value_name = "FILE")]
    pub truth: Option<PathBuf>,
    /// Seeds the gusts, the sensor noise and the link's faults [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl SimFlags {
    pub fn options_for(&self, robot: SimulatedRobot) -> anyhow::Result<Options> {
        ensure!(
            self.autopilot.is_none() || robot == SimulatedRobot::Uav,
            "--autopilot is for the uav"
        );
        self.options()
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        Ok(Options {
            autopilot: self.autopilot.unwrap_or_default(),
            world: self
                .world
                .as_ref()
                .map(World::load)
                .transpose()?
                .unwrap_or_default(),
            start: self.start.unwrap_or_default(),
            seed: self.seed.unwrap_or_default(),
        })
    }
}

#[derive(clap::Args, Debug)]
pub struct SimArgs {
    #[arg(long, default_value = "uav")]
    robot: SimulatedRobot,
    /// Where the car or the dog listens, as a running zenoh-bridge-ros2dds would [default: a free loopback port]
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "mavlink")]
    zenoh: Option<SocketAddr>,
    /// udpin:HOST:PORT waits for clients there; udpout:HOST:PORT sends to one
    ///
    /// The default is a free loopback port, which is printed at the start.
    #[arg(long, value_name = "ADDRESS", value_parser = parse_endpoint)]
    mavlink: Option<Endpoint>,
    #[command(flatten)]
    flags: SimFlags,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Endpoint {
    Listen(SocketAddr),
    SendTo(SocketAddr),
}

impl SimArgs {
    fn endpoint(&self) -> Endpoint {
        self.mavlink.unwrap_or(Endpoint::Listen(ANY_LOOPBACK_PORT))
    }
}

/// Runs until the process is interrupted.
pub fn run(args: SimArgs) -> anyhow::Result<()> {
    let options = args.flags.options_for(args.robot)?;
    let on_ground = |robot| {
        ensure!(args.mavlink.is_none(), "--mavlink is for the uav");
        let listen = args.zenoh.unwrap_or(ANY_LOOPBACK_PORT);
        crate::ground_sim_command::run(robot, &args.flags, listen)
    };
    match args.robot {
        SimulatedRobot::Car => return on_ground(GroundRobot::Car),
        SimulatedRobot::Dog => return on_ground(GroundRobot::Dog),
        SimulatedRobot::Uav => ensure!(args.zenoh.is_none(), "--zenoh needs --robot car or dog"),
    }
    let autopilot = options.autopilot;
    let truth = args.flags.truth.as_deref();
    let (mut simulator, clients_use) = match args.endpoint() {
        Endpoint::Listen(address) => {
            let simulator = UdpSimulator::listen(options, truth, address)?;
            let clients_use = format!("udpout:{}", simulator.address());
            (simulator, clients_use)
        }
        Endpoint::SendTo(peer) => (
            UdpSimulator::send_to(options, truth, peer)?,
            format!("udpin:{peer}"),
        ),
    };
    writeln!(
        std::io::stdout(),
        "Simulating {autopilot}. Connect with {clients_use}"
    )
    .context("cannot print the simulator's address")?;

    keep_pace(&args.flags, |step| simulator.step(step))
}

/// Steps a simulator at `--sim-speed` until it fails.
pub fn keep_pace(
    flags: &SimFlags,
    mut step: impl FnMut(Duration) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let real_step = STEP.div_f64(flags.sim_speed.unwrap_or(1.0));
    let mut due = Instant::now();
    loop {
        step(STEP)?;
        due += real_step;
        let now = Instant::now();
        if now.saturating_duration_since(due) > MAX_CATCH_UP {
            due = now;
        }
        thread::sleep(due.saturating_duration_since(now));
    }
}

fn parse_endpoint(text: &str) -> Result<Endpoint, String> {
    let resolve = |address: &str| {
        let found = address.to_socket_addrs();
        let found = found.map_err(|error| format!("`{address}` is not HOST:PORT: {error}"))?;
        // `localhost` has two addresses, and MAVLink clients use the IPv4 one.
        let preferred = found.min_by_key(SocketAddr::is_ipv6);
        preferred.ok_or_else(|| format!("`{address}` has no address"))
    };
    match text.split_once(':') {
        Some(("udpin", address)) => resolve(address).map(Endpoint::Listen),
        Some(("udpout", address)) => match resolve(address)? {
            peer if peer.port() == 0 => Err("udpout needs the client's port, not 0".to_owned()),
            peer => Ok(Endpoint::SendTo(peer)),
        },
        _ => Err("the simulator takes udpin:HOST:PORT or udpout:HOST:PORT".to_owned()),
    }
}

fn parse_number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|n: &f64| n.is_finite());
    number.ok_or_else(|| format!("`{}` is not a number", text.trim()))
}

fn parse_start(text: &str) -> Result<[f64; 4], String> {
    let numbers: Vec<f64> = text
        .split(',')
        .map(parse_number)
        .collect::<Result<_, _>>()?;
    match numbers[..] {
        [_, _, z, _] if z < 0.0 => {
            Err("Z is the height, and cannot be below the ground".to_owned())
        }
        [x, y, z, _] if x.abs().max(y.abs()).max(z) > MAX_COORDINATE_M => Err(format!(
            "X, Y and Z must be within {MAX_COORDINATE_M} m of home"
        )),
        [x, y, z, yaw] => Ok([x, y, z, yaw]),
        _ => Err("four numbers are needed, as in 2,-3,5,90".to_owned()),
    }
}

fn parse_speed(text: &str) -> Result<f64, String> {
    match parse_number(text)? {
        speed @ 0.01..=1000.0 => Ok(speed),
        _ => Err("the speed must be from 0.01 to 1000".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: SimArgs,
    }

    fn parse(line: &str) -> Result<SimArgs, String> {
        let parsed = Line::try_parse_from(format!("sim {line}").split_whitespace());
        parsed
            .map(|line| line.args)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_default_is_px4_on_a_free_loopback_port() {
        let args = parse("").unwrap();
        assert_eq!(
            args.endpoint(),
            Endpoint::Listen(([127, 0, 0, 1], 0).into())
        );
        assert_eq!(args.flags.options().unwrap(), Options::default());
    }

    #[test]
    fn flags_become_options() {
        let args = parse("--start -1.5,-2,3,-90 --autopilot ardupilot --world example --seed 4");
        let expected = Options {
            autopilot: Autopilot::ArduPilot,
            world: World::load("example").unwrap(),
            start: [-1.5, -2.0, 3.0, -90.0],
            seed: 4,
        };
        assert_eq!(args.unwrap().flags.options().unwrap(), expected);
    }

    #[test]
    fn a_bad_flag_names_its_cause() {
        for (line, cause) in [
            ("--start 1,2,3", "four numbers"),
            ("--start 1,nan,3,0", "`nan` is not a number"),
            ("--start 1,2,-3,0", "below the ground"),
            ("--start 1e9,2,3,0", "within 10000 m"),
            ("--sim-speed 0", "from 0.01 to 1000"),
            ("--sim-speed -1", "from 0.01 to 1000"),
            ("--autopilot apm", "px4 or ardupilot"),
            (
                "--mavlink tcpout:127.0.0.1:5760",
                "udpin:HOST:PORT or udpout",
            ),
            ("--mavlink udpin:14540", "not HOST:PORT"),
            ("--mavlink udpout:127.0.0.1:0", "port, not 0"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.contains(cause), "{line}: {error}");
        }
    }
}
