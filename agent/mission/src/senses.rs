//! What a robot may have for hearing, speaking and describing. The program supplies each, real or
//! simulated.

use std::sync::Arc;

use leo_perception::View;

#[async_trait::async_trait]
pub trait Ears: Send + Sync {
    /// `None` when nobody spoke.
    async fn listen(&self) -> Result<Option<String>, String>;

    fn is_simulated(&self) -> bool;
}

#[async_trait::async_trait]
pub trait Voice: Send + Sync {
    async fn speak(&self, text: &str) -> Result<(), String>;

    fn is_simulated(&self) -> bool;
}

#[async_trait::async_trait]
pub trait VisionModel: Send + Sync {
    async fn ask(&self, view: &View, question: &str) -> Result<String, String>;
}

/// A planner is offered the tools that these allow.
#[derive(Clone, Default)]
pub struct Equipment {
    pub has_payload: bool,
    pub has_camera: bool,
    pub vision_model: Option<Arc<dyn VisionModel>>,
    pub ears: Option<Arc<dyn Ears>>,
    pub voice: Option<Arc<dyn Voice>>,
    pub keep_watchdog_result: Option<crate::tools::KeepWatchdogResult>,
}
