/// Why a file cannot become a program.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this is not WebAssembly: it does not start with the WebAssembly header")]
    NotWasm,
    #[error(
        "this is a core WebAssembly module, not a component; build it for WASI 0.2 (wasm32-wasip2)"
    )]
    CoreModule,
    #[error("the component is truncated or damaged: {0}")]
    Invalid(String),
    #[error("the component uses {0}, which cannot be saved")]
    Unsupported(String),
    #[error("the component imports {0:?}, which this host does not provide")]
    UnknownImport(String),
    #[error("the component imports {name:?} as {found}, but this host provides {provided}")]
    ImportType {
        name: String,
        found: String,
        provided: String,
    },
    #[error("the component has more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
}

impl Refusal {
    pub(crate) fn unsupported(what: &str) -> Self {
        Self::Unsupported(what.to_owned())
    }

    pub(crate) fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if count > limit {
            return Err(Self::TooLarge { what, limit });
        }
        Ok(())
    }
}

impl From<wasmparser::BinaryReaderError> for Refusal {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<wasm_encoder::reencode::Error> for Refusal {
    fn from(error: wasm_encoder::reencode::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}
