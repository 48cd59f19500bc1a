//! A picture of the simulated robot from behind, for a station or an image viewer.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use image::{ImageFormat, RgbImage};
use leo_render::Renderer;
use leo_sim::World;

use super::simulation::Simulation;

const WIDTH_PX: u32 = 800;
const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Draws the present moment. `None` once the simulation has ended.
pub type FollowView = Arc<dyn Fn() -> Option<RgbImage> + Send + Sync>;

/// Costs nothing until it is first called.
pub fn of(simulation: &Simulation, world: &World) -> FollowView {
    let (body, truth, world) = (simulation.shape(), simulation.truth(), world.clone());
    let renderer = Mutex::new(None);
    Arc::new(move || {
        truth.has_changed().ok()?;
        let moment = (&*truth.borrow()).into();
        let mut renderer = renderer.lock().ok()?;
        // The robot's own camera has been made from the same world, so this does not fail.
        let renderer = renderer.get_or_insert_with(|| Renderer::on(body, &world, WIDTH_PX));
        Some(renderer.as_mut().ok()?.follow_view(&moment))
    })
}

/// Draws the first picture now, and the rest on a thread until the simulation ends.
pub fn keep(path: &Path, view: FollowView) -> Result<()> {
    let path = std::path::absolute(path)?;
    let shown = path.display().to_string();
    let save = move |picture: RgbImage| -> Result<()> {
        // Replaced whole, so that a viewer never reads half a picture.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        picture.write_to(&mut file, ImageFormat::Png)?;
        Ok(file.persist(&path).map(drop)?)
    };
    view()
        .map(&save)
        .transpose()
        .with_context(|| format!("cannot write {shown}"))?;
    std::thread::Builder::new()
        .name("follow-view".into())
        .spawn(move || {
            while let Some(picture) = view() {
                if let Err(error) = save(picture) {
                    return tracing::warn!("{shown} is no longer drawn: {error}");
                }
                std::thread::sleep(REDRAW_EVERY);
            }
        })?;
    Ok(())
}
