//! Every instruction set that this processor has, against the reference.

mod reference;
mod samples;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::attention::Attention;
use crate::cache::Cache;
use crate::crew::Crew;
use crate::grid::Grid;
use crate::lanes::{Kernel, Lanes};
use crate::*;
use samples::{FORMATS, numbers};

/// `expected` is one token's numbers, and `tolerance` a share of their length as a vector.
#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, case: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len());
    let squares = |(a, b): (&f32, &f32)| (a - b).powi(2);
    let distance: f32 = actual.iter().zip(expected).map(squares).sum();
    let error = (distance / expected.iter().map(|x| x * x).sum::<f32>()).sqrt();
    assert!(error < tolerance, "{case:?}: {error}");
}

fn processor(instructions: InstructionSet, threads: usize) -> Processor {
    let shape = samples::shape(4, 2, 16, Rotation::Halves);
    Processor::new(shape, instructions, threads).unwrap()
}

/// Numbers that lose nothing when rounded to eight bits, on any instruction set.
fn whole_inputs(rng: &mut ChaCha8Rng, count: usize) -> Vec<f32> {
    let mut values = Vec::new();
    for _ in 0..count / 32 {
        let unit: f32 = rng.random_range(0.1..2.0);
        let mut block = [0; 32].map(|_| rng.random_range(-127..=127));
        block[rng.random_range(0..32)] = if rng.random() { 127 } else { -127 };
        values.extend(block.map(|whole| whole as f32 * unit));
    }
    values
}

#[test]
#[cfg(target_arch = "aarch64")]
#[ignore = "needs a processor or emulator with dotprod: run tests/kernels/run"]
fn neon_is_among_the_sets_tested() {
    assert_eq!(InstructionSet::best().name(), "NEON dotprod");
}

#[test]
fn products_match_for_any_size_and_rank() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (tokens, format) in (1..=14).flat_map(|tokens| FORMATS.map(|format| (tokens, format))) {
        let (rows, columns) = (
            rng.random_range(8..90),
            rng.random_range(1..4) * format.block_columns(),
        );
        let (layout, rank) = (
            Layout {
                format,
                rows,
                columns,
            },
            [0, 7, 24, 100][tokens % 4],
        );
        let (projection, merged) = samples::projection(&mut rng, layout, rank);
        let inputs: Vec<f32> = (0..tokens)
            .flat_map(|_| whole_inputs(&mut rng, columns))
            .collect();
        let (ones, some_rows) = (vec![1.0; columns], [rows as u32 - 1, 0, 5, 0]);
        for instructions in InstructionSet::available() {
            let mut processor = processor(instructions, 1 + tokens % 3);
            let products = processor.logits(&inputs, &ones, &projection);
            assert_eq!(products.len(), tokens);
            for (actual, input) in products.iter().zip(inputs.chunks(columns)) {
                let expected = reference::multiply(&merged, &reference::norm(input, &ones, 1e-6));
                assert_close(actual, &expected, 1e-5, (instructions, layout, tokens));
            }
            let some = processor.some_logits(&inputs[..columns], &ones, &projection, &some_rows);
            assert_eq!(some, some_rows.map(|row| products[0][row as usize]));
        }
    }
}

#[test]
fn extreme_weights_and_inputs_overflow_nothing() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for (format, fill) in FORMATS
        .iter()
        .flat_map(|&f| [0x01, 0x7F, 0x80, 0xFF].map(|b| (f, b)))
    {
        let layout = Layout {
            format,
            rows: 16,
            columns: 256,
        };
        let stored = samples::blocks(&mut rng, layout, Some(fill));
        let (matrix, weights) = (
            samples::matrix(layout, &stored),
            reference::dequantize(format, &stored),
        );
        let projection = Projection {
            matrix,
            update: None,
        };
        for instructions in InstructionSet::available() {
            let mut processor = processor(instructions, 1);
            let mut product = |input: f32| {
                processor
                    .logits(&[input; 256], &[1.0; 256], &projection)
                    .remove(0)
            };
            for input in [1.0, -1.0] {
                let expected = reference::multiply(&weights, &[input; 256]);
                assert_close(
                    &product(input),
                    &expected,
                    1e-4,
                    (instructions, format, fill),
                );
            }
            assert_eq!(product(0.0), [0.0; 16]);
            assert!(product(f32::NAN).iter().all(|x| x.is_nan()));
        }
    }
}

#[test]
fn rows_come_back_as_they_were_stored() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for format in FORMATS {
        // More than one read, and a last panel that is not full.
        let layout = Layout {
            format,
            rows: 1001,
            columns: 512,
        };
        let stored = samples::blocks(&mut rng, layout, None);
        let (matrix, mut copied) = (samples::matrix(layout, &stored), Vec::new());
        (0..layout.rows).for_each(|row| matrix.copy_row(row, &mut copied));
        assert!(copied == stored, "{format:?}");
    }
}

#[test]
fn the_gate_matches_over_the_whole_range() {
    struct Gate<'a>(&'a mut [f32]);
    impl Kernel for Gate<'_> {
        #[inline(always)]
        fn run<L: Lanes>(self) {
            math::gate::<L>(self.0, &[2.0; 1024]);
        }
    }
    let gates: Vec<f32> = (-512..512)
        .map(|step| (step as f32 / 60.0).powi(3))
        .collect();
    for instructions in InstructionSet::available() {
        let mut actual = gates.clone();
        instructions.run(Gate(&mut actual));
        for (actual, expected) in actual.iter().zip(reference::gate(&gates, &[2.0; 1024])) {
            assert!(
                (actual - expected).abs() <= 1e-5 * expected.abs() + 1e-30,
                "{actual} {expected}"
            );
        }
    }
}

/// Batches that end inside a panel, at a page's end and past it.
const BATCH_ENDS: [usize; 9] = [1, 2, 5, 30, 64, 65, 127, 139, 140];

#[test]
fn attention_matches_across_pages_and_over_stale_entries() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for (shape, threads) in [
        (samples::shape(6, 2, 16, Rotation::Neighbours), 3),
        (samples::shape(2, 1, 80, Rotation::Halves), 1),
        (samples::shape(2, 2, 64, Rotation::Halves), 2),
    ] {
        let (layer, _) = samples::layer(&mut rng, &shape);
        let token = |_| numbers(&mut rng, shape.projected_width(), -3.0, 3.0);
        let tokens: Vec<_> = (0..140).map(token).collect();
        let expected = reference::attend(&shape, [&layer.query_norm, &layer.key_norm], &tokens);
        let mut crew = Crew::new(threads).unwrap();
        for instructions in InstructionSet::available() {
            let (mut cache, mut first) = (Cache::new(&shape).unwrap(), 0);
            // All of it is NaN.
            cache.bytes(shape.context_tokens).fill(0xFF);
            for end in BATCH_ENDS {
                let attention = Attention {
                    instructions,
                    shape: &shape,
                    layer: &layer,
                    layer_index: 1,
                    first_position: first,
                    turns: &shape.turns(first..end),
                };
                let (projected, mut buffer) = (tokens[first..end].concat(), Vec::new());
                let mut mixed = Grid::over(&mut buffer, end - first, shape.heads * shape.head_dim);
                attention.remember(&mut crew, &projected, &mut cache);
                attention.attend(&mut crew, &projected, &cache, &mut mixed);
                for (row, expected) in expected[first..end].iter().enumerate() {
                    assert_close(
                        mixed.row(row),
                        expected,
                        2e-3,
                        (instructions, &shape, first + row),
                    );
                }
                first = end;
            }
        }
    }
}

#[test]
fn a_layer_matches_and_is_the_same_however_it_is_batched_or_shared() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let shape = samples::shape(4, 2, 16, Rotation::Halves);
    let (layer, [query, key, value, output, gate, up, down]) = samples::layer(&mut rng, &shape);
    let states = numbers(&mut rng, 140 * shape.width, -0.01, 0.01);
    let inputs = || states.chunks(shape.width);

    let stacked = [query, key, value].concat();
    let project = |state| {
        reference::multiply(
            &stacked,
            &reference::norm(state, &layer.attention_norm, 1e-6),
        )
    };
    let projected: Vec<_> = inputs().map(project).collect();
    let mixed = reference::attend(&shape, [&layer.query_norm, &layer.key_norm], &projected);
    let expected = inputs().zip(&mixed).map(|(state, mixed)| {
        let attended = reference::add(state, &reference::multiply(&output, mixed));
        let normed = reference::norm(&attended, &layer.feed_forward_norm, 1e-6);
        let [gates, values] = [&gate, &up].map(|matrix| reference::multiply(matrix, &normed));
        reference::add(
            &attended,
            &reference::multiply(&down, &reference::gate(&gates, &values)),
        )
    });
    let expected: Vec<_> = expected.collect();

    for instructions in InstructionSet::available() {
        let run = |threads, ends: &[usize], most_wanted: usize| {
            let (mut processor, mut states, mut first) =
                (processor(instructions, threads), states.clone(), 0);
            for &end in ends {
                processor.seek(first, end - first);
                let batch = &mut states[first * shape.width..end * shape.width];
                processor.run_layer(1, &layer, batch, most_wanted.min(end - first));
                first = end;
            }
            states
        };
        let whole = run(1, &[140], 140);
        for (actual, expected) in whole.chunks(shape.width).zip(&expected) {
            assert_close(actual, expected, 0.06, instructions);
        }
        assert!(run(3, &BATCH_ENDS, 140) == whole);
        let last_three = 137 * shape.width..;
        assert!(run(2, &[100, 140], 3)[last_three.clone()] == whole[last_three]);
    }
}
