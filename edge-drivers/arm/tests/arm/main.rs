mod clearance;
mod description;
mod plans;
mod support;
