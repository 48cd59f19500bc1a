//! Keeps requests away from servers that would misread them.
//!
//! The bridge puts Cyclone DDS's 16-byte request header before each request. A server on another
//! middleware takes those bytes for the first fields, and acts on them. So before every request
//! the bridges are asked who reads it now. No answer is kept, as a server may restart on another
//! middleware without any change to the graph.

use std::collections::BTreeSet;

use crate::names::request_topic;
use crate::query::Query;
use crate::wire::Wire;
use crate::{CYCLONE_DDS, Error, FAST_DDS, Role};

/// A question to the bridges: which DDS readers take the requests for this name?
pub struct Inquiry {
    name: String,
    role: Role,
    query: Query,
}

/// The GIDs of those readers. Each begins with its vendor's id.
#[derive(Default)]
pub struct Servers {
    name: String,
    gids: BTreeSet<String>,
    /// Every bridge that offers the name has listed its readers.
    complete: bool,
}

impl Inquiry {
    pub fn begin(wire: &Wire, name: &str, role: Role) -> Self {
        let query = Query::admin(
            wire,
            &format!("dds/*/reader/*/{}", request_topic(name, role)),
        );
        Self {
            name: name.to_owned(),
            role,
            query,
        }
    }

    pub fn answer(&mut self, wire: &Wire) -> Option<Servers> {
        let answers = self.query.all()?;
        let graph = wire.graph();
        let offering: BTreeSet<_> = graph
            .named(&self.name, self.role)
            .map(|found| found.bridge.as_str())
            .collect();
        let (mut gids, mut answering) = (BTreeSet::new(), BTreeSet::new());
        for sample in &answers.samples {
            let chunks: Vec<_> = sample.key_expr().as_str().split('/').collect();
            // A bridge that does not offer the key serves another robot.
            if let ["@", bridge, "ros2", "dds", _, "reader", gid, ..] = chunks[..]
                && offering.contains(bridge)
            {
                answering.insert(bridge);
                gids.insert(gid.to_owned());
            }
        }
        let complete = !answers.timed_out && !gids.is_empty() && answering == offering;
        Some(Servers {
            name: self.name.clone(),
            gids,
            complete,
        })
    }
}

impl Servers {
    pub fn permit(&self) -> Result<(), Error> {
        let name = &self.name;
        if let Some(gid) = self.gids.iter().find(|gid| !gid.starts_with(CYCLONE_DDS)) {
            let middleware = if gid.starts_with(FAST_DDS) {
                "Fast DDS"
            } else {
                "a DDS other than Cyclone"
            };
            return Err(Error::Middleware(format!(
                "a server of {name} runs on {middleware}, where a request through the bridge is \
                 carried out with garbage values, so nothing was sent. Install \
                 ros-$ROS_DISTRO-rmw-cyclonedds-cpp and start that node with \
                 RMW_IMPLEMENTATION=rmw_cyclonedds_cpp, or use topics instead"
            )));
        }
        if !self.complete {
            return Err(Error::Middleware(format!(
                "the bridge did not say which middleware serves {name}, and only Cyclone DDS is \
                 safe, so nothing was sent. Start the node with \
                 RMW_IMPLEMENTATION=rmw_cyclonedds_cpp, and let queries reach the bridge's admin \
                 space, @/*/ros2/**"
            )));
        }
        Ok(())
    }

    pub fn include_any_of(&self, earlier: &Self) -> bool {
        !self.gids.is_disjoint(&earlier.gids)
    }

    /// Others serve the name now, and none of the earlier ones.
    pub fn have_replaced(&self, earlier: &Self) -> bool {
        self.complete && !self.include_any_of(earlier)
    }
}
