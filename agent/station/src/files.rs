//! The page's files, which are built into the binary. None of them is a secret.

pub(crate) const INDEX: &str = include_str!("../page/index.html");
pub(crate) const LOCKED: &str = include_str!("../page/locked.html");

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../page/", $path))),)*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "alerts.js",
    "camera.js",
    "chat/conversation.js",
    "chat/log.js",
    "chat/panel.js",
    "deck/fleet.js",
    "deck/missions.js",
    "deck/sheet.js",
    "deck/system.js",
    "deck/tabs.js",
    "deck/tool-row.js",
    "deck/tools.js",
    "deck/topics.js",
    "dom.js",
    "feed.js",
    "icon.svg",
    "main.js",
    "map/draw.js",
    "map/gestures.js",
    "map/panel.js",
    "map/pick.js",
    "map/viewport.js",
    "nudge.js",
    "orders.js",
    "readings.js",
    "readouts.js",
    "server.js",
    "stop.js",
    "style/base.css",
    "style/chat.css",
    "style/deck.css",
    "style/layout.css",
    "style/views.css",
    "theme.js",
    "token.js",
    "unlock.js",
];

/// A file's media type and its content.
pub(crate) fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let (_, content) = FILES.iter().find(|(name, _)| *name == path)?;
    let media_type = match path.rsplit_once('.')?.1 {
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, content))
}
