//! The figures, as a table or as JSON.

use leo_kernels::Ceilings;
use leo_local::{Adapter, CUDA};
use leo_terminal::neutralise;
use serde::Serialize;

use super::mission::Step;
use super::stopwatch::Cost;

#[derive(Default, Serialize)]
pub struct Report {
    threads: usize,
    model: Option<String>,
    adapter: Option<String>,
    pub model_kernels: Option<&'static str>,
    pub detector: Option<String>,
    pub detector_kernels: Option<&'static str>,
    rows: Vec<Row>,
    pub peak_memory_bytes: Option<u64>,
    machine: Option<Machine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    #[serde(rename = "of")]
    detail: String,
    #[serde(flatten)]
    cost: Cost,
    /// The part of its time that fetching would take at the machine's best.
    bandwidth_share: Option<f64>,
    arithmetic_share: Option<f64>,
}

#[derive(Serialize)]
struct Machine {
    bytes_per_s: f64,
    byte_products_per_s: f64,
    float_products_per_s: f64,
}

impl Report {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            ..Self::default()
        }
    }

    pub fn name_model(&mut self, name: &str, adapter: Option<&Adapter>) {
        self.model = Some(name.into());
        self.adapter = adapter.map(|adapter| format!("{adapter:?}"));
    }

    pub fn add(&mut self, name: &'static str, detail: String, cost: Cost) {
        self.rows.push(Row {
            name,
            detail,
            cost,
            bandwidth_share: None,
            arithmetic_share: None,
        });
    }

    pub fn set_against(&mut self, best: Ceilings) {
        for row in &mut self.rows {
            let cost = row.cost;
            let share = |least_s: f64| (least_s > 0.0).then_some(least_s / cost.seconds);
            row.bandwidth_share = share(cost.bytes_fetched / best.bytes_per_s);
            row.arithmetic_share = share(
                cost.byte_products / best.byte_products_per_s
                    + cost.float_products / best.float_products_per_s,
            );
        }
        self.machine = Some(Machine {
            bytes_per_s: best.bytes_per_s,
            byte_products_per_s: best.byte_products_per_s,
            float_products_per_s: best.float_products_per_s,
        });
    }

    pub fn table(&self) -> String {
        let mut lines = self.heading();
        if !self.rows.is_empty() {
            let titles = ["", "ms", "bandwidth", "arithmetic", ""];
            lines.extend([String::new(), columns(titles.map(String::from))]);
            lines.extend(self.rows.iter().map(Row::line));
        }
        lines.join("\n")
    }

    fn heading(&self) -> Vec<String> {
        let after = |lead, text: Option<&str>| text.map(|text| format!(" {lead} {text}"));
        let model = self.model.clone().map(|name| {
            let adapter = after("with", self.adapter.as_deref()).unwrap_or_default();
            name + &adapter + &after("on", self.model_kernels).unwrap_or_default()
        });
        let detector = (self.detector.clone())
            .map(|name| name + &after("on", self.detector_kernels).unwrap_or_default());
        let memory = self.peak_memory_bytes.map(|bytes| {
            let caveat = if CUDA { ", besides the GPU's" } else { "" };
            format!("{} MiB{caveat}", bytes >> 20)
        });
        let machine = self.machine.as_ref().map(|best| {
            format!(
                "{:.1} GB/s; {:.0} G multiply-adds a second in 8 bits, and {:.0} G in f32",
                best.bytes_per_s / 1e9,
                best.byte_products_per_s / 1e9,
                best.float_products_per_s / 1e9
            )
        });
        let facts = [
            ("threads", Some(self.threads.to_string())),
            ("model", model),
            ("detector", detector),
            ("machine", machine),
            ("peak memory", memory),
        ];
        let line = |(name, fact): (&str, Option<String>)| {
            Some(format!("{name:<14}{}", neutralise(&fact?)))
        };
        facts.into_iter().filter_map(line).collect()
    }
}

impl Row {
    fn line(&self) -> String {
        let percent = |share: Option<f64>| share.map(|share| format!("{:.0}%", share * 100.0));
        columns([
            self.name.replace('_', " "),
            format!("{:.1}", self.cost.seconds * 1e3),
            percent(self.bandwidth_share).unwrap_or_default(),
            percent(self.arithmetic_share).unwrap_or_default(),
            self.detail.clone(),
        ])
    }
}

fn columns([name, time, bandwidth, arithmetic, detail]: [String; 5]) -> String {
    let line = format!("{name:<14}{time:>9}{bandwidth:>11}{arithmetic:>12}  {detail}");
    line.trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_the_least_time_over_the_time_taken() {
        let mut report = Report::new(1);
        let idle = Cost {
            seconds: 2.0,
            ..Cost::default()
        };
        let busy = Cost {
            byte_products: 100e9,
            float_products: 25e9,
            bytes_fetched: 5e9,
            ..idle
        };
        report.add("load", String::new(), idle);
        report.add("prefill", String::new(), busy);
        report.set_against(Ceilings {
            bytes_per_s: 10e9,
            byte_products_per_s: 200e9,
            float_products_per_s: 50e9,
        });
        let table = report.table();
        let words = |name| {
            let line = table.lines().find(|line| line.starts_with(name)).unwrap();
            Vec::from_iter(line.split_whitespace().skip(1))
        };
        assert_eq!(words("load"), ["2000.0"]);
        assert_eq!(words("prefill"), ["2000.0", "25%", "50%"]);
    }
}
