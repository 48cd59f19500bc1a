//! Runs a model's layers, with the threads, cache and buffers that takes.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use crate::attention::Attention;
use crate::cache::Cache;
use crate::crew::Crew;
use crate::grid::Grid;
use crate::lanes::{InstructionSet, Kernel, LANES, Lanes};
use crate::math::gate;
use crate::multiply::Mode;
use crate::projection::{Projection, Staging};

/// Which two numbers of a head make a pair that position turns.
#[derive(Clone, Copy, Debug)]
pub enum Rotation {
    Neighbours,
    Halves,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub kv_heads: usize,
    /// A multiple of `HEAD_DIM_UNIT`.
    pub head_dim: usize,
    pub context_tokens: usize,
    pub norm_epsilon: f32,
    pub rotation: Rotation,
    /// Radians per position, for each pair.
    pub rotary_frequencies: Vec<f32>,
}

impl Shape {
    pub const HEAD_DIM_UNIT: usize = LANES;

    /// For each position, the sines and then the cosines of its angles.
    pub(crate) fn turns(&self, positions: Range<usize>) -> Vec<f32> {
        let mut turns = Vec::new();
        for position in positions {
            let angles = (self.rotary_frequencies.iter()).map(|rate| position as f32 * rate);
            turns.extend(angles.clone().map(f32::sin).chain(angles.map(f32::cos)));
        }
        turns
    }

    /// Of a token's queries, keys and values together.
    pub(crate) fn projected_width(&self) -> usize {
        (self.heads + 2 * self.kv_heads) * self.head_dim
    }
}

/// Grouped-query attention, then a gated feed-forward network.
pub struct Layer {
    pub attention_norm: Vec<f32>,
    pub query_norm: Option<Vec<f32>>,
    pub key_norm: Option<Vec<f32>>,
    pub feed_forward_norm: Vec<f32>,
    /// Query, key, value, attention output, gate, up and down.
    pub projections: [Projection; 7],
}

pub struct Processor {
    instructions: InstructionSet,
    shape: Shape,
    crew: Crew,
    cache: Cache,
    first_position: usize,
    turns: Vec<f32>,
    staging: Staging,
    buffers: [Vec<f32>; 2],
}

impl Processor {
    /// The threads that this starts have the caller's priority.
    pub fn new(shape: Shape, instructions: InstructionSet, threads: usize) -> io::Result<Self> {
        assert!(shape.head_dim.is_multiple_of(Shape::HEAD_DIM_UNIT));
        Ok(Self {
            instructions,
            crew: Crew::new(threads)?,
            cache: Cache::new(&shape)?,
            shape,
            first_position: 0,
            turns: Vec::new(),
            staging: Staging::default(),
            buffers: Default::default(),
        })
    }

    /// The part of the cache that holds the first tokens, to save or restore.
    pub fn cache_bytes(&mut self, tokens: usize) -> &mut [u8] {
        self.cache.bytes(tokens)
    }

    /// Says where the next batch stands. It replaces whatever the cache has from there on.
    pub fn seek(&mut self, first_position: usize, tokens: usize) {
        self.first_position = first_position;
        self.turns = self.shape.turns(first_position..first_position + tokens);
    }

    /// Takes the batch's states through a layer. All its tokens go into the cache, but only the
    /// last `wanted` get new states, which saves most of the work of a model's last layer.
    pub fn run_layer(&mut self, index: usize, layer: &Layer, states: &mut [f32], wanted: usize) {
        let (instructions, shape, crew) = (self.instructions, &self.shape, &mut self.crew);
        let [query, key, value, attention_output, gate, up, down] = &layer.projections;
        let [first, second] = &mut self.buffers;
        let tokens = states.len() / shape.width;

        let mut projected = Grid::over(first, tokens, shape.projected_width());
        let norm = Some((&layer.attention_norm[..], shape.norm_epsilon));
        (self
            .staging
            .prepare(crew, instructions, states, norm, &[query, key, value]))
        .project_all(crew, &mut projected, Mode::Replace);
        let attention = Attention {
            instructions,
            shape,
            layer,
            layer_index: index,
            first_position: self.first_position,
            turns: &self.turns,
        };
        attention.remember(crew, projected.cells(), &mut self.cache);
        if wanted == 0 {
            return;
        }
        let mut states = Grid::new(&mut states[(tokens - wanted) * shape.width..], shape.width);
        let mut mixed = Grid::over(second, wanted, shape.heads * shape.head_dim);
        attention.attend(crew, projected.cells(), &self.cache, &mut mixed);
        (self
            .staging
            .prepare(crew, instructions, mixed.cells(), None, &[attention_output]))
        .project_all(crew, &mut states, Mode::Add);

        let hidden = gate.matrix.layout().rows;
        let (mut gates, values) = (
            Grid::over(first, wanted, hidden),
            Grid::over(second, wanted, hidden),
        );
        let norm = Some((&layer.feed_forward_norm[..], shape.norm_epsilon));
        let both = [gate, up];
        let input = (self.staging).prepare(crew, instructions, states.cells(), norm, &both);
        crew.share(hidden / LANES, &|panels| {
            let columns = panels.start * LANES..panels.end * LANES;
            // SAFETY: these panels' columns are in no other range.
            let [mut gates, mut values] =
                [&gates, &values].map(|all| unsafe { all.window(0..wanted, columns.clone()) });
            input.project(0, panels.clone(), &mut gates, Mode::Replace);
            input.project(1, panels, &mut values, Mode::Replace);
            instructions.run(Gate { gates, values });
        });
        (self
            .staging
            .prepare(crew, instructions, gates.cells(), None, &[down]))
        .project_all(crew, &mut states, Mode::Add);
    }

    /// Norms each state and multiplies it by the output layer.
    pub fn logits(&mut self, states: &[f32], norm: &[f32], output: &Projection) -> Vec<Vec<f32>> {
        let (crew, layout) = (&mut self.crew, output.matrix.layout());
        let tokens = states.len() / layout.columns;
        let mut logits = Grid::over(&mut self.buffers[0], tokens, layout.panels() * LANES);
        let norm = Some((norm, self.shape.norm_epsilon));
        (self
            .staging
            .prepare(crew, self.instructions, states, norm, &[output]))
        .project_all(crew, &mut logits, Mode::Replace);
        (0..tokens)
            .map(|token| logits.row(token)[..layout.rows].to_vec())
            .collect()
    }

    /// `logits` of one state, for these rows only. It is quickest with them in order.
    pub fn some_logits(
        &mut self,
        state: &[f32],
        norm: &[f32],
        output: &Projection,
        rows: &[u32],
    ) -> Vec<f32> {
        let mut panels: Vec<usize> = rows.iter().map(|&row| row as usize / LANES).collect();
        panels.sort_unstable();
        panels.dedup();
        let mut logits = Grid::over(
            &mut self.buffers[0],
            1,
            output.matrix.layout().panels() * LANES,
        );
        let (norm, only) = (Some((norm, self.shape.norm_epsilon)), [output]);
        let input = (self.staging).prepare(&mut self.crew, self.instructions, state, norm, &only);
        self.crew.share(panels.len(), &|indices| {
            for &panel in &panels[indices] {
                // SAFETY: each panel is listed once.
                let mut own = unsafe { logits.window(0..1, panel * LANES..(panel + 1) * LANES) };
                input.project(0, panel..panel + 1, &mut own, Mode::Replace);
            }
        });
        let logits = logits.row(0);
        rows.iter().map(|&row| logits[row as usize]).collect()
    }
}

struct Gate<'a> {
    gates: Grid<'a, f32>,
    values: Grid<'a, f32>,
}

impl Kernel for Gate<'_> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        for token in 0..self.gates.rows() {
            gate::<L>(self.gates.row(token), self.values.row(token));
        }
    }
}
