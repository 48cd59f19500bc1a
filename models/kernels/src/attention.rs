//! Causal attention over the cache, a page at a time, with a running softmax.
#![allow(unsafe_code)]

use std::f32::consts::LOG2_E;
use std::ops::Range;

use crate::cache::{self, Cache, PAGE_TOKENS};
use crate::crew::Crew;
use crate::dense::Dense;
use crate::grid::Grid;
use crate::lanes::{Floats, Halves, InstructionSet, Kernel, LANES, Lanes};
use crate::math::{exp2, fold, rms_norm};
use crate::processor::{Layer, Rotation, Shape};

/// This many queries read a page while it is in the nearest cache.
const BUNDLE_QUERIES: usize = 48;

/// One layer's attention for a batch. Its input has each token's queries, keys and values.
pub(crate) struct Attention<'a> {
    pub instructions: InstructionSet,
    pub shape: &'a Shape,
    pub layer: &'a Layer,
    pub layer_index: usize,
    pub first_position: usize,
    /// From `Shape::turns`.
    pub turns: &'a [f32],
}

impl Attention<'_> {
    /// Puts the keys and values in the cache.
    pub fn remember(&self, crew: &mut Crew, projected: &[f32], cache: &mut Cache) {
        let sheet_length = cache.sheet_length;
        let pages = cache.pages();
        crew.share(self.shape.kv_heads, &|heads| {
            for head in heads {
                let start = (self.layer_index * self.shape.kv_heads + head) * sheet_length;
                self.instructions.run(Remember {
                    attention: self,
                    projected,
                    head,
                    // SAFETY: this head's sheets are in no other range.
                    sheets: unsafe { pages.window(0..pages.rows(), start..start + sheet_length) },
                });
            }
        });
    }

    /// Attends for the last tokens, as many as `mixed` has rows.
    pub fn attend(&self, crew: &mut Crew, projected: &[f32], cache: &Cache, mixed: &mut Grid<f32>) {
        let shape = self.shape;
        let queries = mixed.rows() * shape.heads / shape.kv_heads;
        let to_occupy_all = crew.threads().div_ceil(shape.kv_heads).min(queries);
        let bundles = queries.div_ceil(BUNDLE_QUERIES).max(to_occupy_all);
        let mixed = &*mixed;
        crew.share(shape.kv_heads * bundles, &|items| {
            for (head, bundle) in items.map(|item| (item / bundles, item % bundles)) {
                self.instructions.run(Attend {
                    attention: self,
                    projected,
                    cache,
                    head,
                    queries: queries * bundle / bundles..queries * (bundle + 1) / bundles,
                    mixed,
                });
            }
        });
    }

    /// Copies one of a token's heads, normed and turned by its position.
    #[inline(always)]
    fn place<L: Lanes>(&self, token: usize, norm: &Option<Vec<f32>>, from: &[f32], to: &mut [f32]) {
        let dim = to.len();
        to.copy_from_slice(&from[..dim]);
        if let Some(weights) = norm {
            rms_norm::<L>(to, weights, self.shape.norm_epsilon);
        }
        let (sines, cosines) = self.turns[token * dim..][..dim].split_at(dim / 2);
        let turns = sines.iter().zip(cosines);
        match self.shape.rotation {
            Rotation::Neighbours => {
                for ([x, y], (sin, cos)) in to.as_chunks_mut().0.iter_mut().zip(turns) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
            Rotation::Halves => {
                let (xs, ys) = to.split_at_mut(dim / 2);
                for ((x, y), (sin, cos)) in xs.iter_mut().zip(ys).zip(turns) {
                    (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                }
            }
        }
    }
}

struct Remember<'a> {
    attention: &'a Attention<'a>,
    projected: &'a [f32],
    head: usize,
    sheets: Grid<'a, Halves>,
}

impl Kernel for Remember<'_> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let Attention { shape, layer, .. } = self.attention;
        let dim = shape.head_dim;
        let mut key = vec![0.0; dim];
        for (token, row) in self
            .projected
            .chunks_exact(shape.projected_width())
            .enumerate()
        {
            let from_key = &row[(shape.heads + self.head) * dim..];
            (self.attention).place::<L>(token, &layer.key_norm, from_key, &mut key);
            let value = &from_key[shape.kv_heads * dim..][..dim];
            let position = self.attention.first_position + token;
            let sheet = self.sheets.row(position / PAGE_TOKENS);
            cache::store::<L>(sheet, position % PAGE_TOKENS, &key, value);
        }
    }
}

struct Attend<'a> {
    attention: &'a Attention<'a>,
    projected: &'a [f32],
    cache: &'a Cache,
    head: usize,
    /// Among those that share the key-value head, token by token.
    queries: Range<usize>,
    mixed: &'a Grid<'a, f32>,
}

impl Kernel for Attend<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self {
            attention, cache, ..
        } = self;
        let Attention { shape, layer, .. } = attention;
        let (dim, group, count) = (
            shape.head_dim,
            shape.heads / shape.kv_heads,
            self.queries.len(),
        );
        let skipped = self.projected.len() / shape.projected_width() - self.mixed.rows();
        let column = |query: usize| (self.head * group + query % group) * dim;
        let visible = |query: usize| attention.first_position + skipped + query / group + 1;

        let mut scratch = vec![0.0; count * (2 * dim + PAGE_TOKENS)];
        let (queries, rest) = scratch.split_at_mut(count * dim);
        let (sums, scores) = rest.split_at_mut(count * dim);
        let mut softmaxes = vec![Softmax::EMPTY; count];
        for (query, numbers) in self.queries.clone().zip(queries.chunks_exact_mut(dim)) {
            let token = skipped + query / group;
            let from = &self.projected[token * shape.projected_width() + column(query)..];
            attention.place::<L>(token, &layer.query_norm, from, numbers);
            let scale = LOG2_E / (dim as f32).sqrt();
            for number in numbers {
                *number *= scale;
            }
        }

        let end = visible(self.queries.end - 1);
        for start in (0..end).step_by(PAGE_TOKENS) {
            let head = attention.layer_index * shape.kv_heads + self.head;
            let sheet = cache.sheet(start / PAGE_TOKENS, head);
            let (keys, values) = sheet.split_at(sheet.len() / 2);
            let filled = PAGE_TOKENS.min(end - start);
            scores.fill(0.0);
            let scoring = Dense {
                weights: keys,
                panel_stride: dim,
                depth: dim,
                lookahead: keys.len(),
                inputs: queries,
                input_stride: dim,
                output: &mut Grid::new(scores, PAGE_TOKENS),
            };
            scoring.add(attention.instructions);
            let rows = (scores.as_chunks_mut().0.iter_mut()).zip(sums.chunks_exact_mut(dim));
            for ((query, softmax), (scores, sums)) in
                self.queries.clone().zip(&mut softmaxes).zip(rows)
            {
                softmax.weigh::<L>(scores, visible(query).saturating_sub(start), sums);
            }
            let mixing = Dense {
                weights: values,
                panel_stride: PAGE_TOKENS,
                depth: filled,
                lookahead: cache.page_length - keys.len(),
                inputs: scores,
                input_stride: PAGE_TOKENS,
                output: &mut Grid::new(sums, dim),
            };
            mixing.add(attention.instructions);
        }

        for ((query, softmax), sums) in self
            .queries
            .clone()
            .zip(softmaxes)
            .zip(sums.chunks_exact(dim))
        {
            let (token, column) = (query / group, column(query));
            // SAFETY: this token's head is in no other bundle.
            let mut own = unsafe { self.mixed.window(token..token + 1, column..column + dim) };
            let scale = fold(softmax.weights, |a, b| a + b).recip();
            for (cell, sum) in own.row(0).iter_mut().zip(sums) {
                *cell = sum * scale;
            }
        }
    }
}

/// One query's softmax so far, in base 2.
#[derive(Clone, Copy)]
struct Softmax {
    top_score: f32,
    /// Their sum, lane by lane, in units of the top score's weight.
    weights: Floats,
}

impl Softmax {
    const EMPTY: Self = Self {
        top_score: f32::NEG_INFINITY,
        weights: [0.0; LANES],
    };

    /// Turns a page's scores into weights, and brings the earlier `sums` to the same unit.
    #[inline(always)]
    fn weigh<L: Lanes>(
        &mut self,
        scores: &mut [f32; PAGE_TOKENS],
        visible: usize,
        sums: &mut [f32],
    ) {
        if visible < PAGE_TOKENS {
            scores[visible..].fill(f32::NEG_INFINITY);
        }
        let scores = scores.as_chunks_mut().0;
        let mut tops = L::splat(self.top_score);
        for chunk in &*scores {
            tops = L::max(tops, L::load(chunk));
        }
        let top_score = fold(L::floats(tops), |a, b| if a > b { a } else { b });
        let mut weights = L::load(&self.weights);
        if top_score > self.top_score {
            let shrink = exp2::<L>(L::splat(self.top_score - top_score));
            weights = L::mul(weights, shrink);
            for chunk in sums.as_chunks_mut().0 {
                *chunk = L::floats(L::mul(L::load(chunk), shrink));
            }
            self.top_score = top_score;
        }
        for chunk in scores {
            let page_weights = exp2::<L>(L::sub(L::load(chunk), L::splat(top_score)));
            weights = L::add(weights, page_weights);
            *chunk = L::floats(page_weights);
        }
        self.weights = L::floats(weights);
    }
}
