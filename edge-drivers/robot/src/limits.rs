//! The envelope that the gate enforces. It is fixed at start-up.

use std::path::PathBuf;

use glam::DVec2;
use serde::{Deserialize, Serialize};

use crate::bounded::some_positive;
use crate::qgc_plan::GeoFence;
use crate::zone::Zone;

const DEFAULT_FENCE_RADIUS_M: f64 = 50.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    #[default]
    Aircraft,
    Car,
    Dog,
}

impl Body {
    pub fn flies(self) -> bool {
        self == Self::Aircraft
    }

    /// What messages call it.
    pub fn noun(self) -> &'static str {
        if self.flies() { "aircraft" } else { "robot" }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub body: Body,
    /// Replaces the default circle around the origin.
    pub fence: Option<Zone>,
    pub keep_out: Vec<Zone>,
    /// The geofence of a QGroundControl plan, which holds together with `fence` and `keep_out`.
    #[serde(skip)]
    pub geo_fence: Option<GeoFence>,
    pub floor_m: f64,
    pub ceiling_m: f64,
    pub speed_m_s: f64,
    /// These two count from an aircraft's centre, and from a ground robot's outline.
    pub person_distance_m: f64,
    pub obstacle_distance_m: f64,
    /// What must be left after coming home.
    pub battery_reserve_percent: f64,
    /// How long a full battery lasts. A faster drain in flight, once measured, takes its place.
    pub endurance_min: f64,
    /// The rest is for ground robots. The body fits in an upright cylinder of this size.
    pub radius_m: f64,
    pub height_m: f64,
    pub acceleration_m_s2: f64,
    pub turn_deg_s: f64,
}

impl Default for Limits {
    /// An aircraft's.
    fn default() -> Self {
        Self {
            body: Body::Aircraft,
            fence: None,
            keep_out: Vec::new(),
            geo_fence: None,
            floor_m: 2.0,
            ceiling_m: 30.0,
            speed_m_s: 3.0,
            person_distance_m: 2.0,
            obstacle_distance_m: 1.0,
            battery_reserve_percent: 20.0,
            endurance_min: 15.0,
            radius_m: 0.35,
            height_m: 1.0,
            acceleration_m_s2: 0.5,
            turn_deg_s: 60.0,
        }
    }
}

impl Limits {
    pub fn of(body: Body) -> Self {
        match body {
            Body::Aircraft => Self::default(),
            Body::Car | Body::Dog => Self {
                body,
                speed_m_s: 0.5,
                person_distance_m: 0.4,
                obstacle_distance_m: 0.05,
                battery_reserve_percent: 15.0,
                endurance_min: 60.0,
                ..Self::default()
            },
        }
    }

    /// The fence in the world frame: the configured one, or else the default circle unless a
    /// plan brings its own.
    pub fn local_fence(&self) -> Option<Zone> {
        let has_own = self.geo_fence.as_ref().is_some_and(GeoFence::encloses);
        self.fence.clone().or((!has_own).then_some(Zone::Circle {
            centre: DVec2::ZERO,
            radius_m: DEFAULT_FENCE_RADIUS_M,
        }))
    }

    /// Where an aircraft climbs to when an order gives no height.
    pub fn takeoff_height_m(&self) -> f64 {
        (self.floor_m * 1.5).min(self.floor_m.midpoint(self.ceiling_m))
    }

    /// Checks what no single field can show.
    pub fn check(&self) -> Result<(), String> {
        if self.floor_m >= self.ceiling_m {
            return Err(format!(
                "floor_m ({}) must be below ceiling_m ({})",
                self.floor_m, self.ceiling_m
            ));
        }
        if self
            .fence
            .iter()
            .any(|zone| zone.depth_m(DVec2::ZERO) <= 0.0)
        {
            return Err("the fence must enclose the origin (0, 0), which is home".into());
        }
        if self
            .keep_out
            .iter()
            .any(|zone| zone.depth_m(DVec2::ZERO) >= 0.0)
        {
            return Err(
                "a keep_out zone covers the origin (0, 0), which is home; a circle \
                        needs its `centre`"
                    .into(),
            );
        }
        Ok(())
    }
}

/// The `[limits]` table. What it leaves out depends on the robot.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsTable {
    fence: Option<Zone>,
    keep_out: Vec<Zone>,
    pub fence_plan: Option<PathBuf>,
    /// What `fence_plan` holds, once it has been read.
    #[serde(skip)]
    pub geo_fence: Option<GeoFence>,
    #[serde(deserialize_with = "some_positive::<1000, _>")]
    floor_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<1000, _>")]
    ceiling_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<20, _>")]
    speed_m_s: Option<f64>,
    #[serde(deserialize_with = "some_positive::<100, _>")]
    person_distance_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<100, _>")]
    obstacle_distance_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<90, _>")]
    battery_reserve_percent: Option<f64>,
    #[serde(deserialize_with = "some_positive::<1440, _>")]
    endurance_min: Option<f64>,
    #[serde(deserialize_with = "some_positive::<3, _>")]
    radius_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<5, _>")]
    height_m: Option<f64>,
    #[serde(deserialize_with = "some_positive::<10, _>")]
    acceleration_m_s2: Option<f64>,
    #[serde(deserialize_with = "some_positive::<360, _>")]
    turn_deg_s: Option<f64>,
}

impl LimitsTable {
    /// Checks what holds for every robot.
    pub fn check(&self) -> Result<(), String> {
        self.over(Limits::default()).check()
    }

    /// A limit that this body could not keep is an error, as someone is counting on it.
    pub fn for_body(&self, body: Body) -> Result<Limits, String> {
        let aircraft_only = [
            ("floor_m", self.floor_m.is_some()),
            ("ceiling_m", self.ceiling_m.is_some()),
            ("fence_plan", self.fence_plan.is_some()),
        ];
        let ground_only = [
            ("radius_m", self.radius_m.is_some()),
            ("height_m", self.height_m.is_some()),
            ("acceleration_m_s2", self.acceleration_m_s2.is_some()),
            ("turn_deg_s", self.turn_deg_s.is_some()),
        ];
        let (foreign, owner) = match body.flies() {
            true => (&ground_only[..], "a ground robot"),
            false => (&aircraft_only[..], "an aircraft"),
        };
        match foreign.iter().find(|(_, is_set)| *is_set) {
            Some((key, _)) => Err(format!("[limits] {key} applies only to {owner}")),
            None => self.check().map(|()| self.over(Limits::of(body))),
        }
    }

    fn over(&self, usual: Limits) -> Limits {
        Limits {
            body: usual.body,
            fence: self.fence.clone(),
            keep_out: self.keep_out.clone(),
            geo_fence: self.geo_fence.clone(),
            floor_m: self.floor_m.unwrap_or(usual.floor_m),
            ceiling_m: self.ceiling_m.unwrap_or(usual.ceiling_m),
            speed_m_s: self.speed_m_s.unwrap_or(usual.speed_m_s),
            person_distance_m: self.person_distance_m.unwrap_or(usual.person_distance_m),
            obstacle_distance_m: self
                .obstacle_distance_m
                .unwrap_or(usual.obstacle_distance_m),
            battery_reserve_percent: self
                .battery_reserve_percent
                .unwrap_or(usual.battery_reserve_percent),
            endurance_min: self.endurance_min.unwrap_or(usual.endurance_min),
            radius_m: self.radius_m.unwrap_or(usual.radius_m),
            height_m: self.height_m.unwrap_or(usual.height_m),
            acceleration_m_s2: self.acceleration_m_s2.unwrap_or(usual.acceleration_m_s2),
            turn_deg_s: self.turn_deg_s.unwrap_or(usual.turn_deg_s),
        }
    }
}
