//! The results as one HTML page, which loads nothing and runs no script. maud escapes all text.

use leo_journal::{html_page, html_sections};
use maud::{Markup, html};

use crate::{Results, Score, Trial};

const STYLE: &str = "
.scores td, .scores th + th { text-align: right; font-variant-numeric: tabular-nums; }
.scores tr { border-bottom: 1px solid var(--rule); }
.scores .total > * { color: var(--ink); font-weight: 700; }
details { border-bottom: 1px solid var(--rule); }
details[open] { padding-bottom: 18px; }
summary { padding: 6px 0; cursor: pointer; overflow-wrap: anywhere; }
summary .outcome { display: inline-block; min-width: 4em; }
summary span { color: var(--faint); }
";

pub fn html_report(results: &Results) -> String {
    let title = format!("leo eval: {}", results.planner);
    let body = html! {
        header {
            h1 { (title) }
            span.badge.simulated { "Simulated, seed " (results.seed) }
        }
        @if let Some(sitl) = &results.sitl {
            p { "Flown on a SITL: " (sitl) "." }
        }
        @if !results.left_out.0.is_empty() {
            p.notice { (results.left_out) }
        }
        @if results.not_run > 0 {
            p.notice { "The run was cut short. Missions not run: " (results.not_run) "." }
        }
        h2 { "By category" }
        table.scores {
            tr { @for heading in Score::HEADINGS { th scope="col" { (heading) } } }
            @for score in results.rows() {
                @let [category, figures @ ..] = score.cells();
                tr.total[std::ptr::eq(score, &results.total)] {
                    th scope="row" { (category) }
                    @for figure in figures { td { (figure) } }
                }
            }
        }
        @for Score { category, .. } in &results.categories {
            h2 { (category) }
            @for trial in results.missions.iter().filter(|t| t.category == *category) {
                (section(trial))
            }
        }
    };
    html_page(&title, STYLE, &body)
}

fn section(trial: &Trial) -> Markup {
    html! {
        details {
            summary {
                b.outcome.done[trial.passed] { @if trial.passed { "passed" } @else { "failed" } }
                (trial.name) " "
                span {
                    (trial.robot.name())
                    @if trial.demonstration { " · demonstration" }
                    @if trial.wrong_yet_done { " · wrong, yet called done" }
                }
            }
            @for failure in &trial.failures { p.notice { (failure) } }
            (html_sections(&trial.flight, &trial.landmarks))
        }
    }
}
