//! What a model is given for a request, so that another program can be given the same.

use leo_planner::Request;
use serde::Serialize;

use crate::error::Result;
use crate::{LocalOptions, Model, dialect};

#[derive(Serialize)]
pub struct Asked {
    pub prompt_tokens: Vec<u32>,
    /// In llguidance's Lark syntax.
    pub grammar: String,
}

impl Asked {
    pub fn new(model: &Model, options: &LocalOptions, request: &Request) -> Result<Self> {
        let turn = dialect::for_model(model, options)?.turn(request, model)?;
        Ok(Self {
            prompt_tokens: model.tokenizer.encode_prompt(&turn.prompt)?,
            grammar: turn.grammar,
        })
    }
}
