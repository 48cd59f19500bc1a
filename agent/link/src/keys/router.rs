//! The config for a stock Zenoh router.

use std::collections::BTreeSet;

use serde_json::json;

use super::authority::Member;
use super::{Key, Role};
use crate::transport::{self, ANSWERING, ASKING, rule};
use crate::{Address, files};

/// Stations may only ask, and each robot may answer only under its own name. So no member can
/// overhear or stand in for another, and a revoked one gets nothing through.
pub(super) fn config<'a>(
    key: &Key,
    addresses: &[Address],
    members: impl Iterator<Item = &'a Member>,
) -> String {
    let (mut rules, mut subjects, mut policies) = (Vec::new(), Vec::new(), Vec::new());
    for Member { badge, .. } in members {
        let (sends, receives, keys) = match badge.role {
            Role::Robot => (ANSWERING, ASKING, format!("leo/{}/**", badge.name)),
            Role::Operator | Role::Watcher => (ASKING, ANSWERING, "leo/**".into()),
            Role::Router => continue,
        };
        let [from, to] = ["from", "to"].map(|flow| format!("{flow} {}", badge.name));
        rules.extend([
            rule(&from, "ingress", sends, &keys),
            rule(&to, "egress", receives, &keys),
        ]);
        subjects
            .push(json!({ "id": badge.name, "cert_common_names": [Member::common_name(badge)] }));
        policies.push(json!({ "rules": [from, to], "subjects": [badge.name] }));
    }
    let has_ipv6 = addresses.iter().any(|address| address.host.contains(':'));
    let everywhere = if has_ipv6 { "[::]" } else { "0.0.0.0" };
    let endpoints: BTreeSet<_> = (addresses.iter())
        .map(|address| format!("tls/{everywhere}:{}", address.port))
        .collect();
    let mut settings = transport::settings("router", Some(key));
    settings["listen"]["endpoints"] = json!(endpoints);
    settings["access_control"] = json!({
        "enabled": true,
        "default_permission": "deny",
        "rules": rules,
        "subjects": subjects,
        "policies": policies,
    });
    format!(
        "// For `zenohd --config`. Written by `leo pair`, format {}. It holds a private key.\n{settings:#}",
        files::FORMAT
    )
}
