//! An action server that works on one goal at a time. A new goal aborts the last.

use leo_ros_bridge::{Announcement, Role};
use leo_ros_msgs::{
    Action,
    action_msgs::{
        CancelGoalRequest, CancelGoalResponse, FeedbackMessage, GetResultRequest,
        GetResultResponse, GoalInfo, GoalStatus, GoalStatusArray, SendGoalRequest,
        SendGoalResponse,
    },
    builtin_interfaces::Time,
};

use super::Now;
use crate::graph::{Caller, Graph, Link, Outlet, Service};

const GOALS_KEPT: usize = 16;
const MOST_WAITING: usize = 16;

struct Record<A: Action> {
    info: GoalInfo,
    status: i8,
    result: A::Result,
    waiting: Vec<Caller>,
}

impl<A: Action> Record<A> {
    fn has_ended(&self) -> bool {
        self.status >= GoalStatus::STATUS_SUCCEEDED
    }
}

pub(super) struct ActionServer<A: Action> {
    send_goal: Service<SendGoalRequest<A::Goal>>,
    get_result: Service<GetResultRequest>,
    cancel_goal: Service<CancelGoalRequest>,
    feedback: Outlet<FeedbackMessage<A::Feedback>>,
    status: Outlet<GoalStatusArray>,
    link: Link,
    /// Oldest first. Only the last can be under way.
    goals: Vec<Record<A>>,
    pub goals_received: u64,
    _announcement: Announcement,
}

impl<A: Action> ActionServer<A> {
    pub fn new(graph: &Graph, name: &str) -> zenoh::Result<Self> {
        let part = |part| format!("{name}/_action/{part}");
        Ok(Self {
            send_goal: graph.service(&part("send_goal"))?,
            get_result: graph.service(&part("get_result"))?,
            cancel_goal: graph.service(&part("cancel_goal"))?,
            feedback: graph.unlisted_outlet(&part("feedback"))?,
            status: graph.unlisted_outlet(&part("status"))?,
            link: graph.link.clone(),
            goals: Vec::new(),
            goals_received: 0,
            _announcement: graph.announce(Role::ActionServer, name, A::TYPE)?,
        })
    }

    /// Answers what has come, and returns the goal that it has just accepted. Requests are
    /// reliable, so while the link is down they wait.
    pub fn serve(&mut self, now: Now) -> Option<A::Goal> {
        if !self.link.is_up() {
            return None;
        }
        let mut accepted = None;
        for (request, caller) in self.send_goal.take() {
            self.goals_received += 1;
            let (goal_id, stamp) = (request.goal_id, now.stamp());
            let is_new = self.goals.iter().all(|goal| goal.info.goal_id != goal_id);
            caller.reply(&SendGoalResponse {
                accepted: is_new,
                stamp,
            });
            if is_new {
                self.begin(GoalInfo { goal_id, stamp });
                accepted = Some(request.goal);
            }
        }
        for (request, caller) in self.cancel_goal.take() {
            caller.reply(&self.cancel(request.goal_info));
        }
        self.hand_out_results();
        accepted
    }

    fn begin(&mut self, info: GoalInfo) {
        self.end(GoalStatus::STATUS_ABORTED, A::Result::default());
        if self.goals.len() == GOALS_KEPT {
            self.goals.remove(0);
        }
        self.goals.push(Record {
            info,
            status: GoalStatus::STATUS_EXECUTING,
            result: A::Result::default(),
            waiting: Vec::new(),
        });
        self.report_status();
    }

    /// A stamp also names every goal accepted up to then, and no id with no stamp names them all.
    fn cancel(&mut self, named: GoalInfo) -> CancelGoalResponse {
        let by_id_alone = named.stamp == Time::default() && named != GoalInfo::default();
        let has_id = |goal: &Record<A>| goal.info.goal_id == named.goal_id;
        let is_meant = |goal: &Record<A>| {
            has_id(goal) || named == GoalInfo::default() || goal.info.stamp <= named.stamp
        };
        let is_known = self.goals.iter().any(has_id);
        let mut goals_canceling = Vec::new();
        let return_code = match self.under_way().filter(|goal| is_meant(goal)) {
            Some(goal) => {
                goal.status = GoalStatus::STATUS_CANCELING;
                goals_canceling.push(goal.info);
                self.report_status();
                CancelGoalResponse::ERROR_NONE
            }
            None if by_id_alone && is_known => CancelGoalResponse::ERROR_GOAL_TERMINATED,
            None if by_id_alone => CancelGoalResponse::ERROR_UNKNOWN_GOAL_ID,
            None => CancelGoalResponse::ERROR_NONE,
        };
        CancelGoalResponse {
            return_code,
            goals_canceling,
        }
    }

    fn hand_out_results(&mut self) {
        for (GetResultRequest { goal_id }, caller) in self.get_result.take() {
            match self
                .goals
                .iter_mut()
                .find(|goal| goal.info.goal_id == goal_id)
            {
                Some(goal) if goal.waiting.len() < MOST_WAITING => goal.waiting.push(caller),
                Some(_) => {}
                None => caller.reply(&GetResultResponse::<A::Result>::default()),
            }
        }
        for goal in self.goals.iter_mut().filter(|goal| goal.has_ended()) {
            for caller in goal.waiting.drain(..) {
                caller.reply(&GetResultResponse {
                    status: goal.status,
                    result: goal.result.clone(),
                });
            }
        }
    }

    fn under_way(&mut self) -> Option<&mut Record<A>> {
        self.goals.last_mut().filter(|goal| !goal.has_ended())
    }

    pub fn is_cancelling(&self) -> bool {
        let last = self.goals.last();
        last.is_some_and(|goal| goal.status == GoalStatus::STATUS_CANCELING)
    }

    pub fn give_feedback(&mut self, feedback: A::Feedback) {
        if let Some(goal_id) = self.under_way().map(|goal| goal.info.goal_id) {
            self.feedback.put(&FeedbackMessage { goal_id, feedback });
        }
    }

    /// Ends the goal that is under way, if one is.
    pub fn end(&mut self, status: i8, result: A::Result) {
        if let Some(goal) = self.under_way() {
            (goal.status, goal.result) = (status, result);
            self.report_status();
        }
    }

    fn report_status(&self) {
        let entry = |goal: &Record<A>| GoalStatus {
            goal_info: goal.info,
            status: goal.status,
        };
        let status_list = self.goals.iter().map(entry).collect();
        self.status.put(&GoalStatusArray { status_list });
    }
}
