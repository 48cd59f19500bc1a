//! Convolution as it is defined, with each row of the kernel as one run of a matrix product.

use crate::conv::{Band, with_scratch};
use crate::multiply::{Multiply, Place};
use crate::simd::{BLOCK, Block};
use crate::{Geometry, Map};

pub(crate) const STAGED_CELLS_PER_BAND: usize = 640;
/// A band's input is read once for each plane of the output, so it should stay in the L2 cache.
const INPUT_BYTES_PER_BAND: usize = 128 << 10;

pub(crate) fn cells_per_band(geometry: Geometry) -> usize {
    let spread = geometry.stride.min(geometry.kernel).pow(2);
    (INPUT_BYTES_PER_BAND / (size_of::<f32>() * geometry.inputs * spread)).clamp(72, 320)
}

/// From `[inputs, kernel, kernel]` to `[inputs / side_by_side, kernel, kernel, side_by_side]`, for
/// an input that keeps that many channels of a cell side by side.
pub(crate) fn panel(filters: &[Block], geometry: Geometry, side_by_side: usize) -> Vec<Block> {
    let taps = geometry.kernel.pow(2);
    let mut panel = vec![Block::default(); geometry.inputs.next_multiple_of(side_by_side) * taps];
    for (input, filter) in filters.chunks(taps).enumerate() {
        for (tap, &weights) in filter.iter().enumerate() {
            let position = input / side_by_side * taps + tap;
            panel[position * side_by_side + input % side_by_side] = weights;
        }
    }
    panel
}

pub(crate) fn in_place(input: &Map, band: Band) {
    let Geometry { kernel, stride, .. } = band.geometry;
    let (planes, pitch) = (input.planes(), input.extent.pitch());
    let corner = input.extent.index(band.rows.start * stride, 0) - kernel / 2 * (pitch + 1);
    let runs = planes.iter().flat_map(|plane| {
        (0..kernel).map(move |row| bytemuck::cast_slice(&plane[corner + row * pitch..]))
    });
    convolve(&runs.collect::<Vec<_>>(), BLOCK, pitch * BLOCK, band);
}

pub(crate) fn staged(input: &Map, band: Band) {
    let Geometry { kernel, stride, .. } = band.geometry;
    let [channels, rows, columns] = input.shape();
    let margin = kernel / 2;
    let line_length = (columns + 2 * margin) * channels;
    let length = ((band.rows.len() - 1) * stride + kernel) * line_length;
    with_scratch(length.div_ceil(BLOCK), |scratch| {
        let lines: &mut [f32] = &mut bytemuck::cast_slice_mut(scratch)[..length];
        lines.fill(0.0);
        for (padded_row, line) in (band.rows.start * stride..).zip(lines.chunks_mut(line_length)) {
            if (margin..margin + rows).contains(&padded_row) {
                let line = &mut line[margin * channels..][..columns * channels];
                input.read_row(padded_row - margin, line);
            }
        }
        let runs: Vec<_> = (0..kernel).map(|row| &lines[row * line_length..]).collect();
        convolve(&runs, channels, line_length, band);
    });
}

/// In the runs, cells are `cell_length` apart and rows `line_length`.
fn convolve(runs: &[&[f32]], cell_length: usize, line_length: usize, band: Band) {
    let Geometry { kernel, stride, .. } = band.geometry;
    let (columns, pitch) = (band.extent.columns, band.extent.pitch());
    let mut places = Vec::with_capacity(band.rows.len() * columns);
    for row in 0..band.rows.len() {
        places.extend((0..columns).map(|column| Place {
            input: (row * line_length + column * cell_length) * stride,
            output: row * pitch + column,
        }));
    }
    for mut target in band.targets {
        band.isa.run(Multiply {
            runs,
            depth: kernel * cell_length,
            weights: target.panel,
            places: &places,
            output: target.output,
        });
        target.finish(band.isa, band.extent);
    }
}
