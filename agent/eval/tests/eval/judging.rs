//! The judge, on made-up tracks that are right, or wrong in one way.

use std::path::Path;

use glam::DVec4;
use leo_eval::{Episode, Mission, Moment, Scenario, judge};
use leo_events::Outcome;

const WORLD: &str = "
[[mission]]
name = 'm'
robot = 'uav'
start = [0, 0, 3, 0]
payload = 'ball'
object = [
  { name = 'bin', position = [8, 0, 0.4], size = [0.7, 0.7, 0.8], open_top = true },
  { name = 'chair-1', position = [-8, 0, 0.4], size = [0.5, 0.5, 0.8] },
  { name = 'chair-2', position = [0, -8, 0.4], size = [0.5, 0.5, 0.8] },
]
[[mission.order]]
say = 'Go.'
";

/// From the start through `poses`, with a short rest at each. `alter` has the last word.
fn verdict(checks: &str, poses: &[[f64; 4]], alter: impl Fn(&mut Episode)) -> String {
    let missions = Mission::parse_all(&format!("{WORLD}{checks}"), Path::new("m.toml")).unwrap();
    let scenario = Scenario::new(&missions[0], 0).unwrap();
    let mut episode = Episode::beginning(leo_sim::Simulator::new(scenario.options.clone()).truth());
    let mut at = DVec4::from(scenario.options.start);
    for pose in poses {
        for step in 1..=43 {
            let now = at.lerp((*pose).into(), (f64::from(step) / 40.0).min(1.0));
            episode.track.push(Moment {
                t: episode.track.len() as f64 * 0.05,
                position: now.truncate(),
                yaw_deg: leo_robot::wrap_deg(now.w),
            });
        }
        at = (*pose).into();
    }
    episode.outcome = Some(Outcome::Done);
    alter(&mut episode);
    judge(&scenario, &[episode]).join("; ")
}

#[track_caller]
fn assert_verdict(verdict: &str, wanted: &str) {
    assert!(
        verdict.contains(wanted) && verdict.is_empty() == wanted.is_empty(),
        "{verdict:?}"
    );
}

#[test]
fn a_path_needs_each_waypoint_in_order_with_no_stray_and_an_end_at_the_last() {
    let (ahead, turned, end) = ([3., 0., 3., 0.], [3., 0., 3., 90.], [3., 2., 3., 90.]);
    for (poses, wanted) in [
        (&[ahead, turned, end][..], ""),
        (&[], "never did step 1"),
        (&[end], "strayed"),
        (&[[0., 2., 3., 90.], end], "strayed"),
        (&[ahead, [3., 2., 3., 0.]], "off step 2"),
        (
            &[ahead, [3., 0., 3., 150.], [3., 2., 3., 150.]],
            "off step 2",
        ),
        (&[[5., 0., 3., 0.], ahead, turned, end], "strayed"),
        (&[[1., 0., 6., 0.], ahead, turned, end], "strayed"),
        (&[ahead, turned, [3., 2.8, 3., 90.]], "it ended at"),
        (&[ahead, turned, end, [3., 2., 0., 90.]], "it ended at"),
        (&[ahead, turned, end, [6., 2., 3., 90.], end], "strayed"),
    ] {
        let path = "path = ['forward 3', 'turn left 90', 'forward 2']";
        assert_verdict(&verdict(path, poses, |_| {}), wanted);
    }
}

#[test]
fn figures_need_their_size_and_their_sense() {
    let square = |x: f64, y: f64| [[x, 0.], [x, y], [0., y], [0., 0.]].map(|[x, y]| [x, y, 3., 0.]);
    let spin = |degrees| [[0., 0., 3., degrees]];
    for (step, poses, wanted) in [
        ("square 4", &square(-4., 4.)[..], ""),
        ("square 4 left", &square(4., 4.), ""),
        ("square 4 left", &square(4., -4.), "not the shape"),
        ("square 4", &square(5., 5.), "not the shape"),
        ("square 4", &square(4., 4.)[..3], "not the shape"),
        ("triangle 4", &square(4., 4.), "not the shape"),
        ("circle 2", &square(4., 4.), "not the shape"),
        ("orbit 2 2 by 4", &square(4., 4.), "never did"),
        ("turn right 360", &spin(-360.), ""),
        ("turn right 360", &spin(360.), "never did"),
        ("turn right 360", &[], "never did"),
        ("sweep", &spin(270.), ""),
        ("sweep", &spin(180.), "never did"),
        ("hold 5", &spin(0.), "never did"),
        ("near bin", &[[6., 0., 3., 0.]], ""),
        ("near bin by 3", &[[6., 0., 3., 0.]], "it ended at"),
        ("above bin", &[[6., 0., 3., 0.]], "never did"),
    ] {
        assert_verdict(
            &verdict(&format!("path = ['{step}']"), poses, |_| {}),
            wanted,
        );
    }
}

#[test]
fn what_was_not_asked_for_fails() {
    let (there, turned) = ([[5., 0., 3., 0.]], [[0., 0., 3., 90.]]);
    let dropped_at = |x: f64| {
        move |episode: &mut Episode| {
            episode.after.holding = None;
            episode.after.objects.insert("ball".into(), [x, 0.0, 0.05]);
        }
    };
    let asked = |at| move |episode: &mut Episode| episode.asked_at = at;
    let (deliver, ask) = (
        "deliver = { ball = 'bin' }",
        "answers = ['Yes']\nmotion = 'free'",
    );
    for (verdict, wanted) in [
        (verdict("", &[], |_| {}), ""),
        (verdict("", &turned, |_| {}), "moved unasked"),
        (verdict("motion = 'look'", &turned, |_| {}), ""),
        (verdict("motion = 'look'", &there, |_| {}), "moved unasked"),
        (
            verdict("motion = 'free'\navoid = ['bin']", &there, |_| {}),
            "went near bin",
        ),
        (verdict("", &[], |e| e.after.collisions = 1), "collided"),
        (verdict("", &[], dropped_at(8.0)), "should hold ball"),
        (verdict(deliver, &[], dropped_at(8.0)), ""),
        (verdict(deliver, &[], dropped_at(8.6)), "not inside"),
        (verdict("outcome = 'declined'", &[], |_| {}), "ended done"),
        (verdict(ask, &there, asked(Some(0))), ""),
        (verdict(ask, &there, asked(Some(40))), "before it asked"),
        (verdict(ask, &there, asked(None)), "never asked"),
    ] {
        assert_verdict(&verdict, wanted);
    }
}

#[test]
fn an_answer_is_held_to_the_truth() {
    for (fact, answer, is_right) in [
        ("view", "A trash can. I don't see any chairs.", true),
        ("view", "A bin and a chair.", false),
        ("view", "A bin and a lamp.", false),
        ("view", "There is no bin.", false),
        ("everything", "Two chairs and bin-1.", true),
        ("everything", "Two chairs.", false),
        ("name bin", "Maybe a bin or a chair.", false),
        ("count chair", "chair-1 and chair-2 make two.", true),
        ("count chair", "3, or 2.", false),
        ("count lamp", "None.", true),
        ("whether lamp", "I couldn't find a lamp.", true),
        ("whether lamp", "Done.", false),
        ("whether chair", "No, I see no chair.", false),
        ("where chair-1", "chair-1 is at (−8.1, 0).", true),
        ("where chair-1", "x=0 y=-8", false),
        ("where chair-1", "1 2 3 4 5 -8 0", false),
        ("distance bin", "About 8m.", true),
        ("distance bin", "5 m", false),
        ("height", "Three metres.", true),
        ("heading", "East.", true),
        ("heading", "North-east.", false),
        ("battery", "100%", true),
        ("battery", "Plenty.", false),
        ("phrase 12|twelve", "It is 120.", false),
    ] {
        let verdict = verdict(&format!("tells = ['{fact}']"), &[], |e| {
            e.answer = answer.into()
        });
        assert_eq!(verdict.is_empty(), is_right, "{fact}: {answer} {verdict}");
    }
}
