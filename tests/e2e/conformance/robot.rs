//! What the suite needs to know about each robot, and a run of one.

use std::ops::Range;

use glam::DVec2;

use crate::support::*;

/// Slow enough to be interrupted on a busy machine.
pub const INTERRUPTIBLE: &str = "4";
pub const FAST: &str = "100";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Robot {
    Px4,
    ArduPilot,
    Car,
    CarByNav2,
    Go2,
    /// A dog that takes `cmd_vel`.
    Quadruped,
}

impl Robot {
    pub fn flies(self) -> bool {
        matches!(self, Self::Px4 | Self::ArduPilot)
    }

    /// Its default limit. Distances are given in seconds at this speed.
    pub fn speed_m_s(self) -> f64 {
        if self.flies() { 3.0 } else { 0.5 }
    }

    /// In metres and degrees.
    pub fn accuracy(self) -> (f64, f64) {
        if self.flies() { (0.3, 5.0) } else { (0.1, 3.0) }
    }

    /// From being told to stop, at full speed, until it is at rest.
    pub fn braking_s(self) -> f64 {
        if self.flies() { 3.5 } else { 1.0 }
    }

    /// The tool call that takes it to a place, given in seconds of travel from the origin.
    pub fn go(self, place_s: [f64; 2], yaw_deg: f64) -> (&'static str, Value) {
        let DVec2 { x, y } = self.place(place_s);
        match self {
            Self::Px4 | Self::ArduPilot => {
                ("uav_fly", json!({"x": x, "y": y, "z": 3, "yaw": yaw_deg}))
            }
            Self::Car | Self::CarByNav2 => ("car_run", json!({"x": x, "y": y, "yaw": yaw_deg})),
            Self::Go2 | Self::Quadruped => ("dog_run", json!({"x": x, "y": y, "yaw": yaw_deg})),
        }
    }

    pub fn place(self, place_s: [f64; 2]) -> DVec2 {
        DVec2::from(place_s) * self.speed_m_s()
    }

    /// Up and waiting for orders. `world` is a world file, which may go on with `[ground]` keys.
    pub fn start(self, site: Site, world: &str, speed: &str, planner: Option<&Planner>) -> Trial {
        let airborne = |autopilot| vec!["--autopilot", autopilot, "--start", "0,0,3,0"];
        let (mut args, equipment) = match self {
            Self::Px4 => (airborne("px4"), ""),
            Self::ArduPilot => (airborne("ardupilot"), ""),
            Self::Car => (vec!["--sim", "car"], "[ground]"),
            Self::CarByNav2 => (vec!["--sim", "car"], "[ground]\nnav2 = true"),
            Self::Go2 => (vec!["--sim", "dog"], "[ground]"),
            Self::Quadruped => (vec!["--sim", "dog"], "[ground]\nquadruped = 'cmd_vel'"),
        };
        args.extend(["--sim-speed", speed]);
        let site = site.with("world.toml", format!("{equipment}\n{world}"));
        Trial {
            robot: self,
            run: site.simulate(Some(planner.unwrap_or(&unasked())), &args),
            site,
        }
    }
}

/// For runs in which every call is typed, so that no model has to be loaded.
pub fn unasked() -> Planner {
    Planner::scripted(&[Turn::Status(500)])
}

/// Side by side, as these run in real time.
pub fn for_each_gripper(case: fn(&str)) {
    std::thread::scope(|scope| {
        for gripper in ["trajectory", "position", "action"] {
            let thread = std::thread::Builder::new().name(gripper.into());
            thread.spawn_scoped(scope, move || case(gripper)).unwrap();
        }
    });
}

pub fn number(line: &Value, key: &str) -> f64 {
    line[key]
        .as_f64()
        .unwrap_or_else(|| panic!("no {key} in {line}"))
}

pub fn fault(at_s: f64, kind: &str, more: &str) -> String {
    format!("[[fault]]\nat_s = {at_s}\nkind = '{kind}'\n{more}\n")
}

#[track_caller]
pub fn assert_says(event: &Value, words: &str) {
    assert!(event.to_string().contains(words), "no {words:?} in {event}");
}

pub struct Trial {
    pub robot: Robot,
    pub site: Site,
    pub run: Run,
}

impl Trial {
    /// Types the call, as an operator may.
    pub fn send_to(&mut self, place_s: [f64; 2], yaw_deg: f64) {
        let (tool, arguments) = self.robot.go(place_s, yaw_deg);
        let arguments = arguments.as_object().unwrap().iter();
        let arguments: String = arguments
            .map(|(key, value)| format!(" {key}={value}"))
            .collect();
        self.run.say(&format!("/{tool}{arguments}"));
    }

    #[track_caller]
    pub fn ends(&mut self, outcome: &str) -> Value {
        let end = self.run.next("end", "");
        assert_eq!(end["outcome"], outcome, "{end}");
        end
    }

    pub fn wait_until_under_way(&self) {
        let far_m = 2.0 * self.robot.speed_m_s();
        self.site.wait_for_truth(|truth| position(truth).x > far_m);
    }

    /// Waits for that time to have passed.
    pub fn truth_during(&self, seconds: Range<f64>) -> Vec<Value> {
        self.site
            .wait_for_truth(|truth| number(truth, "t") >= seconds.end);
        let mut lines = self.site.truth();
        lines.retain(|line| seconds.contains(&number(line, "t")));
        assert!(!lines.is_empty());
        lines
    }

    #[track_caller]
    pub fn assert_moving_before(&self, time_s: f64) {
        let line = &self.truth_during(time_s - 0.2..time_s)[0];
        assert!(
            number(line, "speed_m_s") > 0.6 * self.robot.speed_m_s(),
            "{line}"
        );
    }

    /// A hovering aircraft is never quite still.
    #[track_caller]
    pub fn assert_at_rest(&self, seconds: Range<f64>) {
        let (still_m_s, still_m) = if self.robot.flies() {
            (0.3, 0.6)
        } else {
            (0.02, 0.02)
        };
        let lines = self.truth_during(seconds);
        for line in &lines {
            let is_still = number(line, "speed_m_s") < still_m_s
                && position(line).distance(position(&lines[0])) < still_m;
            assert!(
                is_still && line["airborne"] == self.robot.flies() && line["collisions"] == 0,
                "{line}"
            );
        }
    }

    #[track_caller]
    pub fn assert_at(&self, place_s: [f64; 2], yaw_deg: f64) {
        let (within_m, within_deg) = self.robot.accuracy();
        let truth = self.site.let_pass(0.2);
        let off_m = position(&truth)
            .truncate()
            .distance(self.robot.place(place_s));
        let off_deg = leo_robot::wrap_deg(number(&truth, "yaw") - yaw_deg).abs();
        assert!(
            off_m <= within_m && off_deg <= within_deg && truth["collisions"] == 0,
            "{truth}"
        );
    }

    /// In seconds of travel.
    pub fn furthest_s(&self, axis: &str) -> f64 {
        self.site.furthest(axis) / self.robot.speed_m_s()
    }
}
