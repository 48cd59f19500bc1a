//! The simulated robots refuse what the real ones refuse.

mod arm;
mod base;
mod faults;
mod go2;
mod grasp;
mod nav2;
mod pictures;
mod planned;
mod rig;
mod senses;
