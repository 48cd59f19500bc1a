//! Decodes and encodes messages for tests/cdr.
//!
//! It prints the ROS type of each Rust type. Then, for each line `[name, bytes]`, it prints the
//! decoded `fields` and the `bytes` that they encode to, or an `error`. All lines are JSON.

#[path = "../tests/wire/catalogue.rs"]
mod catalogue;

use std::collections::BTreeMap;
use std::error::Error;

use leo_ros_msgs::{Message, decode, encode};
use serde_json::{Value, json};

type Recoder = fn(&[u8]) -> Value;

#[derive(Default)]
struct Table {
    ros_types: BTreeMap<&'static str, &'static str>,
    recoders: BTreeMap<&'static str, Recoder>,
}

impl catalogue::Visitor for Table {
    fn visit<M: Message>(&mut self, name: &'static str) {
        self.ros_types.insert(name, M::TYPE);
        self.recoders
            .insert(name, |bytes| match decode::<M>(bytes) {
                Ok(message) => json!({ "fields": message, "bytes": encode(&message) }),
                Err(error) => json!({ "error": error.to_string() }),
            });
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut table = Table::default();
    catalogue::visit_all(&mut table);
    println!("{}", json!(table.ros_types));
    for line in std::io::stdin().lines() {
        let (name, bytes): (String, Vec<u8>) = serde_json::from_str(&line?)?;
        let recode = table.recoders.get(name.as_str()).ok_or("no such type")?;
        println!("{}", recode(&bytes));
    }
    Ok(())
}
