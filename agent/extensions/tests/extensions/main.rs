mod commands;
mod network;
mod rig;
mod ros;
mod saving;
