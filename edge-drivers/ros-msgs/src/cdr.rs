//! Plain CDR behind its four-byte header, as DDS and the bridge carry it.

use byteorder::{BigEndian, LittleEndian};

use crate::Message;

const LITTLE_ENDIAN_HEADER: [u8; 4] = [0, 1, 0, 0];

#[derive(Debug, thiserror::Error)]
#[error("{length} bytes are not a {ros_type}: {cause}")]
pub struct DecodeError {
    ros_type: &'static str,
    length: usize,
    cause: String,
}

pub fn encode<M: Message>(message: &M) -> Vec<u8> {
    let mut bytes = LITTLE_ENDIAN_HEADER.to_vec();
    cdr_encoding::to_writer::<_, LittleEndian, _>(&mut bytes, message)
        .expect("every sequence knows its length, and a Vec takes every write");
    bytes
}

/// Reads either byte order, and ignores what follows the message, such as padding.
///
/// No length in the data is trusted with memory: what is allocated grows with the bytes present.
pub fn decode<M: Message>(bytes: &[u8]) -> Result<M, DecodeError> {
    let error = |cause: String| DecodeError {
        ros_type: M::TYPE,
        length: bytes.len(),
        cause,
    };
    match bytes {
        [0, 0, _, _, body @ ..] => cdr_encoding::from_bytes::<M, BigEndian>(body),
        [0, 1, _, _, body @ ..] => cdr_encoding::from_bytes::<M, LittleEndian>(body),
        [high, low, _, _, ..] => {
            return Err(error(format!(
                "the header says encoding 0x{high:02x}{low:02x}, which is not plain CDR"
            )));
        }
        _ => return Err(error("the CDR header is missing".into())),
    }
    .map(|(message, _)| message)
    .map_err(|cause| error(cause.to_string()))
}

/// For `#[serde(with)]`: copies a byte array whole, where serde would visit each byte.
pub(crate) mod bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], output: S) -> Result<S::Ok, S::Error> {
        output.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(input).map(<[u8]>::to_vec)
    }
}
