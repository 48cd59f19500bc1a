//! Every operation against its definition, on seeded random shapes and with every instruction set.

use rayon::ThreadPoolBuilder;

use crate::simd::Isa;
use crate::{Activation, Conv, Geometry, Map, Picture, Shortcut, Workspace};

/// A linear congruential generator.
struct Chance(u64);

impl Chance {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn values(&mut self, count: usize, scale: f32) -> Vec<f32> {
        let value = |_| (self.below(20_001) as f32 / 10_000.0 - 1.0) * scale;
        (0..count).map(value).collect()
    }

    fn plain(&mut self, shape: [usize; 3]) -> Plain {
        let values = self.values(shape.iter().product(), 1.0);
        Plain { shape, values }
    }

    fn shape(&mut self) -> [usize; 3] {
        let channels = self.pick(&[1, 3, 15, 16, 17, 32, 48]);
        [channels, 1 + self.below(11), 1 + self.below(11)]
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Plain {
    shape: [usize; 3],
    values: Vec<f32>,
}

impl Plain {
    fn from_fn(shape: [usize; 3], value: impl Fn(usize, usize, usize) -> f32) -> Self {
        let [channels, rows, columns] = shape;
        let value = |at| value(at / (rows * columns), at / columns % rows, at % columns);
        let values = (0..channels * rows * columns).map(value).collect();
        Self { shape, values }
    }

    fn of(map: &Map) -> Self {
        Self {
            shape: map.shape(),
            values: map.to_values(),
        }
    }

    fn map(&self, workspace: &Workspace) -> Map {
        Map::from_values(workspace, &self.values, self.shape)
    }

    fn at(&self, channel: usize, row: usize, column: usize) -> f32 {
        self.values[(channel * self.shape[1] + row) * self.shape[2] + column]
    }

    /// The taps of a window that fall on the map, with their values.
    fn window(
        &self,
        channel: usize,
        (row, column): (usize, usize),
        size: usize,
    ) -> impl Iterator<Item = (usize, f32)> {
        (0..size * size).filter_map(move |tap| {
            let row = (row + tap / size).checked_sub(size / 2)?;
            let column = (column + tap % size).checked_sub(size / 2)?;
            let is_inside = row < self.shape[1] && column < self.shape[2];
            is_inside.then(|| (tap, self.at(channel, row, column)))
        })
    }

    fn strided_shape(&self, channels: usize, size: usize, stride: usize) -> [usize; 3] {
        let side = |length: usize| (length + 2 * (size / 2) - size) / stride + 1;
        [channels, side(self.shape[1]), side(self.shape[2])]
    }

    #[track_caller]
    fn assert_near(&self, map: &Map, context: &str) {
        assert_eq!(map.shape(), self.shape, "{context}");
        for (index, (ours, exact)) in map.to_values().iter().zip(&self.values).enumerate() {
            let is_near = (ours - exact).abs() < 2e-5;
            assert!(is_near, "{context}: {ours} for {exact} at {index}");
        }
    }
}

struct Layer {
    geometry: Geometry,
    weight: Vec<f32>,
    bias: Vec<f32>,
    activation: Activation,
}

impl Layer {
    fn random(chance: &mut Chance, [inputs, outputs, kernel, stride]: [usize; 4]) -> Self {
        let taps = inputs * kernel * kernel;
        Self {
            geometry: Geometry {
                inputs,
                outputs,
                kernel,
                stride,
            },
            weight: chance.values(outputs * taps, 3.0 / (taps as f32).sqrt()),
            bias: chance.values(outputs, 1.0),
            activation: chance.pick(&[Activation::None, Activation::Relu, Activation::Silu]),
        }
    }

    fn conv(&self) -> Conv {
        Conv::new(self.geometry, &self.weight, &self.bias, self.activation)
    }

    fn output_shape(&self, input: &Plain) -> [usize; 3] {
        let geometry = self.geometry;
        input.strided_shape(geometry.outputs, geometry.kernel, geometry.stride)
    }

    fn reference(&self, input: &Plain, shortcut: Shortcut<&Plain>) -> Plain {
        let Geometry { kernel, stride, .. } = self.geometry;
        let inputs = self.geometry.inputs;
        Plain::from_fn(self.output_shape(input), |output, row, column| {
            let mut sum = f64::from(self.bias[output]);
            for channel in 0..inputs {
                let filter = &self.weight[(output * inputs + channel) * kernel * kernel..];
                for (tap, value) in input.window(channel, (row * stride, column * stride), kernel) {
                    sum += f64::from(filter[tap]) * f64::from(value);
                }
            }
            let activate = |x: f64| match self.activation {
                Activation::None => x,
                Activation::Relu => x.max(0.0),
                Activation::Silu => x / (1.0 + (-x).exp()),
            };
            let result = match shortcut.map(|map| f64::from(map.at(output, row, column))) {
                Shortcut::None => activate(sum),
                Shortcut::BeforeActivation(value) => activate(sum + value),
                Shortcut::AfterActivation(value) => activate(sum) + value,
            };
            result as f32
        })
    }
}

/// Each is used for a whole test, so that stale planes and damaged margins would show.
fn workspaces() -> Vec<Workspace> {
    let workspaces: Vec<_> = Isa::available().map(Workspace::new).collect();
    assert!(workspaces.len() >= 2 + usize::from(cfg!(target_arch = "aarch64")));
    workspaces
}

fn assert_convolutions_agree(chance: &mut Chance, cases: &[([usize; 4], [usize; 2])]) {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
    let pools = [1, 3].map(|threads| pool(threads).unwrap());
    let workspaces = workspaces();
    for &(sizes, [rows, columns]) in cases {
        let layer = Layer::random(chance, sizes);
        let input = chance.plain([sizes[0], rows, columns]);
        let added = chance.plain(layer.output_shape(&input));
        let shortcut = chance.pick(&[
            Shortcut::None,
            Shortcut::BeforeActivation(&added),
            Shortcut::AfterActivation(&added),
        ]);
        let (conv, expected) = (layer.conv(), layer.reference(&input, shortcut));
        for workspace in &workspaces {
            let context = format!("{}: {sizes:?} on {rows}×{columns}", workspace.isa.name());
            let (input, shortcut) = (input.map(workspace), shortcut.map(|map| map.map(workspace)));
            let [alone, shared] = (pools.each_ref())
                .map(|pool| pool.install(|| conv.forward(&input, shortcut.as_ref())));
            expected.assert_near(&alone, &context);
            assert_eq!(alone.to_values(), shared.to_values(), "{context}");
            for plane in alone.planes().iter() {
                let mut margin = plane.to_vec();
                for row in 0..alone.extent.rows {
                    margin[alone.extent.row(row)].fill(Default::default());
                }
                assert!(margin.iter().all(|block| block.0 == [0.0; 16]), "{context}");
            }
        }
    }
}

#[test]
fn convolutions_of_any_small_shape_match_the_definition() {
    let mut chance = Chance(1);
    let case = |_| {
        let channels = [1, 3, 8, 15, 16, 17, 33];
        let (inputs, outputs) = (chance.pick(&channels), chance.pick(&channels));
        let (kernel, stride) = (
            chance.pick(&[1, 1, 3, 3, 3, 5, 7]),
            chance.pick(&[1, 1, 2, 3]),
        );
        let longest = if kernel > 3 { 7 } else { 11 };
        let extent = [1 + chance.below(longest), 1 + chance.below(longest)];
        ([inputs, outputs, kernel, stride], extent)
    };
    let cases: Vec<_> = (0..120).map(case).collect();
    assert_convolutions_agree(&mut chance, &cases);
}

#[test]
fn convolutions_that_take_several_bands_and_batches_match_the_definition() {
    let cases = [
        ([16, 17, 3, 1], [37, 30]),
        ([9, 4, 3, 1], [5, 263]),
        ([17, 20, 3, 2], [45, 38]),
        ([40, 50, 1, 1], [23, 31]),
        ([3, 17, 3, 2], [63, 70]),
        ([3, 2, 7, 2], [70, 63]),
        // Too many channels for Winograd.
        ([200, 190, 3, 1], [3, 4]),
    ];
    assert_convolutions_agree(&mut Chance(2), &cases);
}

#[test]
fn a_picture_is_a_map_of_its_scaled_colours() {
    let mut chance = Chance(3);
    let (gain, offset) = ([0.004, 0.005, 0.006], [-0.5, 0.0, -1.0]);
    for workspace in workspaces() {
        for (kernel, stride) in [(1, 1), (3, 1), (3, 2), (7, 2)] {
            let (rows, columns) = (1 + chance.below(9), 1 + chance.below(40));
            let rgb: Vec<_> = (0..rows * columns * 3)
                .map(|_| chance.below(256) as u8)
                .collect();
            let plain = Plain::from_fn([3, rows, columns], |colour, row, column| {
                let byte = rgb[(row * columns + column) * 3 + colour];
                f32::from(byte) * gain[colour] + offset[colour]
            });
            let picture = Picture {
                rgb,
                columns,
                gain,
                offset,
            };
            let map = Map::from_picture(&workspace, picture);
            plain.assert_near(&map.max_pool(1, 1), "as planes");
            let layer = Layer::random(&mut chance, [3, 16, kernel, stride]);
            let output = layer.conv().forward(&map, Shortcut::None);
            (layer.reference(&plain, Shortcut::None)).assert_near(&output, workspace.isa.name());
        }
    }
}

#[test]
fn activations_are_accurate_everywhere_and_keep_a_nan() {
    let mut inputs: Vec<_> = (-4000..4000).map(|step| step as f32 / 97.0).collect();
    inputs.extend([-1e4, -200.0, 200.0, 1e30, f32::NAN]);
    for workspace in workspaces() {
        let activate = |activation| {
            let layer = Layer {
                weight: vec![1.0],
                bias: vec![0.0],
                activation,
                ..Layer::random(&mut Chance(0), [1; 4])
            };
            let input = Map::from_values(&workspace, &inputs, [1, 1, inputs.len()]);
            let mut outputs = layer.conv().forward(&input, Shortcut::None).to_values();
            assert!(outputs.pop().unwrap().is_nan());
            outputs.into_iter().zip(&inputs)
        };
        assert!(activate(Activation::Relu).all(|(ours, x)| ours == x.max(0.0)));
        for (ours, &x) in activate(Activation::Silu) {
            let exact = f64::from(x) / (1.0 + f64::from(-x).exp());
            let gap = (f64::from(ours) - exact).abs();
            assert!(
                gap <= 4e-7 * exact.abs() + 2e-8,
                "{ours} for {exact} at {x}"
            );
        }
    }
}

#[test]
fn pooling_and_upsampling_match_the_definition() {
    let (mut chance, workspace) = (Chance(4), Workspace::default());
    for _ in 0..60 {
        let shape @ [channels, rows, columns] = chance.shape();
        let input = chance.plain(shape);
        let (size, stride) = (chance.pick(&[3, 5]), chance.pick(&[1, 2]));
        let pooled = Plain::from_fn(input.strided_shape(channels, size, stride), |c, y, x| {
            let window = input.window(c, (y * stride, x * stride), size);
            window.fold(f32::MIN, |most, (_, value)| most.max(value))
        });
        let map = input.map(&workspace);
        assert_eq!(Plain::of(&map.max_pool(size, stride)), pooled);
        let doubled = [channels, 2 * rows, 2 * columns];
        let doubled = Plain::from_fn(doubled, |c, y, x| input.at(c, y / 2, x / 2));
        assert_eq!(Plain::of(&map.upsample()), doubled);
    }
}

#[test]
fn maps_join_and_split_at_any_channel() {
    let (mut chance, workspace) = (Chance(5), Workspace::default());
    for _ in 0..60 {
        let (shape @ [split, rows, columns], [more, ..]) = (chance.shape(), chance.shape());
        let (first, second) = (chance.plain(shape), chance.plain([more, rows, columns]));
        let joined = Map::concat(&[&first.map(&workspace), &second.map(&workspace)]);
        assert_eq!(
            joined.to_values(),
            [&first.values[..], &second.values].concat()
        );
        assert_eq!(Plain::of(&joined.narrow(0..split)), first);
        assert_eq!(Plain::of(&joined.narrow(split..split + more)), second);
    }
}

#[test]
fn a_peak_is_the_greatest_channel_of_a_cell_unless_one_is_not_finite() {
    let (mut chance, workspace) = (Chance(6), Workspace::default());
    for _ in 0..60 {
        let shape @ [channels, rows, columns] = chance.shape();
        let mut input = chance.plain(shape);
        // Below the zeros that fill the last plane.
        input.values.iter_mut().for_each(|value| *value -= 2.0);
        let damaged = chance.below(input.values.len());
        input.values[damaged] = chance.pick(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
        let map = input.map(&workspace);
        let peaks = map.peaks();
        assert_eq!(peaks.len(), rows * columns);
        for (cell, peak) in peaks.into_iter().enumerate() {
            if cell == damaged % (rows * columns) {
                assert!(peak.is_nan());
                continue;
            }
            let values = (0..channels).map(|c| input.at(c, cell / columns, cell % columns));
            assert_eq!(map.cells(&[cell]), values.clone().collect::<Vec<_>>());
            assert_eq!(peak, values.fold(f32::MIN, f32::max));
        }
    }
}

#[test]
fn a_second_frame_takes_no_new_planes_and_other_sizes_do_not_pile_up() {
    let (mut chance, workspace) = (Chance(7), Workspace::default());
    let conv = Layer::random(&mut chance, [32, 16, 1, 1]).conv();
    let input = chance.plain([16, 6, 6]).map(&workspace);
    let frame = || {
        let joined = Map::concat(&[&input, &input]);
        drop(conv.forward(&joined, Shortcut::None).upsample());
        workspace.allocations_and_spare_bytes().0
    };
    assert_eq!([frame(), frame()], [3, 3]);
    for rows in 400..412 {
        drop(workspace.planes(crate::plane::Extent { rows, columns: 400 }, 1));
    }
    assert!(workspace.allocations_and_spare_bytes().1 < 80 << 20);
}
