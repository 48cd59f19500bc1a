//! The decoder on our own CPU kernels, where a whole layer is one candle operation.

use std::cell::RefCell;

use candle_core::quantized::{GgmlDType, QStorage, QTensor};
use candle_core::{CpuStorage, Device, InplaceOp1, Tensor};
use leo_kernels::{
    Factors, Format, InstructionSet, Layer, Layout, LowRank, Matrix, Processor, Projection,
    Rotation, Shape,
};

use super::Network;
use super::adapter::Updates;
use super::config::{Architecture, Config};
use crate::error::{Context, Result};
use crate::weights::{Gguf, Part, Update, names};

const FORMATS: [(GgmlDType, Format); 3] = [
    (GgmlDType::Q8_0, Format::Q8_0),
    (GgmlDType::Q4K, Format::Q4K),
    (GgmlDType::Q6K, Format::Q6K),
];

pub(super) struct Fused {
    instructions: InstructionSet,
    processor: Processor,
    embedding: Matrix,
    embedding_dtype: GgmlDType,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: Projection,
}

impl Fused {
    /// `None` if there is no kernel for one of the model's matrices, or for its heads.
    pub fn load(
        gguf: &mut Gguf,
        config: &Config,
        context_tokens: usize,
        threads: usize,
    ) -> Result<Option<Self>> {
        let table = [config.vocabulary, config.width];
        let mut wanted = vec![(names::EMBEDDING.to_owned(), table)];
        for layer in 0..config.layers {
            let name = |part: Part| names::in_layer(layer, part.gguf_name());
            wanted.extend(Part::ALL.map(|part| (name(part), config.dims(part))));
        }
        if gguf.dims(names::OUTPUT).is_some() {
            wanted.push((names::OUTPUT.to_owned(), table));
        }
        let mut layouts = Vec::new();
        for (name, [rows, columns]) in &wanted {
            let dtype = gguf.dtype(name, &[*rows, *columns])?;
            let Some(&(_, format)) = FORMATS.iter().find(|(known, _)| *known == dtype) else {
                return Ok(None);
            };
            layouts.push(Layout {
                format,
                rows: *rows,
                columns: *columns,
            });
        }
        if !config.head_dim.is_multiple_of(Shape::HEAD_DIM_UNIT) {
            return Ok(None);
        }

        let read = |index: usize, offset, buffer: &mut [u8]| {
            gguf.read_at(&wanted[index].0, offset, buffer)
        };
        let matrices = Matrix::load(&layouts, read).context("cannot read its weights")?;
        let plain = |index: usize| Projection {
            matrix: matrices[index].clone(),
            update: None,
        };
        let mut vector = |name: &str, length| -> Result<Vec<f32>> {
            Ok(gguf.vector(name, length, &Device::Cpu)?.to_vec1()?)
        };
        let mut layers = Vec::new();
        for layer in 0..config.layers {
            let mut norm = |name, length| vector(&names::in_layer(layer, name), length);
            let has_head_norms = config.architecture == Architecture::Qwen3;
            let mut head_norm = |name| {
                has_head_norms
                    .then(|| norm(name, config.head_dim))
                    .transpose()
            };
            layers.push(Layer {
                query_norm: head_norm("attn_q_norm")?,
                key_norm: head_norm("attn_k_norm")?,
                attention_norm: norm("attn_norm", config.width)?,
                feed_forward_norm: norm("ffn_norm", config.width)?,
                projections: Part::ALL
                    .map(|part| plain(1 + layer * Part::ALL.len() + part as usize)),
            });
        }
        let output_norm = vector(names::OUTPUT_NORM, config.width)?;
        let output = wanted.iter().position(|(name, _)| name == names::OUTPUT);
        let instructions = InstructionSet::best();
        Ok(Some(Self {
            instructions,
            processor: Processor::new(shape(config, context_tokens), instructions, threads)
                .context("cannot get the memory and threads for its context")?,
            embedding: matrices[0].clone(),
            embedding_dtype: gguf.dtype(names::EMBEDDING, &table)?,
            layers,
            output_norm,
            // Without one of its own, the embedding doubles as the output layer.
            output: plain(output.unwrap_or(0)),
        }))
    }
}

fn shape(config: &Config, context_tokens: usize) -> Shape {
    Shape {
        layers: config.layers,
        width: config.width,
        heads: config.heads,
        kv_heads: config.kv_heads,
        head_dim: config.head_dim,
        context_tokens,
        norm_epsilon: config.norm_epsilon,
        rotation: match config.architecture {
            Architecture::Llama => Rotation::Neighbours,
            Architecture::Qwen3 => Rotation::Halves,
        },
        rotary_frequencies: config.rotary_frequencies(),
    }
}

fn numbers(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

impl Network for Fused {
    fn name(&self) -> &'static str {
        self.instructions.name()
    }

    fn has_cheap_batches(&self) -> bool {
        self.instructions.outpaces_memory()
    }

    fn embed(&mut self, tokens: &[u32], first_position: usize) -> Result<Tensor> {
        self.processor.seek(first_position, tokens.len());
        let mut rows = Vec::new();
        for &token in tokens {
            self.embedding.copy_row(token as usize, &mut rows);
        }
        let rows = QStorage::from_data(rows.into(), &Device::Cpu, self.embedding_dtype)?;
        let rows = QTensor::new(rows, (tokens.len(), self.embedding.layout().columns))?;
        Ok(rows.dequantize(&Device::Cpu)?)
    }

    fn run_layer(&mut self, index: usize, states: Tensor, wanted: usize) -> Result<Tensor> {
        states.inplace_op1(&RunLayer {
            processor: RefCell::new(&mut self.processor),
            layer: &self.layers[index],
            index,
            wanted,
        })?;
        Ok(states)
    }

    fn logits(&mut self, states: &Tensor) -> Result<Vec<Vec<f32>>> {
        Ok((self.processor).logits(&numbers(states)?, &self.output_norm, &self.output))
    }

    fn some_logits(&mut self, state: &Tensor, rows: &[u32]) -> Result<Vec<f32>> {
        Ok((self.processor).some_logits(&numbers(state)?, &self.output_norm, &self.output, rows))
    }

    fn adapt(&mut self, layers: Vec<Updates>) -> Result<()> {
        let updates: Vec<_> = layers.into_iter().flatten().collect();
        let factors = updates.iter().flatten().map(|Update { a, b }| {
            Ok(Factors {
                rank: a.dim(0)?,
                a: numbers(a)?,
                b: numbers(b)?,
            })
        });
        let packed = LowRank::pack(&factors.collect::<Result<Vec<_>>>()?);
        let mut packed = packed
            .context("there is no memory for the adapter")?
            .into_iter();
        let projections = (self.layers.iter_mut()).flat_map(|layer| &mut layer.projections);
        for (projection, update) in projections.zip(updates) {
            projection.update = update.and_then(|_| packed.next());
        }
        Ok(())
    }

    fn cache_bytes(&mut self, tokens: usize) -> Option<&mut [u8]> {
        Some(self.processor.cache_bytes(tokens))
    }
}

struct RunLayer<'a> {
    processor: RefCell<&'a mut Processor>,
    layer: &'a Layer,
    index: usize,
    wanted: usize,
}

impl InplaceOp1 for RunLayer<'_> {
    fn name(&self) -> &'static str {
        "decoder-layer"
    }

    fn cpu_fwd(
        &self,
        storage: &mut CpuStorage,
        layout: &candle_core::Layout,
    ) -> candle_core::Result<()> {
        let (CpuStorage::F32(states), Some((start, end))) = (storage, layout.contiguous_offsets())
        else {
            candle_core::bail!("a layer's states must be contiguous and f32");
        };
        let states = &mut states[start..end];
        (self.processor.borrow_mut()).run_layer(self.index, self.layer, states, self.wanted);
        Ok(())
    }
}
