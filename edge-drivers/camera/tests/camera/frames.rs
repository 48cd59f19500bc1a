//! Depth encodings, intrinsics and mounts.

use std::time::Duration;

use glam::{DVec2, DVec3};
use image::RgbImage;
use leo_camera::{DepthImage, Frame, Intrinsics, Mount, RawDepth};

/// Two rows of two pixels, with three bytes of padding after each row.
fn decode(encoding: &str, is_big_endian: bool, pixels: [&[u8]; 4]) -> Vec<f32> {
    let data = [
        pixels[0], pixels[1], &[0xff; 3], pixels[2], pixels[3], &[0xff; 3],
    ]
    .concat();
    let step = data.len() as u32 / 2;
    let raw = RawDepth {
        width: 2,
        height: 2,
        encoding,
        is_big_endian,
        step,
        data: &data,
    };
    DepthImage::decode(raw).unwrap().metres().to_vec()
}

#[test]
fn both_encodings_of_one_scene_agree() {
    let millimetres = [800_u16, 0, 2500, 65_000];
    let metres = [0.8_f32, f32::NAN, 2.5, 65.0];
    for decoded in [
        decode(
            "16UC1",
            false,
            millimetres.map(u16::to_le_bytes).each_ref().map(|b| &b[..]),
        ),
        decode(
            "16UC1",
            true,
            millimetres.map(u16::to_be_bytes).each_ref().map(|b| &b[..]),
        ),
        decode(
            "32FC1",
            false,
            metres.map(f32::to_le_bytes).each_ref().map(|b| &b[..]),
        ),
        decode(
            "32FC1",
            true,
            metres.map(f32::to_be_bytes).each_ref().map(|b| &b[..]),
        ),
    ] {
        assert_eq!(format!("{decoded:?}"), "[0.8, NaN, 2.5, 65.0]");
    }
}

#[test]
fn too_near_is_no_reading_and_too_far_is_kept() {
    let depth = DepthImage::from_metres(2, 1, vec![f32::NEG_INFINITY, f32::INFINITY]).unwrap();
    assert!(depth.at(0, 0).is_nan() && depth.at(1, 0) == f32::INFINITY && depth.at(-1, 0).is_nan());
}

#[test]
fn depth_that_does_not_add_up_is_refused() {
    let good = RawDepth {
        width: 2,
        height: 2,
        encoding: "16UC1",
        is_big_endian: false,
        step: 4,
        data: &[1; 8],
    };
    assert!(DepthImage::decode(good).is_ok());
    for (raw, words) in [
        (
            RawDepth {
                encoding: "rgb8",
                ..good
            },
            "`rgb8`",
        ),
        (
            RawDepth {
                data: &[1; 7],
                ..good
            },
            "7 bytes",
        ),
        (RawDepth { step: 0, ..good }, "step of 0"),
        (
            RawDepth {
                step: u32::MAX,
                ..good
            },
            "8 bytes",
        ),
        (RawDepth { width: 0, ..good }, "not 0×2"),
        (
            RawDepth {
                height: u32::MAX,
                ..good
            },
            "pixels a side",
        ),
    ] {
        let error = DepthImage::decode(raw).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn intrinsics_for_another_size_are_refused_unless_binning_or_a_region_explains_it() {
    let frame =
        |lens, width, height| Frame::new(Duration::ZERO, RgbImage::new(width, height), None, lens);
    let lens = Intrinsics::from_fov(1280, 720, 90.0);
    let error = frame(lens, 640, 480).unwrap_err().to_string();
    assert!(
        error.contains("1280×720") && error.contains("640×480"),
        "{error}"
    );

    let ray = lens.ray(DVec2::new(400.0, 200.0));
    let region = frame(lens.cropped(320, 120, 640, 480), 640, 480).unwrap();
    assert_eq!(region.intrinsics.ray(DVec2::new(80.0, 80.0)), ray);
    let binned = frame(lens.binned(2, 2), 640, 360).unwrap();
    assert_eq!(binned.intrinsics.ray(DVec2::new(200.0, 100.0)), ray);

    let error = frame(Intrinsics { fx: 0.0, ..lens }, 1280, 720).unwrap_err();
    assert!(error.to_string().contains("not calibrated"));
}

#[test]
fn a_mount_turns_the_way_that_its_fields_say() {
    let level = Mount::default();
    let (right, ahead) = (DVec3::X, DVec3::Z);
    for (mount, in_camera, in_body) in [
        (level, ahead, DVec3::X),
        (level, right, DVec3::NEG_Y),
        (
            Mount {
                pan_deg: 90.0,
                ..level
            },
            ahead,
            DVec3::Y,
        ),
        (
            Mount {
                tilt_deg: 90.0,
                ..level
            },
            ahead,
            DVec3::NEG_Z,
        ),
        (
            Mount {
                roll_deg: 90.0,
                ..level
            },
            right,
            DVec3::NEG_Z,
        ),
        (
            Mount {
                position_m: DVec3::Z,
                ..level
            },
            ahead,
            DVec3::X + DVec3::Z,
        ),
    ] {
        assert!(
            mount
                .body_from_camera()
                .transform_point3(in_camera)
                .abs_diff_eq(in_body, 1e-9),
            "{mount:?}"
        );
    }
}

#[test]
fn a_mount_survives_being_a_transform_even_when_it_looks_straight_down() {
    for (pan_deg, tilt_deg, roll_deg) in [
        (30.0, 15.0, -5.0),
        (-170.0, -40.0, 180.0),
        (45.0, 90.0, 10.0),
    ] {
        let mount = Mount {
            position_m: DVec3::new(0.1, -0.2, 0.3),
            pan_deg,
            tilt_deg,
            roll_deg,
        };
        let found = Mount::from_transform(mount.body_from_camera());
        assert!(
            found
                .body_from_camera()
                .abs_diff_eq(mount.body_from_camera(), 1e-6),
            "{found:?}"
        );
    }
}
