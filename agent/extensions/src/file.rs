//! Reads and replaces a robot's file, leaving all that was not changed as the user wrote it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, Item, RawString, Table, Value};

/// Of the file that leo keeps for a robot that has no file of its own.
pub(crate) const FORMAT_VERSION: i64 = 1;
const MAX_FILE_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A file as it was when it was read.
pub(crate) struct Stored {
    path: PathBuf,
    /// Absent while there is no file.
    raw: Option<String>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, String> {
        let raw = read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let path = path.into();
        Ok(Self { path, raw })
    }

    pub fn exists(&self) -> bool {
        self.raw.is_some()
    }

    /// With plain line ends, and no byte-order mark.
    pub fn text(&self) -> String {
        match &self.raw {
            Some(raw) => raw
                .trim_start_matches(BYTE_ORDER_MARK)
                .replace("\r\n", "\n"),
            None => {
                format!("# What was defined on the station's page.\nformat = {FORMAT_VERSION}\n")
            }
        }
    }

    /// All or nothing, and only if the file is still as it was read.
    pub fn replace(&self, text: &str) -> Result<(), String> {
        let old = self.raw.as_deref().unwrap_or_default();
        let mut raw = match 2 * old.matches("\r\n").count() > old.matches('\n').count() {
            true => text.replace('\n', "\r\n"),
            false => text.into(),
        };
        if old.starts_with(BYTE_ORDER_MARK) {
            raw.insert_str(0, BYTE_ORDER_MARK);
        }
        self.write(&raw)
            .map_err(|error| format!("cannot save {}: {error}", self.path.display()))
    }

    fn write(&self, raw: &str) -> io::Result<()> {
        if raw.len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        // A symbolic link stays one.
        let path = fs::canonicalize(&self.path).unwrap_or(self.path.clone());
        let folder = path.parent().ok_or(ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        if self.raw.is_some() {
            // A rename would get past a file that was made read-only on purpose.
            let old = File::options().append(true).open(&path)?.metadata()?;
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid())).ok();
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(raw.as_bytes())?;
        new.as_file().sync_all()?;
        // Several agents may share one file.
        let folder = File::open(folder)?;
        folder.lock()?;
        if read(&path)? != self.raw {
            return Err(io::Error::other("it changed just now. Try again"));
        }
        new.persist(&path)?;
        folder.sync_all()
    }
}

fn read(path: &Path) -> io::Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let mut raw = String::new();
    match file
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_string(&mut raw)?
    {
        length if length > MAX_FILE_BYTES => Err(too_large()),
        _ => Ok(Some(raw)),
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20))
}

/// Changes to the tables `[section.key]`.
pub(crate) struct Editor(pub DocumentMut);

impl Editor {
    pub fn has(&self, section: &str, key: &str) -> bool {
        self.0
            .get(section)
            .is_some_and(|all| all.get(key).is_some())
    }

    /// Makes the table if need be. A comment after the old value stays.
    pub fn set(
        &mut self,
        (section, key): (&str, &str),
        field: &str,
        value: impl Into<Value>,
    ) -> Result<(), String> {
        if !self.has(section, key) {
            self.append(section, key)?;
        }
        let table = self.0[section][key].as_table_like_mut();
        let table = table.ok_or_else(|| format!("{section}.{key} is not a table"))?;
        let mut value = value.into();
        value.decor_mut().clear();
        match table.get_mut(field).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(field, value.into())),
        }
        Ok(())
    }

    /// After the file's last comments, which are often settings of the table above them.
    fn append(&mut self, section: &str, key: &str) -> Result<(), String> {
        let mut last = 0;
        self.each_header(|table| last = last.max(table.position().unwrap_or(0)));
        let comments = text(Some(self.0.trailing())).trim_end().to_owned();
        let mut parent = Table::new();
        parent.set_implicit(true);
        let mut table = Table::new();
        match self.0.entry(section).or_insert(parent.into()) {
            Item::Table(parent) => {
                let gap = if comments.is_empty() { "\n" } else { "\n\n" };
                table.decor_mut().set_prefix(comments + gap);
                table.set_position(Some(last + 1));
                parent.insert(key, table.into());
                self.0.set_trailing("");
            }
            Item::Value(Value::InlineTable(parent)) => {
                parent.insert(key, table.into_inline_table().into());
            }
            _ => return Err(format!("`{section}` is not a table")),
        }
        Ok(())
    }

    /// The comments above the table stay, as they may be about what comes before it.
    pub fn remove(&mut self, section: &str, key: &str) {
        let all = self.0.get_mut(section).and_then(Item::as_table_like_mut);
        let Some(Item::Table(removed)) = all.and_then(|all| all.remove(key)) else {
            return;
        };
        let comments = text(removed.decor().prefix()).trim_end();
        if comments.is_empty() {
            return;
        }
        let mut later = Vec::new();
        self.each_header(|table| later.push(table.position()));
        let next = later
            .into_iter()
            .filter(|at| *at > removed.position())
            .min();
        self.each_header(|table| {
            if Some(table.position()) == next {
                let own = text(table.decor().prefix()).to_owned();
                table.decor_mut().set_prefix(format!("{comments}\n{own}"));
            }
        });
        if next.is_none() {
            let own = text(Some(self.0.trailing())).to_owned();
            self.0.set_trailing(format!("{comments}\n{own}"));
        }
    }

    fn each_header(&mut self, visit: impl FnMut(&mut Table)) {
        struct Headers<F>(F);
        impl<F: FnMut(&mut Table)> VisitMut for Headers<F> {
            fn visit_table_mut(&mut self, table: &mut Table) {
                if !table.is_implicit() && !table.is_dotted() {
                    self.0(table);
                }
                visit_mut::visit_table_mut(self, table);
            }
        }
        Headers(visit).visit_document_mut(&mut self.0);
    }
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
