//! Prints where the tool is for each line of joint positions, as a 4×4 matrix in column order.
//!
//!     echo '[0, 0, 0, 0]' | cargo run -p leo-arm --example tool_poses -- tests/arm/arms/four.toml

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, io};

use glam::DMat4;
use leo_arm::{Arm, ArmConfig, Joints};

fn main() -> Result<(), Box<dyn Error>> {
    let table = PathBuf::from(env::args_os().nth(1).ok_or("name an arm's TOML file")?);
    let config: ArmConfig = toml::from_str(&fs::read_to_string(&table)?)?;
    let arm = Arm::new(
        &config,
        &fs::read_to_string(table.with_file_name(&config.urdf))?,
    )?;
    for line in io::stdin().lines() {
        let positions: Vec<f64> = serde_json::from_str(&line?)?;
        let positions = Joints::new(&positions).ok_or("too many joints")?;
        println!(
            "{:?}",
            DMat4::from(arm.body_from_tool(&positions)).to_cols_array()
        );
    }
    Ok(())
}
