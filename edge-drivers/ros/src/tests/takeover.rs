use leo_ros_msgs::sensor_msgs::Joy;

use super::rig::*;

fn joy(axes: &[f32], buttons: &[i32]) -> Joy {
    Joy {
        axes: axes.into(),
        buttons: buttons.into(),
        ..Joy::default()
    }
}

fn twist(x: f64) -> Twist {
    let mut twist = Twist::default();
    twist.linear.x = x;
    twist
}

fn stamped(ros: &Ros, x: f64) -> TwistStamped {
    TwistStamped {
        header: ros.header("base_link", 0.0),
        twist: twist(x),
    }
}

#[test]
fn each_kind_of_hand_gets_one_zero_and_then_silence_until_it_lets_go_and_is_handed_back() {
    type Hand = fn(&mut Ros, bool);
    let cases: [(&str, &str, Hand); 5] = [
        ("", "joystick", |ros, on| {
            // The triggers rest at 1.
            ros.publish(
                "/joy",
                &joy(&[0.05, f32::from(on), 1.0, 0.0, 0.0, 1.0], &[1]),
            );
        }),
        ("deadman_button = 1.0", "joystick", |ros, on| {
            ros.publish("/joy", &joy(&[1.0], &[0, on.into()]))
        }),
        ("teleop_topic = 'keys'", "teleop", |ros, on| {
            ros.publish("/keys", &twist(on.into()))
        }),
        ("teleop_topic = 'keys'", "teleop", |ros, on| {
            ros.publish("/keys", &stamped(ros, on.into()))
        }),
        ("", "emergency stop", |ros, data| {
            ros.publish("/e_stop", &Bool { data })
        }),
    ];
    for (setting, mode, hand) in cases {
        let mut ros = Ros::new();
        let commands = ros.subscribe::<Twist>("/cmd_vel");
        let mut driver = ros.driver(&format!("{CAR}{setting}"), None);
        assert!(
            !ros.tick(&mut driver, |ros| hand(ros, false)).taken_over,
            "{mode}"
        );
        ros.order(&mut driver, forward(0.4));

        let telemetry = ros.pass(&mut driver, 2.0, |ros| hand(ros, true));
        assert!(telemetry.taken_over && !telemetry.commanded);
        assert_eq!(
            (telemetry.mode, telemetry.armed),
            (mode, mode != "emergency stop")
        );
        driver.hand_back();
        assert_says(failure(ros.order(&mut driver, STOP)), &[mode]);
        assert!(
            ros.pass(&mut driver, 5.0, |ros| hand(ros, false))
                .taken_over
        );
        assert_eq!(commands.take(), [twist(0.4), twist(0.0)]);

        driver.hand_back();
        assert_eq!(ros.order(&mut driver, forward(0.2)), Progress::Confirmed);
        ros.tick(&mut driver, |ros| {
            [true, false].into_iter().for_each(|on| hand(ros, on))
        });
        drop(driver);
        assert_eq!(commands.take(), [twist(0.2), twist(0.0)], "a brief {mode}");
    }
}

#[test]
fn a_joystick_that_dies_can_be_handed_back_and_an_emergency_stop_cannot() {
    let mut ros = Ros::new();
    let mut driver = ros.driver(CAR, None);
    ros.publish("/joy", &joy(&[1.0], &[]));
    ros.pass(&mut driver, 2.0, |_| {});
    driver.hand_back();
    assert!(!driver.telemetry().taken_over);

    ros.latch("/e_stop", &Bool { data: true });
    let mut driver = ros.driver(CAR, None);
    ros.pass(&mut driver, 30.0, |_| {});
    driver.hand_back();
    assert!(driver.telemetry().taken_over && !driver.telemetry().armed);
}

#[test]
fn an_emergency_stop_that_the_file_names_must_be_there() {
    let mut ros = Ros::new();
    ros.subscribe::<Twist>("/cmd_vel");
    let mut driver = ros.driver("robot = 'car'\nestop_topic = 'estop'", None);
    let telemetry = ros.tick(&mut driver, |ros| ros.advertise::<Bool>("/e_stop"));
    assert_says(
        telemetry.ground.base_fault,
        &["emergency stop", "/estop", "/e_stop"],
    );
    let telemetry = ros.tick(&mut driver, |ros| ros.advertise::<Bool>("/estop"));
    assert_eq!(telemetry.ground.base_fault, None);
}
