//! The list of layers, wired as the file says.

use candle_core::Tensor;

use super::blocks::{C2f, Loader, MapShape, Sppf};
use super::head::{Grid, Head};
use crate::conv::Conv;
use crate::engine::Engine;
use crate::error::{Result, bail};
use crate::map::Map;
use crate::weights::Scope;

/// YOLOv8 has 23, and 29 with a P2 head.
const MAX_LAYERS: usize = 64;

/// Feature maps are numbered from the image, 0, so layer `n` writes map `n + 1`.
pub(super) struct Network {
    layers: Vec<Layer>,
    pub head: Head,
    head_sources: Vec<usize>,
    /// For each map, the last layer that reads it. The head counts as the last layer.
    last_readers: Vec<usize>,
    pub coarsest_stride: u32,
}

struct Layer {
    operation: Operation,
    sources: Vec<usize>,
}

enum Operation {
    Conv(Conv),
    C2f(Box<C2f>),
    Sppf(Sppf),
    Upsample,
    Concat,
}

impl Network {
    pub fn load(scope: &Scope, engine: &Engine) -> Result<Self> {
        let scopes: Vec<_> = scope.children().collect();
        let Some((head, body)) = scopes.split_last().filter(|_| scopes.len() <= MAX_LAYERS) else {
            bail!("it has {} layers, so it is not YOLOv8", scopes.len());
        };
        let mut loader = Loader::new(engine);
        let mut shapes = vec![MapShape {
            channels: 3,
            stride: 1,
        }];
        let shapes_of = |sources: &[usize], shapes: &[MapShape]| -> Vec<_> {
            sources.iter().map(|&map| shapes[map]).collect()
        };
        let mut layers = Vec::new();
        for (index, scope) in body.iter().enumerate() {
            let sources = sources(scope, index)?;
            let inputs = shapes_of(&sources, &shapes);
            let (operation, shape) = Operation::load(&mut loader, scope, &inputs)?;
            shapes.push(shape);
            layers.push(Layer { operation, sources });
        }
        let head_sources = sources(head, body.len())?;
        let mut last_readers = vec![0; shapes.len()];
        let readers = layers
            .iter()
            .map(|layer| &layer.sources)
            .chain([&head_sources]);
        for (reader, sources) in readers.enumerate() {
            sources.iter().for_each(|&map| last_readers[map] = reader);
        }
        Ok(Self {
            layers,
            head: Head::load(&mut loader, head, &shapes_of(&head_sources, &shapes))?,
            head_sources,
            last_readers,
            coarsest_stride: shapes
                .iter()
                .fold(1, |most, shape| most.max(shape.stride as u32)),
        })
    }

    pub fn forward(&self, image: Map, words: Option<&Tensor>) -> Result<Vec<Grid<'_>>> {
        let mut maps = vec![Some(image)];
        let read = |sources: &[usize], maps: &[Option<Map>]| -> Vec<_> {
            sources
                .iter()
                .filter_map(|&map| maps[map].clone())
                .collect()
        };
        for (index, layer) in self.layers.iter().enumerate() {
            let inputs = read(&layer.sources, &maps);
            for &map in layer
                .sources
                .iter()
                .filter(|&&map| self.last_readers[map] == index)
            {
                maps[map] = None;
            }
            maps.push(Some(layer.operation.forward(&inputs, words)?));
        }
        self.head.forward(read(&self.head_sources, &maps), words)
    }
}

/// The maps that a layer reads: at least one, and all written before it.
fn sources(scope: &Scope, index: usize) -> Result<Vec<usize>> {
    let map = |&from: &f64| {
        let map = if from < 0.0 {
            index as f64 + from + 1.0
        } else {
            from + 1.0
        };
        (0.0..=index as f64).contains(&map).then_some(map as usize)
    };
    match scope
        .numbers("f")
        .iter()
        .map(map)
        .collect::<Option<Vec<_>>>()
    {
        Some(sources) if !sources.is_empty() => Ok(sources),
        _ => bail!("{scope} does not read from earlier layers"),
    }
}

fn doubles_by_repeating(upsample: &Scope) -> bool {
    upsample.number("scale_factor").unwrap_or(2.0) == 2.0
        && upsample.text("mode").unwrap_or("nearest") == "nearest"
}

impl Operation {
    fn load(loader: &mut Loader, scope: &Scope, inputs: &[MapShape]) -> Result<(Self, MapShape)> {
        let mut shape = inputs[0];
        let operation = match (scope.class().unwrap_or_default(), inputs.len()) {
            ("Conv", 1) => Self::Conv(loader.conv(scope, &mut shape)?),
            ("C2f" | "C2fAttn", 1) => Self::C2f(Box::new(C2f::load(loader, scope, &mut shape)?)),
            ("SPPF", 1) => Self::Sppf(Sppf::load(loader, scope, &mut shape)?),
            ("Upsample", 1) if doubles_by_repeating(scope) => {
                shape.stride /= 2;
                loader.reserve(scope, shape)?;
                Self::Upsample
            }
            ("Concat", _) if inputs.iter().all(|input| input.stride == shape.stride) => {
                shape.channels = inputs.iter().map(|input| input.channels).sum();
                loader.reserve(scope, shape)?;
                Self::Concat
            }
            (class, _) => bail!("{scope} ({class}) is not set up as in YOLOv8"),
        };
        Ok((operation, shape))
    }

    fn forward(&self, inputs: &[Map], words: Option<&Tensor>) -> Result<Map> {
        let input = &inputs[0];
        match self {
            Self::Conv(conv) => conv.forward(input),
            Self::C2f(block) => block.forward(input, words),
            Self::Sppf(block) => block.forward(input),
            Self::Upsample => input.upsample(),
            Self::Concat => Map::concat(inputs),
        }
    }
}
