use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, Rgb};
use leo_camera::{Camera, Frame, Mount};
use leo_ros_msgs::sensor_msgs::{CameraInfo, CompressedImage, Image, RegionOfInterest};

use super::rig::*;
use crate::RosError;
use crate::camera::open_within;

const COLOUR: &str = "/camera/color/image_raw";
const DEPTH: &str = "/camera/aligned_depth_to_color/image_raw";
const INFO: &str = "/camera/color/camera_info";
const MOUNTED: &str = "[camera]\nmount = { tilt_deg = 15 }\n";
const WIDTH: u32 = 64;
const HEIGHT: u32 = 48;

fn open(ros: &Ros, table: &str, patience_s: u64) -> Result<(Box<dyn Camera>, Mount), RosError> {
    let now = ros.now;
    let (config, patience) = (
        toml::from_str(table).unwrap(),
        Duration::from_secs(patience_s),
    );
    open_within(&ros.bridge, &config, Arc::new(move || now), patience)
}

fn info(width: u32, height: u32) -> CameraInfo {
    let [cx, cy] = [width, height].map(|side| f64::from(side - 1) / 2.0);
    let k = [50.0, 0.0, cx, 0.0, 50.0, cy, 0.0, 0.0, 1.0];
    CameraInfo {
        width,
        height,
        k,
        ..CameraInfo::default()
    }
}

/// `pattern` over and over, in rows that end in padding.
fn image(ros: &Ros, age_s: f64, encoding: &str, pixel_bytes: usize, pattern: &[u8]) -> Image {
    let row = pattern
        .iter()
        .copied()
        .cycle()
        .take(WIDTH as usize * pixel_bytes);
    let row: Vec<_> = row.chain([77; 5]).collect();
    Image {
        header: ros.header("optical", age_s),
        width: WIDTH,
        height: HEIGHT,
        encoding: encoding.into(),
        is_bigendian: 0,
        step: row.len() as u32,
        data: row.repeat(HEIGHT as usize),
    }
}

fn grey(ros: &Ros, age_s: f64) -> Image {
    image(ros, age_s, "mono8", 1, &[9])
}

fn packed(ros: &Ros, format: &str, prefix: &[u8], picture: DynamicImage) -> CompressedImage {
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).unwrap();
    let data = [prefix, png.get_ref()].concat();
    CompressedImage {
        header: ros.header("optical", 0.0),
        format: format.into(),
        data,
    }
}

fn look(
    settings: &str,
    info: &CameraInfo,
    publish: impl FnOnce(&mut Ros),
) -> Result<Frame, String> {
    let mut ros = Ros::new();
    ros.latch(INFO, info);
    let (mut camera, _) = open(&ros, &format!("{MOUNTED}{settings}"), 0).unwrap();
    publish(&mut ros);
    camera
        .next_frame(Duration::ZERO)
        .map_err(|error| error.to_string())
}

fn look_plainly(settings: &str, publish: impl FnOnce(&mut Ros)) -> Result<Frame, String> {
    look(settings, &info(WIDTH, HEIGHT), publish)
}

#[test]
fn every_colour_encoding_gives_the_same_red() {
    let cases: [(&str, usize, &[u8]); 6] = [
        ("rgb8", 3, &[255, 0, 0]),
        ("bgr8", 3, &[0, 0, 255]),
        ("rgba8", 4, &[255, 0, 0, 7]),
        ("bgra8", 4, &[0, 0, 255, 7]),
        ("yuv422_yuy2", 2, &[81, 90, 81, 240]),
        ("uyvy", 2, &[90, 81, 240, 81]),
    ];
    let raw = cases.map(|(encoding, bytes, pattern)| {
        look_plainly("", |ros| {
            ros.publish(COLOUR, &image(ros, 0.0, encoding, bytes, pattern))
        })
    });
    let compressed = look_plainly("topic = 'camera/color/image_raw/compressed'", |ros| {
        let red = ImageBuffer::from_pixel(WIDTH, HEIGHT, Rgb([255_u8, 0, 0]));
        let message = packed(ros, "rgb8; png compressed bgr8", &[], red.into());
        ros.publish(&format!("{COLOUR}/compressed"), &message);
    });
    for frame in raw.into_iter().chain([compressed]).map(Result::unwrap) {
        assert!(
            frame
                .colour
                .pixels()
                .all(|pixel| matches!(pixel.0, [254..=255, 0, 0]))
                && frame.depth.is_none()
        );
    }
}

#[test]
fn one_scene_has_one_depth_in_every_encoding() {
    let level =
        |level: u16| DynamicImage::from(ImageBuffer::from_pixel(WIDTH, HEIGHT, Luma([level])));
    // compressed_depth_image_transport's constants for its default of 10 m at most.
    let inverse = [0.0_f32, 10100.0, -1009.0].map(f32::to_le_bytes).concat();
    let publishers: [&dyn Fn(&mut Ros); 4] = [
        &|ros| ros.publish(DEPTH, &image(ros, 0.0, "16UC1", 2, &800_u16.to_le_bytes())),
        &|ros| ros.publish(DEPTH, &image(ros, 0.0, "32FC1", 4, &0.8_f32.to_le_bytes())),
        &|ros| {
            ros.publish(
                DEPTH,
                &packed(ros, "16UC1; compressedDepth", &[0; 12], level(800)),
            )
        },
        &|ros| {
            ros.publish(
                DEPTH,
                &packed(ros, "32FC1; compressedDepth png", &inverse, level(11616)),
            )
        },
    ];
    for publish in publishers {
        let frame = look_plainly("", |ros| {
            ros.publish(COLOUR, &grey(ros, 0.0));
            publish(ros);
        });
        assert!(
            frame
                .unwrap()
                .depth
                .unwrap()
                .metres()
                .iter()
                .all(|m| (m - 0.8).abs() < 1e-4)
        );
    }
}

#[test]
fn a_picture_gets_the_depth_of_its_own_moment_or_is_not_handed_out() {
    let depth = |ros: &mut Ros, age_s, mm: u16| {
        ros.publish(DEPTH, &image(ros, age_s, "16UC1", 2, &mm.to_le_bytes()))
    };
    let frame = look_plainly("", |ros| {
        for (age_s, shade) in [(0.066, 1), (0.033, 2), (0.0, 3)] {
            ros.publish(COLOUR, &image(ros, age_s, "mono8", 1, &[shade]));
        }
        depth(ros, 0.066, 1000);
        depth(ros, 0.033, 2000);
    });
    let frame = frame.unwrap();
    assert_eq!(
        (frame.colour[(0, 0)].0, frame.depth.unwrap().at(0, 0)),
        ([2; 3], 2.0)
    );

    let unpaired = look_plainly("", |ros| {
        ros.publish(COLOUR, &grey(ros, 0.3));
        depth(ros, 0.0, 1000);
    });
    assert_says(unpaired.err(), &[DEPTH, "stamp"]);
    let named = look_plainly("depth_topic = 'depth'", |ros| {
        ros.publish(COLOUR, &grey(ros, 0.0))
    });
    assert_says(named.err(), &["/depth has no publisher"]);
}

#[test]
fn intrinsics_of_another_size_are_refused_unless_binning_or_a_region_explains_it() {
    let with = |info: CameraInfo| look("", &info, |ros| ros.publish(COLOUR, &grey(ros, 0.0)));
    assert_says(with(info(1280, 720)).err(), &["1280×720", "64×48"]);
    assert_says(
        with(CameraInfo {
            k: [0.0; 9],
            ..info(WIDTH, HEIGHT)
        })
        .err(),
        &["not calibrated"],
    );

    let binned = with(CameraInfo {
        binning_x: 2,
        binning_y: 2,
        ..info(128, 96)
    })
    .unwrap()
    .intrinsics;
    assert_eq!((binned.fx, binned.cx), (25.0, 31.5));
    let roi = RegionOfInterest {
        x_offset: 600,
        width: WIDTH,
        height: HEIGHT,
        ..Default::default()
    };
    assert_eq!(
        with(CameraInfo {
            roi,
            ..info(1280, 720)
        })
        .unwrap()
        .intrinsics
        .cx,
        39.5
    );
}

#[test]
fn a_bent_picture_is_straightened_and_a_rectified_one_takes_the_projection_matrix() {
    let mut bent = info(WIDTH, HEIGHT);
    (bent.distortion_model, bent.d) = ("plumb_bob".into(), vec![-0.3, 0.0, 0.0, 0.0, 0.0]);
    bent.p = [
        40.0, 0.0, 31.5, 0.0, 0.0, 40.0, 23.5, 0.0, 0.0, 0.0, 1.0, 0.0,
    ];
    let columns: Vec<_> = (0..WIDTH as u8).collect();
    let publish = |ros: &mut Ros| ros.publish(COLOUR, &image(ros, 0.0, "mono8", 1, &columns));
    // The ray 0.63 to the right is bent to 0.63 × (1 − 0.3 × 0.63²) = 0.555, or column 59.25.
    assert_eq!(
        look("", &bent, publish).unwrap().colour[(63, 23)].0,
        [59; 3]
    );
    let rectified = look("rectified = true", &bent, publish).unwrap();
    assert_eq!(
        (rectified.colour[(63, 23)].0, rectified.intrinsics.fx),
        ([63; 3], 40.0)
    );
}

#[test]
fn a_frame_is_dated_by_its_stamp_on_the_robots_clock() {
    let with_age = |age_s| {
        look_plainly("", |ros| {
            let clock = ros.header("", 0.0).stamp;
            ros.publish("/clock", &leo_ros_msgs::rosgraph_msgs::Clock { clock });
            ros.publish(COLOUR, &grey(ros, age_s));
        })
    };
    // Real time passes between the messages and their reading, and that only adds to the age.
    let age_s = 100.0 - with_age(0.2).unwrap().at.as_secs_f64();
    assert!(age_s > 0.199, "{age_s}");
    assert_says(with_age(3.0).err(), &["stale", "late"]);
}

#[test]
fn pictures_that_cannot_be_read_are_refused_by_name() {
    let cases: [(fn(&mut Image), _); 3] = [
        (|image| image.encoding = "bayer_rggb8".into(), "bayer_rggb8"),
        (|image| image.data.truncate(100), "100 bytes"),
        (|image| image.width = u32::MAX, "pixels a side"),
    ];
    for (spoil, words) in cases {
        let frame = look_plainly("", |ros| {
            let mut picture = grey(ros, 0.0);
            spoil(&mut picture);
            ros.publish(COLOUR, &picture);
        });
        assert_says(frame.err(), &[COLOUR, words]);
    }
}

/// Opens the camera while its pictures, which name `frame`, keep coming.
fn open_by_transforms(
    ros: &mut Ros,
    frame: &str,
    patience_s: u64,
) -> Result<(Box<dyn Camera>, Mount), RosError> {
    let (bridge, now) = (ros.bridge.clone(), ros.now);
    let opening = std::thread::spawn(move || {
        let config = toml::from_str("robot = 'car'\n[camera]").unwrap();
        open_within(
            &bridge,
            &config,
            Arc::new(move || now),
            Duration::from_secs(patience_s),
        )
    });
    while !opening.is_finished() {
        ros.date_s += 0.01;
        ros.publish(
            COLOUR,
            &Image {
                header: ros.header(frame, 0.0),
                ..grey(ros, 0.0)
            },
        );
        std::thread::sleep(Duration::from_millis(5));
    }
    opening.join().unwrap()
}

#[test]
fn the_mount_comes_from_the_transforms_and_must_be_there_be_optical_and_stay_put() {
    let mut ros = Ros::new();
    let tilted = |deg: f64| {
        link(
            "base_link",
            "camera_link",
            [0.2, 0.0, 0.3],
            DQuat::from_rotation_y(deg.to_radians()),
        )
    };
    ros.latch(INFO, &info(WIDTH, HEIGHT));
    ros.latch(
        "/tf_static",
        &link("base_footprint", "base_link", [0.0, 0.0, 0.1], yaw(0.0)),
    );
    ros.latch(
        "/tf_static",
        &link(
            "camera_link",
            "optical",
            [0.0; 3],
            DQuat::from_xyzw(-0.5, 0.5, -0.5, 0.5),
        ),
    );
    let refusal = |ros: &mut Ros, frame| {
        open_by_transforms(ros, frame, 2)
            .err()
            .map(|error| error.to_string())
    };
    assert_says(
        refusal(&mut ros, "optical"),
        &["`camera_link`", "`base_footprint`", "mount"],
    );

    ros.latch("/tf_static", &tilted(20.0));
    assert_says(refusal(&mut ros, "camera_link"), &["optical_frame"]);
    let (mut camera, mount) = open_by_transforms(&mut ros, "optical", 60).unwrap();
    assert!(
        mount.position_m.distance(DVec3::new(0.2, 0.0, 0.4)) < 1e-9,
        "{mount:?}"
    );
    assert!(
        DVec3::new(mount.pan_deg, mount.tilt_deg - 20.0, mount.roll_deg).length() < 1e-6,
        "{mount:?}"
    );

    ros.publish("/tf", &tilted(40.0));
    ros.publish(COLOUR, &grey(&ros, -1.0));
    assert_says(
        camera
            .next_frame(Duration::ZERO)
            .err()
            .map(|error| error.to_string()),
        &["has moved"],
    );
}
