//! The ground robots' camera, and the view that follows them.

use std::time::Duration;

use image::Rgb;
use leo_render::{Body, Moment, Renderer};

use crate::{
    grasp::{bottle, carrying},
    rig::{Rig, assert_near, options},
};

fn renderer(body: Body, world: &str) -> Renderer {
    Renderer::on(body, &options(world).world, 400).unwrap()
}

fn moment(rig: &Rig) -> Moment {
    (&rig.truth()).into()
}

#[test]
fn the_camera_shows_the_top_of_a_bottle_that_is_in_reach() {
    let world = bottle(0.55, 0.0);
    let shot = renderer(Body::Car, &world).shoot(Duration::ZERO, &moment(&Rig::car(&world)));
    let [_, top, _, bottom] = shot.boxes[0].box_px;
    // Its top is level with the lens.
    assert_near(top.into(), 140.0, 2.0);
    assert_eq!(bottom, 280.0);
}

#[test]
fn a_load_is_drawn_where_it_is() {
    let mut renderer = renderer(Body::Car, &bottle(0.7, 0.0));
    let mut rig = carrying("");
    rig.drive([0.5, 0.0, 1.0], 2.0);
    let shot = renderer.shoot(Duration::ZERO, &moment(&rig));
    let [left, _, right, bottom] = shot.boxes[0].box_px;
    assert_near(f64::from(left + right) / 2.0, 200.0, 2.0);
    // Its underside is 0.1 m above the lens and up to 0.59 m from it, at a focal length of 200.
    assert_near(bottom.into(), 106.0, 2.0);
}

#[test]
fn the_follow_view_shows_the_arm_and_how_low_the_dog_is() {
    let is_orange = |Rgb([red, _, blue]): &Rgb<u8>| *red > 150 && *blue < 40;
    let car = renderer(Body::Car, "").follow_view(&moment(&Rig::car("")));
    assert!(car.pixels().any(is_orange));

    let top_row = |world| {
        let picture = renderer(Body::Dog, "").follow_view(&moment(&Rig::dog(world)));
        assert!(!picture.pixels().any(is_orange));
        let mut below_horizon = picture.enumerate_pixels().filter(|(_, y, _)| *y > 80);
        let is_shell = |Rgb([red, _, blue]): &Rgb<u8>| *red > 190 && *blue > 190;
        below_horizon
            .find(|(_, _, pixel)| is_shell(pixel))
            .unwrap()
            .1
    };
    assert!(top_row("") > top_row("ground.quadruped = 'cmd_vel'") + 10);
}
