use leo_ros_msgs::action_msgs::*;
use leo_ros_msgs::geometry_msgs::PoseStamped;
use leo_ros_msgs::nav_msgs::Path;
use leo_ros_msgs::nav2_msgs::*;

use super::rig::*;
use crate::GroundDriver;

const THERE: BaseIntent = BaseIntent::Navigate(Pose {
    position: DVec3::new(4.0, 1.0, 0.0),
    yaw_deg: 90.0,
});

struct Bench {
    ros: Ros,
    driver: GroundDriver,
    server: ActionServer,
    commands: Inbox<Twist>,
}

impl Bench {
    fn new(vendor: &str) -> Self {
        let mut ros = Ros::new();
        ros.advertise::<Path>("/plan");
        ros.latch(
            "/tf_static",
            &link("map", "odom", [10.0, 0.0, 0.0], yaw(0.0)),
        );
        Self {
            server: ros.serve::<NavigateToPose>(vendor, "/navigate_to_pose"),
            commands: ros.subscribe("/cmd_vel"),
            driver: ros.driver("robot = 'car'\ndrive = 'nav2'", None),
            ros,
        }
    }

    fn hold(&mut self, ticks: usize, intent: BaseIntent) -> Progress {
        let mut progress = Progress::Working;
        for _ in 0..ticks {
            self.ros.tick(&mut self.driver, at_the_origin);
            progress = self.ros.order(&mut self.driver, intent);
        }
        progress
    }

    fn under_way() -> (Self, SendGoalRequest<NavigateToPoseGoal>) {
        let mut bench = Self::new(CYCLONE_DDS);
        bench.hold(3, THERE);
        let [query] = bench.server.goals.take().try_into().unwrap();
        let goal = request(&query);
        reply(
            query,
            &SendGoalResponse {
                accepted: true,
                ..Default::default()
            },
        );
        assert_eq!(bench.hold(3, THERE), Progress::Working);
        (bench, goal)
    }

    fn end(&self, status: i8, result: impl Message) {
        reply(
            self.server.results.take().remove(0),
            &GetResultResponse { status, result },
        );
    }

    fn plan(&mut self, frame: &str) {
        let mut point = PoseStamped::default();
        point.pose.position.x = 12.0;
        self.ros.publish(
            "/plan",
            &Path {
                header: self.ros.header(frame, 0.0),
                poses: vec![point],
            },
        );
    }

    fn is_navigating(&self) -> bool {
        self.driver.telemetry().ground.navigating
    }
}

#[test]
fn a_goal_of_15_s_is_sent_once_reported_now_and_then_and_confirmed_by_its_result() {
    let (mut bench, SendGoalRequest { goal_id, goal }) = Bench::under_way();
    let pose = goal.pose.pose;
    assert_eq!(
        (
            &*goal.pose.header.frame_id,
            pose.position.x,
            pose.position.y
        ),
        ("odom", 4.0, 1.0)
    );
    assert_eq!(pose.orientation, quaternion(yaw(90.0)));
    let feedback = NavigateToPoseFeedback {
        distance_remaining: 2.5,
        ..Default::default()
    };
    for _ in 0..375 {
        let message = FeedbackMessage {
            goal_id,
            feedback: feedback.clone(),
        };
        bench
            .ros
            .put("/navigate_to_pose/_action/feedback", encode(&message));
        assert_eq!(bench.hold(1, THERE), Progress::Working);
    }
    assert_eq!(
        [(); 2].map(|()| bench.driver.next_notice()),
        [Some("Nav2 has 2.5 m to go.".into()), None]
    );
    bench.end(
        GoalStatus::STATUS_SUCCEEDED,
        NavigateToPoseResult::default(),
    );
    assert_eq!(bench.hold(5, THERE), Progress::Confirmed);
    assert!(
        !bench.is_navigating()
            && bench.server.goals.take().is_empty()
            && bench.commands.take().is_empty()
    );
}

#[test]
fn an_abort_says_why_where_the_distro_does() {
    let (mut bench, _) = Bench::under_way();
    let result = NavigateToPoseResult {
        error_code: 208,
        error_msg: "no valid path".into(),
    };
    bench.end(GoalStatus::STATUS_ABORTED, result);
    assert_says(failure(bench.hold(2, THERE)), &["208", "no valid path"]);

    let (mut bench, _) = Bench::under_way();
    bench.end(
        GoalStatus::STATUS_ABORTED,
        NavigateToPoseResultHumble::default(),
    );
    assert_says(failure(bench.hold(2, THERE)), &["gave up"]);
}

#[test]
fn a_stop_sends_zero_and_cancels_until_nav2_confirms_it() {
    let (mut bench, goal) = Bench::under_way();
    for _ in 0..30 {
        bench.hold(2, STOP);
        let query = bench.server.cancels.take().remove(0);
        assert_eq!(
            request::<CancelGoalRequest>(&query).goal_info.goal_id,
            goal.goal_id
        );
        let return_code = CancelGoalResponse::ERROR_REJECTED;
        reply(
            query,
            &CancelGoalResponse {
                return_code,
                ..Default::default()
            },
        );
    }
    assert!(bench.is_navigating() && bench.commands.take().len() == 60);
    assert_says(bench.driver.next_notice(), &["refuses", "still be driving"]);
    assert_says(failure(bench.hold(1, THERE)), &["last goal"]);

    bench.end(GoalStatus::STATUS_CANCELED, NavigateToPoseResult::default());
    bench.hold(2, STOP);
    assert!(!bench.is_navigating());
}

#[test]
fn a_takeover_and_an_exit_both_cancel_the_goal() {
    for is_takeover in [true, false] {
        let (mut bench, _) = Bench::under_way();
        if is_takeover {
            bench.ros.publish("/e_stop", &Bool { data: true });
            bench.hold(2, THERE);
        } else {
            drop(bench.driver);
        }
        assert_eq!(
            (
                bench.server.cancels.take().len(),
                bench.commands.take().len()
            ),
            (1, 1)
        );
    }
}

#[test]
fn a_plan_is_given_in_the_worlds_frame_and_one_that_cannot_be_placed_ends_the_goal() {
    let mut idle = Bench::new(CYCLONE_DDS);
    idle.plan("map");
    idle.hold(2, THERE);
    assert_eq!(idle.driver.next_planned_path(), None);

    let (mut bench, _) = Bench::under_way();
    bench.plan("map");
    bench.hold(1, THERE);
    assert_eq!(
        bench.driver.next_planned_path(),
        Some(vec![DVec2::new(2.0, 0.0)])
    );
    bench.plan("floor_2");
    assert_says(
        failure(bench.hold(2, THERE)),
        &["cannot be checked", "floor_2"],
    );
    assert_eq!(bench.server.cancels.take().len(), 1);
}

#[test]
fn no_goal_goes_to_fast_dds_or_to_a_nav2_whose_plan_cannot_be_seen() {
    let mut unwatched = Bench::new(CYCLONE_DDS);
    unwatched.ros.withdraw("/plan");
    for (mut bench, words) in [(Bench::new(FAST_DDS), "Fast DDS"), (unwatched, "/plan")] {
        assert_says(failure(bench.hold(3, THERE)), &[words]);
        assert_says(bench.driver.telemetry().ground.base_fault, &[words]);
        assert!(bench.server.goals.take().is_empty() && !bench.is_navigating());
    }
}
