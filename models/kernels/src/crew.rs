//! Threads that share out jobs of a few microseconds each.
//!
//! Each thread has its own stretch of a job's items, so that it reads memory in order, and then
//! takes from the others' ends. A job is over when its items are, so nobody waits for a thread
//! that another process keeps off its core, unless that thread is in the middle of an item.
#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, io};

/// Longer than the gaps between a layer's jobs.
const SPIN: Duration = Duration::from_micros(30);
/// Longer than the gap between two tokens. After that a thread sleeps.
const STAY_AWAKE: Duration = Duration::from_micros(400);
const NAP: Duration = Duration::from_micros(20);

type Work<'a> = &'a (dyn Fn(Range<usize>) + Sync);

/// The caller and its helpers. They inherit the priority of the thread that makes the crew.
pub(crate) struct Crew {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
}

struct Shared {
    /// One for each thread, the caller's first.
    stretches: Vec<Stretch>,
    work: AtomicPtr<Work<'static>>,
    unfinished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    dismissed: AtomicBool,
}

impl Crew {
    pub fn new(threads: usize) -> io::Result<Self> {
        let mut crew = Self {
            shared: Arc::new(Shared {
                stretches: (0..threads.max(1)).map(|_| Stretch::default()).collect(),
                work: AtomicPtr::default(),
                unfinished: AtomicUsize::new(0),
                panic: Mutex::default(),
                dismissed: AtomicBool::new(false),
            }),
            helpers: Vec::new(),
        };
        for seat in 1..threads {
            let shared = crew.shared.clone();
            let builder = thread::Builder::new().name(format!("kernels-{seat}"));
            crew.helpers.push(builder.spawn(move || shared.help(seat))?);
        }
        Ok(crew)
    }

    pub fn threads(&self) -> usize {
        self.shared.stretches.len()
    }

    /// Calls `work` on ranges that hold each of `0..items` exactly once, and waits for them all.
    pub fn share(&mut self, items: usize, work: Work) {
        let threads = self.threads().min(items);
        match threads {
            0 => return,
            1 => return work(0..items),
            _ => assert!(u32::try_from(items).is_ok()),
        }
        let shared = &*self.shared;
        (shared.work).store((&raw const work).cast_mut().cast(), Relaxed);
        shared.unfinished.store(items, Relaxed);
        for seat in (0..threads).rev() {
            shared.stretches[seat].fill(items * seat / threads..items * (seat + 1) / threads);
        }
        for helper in &self.helpers[..threads - 1] {
            helper.thread().unpark();
        }
        shared.take_part(0);
        let is_over = || shared.unfinished.load(Acquire) == 0;
        if !spin_until(STAY_AWAKE, is_over) {
            // A helper has lost its core. Sleeping lets the system move it to this one.
            while !is_over() {
                thread::sleep(NAP);
            }
        }
        let panic = shared.panic.lock().ok().and_then(|mut slot| slot.take());
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.shared.dismissed.store(true, Release);
        for helper in self.helpers.drain(..) {
            helper.thread().unpark();
            let _ = helper.join();
        }
    }
}

impl Shared {
    fn help(&self, seat: usize) {
        let has_work = || !self.stretches[seat].is_empty();
        let mut idle_since = Instant::now();
        while !self.dismissed.load(Acquire) {
            if spin_until(SPIN, has_work) {
                self.take_part(seat);
                idle_since = Instant::now();
            } else if idle_since.elapsed() < STAY_AWAKE {
                thread::yield_now();
            } else {
                thread::park();
            }
        }
    }

    fn take_part(&self, seat: usize) {
        let mut finished = 0;
        for offset in 0..self.stretches.len() {
            let stretch = &self.stretches[(seat + offset) % self.stretches.len()];
            while let Some(items) = stretch.take_half(offset == 0) {
                finished += items.len();
                // SAFETY: `share` stored this before it filled the stretch, and does not return
                // while the items just taken count as unfinished.
                let work = unsafe { *self.work.load(Relaxed) };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(items)))
                    && let Ok(mut slot) = self.panic.lock()
                {
                    *slot = Some(panic);
                }
            }
        }
        if finished > 0 {
            self.unfinished.fetch_sub(finished, AcqRel);
        }
    }
}

fn spin_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if condition() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        }
    }
}

/// A range of items in one word, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Stretch(AtomicU64);

impl Stretch {
    fn pack(items: Range<usize>) -> u64 {
        ((items.start as u64) << 32) | items.end as u64
    }

    fn unpack(word: u64) -> Range<usize> {
        (word >> 32) as usize..word as u32 as usize
    }

    fn fill(&self, items: Range<usize>) {
        self.0.store(Self::pack(items), Release);
    }

    fn is_empty(&self) -> bool {
        Self::unpack(self.0.load(Relaxed)).is_empty()
    }

    fn take_half(&self, from_front: bool) -> Option<Range<usize>> {
        let mut word = self.0.load(Relaxed);
        loop {
            let Range { start, end } = Some(Self::unpack(word)).filter(|all| !all.is_empty())?;
            let count = (end - start).div_ceil(2);
            let (taken, left) = match from_front {
                true => (start..start + count, start + count..end),
                false => (end - count..end, start..end - count),
            };
            match (self.0).compare_exchange_weak(word, Self::pack(left), AcqRel, Relaxed) {
                Ok(_) => return Some(taken),
                Err(newer) => word = newer,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_before_the_job_returns() {
        for threads in [1, 2, 7] {
            let mut crew = Crew::new(threads).unwrap();
            for job in 0..2000 {
                let visits: Vec<_> = (0..job % 67).map(|_| AtomicUsize::new(0)).collect();
                crew.share(visits.len(), &|items| {
                    for item in items {
                        visits[item].fetch_add(1, Relaxed);
                    }
                });
                assert!(visits.iter().all(|count| count.load(Relaxed) == 1));
            }
        }
    }

    #[test]
    fn a_sleeping_helper_joins_in_and_its_panic_reaches_the_caller() {
        let mut crew = Crew::new(2).unwrap();
        thread::sleep(20 * STAY_AWAKE);
        let (caller, both) = (thread::current().id(), std::sync::Barrier::new(2));
        let work = |_| {
            both.wait();
            assert!(thread::current().id() == caller, "in the helper");
        };
        let panic = catch_unwind(AssertUnwindSafe(|| crew.share(2, &work))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"in the helper"));
        crew.share(2, &|_| _ = both.wait());
    }
}
