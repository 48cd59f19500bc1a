//! What some work cost: time, arithmetic and memory traffic.

use std::fs;
use std::time::Instant;

use cpu_time::ProcessTime;
use leo_local::Work;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    pub seconds: f64,
    /// Of all threads together. Other programs disturb it less than they do `seconds`.
    pub cpu_seconds: f64,
    pub byte_products: f64,
    pub float_products: f64,
    /// Only a language model's are counted.
    pub bytes_fetched: f64,
}

impl Cost {
    /// The round whose time is in the middle, or the slower of two.
    pub fn median(mut rounds: Vec<Self>) -> Self {
        rounds.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        rounds[rounds.len() / 2]
    }

    /// For each of the `count` things that these costs were spent on.
    pub fn mean(costs: &[Self], count: usize) -> Self {
        let each = |part: fn(&Self) -> f64| costs.iter().map(part).sum::<f64>() / count as f64;
        Self {
            seconds: each(|cost| cost.seconds),
            cpu_seconds: each(|cost| cost.cpu_seconds),
            byte_products: each(|cost| cost.byte_products),
            float_products: each(|cost| cost.float_products),
            bytes_fetched: each(|cost| cost.bytes_fetched),
        }
    }
}

pub struct Stopwatch {
    wall: Instant,
    cpu: ProcessTime,
    language: Work,
    convolutions: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            language: Work::so_far(),
            convolutions: leo_detect::products_so_far(),
            cpu: ProcessTime::now(),
            wall: Instant::now(),
        }
    }

    pub fn stop(self) -> Cost {
        let (before, after) = (self.language, Work::so_far());
        let convolutions = leo_detect::products_so_far() - self.convolutions;
        Cost {
            seconds: self.wall.elapsed().as_secs_f64(),
            cpu_seconds: self.cpu.elapsed().as_secs_f64(),
            byte_products: (after.byte_products - before.byte_products) as f64,
            float_products: (after.float_products - before.float_products + convolutions) as f64,
            bytes_fetched: (after.bytes - before.bytes) as f64,
        }
    }
}

/// The most that this process has had resident, on Linux. `getrusage` would count its parent's too.
pub fn peak_memory_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let value = (status.lines()).find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = value.strip_suffix("kB")?.trim().parse().ok()?;
    Some(kibibytes << 10)
}
