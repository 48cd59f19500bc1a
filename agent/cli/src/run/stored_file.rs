//! Writes a file that a robot keeps between runs.

use std::io::{self, Write};
use std::path::Path;

/// Replaces it whole or not at all, even across a power cut.
pub fn replace(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    Ok(())
}
