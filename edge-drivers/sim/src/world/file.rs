//! Reads a world from TOML, with errors that point to their line.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use toml::de::{DeTable, DeValue};

use super::{
    World,
    check::{self, Flaw},
};

const MAX_FILE_BYTES: u64 = 1 << 20;

const BUILT_IN: [(&str, &str); 5] = [
    (
        "empty",
        include_str!("../../../../config/worlds/empty.toml"),
    ),
    (
        "example",
        include_str!("../../../../config/worlds/example.toml"),
    ),
    ("room", include_str!("../../../../config/worlds/room.toml")),
    ("city", include_str!("../../../../config/worlds/city.toml")),
    ("cafe", include_str!("../../../../config/worlds/cafe.toml")),
];

#[derive(Debug, thiserror::Error)]
pub enum WorldError {
    #[error("`{name}` is neither a file nor a built-in world ({built_in})")]
    Unknown { name: String, built_in: String },
    #[error("cannot read the world {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file} is larger than the 1 MiB that a world may be")]
    TooLarge { file: String },
    #[error("{file}:{line}: {problem}")]
    Invalid {
        file: String,
        line: usize,
        problem: String,
    },
}

impl World {
    /// Loads a built-in world by name, or else a file.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, WorldError> {
        let path = name_or_path.as_ref();
        let file = path.display().to_string();
        if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == file) {
            return Self::parse(text, name);
        }
        let mut bytes = Vec::new();
        match File::open(path).and_then(|f| f.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 > MAX_FILE_BYTES => Err(WorldError::TooLarge { file }),
            Ok(_) => match str::from_utf8(&bytes) {
                Ok(text) => Self::parse(text, &file).map(|world| world.with_photos_beside(path)),
                Err(error) => Err(WorldError::Invalid {
                    file,
                    line: line_at(&bytes, error.valid_up_to()),
                    problem: "this is not UTF-8 text: save the file as UTF-8".to_owned(),
                }),
            },
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(WorldError::Unknown {
                name: file,
                built_in: BUILT_IN.map(|(name, _)| name).join(", "),
            }),
            Err(cause) => Err(WorldError::Unreadable { file, cause }),
        }
    }

    fn with_photos_beside(mut self, file: &Path) -> Self {
        let folder = file.parent().unwrap_or(file);
        for photo in self.objects.iter_mut().filter_map(|o| o.photo.as_mut()) {
            *photo = folder.join(&*photo);
        }
        self
    }

    /// Reads a world from text. `file` names it in errors.
    pub fn parse(text: &str, file: &str) -> Result<Self, WorldError> {
        let invalid = |offset, problem| WorldError::Invalid {
            file: file.to_owned(),
            line: line_at(text.as_bytes(), offset),
            problem,
        };
        let from_toml = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            invalid(
                offset,
                error.message().replace("expected f64", "expected a number"),
            )
        };
        let document = DeValue::Table(DeTable::parse(text).map_err(from_toml)?.into_inner());
        let world: Self = toml::from_str(text).map_err(from_toml)?;
        check::world(&world)
            .and_then(|()| check::stray_keys(&world, &document))
            .map_err(|flaw| invalid(offset_of(&flaw, &document), flaw.problem))?;
        Ok(world)
    }
}

/// Where the flawed key is written, or its table if the key was left to its default.
fn offset_of(flaw: &Flaw, document: &DeValue) -> usize {
    let mut table = document.get(flaw.place.table);
    if let Some(index) = flaw.place.index {
        table = table.and_then(|array| array.get_ref().get(index));
    }
    let value = table.and_then(|table| table.get_ref().get(flaw.key.as_str()));
    value.or(table).map_or(0, |found| found.span().start)
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&b| b == b'\n').count()
}
