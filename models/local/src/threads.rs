//! The threads that inference runs on.

use std::num::NonZero;
use std::thread::available_parallelism;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::LocalOptions;
use crate::error::{Context, Result, bail};

const MAX_THREADS: usize = 256;

pub(crate) fn thread_count(options: &LocalOptions) -> Result<usize> {
    let threads = options.threads.unwrap_or_else(usable_cores);
    if !(1..=MAX_THREADS).contains(&threads) {
        bail!("threads must be from 1 to {MAX_THREADS}, not {threads}");
    }
    Ok(threads)
}

/// A model that is loaded in this pool starts the kernels' threads there, so they are as nice.
pub(crate) fn inference_pool(options: &LocalOptions) -> Result<ThreadPool> {
    let niceness = options.niceness;
    ThreadPoolBuilder::new()
        .num_threads(thread_count(options)?)
        .thread_name(|index| format!("inference-{index}"))
        .start_handler(move |_| lower_priority(niceness))
        .build()
        .context("cannot start the inference threads")
}

fn usable_cores() -> usize {
    available_parallelism()
        .map_or(1, NonZero::get)
        .min(MAX_THREADS)
}

/// Only Linux keeps a priority for each thread; elsewhere this would slow control down too.
fn lower_priority(niceness: u8) {
    if cfg!(target_os = "linux")
        && let Err(error) = rustix::process::nice(niceness.into())
    {
        tracing::warn!("inference runs at normal priority: {error}");
    }
}

/// Turns off candle's own pool, since language models and detectors share work out over theirs.
///
/// That pool is global, ignores CPU quotas, and spins at a barrier in every matrix product, so it
/// crawls whenever control takes one of its cores. Only the environment can size it, and the only
/// sound time to write the environment is before `main`.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static CONFIGURE_CANDLE: extern "C" fn() = {
    extern "C" fn configure() {
        // Without the second, candle parses /proc/cpuinfo for every product.
        for (name, threads) in [
            ("CANDLE_NUM_THREADS", 1),
            ("RAYON_NUM_THREADS", usable_cores()),
        ] {
            if std::env::var_os(name).is_none() {
                // SAFETY: before `main`, there is no other thread to read the environment.
                unsafe { std::env::set_var(name, threads.to_string()) };
            }
        }
    }
    configure
};
