//! Feature maps.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::plane::{Extent, Plane, Workspace};
use crate::simd::BLOCK;

const COLOURS: usize = 3;

/// Channels over rows and columns. It never changes, and a clone shares its memory.
#[derive(Clone)]
pub struct Map {
    channels: usize,
    pub(crate) extent: Extent,
    storage: Storage,
    pub(crate) workspace: Workspace,
}

#[derive(Clone)]
enum Storage {
    /// The last plane is filled up with zeros.
    Planes(Vec<Arc<Plane>>),
    /// Stays as bytes, since a plane would be 21 times as large.
    Picture(Arc<Picture>),
}

/// The input of a network, in which each colour stands for `byte · gain + offset`.
pub struct Picture {
    pub rgb: Vec<u8>,
    pub columns: usize,
    pub gain: [f32; COLOURS],
    pub offset: [f32; COLOURS],
}

impl Map {
    pub fn from_picture(workspace: &Workspace, picture: Picture) -> Self {
        let columns = picture.columns;
        let rows = picture.rgb.len() / (COLOURS * columns);
        assert!(rows > 0 && rows * columns * COLOURS == picture.rgb.len());
        Self {
            channels: COLOURS,
            extent: Extent { rows, columns },
            storage: Storage::Picture(Arc::new(picture)),
            workspace: workspace.clone(),
        }
    }

    /// From `[channels, rows, columns]`.
    pub fn from_values(workspace: &Workspace, values: &[f32], shape: [usize; 3]) -> Self {
        let [channels, rows, columns] = shape;
        assert!(!values.is_empty() && values.len() == channels * rows * columns);
        let extent = Extent { rows, columns };
        let mut planes = workspace.planes(extent, channels.div_ceil(BLOCK));
        for (plane, values) in planes.iter_mut().zip(values.chunks(BLOCK * rows * columns)) {
            for row in 0..rows {
                let blocks = &mut plane[extent.row(row)];
                blocks.fill(Default::default());
                for (lane, channel) in values.chunks(rows * columns).enumerate() {
                    for (block, &value) in blocks.iter_mut().zip(&channel[row * columns..]) {
                        block.0[lane] = value;
                    }
                }
            }
        }
        Self::from_planes(workspace, planes, channels, extent)
    }

    pub(crate) fn from_planes(
        workspace: &Workspace,
        planes: Vec<Plane>,
        channels: usize,
        extent: Extent,
    ) -> Self {
        Self {
            channels,
            extent,
            storage: Storage::Planes(planes.into_iter().map(Arc::new).collect()),
            workspace: workspace.clone(),
        }
    }

    /// `[channels, rows, columns]`
    pub fn shape(&self) -> [usize; 3] {
        [self.channels, self.extent.rows, self.extent.columns]
    }

    /// As `[channels, rows, columns]`.
    pub fn to_values(&self) -> Vec<f32> {
        let [channels, rows, columns] = self.shape();
        let mut values = vec![0.0; channels * rows * columns];
        let mut line = vec![0.0; channels * columns];
        for row in 0..rows {
            self.read_row(row, &mut line);
            for (channel, values) in values.chunks_mut(rows * columns).enumerate() {
                for (value, cell) in values[row * columns..]
                    .iter_mut()
                    .zip(line.chunks(channels))
                {
                    *value = cell[channel];
                }
            }
        }
        values
    }

    /// The channels of each of these cells, which are counted row by row.
    pub fn cells(&self, indices: &[usize]) -> Vec<f32> {
        let (planes, Extent { rows, columns }) = (self.planes(), self.extent);
        let mut values = Vec::with_capacity(indices.len() * self.channels);
        for &cell in indices {
            assert!(cell < rows * columns);
            let index = self.extent.index(cell / columns, cell % columns);
            let channels = planes.iter().flat_map(|plane| plane[index].0);
            values.extend(channels.take(self.channels));
        }
        values
    }

    /// Each cell's greatest channel, or NaN if any of its channels is not finite.
    pub fn peaks(&self) -> Vec<f32> {
        let Extent { rows, columns } = self.extent;
        let mut peaks = Vec::with_capacity(rows * columns);
        let planes = self.planes();
        let planes: Vec<&[_]> = planes.iter().map(|plane| &plane[..]).collect();
        let (whole, rest) = planes.split_at(self.channels / BLOCK);
        for index in (0..rows).flat_map(|row| self.extent.row(row)) {
            // Zero times a value is zero, unless that value is infinite or NaN.
            let (mut highest, mut zeros) = ([f32::MIN; BLOCK], [0.0; BLOCK]);
            let mut include = |values: &[f32]| {
                for ((highest, zero), &value) in highest.iter_mut().zip(&mut zeros).zip(values) {
                    *highest = if value > *highest { value } else { *highest };
                    *zero += 0.0 * value;
                }
            };
            whole.iter().for_each(|plane| include(&plane[index].0));
            if let Some(plane) = rest.first() {
                include(&plane[index].0[..self.channels % BLOCK]);
            }
            peaks.push(highest.into_iter().fold(f32::MIN, f32::max) + zeros.iter().sum::<f32>());
        }
        peaks
    }

    /// Some of the channels. This copies only if it has to cut a plane.
    pub fn narrow(&self, channels: Range<usize>) -> Self {
        assert!(!channels.is_empty() && channels.end <= self.channels);
        let Range { start, end } = channels;
        if start.is_multiple_of(BLOCK) && end.is_multiple_of(BLOCK) {
            return self.sharing(
                self.planes()[start / BLOCK..end / BLOCK].to_vec(),
                end - start,
            );
        }
        let Extent { rows, columns } = self.extent;
        let values = &self.to_values()[start * rows * columns..end * rows * columns];
        Self::from_values(&self.workspace, values, [end - start, rows, columns])
    }

    /// The channels of one map after another. This copies only if a plane is partly filled.
    pub fn concat(maps: &[&Self]) -> Self {
        let first = maps[0];
        assert!(maps.iter().all(|map| map.extent == first.extent));
        let channels = maps.iter().map(|map| map.channels).sum();
        if maps.iter().all(|map| map.channels.is_multiple_of(BLOCK)) {
            let planes = maps.iter().flat_map(|map| map.planes().into_owned());
            return first.sharing(planes.collect(), channels);
        }
        let values: Vec<_> = maps.iter().flat_map(|map| map.to_values()).collect();
        let Extent { rows, columns } = first.extent;
        Self::from_values(&first.workspace, &values, [channels, rows, columns])
    }

    fn sharing(&self, planes: Vec<Arc<Plane>>, channels: usize) -> Self {
        Self {
            channels,
            extent: self.extent,
            storage: Storage::Planes(planes),
            workspace: self.workspace.clone(),
        }
    }

    pub(crate) fn planes(&self) -> Cow<'_, [Arc<Plane>]> {
        match &self.storage {
            Storage::Planes(planes) => Cow::Borrowed(planes),
            Storage::Picture(_) => {
                let map = Self::from_values(&self.workspace, &self.to_values(), self.shape());
                Cow::Owned(map.planes().into_owned())
            }
        }
    }

    /// Writes a row as `[columns, channels]`.
    pub(crate) fn read_row(&self, row: usize, line: &mut [f32]) {
        match &self.storage {
            Storage::Picture(picture) => picture.read_row(row, line),
            Storage::Planes(planes) => {
                for (cell, index) in line.chunks_mut(self.channels).zip(self.extent.row(row)) {
                    for (values, plane) in cell.chunks_mut(BLOCK).zip(planes) {
                        values.copy_from_slice(&plane[index].0[..values.len()]);
                    }
                }
            }
        }
    }
}

impl Picture {
    fn read_row(&self, row: usize, line: &mut [f32]) {
        // A whole number of pixels that is also a whole number of vectors.
        const RUN: usize = COLOURS * BLOCK;
        let [gain, offset] = [self.gain, self.offset]
            .map(|colours| std::array::from_fn::<_, RUN, _>(|index| colours[index % COLOURS]));
        let bytes = &self.rgb[row * line.len()..][..line.len()];
        for (values, bytes) in line.chunks_mut(RUN).zip(bytes.chunks(RUN)) {
            for (index, (value, &byte)) in values.iter_mut().zip(bytes).enumerate() {
                *value = f32::from(byte) * gain[index] + offset[index];
            }
        }
    }
}
