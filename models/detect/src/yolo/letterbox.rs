//! Fits an image to the network: scaled, then padded with grey to a whole number of cells.

use image::RgbImage;
use rayon::prelude::*;

const GREY: u8 = 114;
/// Interpolation weights have 11 bits.
const WHOLE_WEIGHT: f32 = 2048.0;

pub(super) struct Letterbox {
    x: Axis,
    y: Axis,
}

struct Axis {
    source_px: u32,
    scaled_px: u32,
    padded_px: u32,
}

/// Two neighbouring source pixels and their weights.
type Taps = [(usize, u32); 2];

impl Letterbox {
    /// `long_side_px` is a multiple of `stride`.
    pub fn fit((width, height): (u32, u32), long_side_px: u32, stride: u32) -> Self {
        let scale = f64::from(long_side_px) / f64::from(width.max(height));
        let axis = |source_px: u32| {
            let scaled_px = ((f64::from(source_px) * scale).round_ties_even() as u32).max(1);
            Axis {
                source_px,
                scaled_px,
                padded_px: scaled_px.next_multiple_of(stride),
            }
        };
        Self {
            x: axis(width),
            y: axis(height),
        }
    }

    /// Bilinear without smoothing, and rounded as OpenCV does it, which is what training saw.
    pub fn apply(&self, image: &RgbImage) -> RgbImage {
        let mut padded = RgbImage::new(self.x.padded_px, self.y.padded_px);
        padded.fill(GREY);
        let (columns, rows): (Vec<_>, Vec<_>) = (self.x.taps().collect(), self.y.taps().collect());
        let is_unscaled = image.dimensions() == (self.x.scaled_px, self.y.scaled_px);
        let source_row = |row: usize| {
            let width = image.width() as usize;
            &image.as_chunks::<3>().0[row * width..][..width]
        };
        let lines = (padded.as_chunks_mut::<3>().0)
            .par_chunks_mut(self.x.padded_px as usize)
            .skip(self.y.margin_px() as usize);
        lines.zip(rows).for_each(|(line, rows)| {
            let line = &mut line[self.x.margin_px() as usize..][..columns.len()];
            let rows = rows.map(|(row, weight)| (source_row(row), weight));
            match is_unscaled {
                true => line.copy_from_slice(rows[0].0),
                false => blend(rows, &columns, line),
            }
        });
        padded
    }

    /// From the network's input back to the image.
    pub fn undo(&self, [x0, y0, x1, y1]: [f32; 4]) -> [f32; 4] {
        [
            self.x.undo(x0),
            self.y.undo(y0),
            self.x.undo(x1),
            self.y.undo(y1),
        ]
    }
}

/// Makes one line of the output from two weighted rows of the source.
fn blend(rows: [(&[[u8; 3]], u32); 2], columns: &[Taps], line: &mut [[u8; 3]]) {
    for (pixel, &[(left, left_weight), (right, right_weight)]) in line.iter_mut().zip(columns) {
        let mut quarters = [2; 3];
        for (row, row_weight) in rows {
            let (left, right) = (row[left], row[right]);
            for colour in 0..3 {
                let along_row =
                    u32::from(left[colour]) * left_weight + u32::from(right[colour]) * right_weight;
                quarters[colour] += ((along_row >> 4) * row_weight) >> 16;
            }
        }
        *pixel = [quarters[0] >> 2, quarters[1] >> 2, quarters[2] >> 2].map(|value| value as u8);
    }
}

impl Axis {
    fn margin_px(&self) -> u32 {
        (self.padded_px - self.scaled_px) / 2
    }

    fn source_per_scaled(&self) -> f64 {
        f64::from(self.source_px) / f64::from(self.scaled_px)
    }

    fn undo(&self, position_px: f32) -> f32 {
        (position_px - self.margin_px() as f32) * self.source_per_scaled() as f32
    }

    fn taps(&self) -> impl Iterator<Item = Taps> {
        (0..self.scaled_px).map(|index| {
            let centre = ((f64::from(index) + 0.5) * self.source_per_scaled() - 0.5) as f32;
            let (before, fraction) = (centre.floor(), centre - centre.floor());
            [(before, 1.0 - fraction), (before + 1.0, fraction)].map(|(pixel, weight)| {
                let weight = (weight * WHOLE_WEIGHT).round_ties_even() as u32;
                ((pixel as usize).min(self.source_px as usize - 1), weight)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    const GREY: Rgb<u8> = Rgb([super::GREY; 3]);

    #[test]
    fn the_picture_is_centred_in_grey_and_its_corners_map_back() {
        let image = RgbImage::from_pixel(1280, 720, Rgb([255, 0, 7]));
        let letterbox = Letterbox::fit(image.dimensions(), 640, 32);
        let padded = letterbox.apply(&image);
        assert_eq!(padded.dimensions(), (640, 384));
        let column = [11, 12, 371, 372].map(|y| padded[(639, y)]);
        assert_eq!(column, [GREY, Rgb([255, 0, 7]), Rgb([255, 0, 7]), GREY]);
        assert_eq!(
            letterbox.undo([0.0, 12.0, 640.0, 372.0]),
            [0.0, 0.0, 1280.0, 720.0]
        );
    }

    #[test]
    fn a_sliver_keeps_one_row() {
        let image = RgbImage::new(5000, 1);
        let padded = Letterbox::fit(image.dimensions(), 64, 32).apply(&image);
        assert_eq!(padded.pixels().filter(|&&pixel| pixel != GREY).count(), 64);
    }
}
