//! `leo teach`, and the model that it teaches.

mod lessons;
mod taught;

use crate::support::*;

/// The manual's tool and its examples.
fn site_with_new_tool() -> Site {
    let manual = include_str!("../../../docs/teaching.md");
    let block = |opening: &str| {
        let (_, rest) = manual.split_once(opening).unwrap();
        rest.split("```").next().unwrap()
    };
    Site::new()
        .with("robot.toml", block("```toml\n"))
        .with("beacon.txt", block("```text\n"))
}

fn teach(site: &Site, args: &[&str]) -> String {
    let output = site.output(&[&["teach", "--out", "course"], args].concat());
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}
