//! The messages. Each is one byte of version, then a [`Sealed`] in postcard.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::keys::{Badge, Identity, Purpose, Revocation};
use crate::{Control, Map, Order, Profile, Refusal, Status};

/// Postcard is not self-describing: any change to a message's shape needs a new version.
pub const VERSION: u8 = 1;
pub const MAX_MESSAGE_BYTES: usize = 256 * 1024;

/// Liveliness tokens are `leo/NAME/RUN`.
pub(crate) const ALL_ROBOTS: &str = "leo/*/*";
pub(crate) const POSTCARD: &str = "postcard";

const ORDER_LIFETIME: Duration = Duration::from_secs(10);
/// A late stop does less harm than a lost one.
pub(crate) const STOP_LIFETIME: Duration = Duration::from_secs(30);
const NUDGE_LIFETIME: Duration = Duration::from_millis(500);
pub(crate) const READ_LIFETIME: Duration = Duration::from_secs(60);

pub(crate) fn lifetime(order: &Order) -> Duration {
    match order {
        Order::Stop => STOP_LIFETIME,
        Order::Nudge(nudge) if !nudge.is_release() => NUDGE_LIFETIME,
        _ => ORDER_LIFETIME,
    }
}

pub(crate) fn robot_key(name: &str, run: u64) -> String {
    format!("leo/{name}/{run:016x}")
}

pub(crate) fn parse_robot_key(key: &str) -> Option<(&str, u64)> {
    let (name, run) = key.strip_prefix("leo/")?.split_once('/')?;
    crate::keys::check_name(name).ok()?;
    Some((name, u64::from_str_radix(run, 16).ok()?))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Tells apart stations that share a key.
    pub seat: u64,
    /// Believed only where there are no keys.
    pub operator: String,
    /// The same in every copy of one order.
    pub id: u64,
    /// On the robot's link clock, which counts real time from its start, as the station reckons it.
    pub issued: Duration,
    pub ask: Ask,
}

/// The type of the answer follows each arrow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Ask {
    /// → [`Hello`]
    Hello,
    /// → [`News`], once there is some.
    News { cursor: u64, max_bytes: u32 },
    /// → [`Excerpt`]
    EarlierEvents {
        run: u64,
        cursor: u64,
        max_bytes: u32,
    },
    /// → `()`
    Order(Order),
    /// → `()`. The operator has left the station.
    Leave,
    /// → the robot's own, with these added.
    Revocations(Vec<Revocation>),
    /// → `Vec<Option<Vec<u8>>>`: the [`map_layers`] whose [`fingerprint`] is not known.
    Map { known: Vec<u64> },
    /// → `Option<Frame>`, if one has been taken since `after_t`.
    Frame {
        stream: String,
        after_t: Option<f64>,
        width_px: u32,
    },
    /// → `Vec<Topic>`
    Topics,
    /// → `ToolTable`
    Tools,
    /// → `Vec<Process>`
    Processes,
    /// → `Output`
    Output { name: String, after: u64 },
    /// → `Vec<Mission>`
    Missions,
    /// → [`ReportPart`]
    Report { number: u64, offset: u64 },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub clock: Duration,
    /// In postcard.
    pub answer: Result<Vec<u8>, Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub instance: u64,
    /// Those whose events are still kept, oldest first.
    pub earlier_runs: Vec<u64>,
    pub profile: Profile,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct News {
    /// On the link clock, and no later than `status` was true.
    pub sampled: Duration,
    /// How long the robot kept the request waiting.
    pub held: Duration,
    pub status: Status,
    pub control: Control,
    pub events: Excerpt,
    /// A fingerprint of the revocations that the robot knows.
    pub revocations: u64,
    /// And of its profile.
    pub profile: u64,
    /// The agent is about to exit in good order.
    pub is_last: bool,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    /// Whole events, as JSON lines.
    pub lines: String,
    pub next: u64,
    /// Events before these are no longer kept.
    pub follows_gap: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReportPart {
    /// Of the whole. A live mission's report grows between readings.
    pub fingerprint: u64,
    pub total_bytes: u64,
    pub bytes: Vec<u8>,
}

/// Each field of `map` in postcard. End to end, they are the map itself.
pub(crate) fn map_layers(map: &Map) -> [Vec<u8>; 6] {
    [
        encode(&map.trail),
        encode(&map.path),
        encode(&map.fences),
        encode(&map.keep_out),
        encode(&map.objects),
        encode(&map.obstacle_cells),
    ]
}

pub(crate) fn fingerprint(bytes: &[u8]) -> u64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    let start = digest.as_ref().first_chunk();
    u64::from_le_bytes(*start.expect("SHA-256 is 32 bytes long"))
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every message has a known length")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    postcard::from_bytes(bytes).map_err(|cause| format!("A message is malformed: {cause}.").into())
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Refusal> {
    if bytes > MAX_MESSAGE_BYTES {
        let (bytes, limit) = (bytes as u64, MAX_MESSAGE_BYTES as u64);
        return Err(Refusal::TooLarge { bytes, limit });
    }
    Ok(())
}

/// Behind a router, TLS tells neither end who the other is. So each message is signed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sealed {
    pub body: Vec<u8>,
    seal: Option<(Badge, Vec<u8>)>,
}

impl Sealed {
    /// `context` ties a request to one run of one robot, and a reply to its request.
    pub fn message(
        body: &impl Serialize,
        signer: Option<&Identity>,
        purpose: Purpose,
        context: &[u8],
    ) -> Vec<u8> {
        let body = encode(body);
        let seal = signer.map(|signer| {
            let signature = signer.sign(purpose, &(context, &body));
            (signer.badge().clone(), signature)
        });
        encode(&(VERSION, Self { body, seal }))
    }

    /// The signer's badge, if it is in good standing in the same fleet as `reader`.
    pub fn signer(
        &self,
        reader: &Identity,
        purpose: Purpose,
        context: &[u8],
    ) -> Result<&Badge, Refusal> {
        let unsigned = || Refusal::Unpaired("the message is not signed".into());
        let (badge, signature) = self.seal.as_ref().ok_or_else(unsigned)?;
        reader.check(badge, purpose, &(context, &self.body), signature)?;
        Ok(badge)
    }
}
