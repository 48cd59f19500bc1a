//! Both ends of the link over real Zenoh on loopback, with a robot that only takes notes.

mod events;
mod keys;
mod orders;
mod support;
