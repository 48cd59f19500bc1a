//! What a simulator must declare in order to pass for a bridge with ROS nodes behind it.
//!
//! Besides these announcements it uses plain Zenoh, on the ROS name without its leading slash:
//!
//! | To play | It declares |
//! |---|---|
//! | A publisher or a subscriber | The same, with CDR payloads |
//! | A latched publisher | zenoh-ext's publisher, with a cache and publisher detection |
//! | A service | A queryable |
//! | An action | Queryables on `_action/{send_goal,get_result,cancel_goal}`, and publishers on `_action/{feedback,status}` |

use zenoh::liveliness::LivelinessToken;
use zenoh::query::Queryable;
use zenoh::{Session, Wait};

use crate::Role;
use crate::names::{request_topic, token};

/// Vendor ids, which begin every GID.
pub const CYCLONE_DDS: &str = "0110";
pub const FAST_DDS: &str = "010f";

pub struct StandIn {
    session: Session,
    _token: LivelinessToken,
}

/// Keeps an endpoint in the graph until it is dropped.
pub struct Announcement {
    _token: LivelinessToken,
    _admin: Option<Queryable<()>>,
}

impl StandIn {
    /// Declares the token `@/<id>/@ros2_lv`.
    pub fn new(session: &Session) -> zenoh::Result<Self> {
        let token = session
            .liveliness()
            .declare_token(format!("@/{}/@ros2_lv", session.zid()));
        Ok(Self {
            session: session.clone(),
            _token: token.wait()?,
        })
    }

    /// Announces an endpoint by its full ROS name. A server is said to be on Cyclone DDS.
    pub fn announce(&self, role: Role, name: &str, ros_type: &str) -> zenoh::Result<Announcement> {
        self.announce_on(CYCLONE_DDS, role, name, ros_type)
    }

    /// Declares the token `@/<id>/@ros2_lv/<MP|MS|SS|AS>/<key>/<type>[/<qos>]`. For a server it
    /// also answers, with any payload, at `@/<id>/ros2/dds/<gid>/reader/<gid>/<request topic>`.
    pub fn announce_on(
        &self,
        vendor: &str,
        role: Role,
        name: &str,
        ros_type: &str,
    ) -> zenoh::Result<Announcement> {
        let id = self.session.zid().to_string();
        let admin = matches!(role, Role::ServiceServer | Role::ActionServer).then(|| {
            let gid = format!("{vendor}{:028x}", rand::random::<u64>());
            let key = format!(
                "@/{id}/ros2/dds/{gid}/reader/{gid}/{}",
                request_topic(name, role)
            );
            let queryable = self.session.declare_queryable(key.clone());
            queryable
                .callback(move |query| _ = query.reply(&key, "{}").wait())
                .wait()
        });
        let token = token(&id, role, name.trim_start_matches('/'), ros_type, ":::");
        Ok(Announcement {
            _admin: admin.transpose()?,
            _token: self.session.liveliness().declare_token(token).wait()?,
        })
    }
}
