//! JSON to CDR and back, for a type that is known only at run time.

use serde_json::{Map, Value};

use super::message::Shape;

const LITTLE_ENDIAN_HEADER: [u8; 4] = [0, 1, 0, 0];
const MAX_MESSAGE_BYTES: usize = 256 << 10;

/// A field that is left out gets its default, or else zero.
pub(super) fn encode(shape: &Shape, value: &Value) -> Result<Vec<u8>, String> {
    let mut writer = Writer(Vec::new());
    writer.write(shape, value, "the message")?;
    Ok([&LITTLE_ENDIAN_HEADER[..], &writer.0].concat())
}

pub(super) fn decode(shape: &Shape, bytes: &[u8]) -> Result<Value, String> {
    let [0, order @ (0 | 1), _, _, body @ ..] = bytes else {
        return Err("the reply is not plain CDR.".into());
    };
    if body.len() > MAX_MESSAGE_BYTES {
        return Err(too_large());
    }
    let mut reader = Reader {
        body,
        at: 0,
        is_big_endian: *order == 0,
    };
    let value = reader.read(shape);
    value.ok_or_else(|| "the reply does not fit the type's definition.".into())
}

fn too_large() -> String {
    format!("the message is over {} KiB", MAX_MESSAGE_BYTES >> 10)
}

/// Each number is aligned to its size, counted from after the header.
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, little_endian: &[u8]) {
        let aligned = self.0.len().next_multiple_of(little_endian.len());
        self.0.resize(aligned, 0);
        self.0.extend(little_endian);
    }

    fn length(&mut self, length: usize) {
        self.number(&length.to_le_bytes()[..4]);
    }

    fn write(&mut self, shape: &Shape, value: &Value, name: &str) -> Result<(), String> {
        let must_be = |wanted: &str| format!("{name} must be {wanted}");
        let is_absent = value.is_null();
        match shape {
            Shape::Bool => {
                let flag = value.as_bool().or(is_absent.then_some(false));
                self.number(&[flag.ok_or_else(|| must_be("true or false"))?.into()]);
            }
            Shape::Integer { bytes, signed } => {
                let span = 1i128 << (8 * bytes);
                let least = if *signed { -span / 2 } else { 0 };
                let most = least + span - 1;
                let whole = (value.as_number().and_then(|number| number.as_i128()))
                    .or(is_absent.then_some(0))
                    .filter(|whole| (least..=most).contains(whole))
                    .ok_or_else(|| must_be(&format!("a whole number from {least} to {most}")))?;
                self.number(&whole.to_le_bytes()[..*bytes]);
            }
            Shape::Float { bytes } => match value.as_f64().or(is_absent.then_some(0.0)) {
                Some(float) if *bytes == 8 => self.number(&float.to_le_bytes()),
                Some(float) if (float as f32).is_finite() => {
                    self.number(&(float as f32).to_le_bytes());
                }
                _ => return Err(must_be("a number that fits its type")),
            },
            Shape::Text { max_bytes } => {
                let text = value.as_str().or(is_absent.then_some(""));
                let text = text.filter(|text| !text.contains('\0'));
                let text = text.ok_or_else(|| must_be("text"))?;
                if let Some(most) = max_bytes.filter(|&most| text.len() > most) {
                    return Err(must_be(&format!("at most {most} bytes long")));
                }
                self.length(text.len() + 1);
                self.0.extend(text.bytes().chain([0]));
            }
            Shape::Message(fields) => {
                if !is_absent && !value.is_object() {
                    return Err(must_be("an object"));
                }
                let mut given = value.as_object().into_iter().flat_map(Map::keys);
                if let Some(key) = given.find(|key| fields.iter().all(|f| f.name != **key)) {
                    return Err(format!("{name} has no field {key}"));
                }
                if fields.is_empty() {
                    // DDS has no empty structure, so ROS adds a byte.
                    self.number(&[0]);
                }
                for field in fields {
                    let value = value.get(&field.name).or(field.default.as_ref());
                    self.write(&field.shape, value.unwrap_or(&Value::Null), &field.name)?;
                }
            }
            Shape::Array(element, length) => {
                if !is_absent && value.as_array().map(Vec::len) != Some(*length) {
                    return Err(must_be(&format!("a list of {length}")));
                }
                for index in 0..*length {
                    self.write(element, &value[index], name)?;
                }
            }
            Shape::Sequence(element, bound) => {
                let length = value.as_array().map(Vec::len).or(is_absent.then_some(0));
                let length = length.ok_or_else(|| must_be("a list"))?;
                if let Some(most) = bound.filter(|&most| length > most) {
                    return Err(must_be(&format!("a list of at most {most}")));
                }
                self.length(length);
                for index in 0..length {
                    self.write(element, &value[index], name)?;
                }
            }
        }
        match self.0.len() > MAX_MESSAGE_BYTES {
            true => Err(too_large()),
            false => Ok(()),
        }
    }
}

struct Reader<'a> {
    body: &'a [u8],
    at: usize,
    is_big_endian: bool,
}

impl Reader<'_> {
    fn take(&mut self, length: usize) -> Option<&[u8]> {
        let taken = self.body.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    fn number(&mut self, bytes: usize) -> Option<u64> {
        self.at = self.at.next_multiple_of(bytes);
        let mut little_endian = [0; 8];
        little_endian[..bytes].copy_from_slice(self.take(bytes)?);
        if self.is_big_endian {
            little_endian[..bytes].reverse();
        }
        Some(u64::from_le_bytes(little_endian))
    }

    /// Every shape takes at least a byte, so no length in the data can outgrow the data.
    fn read(&mut self, shape: &Shape) -> Option<Value> {
        match shape {
            Shape::Bool => Some((self.number(1)? != 0).into()),
            Shape::Integer {
                bytes,
                signed: true,
            } => {
                let unused_bits = 64 - 8 * bytes;
                Some(((self.number(*bytes)? << unused_bits).cast_signed() >> unused_bits).into())
            }
            Shape::Integer { bytes, .. } => Some(self.number(*bytes)?.into()),
            Shape::Float { bytes: 4 } => {
                // By way of text, 0.1 stays 0.1.
                let float = f32::from_bits(self.number(4)? as u32).to_string();
                Some(float.parse::<f64>().ok()?.into())
            }
            Shape::Float { .. } => Some(f64::from_bits(self.number(8)?).into()),
            Shape::Text { .. } => {
                let length = self.number(4)? as usize;
                let text = String::from_utf8_lossy(self.take(length)?);
                Some(text.trim_end_matches('\0').into())
            }
            Shape::Message(fields) => {
                if fields.is_empty() {
                    self.number(1)?;
                }
                let fields = fields.iter();
                fields
                    .map(|field| Some((field.name.clone(), self.read(&field.shape)?)))
                    .collect()
            }
            Shape::Array(element, length) => (0..*length).map(|_| self.read(element)).collect(),
            Shape::Sequence(element, _) => {
                (0..self.number(4)?).map(|_| self.read(element)).collect()
            }
        }
    }
}
