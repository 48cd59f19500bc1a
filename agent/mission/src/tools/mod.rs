//! The built-in tools. This is the one place where they are registered.

mod approach;
mod dialogue;
mod direction;
mod driving;
mod flight;
mod grasp;
mod objects;
mod relative;
mod road_map;
mod routes;
mod search;
mod sight;
mod voice;

use leo_robot::Body;
use leo_robot::gate::Chassis;

pub use self::driving::KeepWatchdogResult;
use crate::{Equipment, Toolbox};

pub(crate) const LAND: &str = "land";
pub(crate) const RETURN_HOME: &str = "return_home";

pub fn aircraft(equipment: Equipment) -> Toolbox {
    let mut tools = Toolbox::default();
    tools
        .motion("takeoff", flight::take_off)
        .motion(LAND, flight::land)
        .motion(RETURN_HOME, flight::return_home)
        .destination("uav_fly", flight::fly)
        .motion("move", relative::shift);
    add_turns(&mut tools)
        .motion("move_along", relative::move_along)
        .destination("fly_to_gps", flight::fly_to_gps)
        .motion("follow_route", routes::follow_route)
        .motion("fly_pattern", routes::fly_pattern)
        .motion("wait", flight::wait);
    if equipment.has_payload {
        tools.motion("release_payload", flight::release_payload);
    }
    if equipment.has_camera {
        add_sight(&mut tools, &equipment)
            .destination("go_to", objects::go_to)
            .action("search_area", search::search_area)
            .action("search_roads", search::search_roads);
    }
    add_dialogue(&mut tools, equipment);
    tools
}

pub fn ground_robot(body: Body, chassis: &Chassis, equipment: Equipment) -> Toolbox {
    let mut tools = Toolbox::default();
    let run = if body == Body::Dog {
        "dog_run"
    } else {
        "car_run"
    };
    let keep = equipment.keep_watchdog_result.clone();
    tools
        .destination(run, driving::run)
        .motion(RETURN_HOME, flight::return_home)
        .describe(
            RETURN_HOME,
            "Go back to home (0, 0), around whatever is in the way.",
        )
        .motion("move", driving::shift);
    add_turns(&mut tools)
        .motion("move_along", driving::move_along)
        .motion("follow_route", driving::follow_route)
        .motion("follow_pattern", routes::fly_pattern)
        .describe(
            "follow_pattern",
            "Follow a shape that starts forward, bends left and ends here. size_m is its side, \
             or a circle's radius.",
        )
        .motion("wait", flight::wait)
        .action("check_watchdog", move |args, context| {
            driving::check_watchdog(args, context, keep.clone())
        })
        .reserve_for_operator("check_watchdog");
    if chassis.has_postures {
        tools
            .motion("stand", driving::stand)
            .motion("lie_down", driving::lie_down);
    }
    if let Some(hand) = chassis.arm.clone().map(grasp::Hand::new) {
        let other = hand.clone();
        tools
            .action("arm_grasp", move |args, context| {
                hand.clone().arm_grasp(args, context)
            })
            .action("arm_rest", move |args, context| {
                other.clone().arm_rest(args, context)
            });
    }
    if equipment.has_camera {
        let arm = chassis.arm.clone();
        add_sight(&mut tools, &equipment)
            .destination("go_to", move |args, scene| {
                approach::go_to(args, scene, arm.as_deref())
            })
            .action("search_area", search::search_floor);
    }
    add_dialogue(&mut tools, equipment);
    tools
}

fn add_turns(tools: &mut Toolbox) -> &mut Toolbox {
    tools
        .motion("turn", relative::turn)
        .motion("face", relative::face)
        .motion("face_point", relative::face_point)
}

fn add_sight<'a>(tools: &'a mut Toolbox, equipment: &Equipment) -> &'a mut Toolbox {
    let model = equipment.vision_model.clone();
    tools
        .action("object_detection", sight::object_detection)
        .action("look_around", sight::look_around)
        .action("vlm", move |args, context| {
            sight::vlm(args, context, model.clone())
        })
        .action("recall", objects::recall)
        .action("name_place", objects::name_place)
        // Forgetting a person would lift the distance that is kept from them.
        .action("forget", objects::forget)
        .reserve_for_operator("forget")
}

fn add_dialogue(tools: &mut Toolbox, equipment: Equipment) {
    if let Some(ears) = equipment.ears {
        tools.action("listen", move |args, _| voice::listen(args, ears.clone()));
    }
    if let Some(speaker) = equipment.voice {
        tools.action("speak", move |args, _| voice::speak(args, speaker.clone()));
    }
    tools
        .action("ask_operator", dialogue::ask_operator)
        .action("decline", dialogue::decline);
}
