//! The ffmpeg process: its command line, and the pictures that it writes.

use std::{
    io::{self, BufRead, Read},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use image::RgbImage;

use crate::{CameraConfig, Lens, MAX_SIDE_PX, Source};

/// The cloud's keys are not for ffmpeg, and a camera's password is not for a proxy.
/// `LD_PRELOAD` is how a libcamera sensor passes for a V4L2 device.
const INHERITED: [&str; 6] = [
    "PATH",
    "HOME",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// The child is killed when the calling thread ends, so that thread must be the one to mind it.
pub(super) fn spawn(config: &CameraConfig) -> io::Result<Child> {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-hide_banner", "-loglevel", "error"]);
    // Whatever ffmpeg buffers makes a picture older than its stamp says.
    command.args([
        "-fflags",
        "nobuffer",
        "-flags",
        "low_delay",
        "-threads",
        "1",
    ]);
    command.args(["-analyzeduration", "1000000"]);
    match &config.source {
        Source::Stream(url) => {
            let url = url.with_credentials();
            if url.starts_with("rtsp") {
                // Lost UDP packets would smear the picture without any error.
                command.args(["-rtsp_transport", "tcp"]);
            }
            command.args(["-i", url]);
        }
        Source::Device(path) | Source::Files(path) => {
            command.args(["-f", "v4l2"]);
            if let Lens::Calibrated(lens) = config.lens {
                command.args(["-video_size", &format!("{}x{}", lens.width, lens.height)]);
            }
            command.arg("-i").arg(path);
        }
    }
    // Renumbering stops ffmpeg from filling a gap with copies of an old picture. The options
    // that are meant for this differ between its versions.
    command.args([
        "-an",
        "-vf",
        "settb=1/25,setpts=N",
        "-r",
        "25",
        "-threads",
        "1",
    ]);
    command.args([
        "-f",
        "image2pipe",
        "-c:v",
        "ppm",
        "-pix_fmt",
        "rgb24",
        "-flush_packets",
        "1",
    ]);
    command.arg("pipe:1");
    let inherited = INHERITED.map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(inherited.into_iter().flatten());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // Ctrl-C goes to the terminal's group, and the robot needs its eyes for the way home.
    command.process_group(0);
    #[cfg(target_os = "linux")]
    die_with_parent(&mut command);
    command.spawn()
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?));
    }
}

/// The next binary PPM picture, as ffmpeg lays it out. `None` once there are no more.
pub(super) fn read_picture(output: &mut impl BufRead) -> Option<RgbImage> {
    let mut header = String::new();
    for _ in 0..3 {
        output.by_ref().take(32).read_line(&mut header).ok()?;
    }
    let ["P6", width, height, "255"] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let side = |text: &str| {
        text.parse()
            .ok()
            .filter(|px| (1..=MAX_SIDE_PX).contains(px))
    };
    let mut picture = RgbImage::new(side(width)?, side(height)?);
    output.read_exact(&mut picture).ok()?;
    Some(picture)
}
