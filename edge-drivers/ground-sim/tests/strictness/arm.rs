//! The joint trajectory controller, and what the arm can run into.

use leo_ros_msgs::trajectory_msgs::JointTrajectory;

use crate::rig::{ARM_TOPIC, JOINTS, Rig, assert_near, object, point, trajectory};

/// From rest to the same with the shoulder turned by 1 rad, in 2 s.
fn turn(rig: &Rig) -> JointTrajectory {
    let mut angles = rig.ground().joints;
    angles[0] = 1.0;
    trajectory(&JOINTS, vec![point(&angles, 2.0)])
}

#[test]
fn it_interpolates_by_what_the_points_hold() {
    for (velocities, accelerations, after_a_quarter) in
        [(0, 0, 0.25), (6, 0, 0.156_25), (6, 6, 0.103_516)]
    {
        let mut rig = Rig::car("");
        let mut message = turn(&rig);
        message.points[0].velocities = vec![0.0; velocities];
        message.points[0].accelerations = vec![0.0; accelerations];
        rig.put(ARM_TOPIC, &message);
        rig.wait(0.5);
        assert_near(rig.ground().joints[0], after_a_quarter, 1e-6);
        rig.wait(2.0);
        assert_eq!(rig.ground().joints[0], 1.0);
    }
}

#[test]
fn it_matches_joints_by_name() {
    let mut rig = Rig::car("");
    let mut message = turn(&rig);
    let wanted = message.points[0].positions.clone();
    message.joint_names.reverse();
    message.points[0].positions.reverse();
    rig.put(ARM_TOPIC, &message);
    rig.wait(2.1);
    assert_eq!(rig.ground().joints, wanted);
}

#[test]
fn it_drops_what_jazzy_rejects() {
    type Spoil = fn(&mut JointTrajectory);
    let flaws: [(&str, Spoil); 9] = [
        ("a joint is missing", |t| {
            t.joint_names.pop();
            t.points[0].positions.pop();
        }),
        ("a joint is unknown", |t| t.joint_names[5] = "knee".into()),
        ("a joint is extra", |t| {
            t.joint_names.push("gripper_joint".into());
            t.points[0].positions.push(0.0);
        }),
        ("a position is missing", |t| _ = t.points[0].positions.pop()),
        ("times are equal", |t| t.points.push(t.points[0].clone())),
        ("it ends in motion", |t| {
            t.points[0].velocities = vec![0.1; 6]
        }),
        ("it has efforts", |t| t.points[0].effort = vec![1.0; 6]),
        ("it is stamped by another clock", |t| t.header.stamp.sec = 5),
        ("it is not a number", |t| {
            t.points[0].positions[3] = f64::NAN
        }),
    ];
    let mut rig = Rig::car("");
    for (flaw, spoil) in flaws {
        let mut message = turn(&rig);
        spoil(&mut message);
        rig.put(ARM_TOPIC, &message);
        rig.wait(1.0);
        assert_eq!(rig.ground().joints[0], 0.0, "{flaw}");
    }
}

#[test]
fn an_empty_trajectory_stops_nothing_and_a_new_one_does() {
    let mut rig = Rig::car("");
    rig.put(ARM_TOPIC, &turn(&rig));
    rig.wait(0.5);
    rig.put(ARM_TOPIC, &trajectory(&JOINTS, Vec::new()));
    rig.wait(0.5);
    let halfway = rig.ground().joints;
    assert_near(halfway[0], 0.5, 1e-9);
    rig.move_arm(&halfway, 0.1);
    rig.wait(2.0);
    assert_eq!(rig.ground().joints, halfway);
}

#[test]
fn joints_keep_to_their_speed_and_their_range() {
    let mut rig = Rig::car("");
    let mut angles = rig.ground().joints;
    angles[0] = 9.0;
    rig.move_arm(&angles, 0.1);
    assert_near(rig.ground().joints[0], 0.5, 1e-9);
    rig.wait(2.0);
    assert_eq!(rig.ground().joints[0], 3.1);
}

#[test]
fn the_floor_the_base_and_things_stop_the_arm() {
    let post = object("post", [0.8, 0.0, 0.15], [0.1, 0.1, 0.3]);
    for (world, angles, touch) in [
        ("", [0.0, 2.2, 0.0, 0.0, 0.0, 0.0], "the floor"),
        ("", [0.0, 0.8, 2.8, 0.0, 0.3, 0.0], "the base"),
        (&post, [0.0, 1.7, 0.0, 0.0, 0.0, 0.0], "post"),
    ] {
        let mut rig = Rig::car(world);
        rig.move_arm(&[0.0; 6], 2.0);
        assert_eq!(rig.truth().collisions, 0);
        rig.move_arm(&angles, 3.0);
        assert_eq!(
            rig.ground().last_collision.unwrap(),
            format!("the arm touched {touch}")
        );
        assert_ne!(rig.ground().joints, angles);
        rig.move_arm(&[0.0; 6], 2.0);
        assert_eq!(rig.ground().joints, [0.0; 6]);
        assert_eq!(rig.truth().collisions, 1);
    }
}
