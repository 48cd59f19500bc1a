//! The memory of feature maps, which is used again from layer to layer and frame to frame.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::simd::{Block, Isa};
use crate::winograd::TILE;

/// YOLOv8n needs less than this at 640×640. Larger networks do so much arithmetic for each
/// byte that fresh memory costs them little.
const MAX_SPARE_BYTES: usize = 64 << 20;
const BLOCKS_PER_PAGE: usize = 4096 / size_of::<Block>();

/// The size of a map. Its planes have a margin of zeros that is never written: one cell wide, and
/// wider below and to the right, up to whole Winograd tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub rows: usize,
    pub columns: usize,
}

impl Extent {
    /// Blocks from one row to the next.
    pub fn pitch(self) -> usize {
        self.columns.next_multiple_of(TILE) + 2
    }

    /// Where a cell lies in a plane.
    pub fn index(self, row: usize, column: usize) -> usize {
        (row + 1) * self.pitch() + column + 1
    }

    pub fn row(self, row: usize) -> std::ops::Range<usize> {
        self.index(row, 0)..self.index(row, self.columns)
    }

    /// After a window that is padded by half its size.
    pub fn strided(self, stride: usize) -> Self {
        Self {
            rows: self.rows.div_ceil(stride),
            columns: self.columns.div_ceil(stride),
        }
    }

    fn blocks(self) -> usize {
        (self.rows.next_multiple_of(TILE) + 2) * self.pitch()
    }
}

/// Where a network's maps get their memory. A clone shares it.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) isa: Isa,
    spares: Arc<Mutex<Spares>>,
}

#[derive(Default)]
struct Spares {
    /// The most recently used is last.
    buffers: VecDeque<(Extent, Vec<Block>)>,
    bytes: usize,
    allocations: usize,
}

impl Default for Workspace {
    fn default() -> Self {
        Self::new(Isa::best())
    }
}

impl Workspace {
    pub(crate) fn new(isa: Isa) -> Self {
        Self {
            isa,
            spares: Arc::default(),
        }
    }

    /// Planes whose cells hold anything, within margins of zeros.
    pub(crate) fn planes(&self, extent: Extent, count: usize) -> Vec<Plane> {
        let mut spares = self.spares();
        let plane = |_| Plane {
            buffer: spares.take(extent),
            extent,
            workspace: self.clone(),
        };
        (0..count).map(plane).collect()
    }

    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg(test)]
    pub(crate) fn allocations_and_spare_bytes(&self) -> (usize, usize) {
        let spares = self.spares();
        (spares.allocations, spares.bytes)
    }
}

impl Spares {
    fn take(&mut self, extent: Extent) -> Vec<Block> {
        let found = self.buffers.iter().rposition(|spare| spare.0 == extent);
        if let Some(buffer) = found.and_then(|index| self.remove(index)) {
            return buffer;
        }
        while self.bytes > MAX_SPARE_BYTES {
            self.remove(0);
        }
        // Large allocations all start at the same place in a page, where the planes of one map
        // would fight over the same few lines of the cache.
        self.allocations += 1;
        let skew = self.allocations * 11 % BLOCKS_PER_PAGE;
        vec![Block::default(); skew + extent.blocks()]
    }

    fn remove(&mut self, index: usize) -> Option<Vec<Block>> {
        let (_, buffer) = self.buffers.remove(index)?;
        self.bytes -= size_of_val(&buffer[..]);
        Some(buffer)
    }
}

/// 16 channels of a map, row by row.
pub(crate) struct Plane {
    /// The plane is at its end.
    buffer: Vec<Block>,
    extent: Extent,
    workspace: Workspace,
}

impl Deref for Plane {
    type Target = [Block];

    fn deref(&self) -> &[Block] {
        &self.buffer[self.buffer.len() - self.extent.blocks()..]
    }
}

impl DerefMut for Plane {
    fn deref_mut(&mut self) -> &mut [Block] {
        let skew = self.buffer.len() - self.extent.blocks();
        &mut self.buffer[skew..]
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        let buffer = std::mem::take(&mut self.buffer);
        let mut spares = self.workspace.spares();
        spares.bytes += size_of_val(&buffer[..]);
        spares.buffers.push_back((self.extent, buffer));
    }
}
