//! Memory on disk. A file is replaced whole or not at all, and never deleted.

use std::{
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use glam::{DVec2, DVec3};
use leo_robot::{GeoOrigin, LatLon};
use serde::{Deserialize, Serialize};

use super::{MAX_OBJECTS, MAX_PLACES, Memory, Object, is_within_reach};
use crate::Bounds;

const FORMAT: u64 = 1;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Origins closer than this are the same.
const SAME_ORIGIN_M: f64 = 0.5;
/// Covers the origin's shift, so that the first new view of an object finds it again.
const RESTORED_DOUBT_M: f64 = SAME_ORIGIN_M;

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    format: u64,
    origin: Option<StoredOrigin>,
    /// The frame of the map in which a ground robot is localised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    map_frame: Option<String>,
    objects: Vec<StoredObject>,
    places: BTreeMap<String, DVec3>,
    numbers: BTreeMap<String, u32>,
}

#[derive(Serialize, Deserialize)]
struct StoredOrigin {
    on_globe: LatLon,
    in_world: DVec2,
}

#[derive(Serialize, Deserialize)]
struct StoredObject {
    id: String,
    name: String,
    position: DVec3,
    size_m: DVec3,
    confidence: f32,
    estimated: bool,
}

impl Stored {
    pub fn of(memory: &Memory, origin: Option<GeoOrigin>, map_frame: Option<&String>) -> Self {
        // Where someone was walking says nothing about where they will be after a restart.
        let staying = memory
            .objects
            .iter()
            .filter(|object| !object.track.is_walking);
        let objects = staying.map(|object| StoredObject {
            id: object.id.clone(),
            name: object.name.clone(),
            position: object.position,
            size_m: object.size_m,
            confidence: object.confidence,
            estimated: object.estimated,
        });
        Self {
            format: FORMAT,
            origin: origin
                .map(|GeoOrigin { on_globe, in_world }| StoredOrigin { on_globe, in_world }),
            map_frame: map_frame.cloned(),
            objects: objects.collect(),
            places: BTreeMap::clone(&memory.places),
            numbers: BTreeMap::clone(&memory.numbers),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.places.is_empty()
    }

    /// Why its positions mean nothing in the present world frame, if they do not.
    pub fn distrust(
        &self,
        present: Option<GeoOrigin>,
        map_frame: Option<&String>,
    ) -> Option<String> {
        if map_frame.is_some() && map_frame == self.map_frame.as_ref() {
            return None;
        }
        let (Some(stored), Some(present)) = (&self.origin, present) else {
            return Some(
                "without a global position or a map, its origin cannot be compared with this one"
                    .into(),
            );
        };
        let shift_m = present
            .world_from_globe(stored.on_globe)
            .distance(stored.in_world);
        (shift_m > SAME_ORIGIN_M || shift_m.is_nan())
            .then(|| format!("the origin has moved by {shift_m:.1} m"))
    }

    /// For a memory that has no objects yet. Places named in this run win.
    pub fn restore_into(self, memory: &mut Memory) {
        let objects = self.objects.into_iter().map(|stored| {
            let bounds = Bounds::around(stored.position, stored.size_m);
            Object {
                confidence: stored.confidence,
                estimated: stored.estimated,
                ..Object::new(stored.id, stored.name, bounds, RESTORED_DOUBT_M)
            }
        });
        let mut places = self.places;
        places.extend(BTreeMap::clone(&memory.places));
        *memory = Memory {
            objects: Arc::new(objects.collect()),
            places: Arc::new(places),
            numbers: Arc::new(self.numbers),
        };
    }

    fn is_sound(&self) -> bool {
        let sizes = self.objects.iter().map(|object| object.size_m);
        let positions = self
            .objects
            .iter()
            .map(|o| o.position)
            .chain(self.places.values().copied());
        self.objects.len() <= MAX_OBJECTS
            && self.places.len() <= 2 * MAX_PLACES
            && sizes.clone().all(|size_m| size_m.min_element() >= 0.0)
            && positions.chain(sizes).all(is_within_reach)
    }
}

pub(crate) enum Loaded {
    Nothing,
    Memory(Stored),
    Damaged(String),
}

/// Fails for a file that must be left as it is: a newer one, or one that cannot be opened.
pub(crate) fn load(path: &Path) -> Result<Loaded, String> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }

    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
        Ok(_) => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Loaded::Nothing),
        Err(error) => {
            return Err(format!(
                "cannot read the object memory {}: {error}",
                path.display()
            ));
        }
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if let Ok(Header { format }) = serde_json::from_slice(json)
        && format > FORMAT
    {
        return Err(format!(
            "the object memory {} has format {format}, and this leo reads up to {FORMAT}: upgrade leo, or move the file away",
            path.display()
        ));
    }
    Ok(match serde_json::from_slice::<Stored>(json) {
        Ok(stored) if stored.is_sound() => Loaded::Memory(stored),
        Ok(_) => Loaded::Damaged("it holds impossible values".to_owned()),
        Err(error) => Loaded::Damaged(format!("it is damaged ({error})")),
    })
}

/// Renames the file to the first free `NAME.N.old`.
pub(crate) fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut names = (1..u32::MAX).map(|number| path.with_added_extension(format!("{number}.old")));
    let free = names
        .find(|name| !name.exists())
        .ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(path, &free)?;
    Ok(free)
}

pub(crate) fn save(path: &Path, json: &[u8]) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = path.with_added_extension("new");
    let mut file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&draft)?;
    file.write_all(json)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(folder)?.sync_all()
}
