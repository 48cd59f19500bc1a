//! How long a server asks to be left alone.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

/// A date further off than this comes from a clock that is wrong.
const LONGEST: Duration = Duration::from_secs(86_400);

pub(crate) fn read(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.parse::<f64>().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let seconds = number("retry-after-ms").map(|ms| ms / 1e3);
    let pause = match seconds.or_else(|| number("retry-after")) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        None => {
            // The server's own clock, as a robot's may stand at 1970.
            let now = date("date").unwrap_or_else(SystemTime::now);
            date("retry-after")?.duration_since(now).ok()?
        }
    };
    (!pause.is_zero() && pause <= LONGEST).then_some(pause)
}
