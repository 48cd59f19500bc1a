//! The caches of prompts' fixed beginnings, on disk. A file is the cache's bytes and their CRC.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Raise this when the cache's layout or arithmetic changes, so that older files are not used.
const FORMAT_VERSION: u32 = 1;
const EXTENSION: &str = "kv";
const MAX_FILES: usize = 4;
const MAX_FOLDER_BYTES: u64 = 2 << 30;
const CHECKSUM_BYTES: usize = 4;

pub(super) struct PrefixFile<'a> {
    folder: &'a Path,
    path: PathBuf,
}

impl<'a> PrefixFile<'a> {
    pub fn new(folder: &'a Path, key: &[u8; 32]) -> Self {
        let name: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        let path = folder.join(format!("{FORMAT_VERSION}-{name}.{EXTENSION}"));
        Self { folder, path }
    }

    /// Whether there was a file. After an error, `cache` holds rubbish.
    pub fn restore(&self, cache: &mut [u8]) -> io::Result<bool> {
        let Ok(mut file) = File::open(&self.path) else {
            return Ok(false);
        };
        let mut checksum = [0; CHECKSUM_BYTES];
        file.read_exact(cache)?;
        file.read_exact(&mut checksum)?;
        if checksum != crc32fast::hash(cache).to_le_bytes() {
            return Err(io::Error::other("its checksum is wrong"));
        }
        // The files that were used last are the ones kept. A read-only folder is no fault.
        let _ = file.set_modified(SystemTime::now());
        Ok(true)
    }

    /// Needs no sync, since a file that a power cut spoils fails its checksum.
    pub fn save(&self, cache: &[u8]) -> io::Result<()> {
        let room_for_others = (MAX_FOLDER_BYTES.checked_sub((cache.len() + CHECKSUM_BYTES) as u64))
            .ok_or_else(|| io::Error::other(format!("it exceeds {MAX_FOLDER_BYTES} bytes")))?;
        fs::create_dir_all(self.folder)?;
        self.evict(room_for_others)?;
        // With the same extension, what a crash leaves behind is evicted in its turn.
        let suffix = format!(".{EXTENSION}");
        let mut file = tempfile::NamedTempFile::with_suffix_in(suffix, self.folder)?;
        file.write_all(cache)?;
        file.write_all(&crc32fast::hash(cache).to_le_bytes())?;
        file.persist(&self.path)?;
        Ok(())
    }

    fn evict(&self, room_bytes: u64) -> io::Result<()> {
        let mut files: Vec<_> = (fs::read_dir(self.folder)?.flatten())
            .filter(|entry| entry.path().extension() == Some(EXTENSION.as_ref()))
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        files.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        let mut bytes = 0;
        for (newer_files, (metadata, path)) in files.into_iter().enumerate() {
            bytes += metadata.len();
            if newer_files + 1 >= MAX_FILES || bytes > room_bytes {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
