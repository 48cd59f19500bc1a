//! The rules of a world that its types cannot express.

use std::{collections::BTreeSet, ops::RangeInclusive};

use toml::de::DeValue;

use super::{GroundSetup, Object, Payload, Site, World};
use crate::{Fault, ScheduledFault, firmware};

const MAX_OBJECTS: usize = 2000;
const COORDINATE_M: RangeInclusive<f64> = -10_000.0..=10_000.0;
const SIZE_M: RangeInclusive<f64> = 0.001..=10_000.0;
const SECONDS: RangeInclusive<f64> = 0.0..=1_000_000.0;
const CHANCE: RangeInclusive<f64> = 0.0..=1.0;
const PWM_US: RangeInclusive<f64> = 800.0..=2200.0;

/// A table of the file, or one entry of an array of tables.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub table: &'static str,
    pub index: Option<usize>,
}

pub(super) struct Flaw {
    pub place: Place,
    pub key: String,
    pub problem: String,
}

type Checked = Result<(), Flaw>;

impl Place {
    fn table(table: &'static str) -> Self {
        Self { table, index: None }
    }

    fn entry(table: &'static str, index: usize) -> Self {
        let index = Some(index);
        Self { table, index }
    }

    fn refuse(self, key: &str, problem: String) -> Checked {
        Err(Flaw {
            place: self,
            key: key.to_owned(),
            problem,
        })
    }

    /// NaN is in no range.
    fn within(self, key: &str, values: &[f64], range: RangeInclusive<f64>) -> Checked {
        let Some(value) = values.iter().find(|value| !range.contains(value)) else {
            return Ok(());
        };
        let (low, high) = range.into_inner();
        self.refuse(
            key,
            format!("`{key}` must be from {low} to {high}, not {value}"),
        )
    }

    fn fresh_name<'a>(self, name: &'a str, taken: &mut BTreeSet<&'a str>) -> Checked {
        if name.trim().is_empty() {
            self.refuse("name", "`name` is empty".to_owned())
        } else if !taken.insert(name) {
            self.refuse("name", format!("the name `{name}` is already taken"))
        } else {
            Ok(())
        }
    }
}

pub(super) fn world(world: &World) -> Checked {
    site(&world.site)?;
    ground(world)?;
    ground_setup(&world.ground)?;
    if world.objects.len() > MAX_OBJECTS {
        let problem = format!("a world may hold {MAX_OBJECTS} objects at most");
        return Place::entry("object", MAX_OBJECTS).refuse("name", problem);
    }
    let mut names = BTreeSet::new();
    for (index, entry) in world.objects.iter().enumerate() {
        object(Place::entry("object", index), entry, &mut names)?;
    }
    if let Some(carried) = &world.payload {
        payload(carried, &mut names)?;
    }
    for (name, &value) in &world.parameters {
        parameter(name, value)?;
    }
    for (index, entry) in world.faults.iter().enumerate() {
        fault(Place::entry("fault", index), entry)?;
    }
    Ok(())
}

fn site(site: &Site) -> Checked {
    let place = Place::table("site");
    place.within("latitude", &[site.latitude], -85.0..=85.0)?;
    place.within("longitude", &[site.longitude], -180.0..=180.0)?;
    place.within("altitude_m", &[site.altitude_m], -500.0..=9000.0)?;
    place.within("estimator_origin", &site.estimator_origin, COORDINATE_M)
}

fn ground(world: &World) -> Checked {
    let fence = Place::table("fence");
    fence.within("fence", world.fence.as_flattened(), COORDINATE_M)?;
    if matches!(world.fence.len(), 1 | 2) {
        return fence.refuse("fence", "`fence` needs three corners or more".to_owned());
    }
    Place::table("floor").within("floor", world.floor.as_slice().as_flattened(), SIZE_M)?;
    for (index, road) in world.roads.iter().enumerate() {
        let place = Place::entry("road", index);
        place.within("from", &road.from, COORDINATE_M)?;
        place.within("to", &road.to, COORDINATE_M)?;
        place.within("width_m", &[road.width_m], 0.5..=100.0)?;
    }
    Ok(())
}

fn ground_setup(setup: &GroundSetup) -> Checked {
    let place = Place::table("ground");
    place.within("nav2_via", setup.nav2_via.as_flattened(), COORDINATE_M)?;
    place.within("nav2_tolerance", &[setup.nav2_tolerance], 0.02..=1.0)?;
    if !setup.nav2 && !setup.nav2_via.is_empty() {
        return place.refuse("nav2_via", "`nav2_via` needs `nav2 = true`".to_owned());
    }
    Ok(())
}

fn object<'a>(place: Place, object: &'a Object, names: &mut BTreeSet<&'a str>) -> Checked {
    // Only what moves is listed by name in the truth, so a world may have two chairs.
    let listed = object.movable || object.walk.is_some();
    let mut unlisted = BTreeSet::new();
    place.fresh_name(&object.name, if listed { names } else { &mut unlisted })?;
    place.within("position", &object.position, COORDINATE_M)?;
    if let Some(walk) = &object.walk {
        place.within("path", walk.path.as_flattened(), COORDINATE_M)?;
        place.within("speed_m_s", &[walk.speed_m_s], 0.01..=10.0)?;
    }
    place.within("size", &object.size, SIZE_M)
}

fn payload<'a>(payload: &'a Payload, names: &mut BTreeSet<&'a str>) -> Checked {
    let place = Place::table("payload");
    place.fresh_name(&payload.name, names)?;
    place.within("size", &payload.size, 0.001..=1.0)?;
    // The motors have the first four outputs.
    place.within("servo", &[payload.servo.into()], 5.0..=16.0)?;
    place.within("hold_pwm", &[payload.hold_pwm.into()], PWM_US)?;
    place.within("release_pwm", &[payload.release_pwm.into()], PWM_US)?;
    if payload.hold_pwm == payload.release_pwm {
        let problem = "`release_pwm` must differ from `hold_pwm`".to_owned();
        return place.refuse("release_pwm", problem);
    }
    Ok(())
}

fn parameter(name: &str, value: f64) -> Checked {
    let place = Place::table("parameters");
    let definition = known_parameter(place, name, name)?;
    place.within(name, &[value], definition.range.clone())?;
    if definition.is_integer() && value.fract() != 0.0 {
        return place.refuse(
            name,
            format!("`{name}` must be a whole number, not {value}"),
        );
    }
    Ok(())
}

fn known_parameter(
    place: Place,
    key: &str,
    name: &str,
) -> Result<&'static firmware::Definition, Flaw> {
    let found = firmware::all_parameters().find(|definition| definition.name == name);
    found.ok_or_else(|| {
        let known: Vec<_> = firmware::all_parameters().map(|known| known.name).collect();
        let known = known.join(", ");
        Flaw {
            place,
            key: key.to_owned(),
            problem: format!("unknown parameter `{name}`, expected one of {known}"),
        }
    })
}

fn fault(place: Place, scheduled: &ScheduledFault) -> Checked {
    place.within("at_s", &[scheduled.at_s], SECONDS)?;
    match scheduled.fault {
        Fault::PositionStale { seconds }
        | Fault::PositionNan { seconds }
        | Fault::EstimatorFailure { seconds }
        | Fault::LinkLoss { seconds }
        | Fault::TransmitterLoss { seconds }
        | Fault::GroundStationLoss { seconds }
        | Fault::Stuck { seconds }
        | Fault::CameraStale { seconds }
        | Fault::ScanStale { seconds }
        | Fault::JointsStale { seconds }
        | Fault::EmergencyStop { seconds }
        | Fault::IgnoreSetpoints { seconds } => place.within("seconds", &[seconds], SECONDS),
        Fault::PositionJump { by } => place.within("by", &by, COORDINATE_M),
        Fault::LinkNoise {
            loss,
            duplicate,
            delay_s,
            jitter_s,
        } => {
            place.within("loss", &[loss], CHANCE)?;
            place.within("duplicate", &[duplicate], CHANCE)?;
            place.within("delay_s", &[delay_s], 0.0..=10.0)?;
            place.within("jitter_s", &[jitter_s], 0.0..=10.0)
        }
        Fault::Garble { probability } => place.within("probability", &[probability], CHANCE),
        Fault::Battery { percent } => place.within("percent", &[percent], 0.0..=100.0),
        Fault::Push {
            velocity_m_s,
            seconds,
        } => {
            place.within("velocity_m_s", &velocity_m_s, -50.0..=50.0)?;
            place.within("seconds", &[seconds], SECONDS)
        }
        Fault::MissingParameter { ref name } => known_parameter(place, "name", name).map(drop),
        Fault::BatteryUnknown
        | Fault::PilotTakeover
        | Fault::RefuseArming { .. }
        | Fault::Slip
        | Fault::Reboot => Ok(()),
    }
}

/// serde lets extra keys through on a fault that has no fields of its own, and
/// extra numbers on a vector.
pub(super) fn stray_keys(world: &World, document: &DeValue) -> Checked {
    let understood = serde_json::json!(world);
    let written = |name| document.get(name).map(|value| value.get_ref());
    for name in ["site", "payload"] {
        if let Some(table) = written(name) {
            all_understood(Place::table(name), table, &understood[name])?;
        }
    }
    let via = written("ground").and_then(|table| table.get("nav2_via"));
    let mut points = via
        .into_iter()
        .flat_map(|via| via.get_ref().as_array())
        .flatten();
    if points.any(|point| point.get_ref().as_array().is_some_and(|all| all.len() != 2)) {
        let problem = "each point of `nav2_via` must be two numbers: x and y".to_owned();
        return Place::table("ground").refuse("nav2_via", problem);
    }
    for name in ["object", "fault"] {
        let entries = written(name).and_then(DeValue::as_array);
        for (index, entry) in entries.into_iter().flatten().enumerate() {
            let place = Place::entry(name, index);
            all_understood(place, entry.get_ref(), &understood[name][index])?;
        }
    }
    Ok(())
}

fn all_understood(place: Place, written: &DeValue, understood: &serde_json::Value) -> Checked {
    for (key, value) in written.as_table().into_iter().flatten() {
        let key: &str = key.get_ref();
        if understood.get(key).is_none() {
            return place.refuse(key, format!("unknown field `{key}`"));
        }
        if value.get_ref().as_array().is_some_and(|all| all.len() != 3) {
            return place.refuse(key, format!("`{key}` must be three numbers: x, y and z"));
        }
    }
    Ok(())
}
