//! `leo bench`: how fast this machine thinks and sees.

mod mission;
mod report;
mod stopwatch;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, value_parser};
use image::{Rgb, RgbImage};
use leo_detect::catalogue::DEFAULT_DETECTOR;
use leo_detect::{DetectOptions, Detector};
use leo_hub::ModelFiles;
use leo_kernels::Ceilings;
use leo_local::{CUDA, Decoder, LocalOptions, Model};

use self::report::Report;
use self::stopwatch::{Cost, Stopwatch, peak_memory_bytes};
use crate::detect_command::{DetectorFile, find_detector};
use crate::models_command::obtain;
use crate::run::adapter;

const MAX_TOKENS: i64 = 1 << 17;
const WARM_UP_TOKENS: usize = 16;

#[derive(Args)]
pub struct BenchArgs {
    /// A catalogue name, a hub repository, or a file or folder [default: as for `leo run`]
    #[arg(long, value_name = "NAME|PATH")]
    model: Option<String>,
    /// A LoRA adapter's folder, or none [default: the built-in one for tiny]
    #[arg(long, value_name = "FOLDER|none")]
    adapter: Option<PathBuf>,
    /// As for `leo detect --model`
    #[arg(long, value_name = "NAME|PATH", default_value = DEFAULT_DETECTOR)]
    detector: String,
    /// Measure only these [default: all]
    #[arg(long, value_name = "PART,…", value_delimiter = ',')]
    only: Vec<Part>,
    /// [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    threads: Option<u32>,
    /// The length of the prompt
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=MAX_TOKENS))]
    prompt_tokens: u32,
    /// How many tokens come before those that are decoded
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(0..=MAX_TOKENS))]
    depth: u32,
    /// How many tokens to decode
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..=MAX_TOKENS))]
    decode_tokens: u32,
    /// The side of the detector's square picture [default: as in training]
    #[arg(long, value_name = "PIXELS")]
    size: Option<u32>,
    /// Pictures in each round
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=10_000))]
    frames: u32,
    /// Each figure is the median of this many rounds
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// Print one JSON object instead of a table
    #[arg(long)]
    json: bool,
    /// Add each step's prompt, grammar, reply and time to that object
    #[arg(long, requires = "json")]
    each_step: bool,
    /// Download nothing
    #[arg(long)]
    offline: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Reading a prompt
    Prefill,
    /// Writing tokens one at a time
    Decode,
    /// Planning the steps of a recorded mission
    Step,
    /// The detector's network
    Detector,
    /// Memory bandwidth and peak arithmetic, and each row's share of them
    Machine,
}

pub async fn run(args: BenchArgs) -> Result<()> {
    let _logging = crate::logging::start();
    let threads = match args.threads {
        Some(threads) => threads as usize,
        None => available_parallelism().map_or(1, NonZero::get).min(256),
    };
    let detect_options = DetectOptions {
        input_size_px: args.size,
        threads: Some(threads),
        ..DetectOptions::default()
    };
    detect_options.validate()?;
    let mut report = Report::new(threads);

    // Downloads come first, so that none is timed and none fails late.
    let language = args.language_model(threads).await?;
    let detector = match args.wants(Part::Detector) {
        true => Some(find_detector(&args.detector, args.offline).await?),
        false => None,
    };
    // It stays loaded, so that the peak of memory is that of both models together.
    let detector = detector.map(|file| args.time_detector(file, detect_options, &mut report));
    let detector = detector.transpose()?;
    if let Some((files, options)) = &language {
        report.name_model(&files.name, options.adapter.as_ref());
        if args.wants(Part::Prefill) || args.wants(Part::Decode) {
            // Weights without a kernel of ours are multiplied on the current pool.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            (pool.build()?).install(|| args.time_decoder(files, options, &mut report))?;
        }
        if args.wants(Part::Step) {
            mission::time(files, options, args.rounds, args.each_step, &mut report).await?;
        }
    }
    report.peak_memory_bytes = peak_memory_bytes();
    drop(detector);
    // The processor's ceilings say nothing of work that a GPU did.
    if args.wants(Part::Machine) && !CUDA {
        report.set_against(Ceilings::measure(threads).context("cannot measure the machine")?);
    }

    let text = match args.json {
        true => serde_json::to_string(&report)?,
        false => report.table(),
    };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl BenchArgs {
    fn wants(&self, part: Part) -> bool {
        self.only.is_empty() || self.only.contains(&part)
    }

    fn context_tokens(&self) -> usize {
        let need = |part, tokens| if self.wants(part) { tokens } else { 0 };
        let decoded = need(Part::Decode, self.depth + self.decode_tokens);
        need(Part::Prefill, self.prompt_tokens).max(decoded) as usize
    }

    async fn language_model(&self, threads: usize) -> Result<Option<(ModelFiles, LocalOptions)>> {
        let parts = [Part::Prefill, Part::Decode, Part::Step];
        if !parts.into_iter().any(|part| self.wants(part)) {
            return Ok(None);
        }
        let name = (self.model.as_deref()).unwrap_or(leo_hub::default_model(CUDA));
        let defaults = LocalOptions::default();
        let options = LocalOptions {
            context_tokens: defaults.context_tokens.max(self.context_tokens()),
            threads: Some(threads),
            adapter: adapter::choose(name, self.adapter.as_deref())?,
            ..defaults
        };
        Ok(Some((obtain(name, self.offline).await?, options)))
    }

    fn time_decoder(
        &self,
        files: &ModelFiles,
        options: &LocalOptions,
        report: &mut Report,
    ) -> Result<()> {
        announce("the language model");
        let watch = Stopwatch::start();
        let mut model = Model::load(files, options)?;
        if let Some(adapter) = &options.adapter {
            adapter.apply(&mut model.decoder)?;
        }
        report.add("load", "the language model".into(), watch.stop());
        let decoder = &mut model.decoder;
        report.model_kernels = Some(decoder.kernels());
        let (needed, limit) = (self.context_tokens(), decoder.context_tokens());
        ensure!(
            needed <= limit,
            "these sizes need a context of {needed} tokens, and the model's is {limit}"
        );

        let vocabulary = decoder.vocabulary_size();
        let tokens = Vec::from_iter((0..needed).map(|at| (at * 7919 % vocabulary) as u32));
        for batch in [WARM_UP_TOKENS.min(needed), 1] {
            decoder.roll_back(0);
            read(decoder, &tokens[..batch])?;
        }
        if self.wants(Part::Prefill) {
            let prompt = &tokens[..self.prompt_tokens as usize];
            let cost = median_of(self.rounds, || {
                decoder.roll_back(0);
                read(decoder, prompt)
            })?;
            let rate = prompt.len() as f64 / cost.seconds;
            let detail = format!("{} tokens, {rate:.0} a second", prompt.len());
            report.add("prefill", detail, cost);
        }
        if self.wants(Part::Decode) {
            let (depth, count) = (self.depth as usize, self.decode_tokens as usize);
            if decoder.tokens().len() < depth {
                decoder.feign(depth)?;
            }
            let cost = median_of(self.rounds, || {
                decoder.roll_back(depth);
                (tokens[depth..][..count].chunks(1)).try_for_each(|token| read(decoder, token))
            })?;
            let rate = count as f64 / cost.seconds;
            let detail = format!("a token at depth {depth}, {rate:.1} a second");
            report.add("decode", detail, Cost::mean(&[cost], count));
        }
        Ok(())
    }

    fn time_detector(
        &self,
        file: DetectorFile,
        options: DetectOptions,
        report: &mut Report,
    ) -> Result<Detector> {
        announce("the detector");
        let watch = Stopwatch::start();
        let mut detector = file.load(options)?;
        report.add("detector_load", "the detector".into(), watch.stop());
        report.detector = Some(detector.name().into());
        report.detector_kernels = Some(match CUDA {
            true => "CUDA",
            false => leo_detect::instruction_set(),
        });

        let side = detector.input_size_px();
        let picture = RgbImage::from_fn(side, side, |x, y| Rgb([x, y, x ^ y].map(|n| n as u8)));
        // The first picture also allocates the buffers.
        detector.run_network(&picture)?;
        let frames = self.rounds * self.frames;
        let cost = median_of(frames, || Ok(detector.run_network(&picture)?))?;
        report.add("detector", format!("a picture of {side}×{side}"), cost);
        Ok(detector)
    }
}

fn read(decoder: &mut Decoder, tokens: &[u32]) -> Result<()> {
    Ok(decoder.read(tokens, &|| false).map(drop)?)
}

fn median_of(times: u32, mut work: impl FnMut() -> Result<()>) -> Result<Cost> {
    let timed = |_| {
        let watch = Stopwatch::start();
        work().map(|()| watch.stop())
    };
    Ok(Cost::median((0..times).map(timed).collect::<Result<_>>()?))
}

fn announce(what: &str) {
    writeln!(io::stderr(), "Timing {what}…").ok();
}
