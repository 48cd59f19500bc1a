use leo_ros_msgs::std_msgs::Empty;

use super::rig::*;

const SIDLING: BaseIntent = BaseIntent::Velocity(Velocity {
    forward_m_s: 0.3,
    left_m_s: 0.2,
    yaw_deg_s: 90.0,
});

#[test]
fn the_kind_of_twist_is_discovered_and_a_stamp_is_by_the_robots_date() {
    let mut ros = Ros::new();
    ros.date_s = 12.0;
    let stamped = ros.subscribe::<TwistStamped>("/cmd_vel");
    let mut driver = ros.driver(CAR, None);
    ros.tick(&mut driver, at_the_origin);
    ros.pass(&mut driver, 0.2, |_| {});
    assert_eq!(ros.order(&mut driver, SIDLING), Progress::Confirmed);
    let TwistStamped { header, twist } = stamped.take().remove(0);
    assert!((header.stamp.as_secs_f64() - 112.24).abs() < 1e-6 && header.frame_id == "base_link");
    let turn = std::f64::consts::FRAC_PI_2;
    assert_eq!(
        (twist.linear.x, twist.linear.y, twist.angular.z),
        (0.3, 0.0, turn)
    );
    assert_says(
        driver.identify().ok(),
        &["car", "TwistStamped on /cmd_vel", "/odom"],
    );

    let mut ros = Ros::new();
    let plain = ros.subscribe::<Twist>("/cmd_vel");
    let mut driver = ros.driver("robot = 'dog'", None);
    ros.tick(&mut driver, at_the_origin);
    ros.order(&mut driver, SIDLING);
    assert_eq!(plain.take()[0].linear.y, 0.2);
}

#[test]
fn what_is_missing_at_the_start_is_named_with_its_likely_cause() {
    let mut ros = Ros::new();
    let mut driver = ros.driver(CAR, None);
    ros.tick(&mut driver, |ros| {
        ros.publish("/tb/odom", &ros.odometry(0.0, 0.0, 0.0))
    });
    assert_says(
        driver.identify().err(),
        &["/odom has no publisher", "/tb/odom"],
    );
    ros.tick(&mut driver, |ros| ros.publish("/odom", &Twist::default()));
    assert_says(driver.identify().err(), &["/odom", "Twist", "Odometry"]);

    ros.withdraw("/odom");
    let telemetry = ros.tick(&mut driver, at_the_origin);
    assert_says(driver.identify().err(), &["/cmd_vel has no subscriber"]);
    assert_says(telemetry.ground.base_fault, &["/cmd_vel"]);
    assert_says(failure(ros.order(&mut driver, SIDLING)), &["/cmd_vel"]);

    let wrong = ros.subscribe::<Bool>("/cmd_vel");
    ros.tick(&mut driver, at_the_origin);
    assert_says(failure(ros.order(&mut driver, SIDLING)), &["Bool", "Twist"]);
    assert_eq!(wrong.take(), []);
}

#[test]
fn silence_sends_nothing_and_only_a_driver_that_has_driven_sends_a_last_zero() {
    let mut ros = Ros::new();
    let commands = ros.subscribe::<Twist>("/cmd_vel");
    let mut driver = ros.driver(CAR, None);
    ros.tick(&mut driver, at_the_origin);
    ros.order(&mut driver, BaseIntent::Silent);
    drop(driver);
    assert_eq!(commands.take(), []);

    let mut driver = ros.driver(CAR, None);
    ros.tick(&mut driver, at_the_origin);
    ros.order(&mut driver, forward(0.4));
    assert!(driver.telemetry().commanded);
    ros.order(&mut driver, BaseIntent::Silent);
    assert!(!driver.telemetry().commanded);
    drop(driver);
    let speeds: Vec<_> = commands.take().iter().map(|twist| twist.linear.x).collect();
    assert_eq!(speeds, [0.4, 0.0]);
}

#[test]
fn a_quadruped_that_was_laid_down_walks_only_once_it_is_told_to_stand() {
    let mut ros = Ros::new();
    let commands = ros.subscribe::<Twist>("/cmd_vel");
    let [stand, lie] = ["/stand", "/lie"].map(|topic| ros.subscribe::<Empty>(topic));
    let mut driver = ros.driver(
        "robot = 'dog'\nstand_topic = 'stand'\nlie_topic = 'lie'",
        None,
    );
    assert_eq!(ros.tick(&mut driver, at_the_origin).ground.posture, None);
    assert_eq!(
        ros.order(&mut driver, BaseIntent::LieDown),
        Progress::Working
    );
    ros.pass(&mut driver, 5.0, at_the_origin);
    assert_eq!(
        ros.order(&mut driver, BaseIntent::LieDown),
        Progress::Acknowledged
    );
    ros.order(&mut driver, STOP);
    assert_eq!(
        (lie.take().len(), stand.take().len(), commands.take().len()),
        (1, 0, 1)
    );

    assert!(matches!(
        ros.order(&mut driver, SIDLING),
        Progress::Failed(_)
    ));
    assert_eq!(ros.order(&mut driver, BaseIntent::Stand), Progress::Working);
    assert_eq!((stand.take().len(), commands.take().len()), (1, 0));
    ros.pass(&mut driver, 5.0, at_the_origin);
    assert_eq!(ros.order(&mut driver, SIDLING), Progress::Confirmed);
}
