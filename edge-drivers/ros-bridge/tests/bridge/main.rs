mod actions;
mod running;
mod services;
mod topics;

use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(60);

fn cdr(body: &[u8]) -> Vec<u8> {
    [&[0, 1, 0, 0], body].concat()
}

#[track_caller]
fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(began.elapsed() < LIMIT, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
