//! A program that reads its arguments as JSON, and writes JSON or text. No shell is involved.

use std::process::Stdio;
use std::time::Duration;

use leo_mission::Observation;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Kind, Limits, MAX_REPLY_BYTES, observe};
use crate::children::{Launcher, describe_exit, keep_tail};
use crate::schema::Parameters;
use crate::template::Text;

/// For the last output, once the program has exited. What it left running may hold the pipe.
const DRAIN_PATIENCE: Duration = Duration::from_secs(1);
const INTERPRETERS: [&str; 11] = [
    "awk", "gawk", "sh", "bash", "dash", "zsh", "python", "perl", "ruby", "node", "fish",
];

pub(crate) struct Program {
    launcher: Launcher,
    words: Vec<Word>,
}

struct Word {
    text: Text,
    /// Whether an argument that began with `-` would turn it into an option.
    may_become_option: bool,
}

impl Program {
    pub fn new(
        words: &[String],
        parameters: &Parameters,
        launcher: Launcher,
    ) -> Result<Self, String> {
        let program = words.first().ok_or("it names no program")?;
        let mut parsed = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let text = Text::parse(word, parameters)?;
            let before = &words[..index];
            let is_free_text = |name: &&str| {
                parameters.get(name).is_some_and(|schema| {
                    let is_plain = ["number", "integer", "boolean"].map(|k| schema["type"] == k);
                    !is_plain.contains(&true) && schema.get("enum").is_none()
                })
            };
            if index == 0 && text.arguments().next().is_some() {
                return Err("an argument cannot choose the program".into());
            }
            let free_text = text.arguments().find(is_free_text);
            if let Some(name) = free_text.filter(|_| comes_to_a_script(before)) {
                return Err(format!(
                    "{name} would be run as code. Give it as a word of its own, after the script"
                ));
            }
            let may_become_option = free_text.is_some()
                && !word.starts_with('-')
                && !before.iter().any(|word| word == "--");
            parsed.push(Word {
                text,
                may_become_option,
            });
        }
        launcher.check(program)?;
        Ok(Self {
            launcher,
            words: parsed,
        })
    }
}

/// Whether the next word is code, as after `awk` or `env bash -euo pipefail -c`.
fn comes_to_a_script(words: &[String]) -> bool {
    let interpreter = |(index, word): (usize, &String)| {
        let name = word.rsplit('/').next()?;
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Some((index, *INTERPRETERS.iter().find(|known| **known == name)?))
    };
    let Some((index, name)) = words.iter().enumerate().rev().find_map(interpreter) else {
        return false;
    };
    let with_a_value: &[char] = match name {
        "awk" | "gawk" => &['v', 'F'],
        "python" => &['W', 'X'],
        _ => &['o'],
    };
    // Further along, the name may be a mere word, as in `ros2 node`.
    let mut is_sure = index == 0;
    let mut options = words[index + 1..].iter();
    while let Some(option) = options.next() {
        let is_short = !option.starts_with("--");
        if !option.starts_with('-')
            || (is_short && option.ends_with(with_a_value) && options.next().is_none())
        {
            return false;
        }
        is_sure |= (is_short && option.contains(['c', 'e'])) || option == "--eval";
    }
    is_sure
}

#[async_trait::async_trait]
impl Kind for Program {
    fn check(&self, arguments: &Value) -> Result<(), String> {
        for word in &self.words {
            let text = word.text.fill(arguments);
            if word.may_become_option && text.starts_with('-') {
                return Err(format!("the program would take {text:?} for an option"));
            }
            if text.contains('\0') {
                return Err("a command line cannot hold a NUL character".into());
            }
        }
        Ok(())
    }

    async fn call(&self, arguments: Value, limits: Limits) -> Result<Observation, String> {
        let words = self.words.iter().map(|word| word.text.fill(&arguments));
        let words: Vec<_> = words.collect();
        let pipes = [Stdio::piped(), Stdio::piped(), Stdio::piped()];
        let mut family = self.launcher.start(&words, pipes)?;
        let child = &mut family.child;
        let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let (mut reply, mut complaint) = (Vec::new(), Vec::new());
        let status = {
            let write = async move {
                // A program is free to ignore its input.
                input
                    .write_all(format!("{arguments}\n").as_bytes())
                    .await
                    .ok();
                Ok(())
            };
            let read = async {
                let mut output = output.take(MAX_REPLY_BYTES as u64);
                let mut kept = (&mut output).take(2 * limits.max_output_bytes as u64 + 1024);
                kept.read_to_end(&mut reply).await.ok();
                // The rest is let through, so that a talkative program still finishes its work.
                tokio::io::copy(&mut output, &mut tokio::io::sink())
                    .await
                    .ok();
                match output.limit() {
                    0 => Err(format!(
                        "it wrote {} MiB, and was ended",
                        MAX_REPLY_BYTES >> 20
                    )),
                    _ => Ok(()),
                }
            };
            let listen = async {
                keep_tail(errors, &mut complaint).await;
                Ok(())
            };
            let mut talk = std::pin::pin!(async { tokio::try_join!(write, read, listen) });
            tokio::select! {
                talked = &mut talk => {
                    talked?;
                    child.wait().await
                }
                status = child.wait() => {
                    drop(family);
                    tokio::time::timeout(DRAIN_PATIENCE, talk).await.ok().transpose()?;
                    status
                }
            }
        };
        if status.as_ref().is_ok_and(|status| status.success()) {
            return Ok(observe(&reply));
        }
        let said = [complaint, reply].map(|said| String::from_utf8_lossy(&said).trim().to_owned());
        let failure = format!(
            "{} {}. {}",
            words[0],
            describe_exit(status),
            said.join("\n")
        );
        Err(failure.trim_end().into())
    }
}

#[cfg(test)]
mod tests {
    use super::comes_to_a_script;

    #[test]
    fn a_script_is_told_from_the_words_that_are_given_to_it() {
        let code = "sh -c|bash -euo pipefail -c|sh -c -e --|env python3.12 -W ignore -c|\
                    sudo node --eval|/usr/bin/awk|awk -v n=1|python3";
        let text = "sh -c script|sh -c script sh|python3 -u tool.py -c|awk -v|awk script|\
                    ros2 node|grep -e";
        for (lines, is_code) in [(code, true), (text, false)] {
            for line in lines.split('|') {
                let words: Vec<_> = line.split(' ').map(String::from).collect();
                assert_eq!(comes_to_a_script(&words), is_code, "{line}");
            }
        }
    }
}
