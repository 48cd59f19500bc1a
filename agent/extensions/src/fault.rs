//! What is wrong with a definition, and at which of its keys.

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    /// From the definition's table inwards.
    pub keys: Vec<String>,
    pub cause: String,
}

impl Fault {
    pub fn at(key: &str, cause: impl Into<String>) -> Self {
        Self::from(cause.into()).inside(key)
    }

    pub fn inside(mut self, key: &str) -> Self {
        self.keys.insert(0, key.into());
        self
    }
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        let keys = Vec::new();
        Self { keys, cause }
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}
