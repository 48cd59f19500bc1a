//! Which missions are run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use leo_eval::{LeftOut, Mission, RobotKind};
use leo_robot::Body;

use crate::config::{Config, read_text};
use crate::sim_command::SimulatedRobot;

const MAX_FILE_BYTES: u64 = 4 << 20;
const QUICK_PER_CATEGORY: usize = 2;

#[derive(clap::Args)]
pub struct Selection {
    /// Mission files, or folders of them [default: the built-in suite]
    #[arg(value_name = "FILE|FOLDER")]
    missions: Vec<PathBuf>,
    /// Only these categories
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    category: Vec<String>,
    /// Only these robots [default: all, or the one that --config is for]
    #[arg(long, value_name = "ROBOT,…", value_delimiter = ',')]
    robot: Vec<SimulatedRobot>,
    /// Only missions whose name holds one of these
    #[arg(long, value_name = "TEXT,…", value_delimiter = ',')]
    name: Vec<String>,
    /// Only the first two of each category
    #[arg(long)]
    quick: bool,
}

impl Selection {
    pub fn load(&self, config: &Config, on_sitl: bool) -> Result<(Vec<Mission>, LeftOut)> {
        let mut missions = match self.missions.is_empty() {
            true => leo_eval::built_in_suite(),
            false => read_all(&self.missions)?,
        };
        let categories: BTreeSet<_> = missions.iter().map(|m| m.category.as_str()).collect();
        for wanted in &self.category {
            ensure!(
                categories.contains(wanted.as_str()),
                "there is no category `{wanted}`: use {}",
                Vec::from_iter(categories).join(", ")
            );
        }
        let robots = robots_for(&self.robot, config)?;
        let (mut taken, mut left_out) = (HashMap::new(), LeftOut::default());
        missions.retain(|mission| {
            let is_named = |part: &String| mission.name.contains(part);
            let is_wanted = robots.contains(&mission.robot)
                && (self.category.is_empty() || self.category.contains(&mission.category))
                && (self.name.is_empty() || self.name.iter().any(is_named));
            if let Some(need) = mission.need().filter(|_| on_sitl && is_wanted) {
                *left_out.0.entry(need).or_default() += 1;
                return false;
            }
            let count = taken.entry(mission.category.clone()).or_insert(0);
            *count += usize::from(is_wanted);
            is_wanted && (!self.quick || *count <= QUICK_PER_CATEGORY)
        });
        ensure!(
            !missions.is_empty() || left_out.0.is_empty(),
            "a SITL can run none of those missions. {left_out}"
        );
        ensure!(!missions.is_empty(), "no mission fits those choices");
        Ok((missions, left_out))
    }
}

/// Those that were asked for, or else the one that the config is for, or all that it suits.
pub fn robots_for(asked: &[SimulatedRobot], config: &Config) -> Result<Vec<RobotKind>> {
    let on_ros = config.ros.as_ref().and_then(|ros| ros.body());
    let named = on_ros.or(config.mavlink.address.as_ref().map(|_| Body::Aircraft));
    let mut bodies: Vec<_> = asked.iter().map(|robot| robot.body()).collect();
    if bodies.is_empty() {
        let all = [Body::Aircraft, Body::Car, Body::Dog].into_iter();
        bodies.extend(all.filter(|body| config.limits.for_body(*body).is_ok()));
        if let Some(body) = named.or(bodies.is_empty().then_some(Body::Aircraft)) {
            bodies = vec![body];
        }
    }
    for body in &bodies {
        (config.limits.for_body(*body)).map_err(|cause| anyhow!(cause))?;
    }
    let all = [RobotKind::Uav, RobotKind::Car, RobotKind::Dog].into_iter();
    Ok(all.filter(|robot| bodies.contains(&robot.body())).collect())
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Mission>> {
    let (mut missions, mut names) = (Vec::new(), HashSet::new());
    for path in paths {
        for file in files_in(path)? {
            let read = Mission::parse_all(&read_text(&file, MAX_FILE_BYTES)?, &file);
            for mission in read.map_err(|cause| anyhow!(cause))? {
                ensure!(
                    names.insert(mission.name.clone()),
                    "{}: two missions are called `{}`",
                    file.display(),
                    mission.name
                );
                missions.push(mission);
            }
        }
    }
    Ok(missions)
}

/// A folder's own TOML files. Hidden ones, and folders within it, are left for worlds and the like.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = std::fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    let mut files: Vec<_> = (entries.iter())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|file| (file.extension()).is_some_and(|end| end.eq_ignore_ascii_case("toml")))
        .collect();
    ensure!(!files.is_empty(), "{} has no .toml file", path.display());
    files.sort();
    Ok(files)
}
