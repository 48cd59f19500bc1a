//! From the bytes of ROS images to pictures, depth and intrinsics.

use std::io::Cursor;

use image::{DynamicImage, ImageReader, Limits, RgbImage};
use leo_camera::{DepthImage, Intrinsics, MAX_SIDE_PX, RawDepth};
use leo_ros_msgs::sensor_msgs::{CameraInfo, CompressedImage, Image};

/// Before its PNG, `compressedDepth` has a format number and two quantisation constants.
const DEPTH_HEADER_BYTES: usize = 12;

enum Layout {
    /// Bytes a pixel, and where red, green and blue are among them.
    Packed(usize, [usize; 3]),
    /// Two pixels in four bytes, and where the first Y, U, the second Y and V are.
    Yuv([usize; 4]),
}

pub(super) fn colour(image: &Image) -> Result<RgbImage, String> {
    let Image {
        width,
        height,
        step,
        encoding,
        data,
        ..
    } = image;
    let layout = match encoding.as_str() {
        "rgb8" => Layout::Packed(3, [0, 1, 2]),
        "bgr8" | "8UC3" => Layout::Packed(3, [2, 1, 0]),
        "rgba8" => Layout::Packed(4, [0, 1, 2]),
        "bgra8" | "8UC4" => Layout::Packed(4, [2, 1, 0]),
        "mono8" | "8UC1" => Layout::Packed(1, [0; 3]),
        "mono16" => Layout::Packed(2, [usize::from(image.is_bigendian == 0); 3]),
        "yuyv" | "yuv422_yuy2" => Layout::Yuv([0, 1, 2, 3]),
        "uyvy" | "yuv422" => Layout::Yuv([1, 0, 3, 2]),
        _ => {
            return Err(format!(
                "its encoding is `{encoding:.32}`, and not rgb8, bgr8, rgba8, bgra8, mono8, \
                 mono16, yuyv or uyvy: have image_proc convert it"
            ));
        }
    };
    if [width, height]
        .iter()
        .any(|side| !(1..=MAX_SIDE_PX).contains(*side))
    {
        return Err(format!(
            "a picture has 1 to {MAX_SIDE_PX} pixels a side, not {width}×{height}"
        ));
    }
    let row_bytes = match layout {
        Layout::Packed(bytes, _) => *width as usize * bytes,
        Layout::Yuv(_) => width.div_ceil(2) as usize * 4,
    };
    if (*step as usize) < row_bytes || (data.len() as u64) < u64::from(*step) * u64::from(*height) {
        return Err(format!(
            "{} bytes with a step of {step} do not hold a {encoding} picture of {width}×{height}",
            data.len()
        ));
    }
    let mut picture = RgbImage::new(*width, *height);
    let rows = picture.chunks_exact_mut(*width as usize * 3);
    for (out, row) in rows.zip(data.chunks(*step as usize)) {
        let out = out.as_chunks_mut::<3>().0.iter_mut();
        match layout {
            Layout::Packed(bytes, channels) => out
                .zip(row.chunks_exact(bytes))
                .for_each(|(rgb, pixel)| *rgb = channels.map(|channel| pixel[channel])),
            Layout::Yuv([first, u, second, v]) => {
                let pixels = row.chunks_exact(4).flat_map(|pair| {
                    [first, second].map(|y| rgb_from_yuv(pair[y], pair[u], pair[v]))
                });
                out.zip(pixels).for_each(|(rgb, pixel)| *rgb = pixel);
            }
        }
    }
    Ok(picture)
}

/// ITU-R BT.601, with luma from 16 to 235.
fn rgb_from_yuv(y: u8, u: u8, v: u8) -> [u8; 3] {
    let (y, u, v) = (
        1.164 * (f32::from(y) - 16.0),
        f32::from(u) - 128.0,
        f32::from(v) - 128.0,
    );
    [y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u].map(|level| level.round() as u8)
}

fn unpack(bytes: &[u8]) -> Result<DynamicImage, String> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let mut reader = reader.map_err(|cause| cause.to_string())?;
    let mut limits = Limits::default();
    limits.max_image_width = Some(MAX_SIDE_PX);
    limits.max_image_height = Some(MAX_SIDE_PX);
    reader.limits(limits);
    reader.decode().map_err(|cause| cause.to_string())
}

pub(super) fn compressed_colour(image: &CompressedImage) -> Result<RgbImage, String> {
    unpack(&image.data).map(DynamicImage::into_rgb8)
}

pub(super) fn depth(image: &Image) -> Result<DepthImage, String> {
    let raw = RawDepth {
        width: image.width,
        height: image.height,
        // Some drivers give their millimetres this name.
        encoding: if image.encoding == "mono16" {
            "16UC1"
        } else {
            &image.encoding
        },
        is_big_endian: image.is_bigendian != 0,
        step: image.step,
        data: &image.data,
    };
    DepthImage::decode(raw).map_err(|cause| cause.to_string())
}

/// Its format reads like `32FC1; compressedDepth png`.
pub(super) fn compressed_depth(image: &CompressedImage) -> Result<DepthImage, String> {
    let CompressedImage { format, data, .. } = image;
    let (encoding, codec) = format.split_once(';').unwrap_or((format, ""));
    let parts = data.split_first_chunk::<DEPTH_HEADER_BYTES>();
    let (Some((header, png)), "compressedDepth" | "compressedDepth png") = (parts, codec.trim())
    else {
        return Err(format!(
            "its format is `{format:.64}`, and not compressedDepth in PNG"
        ));
    };
    let DynamicImage::ImageLuma16(levels) = unpack(png)? else {
        return Err("its PNG is not 16-bit grey".into());
    };
    let [_, scale, shift] = [0, 1, 2].map(|word| f32::from_le_bytes(header.as_chunks().0[word]));
    let metres = match encoding.trim() {
        "16UC1" => levels.iter().map(|&mm| f32::from(mm) / 1e3).collect(),
        // Metres are sent as inverse depth, with zero for no reading.
        "32FC1" => levels
            .iter()
            .map(|&level| match level {
                0 => f32::NAN,
                _ => scale / (f32::from(level) - shift),
            })
            .collect(),
        other => return Err(format!("depth is 16UC1 or 32FC1, not `{other:.32}`")),
    };
    DepthImage::from_metres(levels.width(), levels.height(), metres)
        .map_err(|cause| cause.to_string())
}

/// For the pictures as they are sent, after the region of interest and the binning.
pub(super) fn intrinsics(info: &CameraInfo, rectified: bool) -> Intrinsics {
    let [fx, cx, fy, cy] = match rectified {
        true => [0, 2, 5, 6].map(|index| info.p[index]),
        false => [0, 2, 4, 5].map(|index| info.k[index]),
    };
    let (width, height, roi) = (info.width, info.height, info.roi);
    let mut sensor = Intrinsics {
        width,
        height,
        fx,
        fy,
        cx,
        cy,
    };
    if roi.width > 0 && roi.height > 0 {
        sensor = sensor.cropped(roi.x_offset, roi.y_offset, roi.width, roi.height);
    }
    sensor.binned(info.binning_x, info.binning_y)
}
