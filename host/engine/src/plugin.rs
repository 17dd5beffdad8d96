//! A component as a step: what it must export, and the way from its bytes to a loaded program.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use hibernal_snapshot::{
    Entry, Linker, Program, REWRITER_VERSION, Rewritten, Runtime, Settings, World,
};
use lru::LruCache;
use tokio::sync::OnceCell;

use crate::compiler::{Compiler, Compilers, Job};
use crate::guest::{self, Host, StepFailure};
use crate::node::GUEST_STACK_BYTES;
use crate::store::{AddProgram, Digest, Store};
use crate::{Code, Error, Manifest, Result, TenantId, WorkflowFile, is_file, manifest};

const LOADED_PLUGINS: NonZero<usize> = NonZero::new(128).unwrap();
const CODE_COMPRESSION: i32 = 1;

static LINKER: LazyLock<Linker<Host>> = LazyLock::new(guest::linker);

pub(crate) enum Export {
    Step(Entry<(String,), Result<String, StepFailure>>),
    Command(Entry<(), Result<(), ()>>),
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Step,
    Command,
    #[strum(to_string = "workflow file")]
    File,
}

impl Export {
    fn find(world: World<'_>) -> Result<Self> {
        let command = || world.entry("wasi:cli/run@0.2", "run").map(Self::Command);
        world
            .entry("", "run")
            .map(Self::Step)
            .or_else(command)
            .ok_or_else(|| {
                let exports: Vec<_> = world.exports().take(5).collect();
                Code::InvalidComponent.error(format!(
                "the component is of the wrong world: it exports {exports:?}, but a step exports \
                 `run: func(input: json) -> result<json, failure>`, or is a wasi:cli/command"
            ))
            })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Step(_) => Kind::Step,
            Self::Command(_) => Kind::Command,
        }
    }
}

pub(crate) struct Plugin {
    pub body: Body,
    pub manifest: Manifest,
}

/// The two kinds of program that a run can be of.
pub(crate) enum Body {
    Component(Box<Program<Host>>, Export),
    File(Box<WorkflowFile>),
}

impl Plugin {
    pub fn kind(&self) -> Kind {
        match &self.body {
            Body::Component(_, export) => export.kind(),
            Body::File(_) => Kind::File,
        }
    }

    fn of_file(file: WorkflowFile, manifest: &[u8]) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            manifest: Manifest::parse(manifest)?,
            body: Body::File(Box::new(file)),
        }))
    }
}

/// A component that can be deployed.
pub struct Checked {
    pub kind: Kind,
    pub manifest: Manifest,
    /// The interfaces that it calls.
    pub imports: BTreeSet<String>,
    rewritten: Rewritten,
}

/// Does all that a deploy does, short of compiling and storing.
pub fn check(component: &[u8]) -> Result<Checked> {
    let rewritten = hibernal_snapshot::rewrite(component, &LINKER)?;
    Ok(Checked {
        kind: Export::find(rewritten.world())?.kind(),
        manifest: Manifest::of(component)?,
        imports: rewritten.world().imports().map(str::to_owned).collect(),
        rewritten,
    })
}

type Loading = Arc<OnceCell<Arc<Plugin>>>;

/// The plugins that this process has loaded.
pub(crate) struct Plugins {
    store: Store,
    settings: Settings,
    compilers: Compilers,
    /// Made at first need: most commands run no guest.
    runtime: OnceLock<Result<Arc<Runtime>>>,
    loaded: Mutex<LruCache<(TenantId, Digest), Loading>>,
}

impl Plugins {
    pub fn new(store: Store, settings: Settings, compiler: Option<Compiler>) -> Self {
        Self {
            store,
            settings,
            compilers: Compilers::new(compiler),
            runtime: OnceLock::new(),
            loaded: Mutex::new(LruCache::new(LOADED_PLUGINS)),
        }
    }

    /// Stores a component, unless it is stored already. `compiling` is called before any long work.
    pub async fn add(
        &self,
        tenant: TenantId,
        component: Arc<[u8]>,
        compiling: impl FnOnce(),
    ) -> Result<Digest> {
        let source = blake3::Hasher::new()
            .update(&REWRITER_VERSION.to_le_bytes())
            .update(&component)
            .finalize();
        if let Some(digest) = self.store.program_from(tenant, source.into()).await? {
            if !self.runtime()?.has_compiled(&digest) {
                compiling();
            }
            return self.get(tenant, digest).await.map(|_| digest);
        }
        compiling();
        let code = self
            .compilers
            .run(tenant, Job::Rewrite, component.clone())
            .await?;
        let (code, manifest) = (
            Arc::<[u8]>::from(code),
            Manifest::bytes_in(&component).to_vec(),
        );
        let plugin = self.load(tenant, code.clone(), &manifest).await?;
        let add = blocking(move || {
            Ok(AddProgram {
                tenant,
                digest: blake3::hash(&code).into(),
                source: source.into(),
                manifest,
                code: zstd::bulk::compress(&code, CODE_COMPRESSION)
                    .map_err(Error::unavailable("compress code"))?,
            })
        })
        .await?;
        let digest = add.digest;
        self.store.grow(add).await?;
        _ = self.slot(tenant, digest).set(plugin);
        Ok(digest)
    }

    /// A file's version is the digest of its text.
    pub async fn add_file(&self, tenant: TenantId, file: WorkflowFile) -> Result<Digest> {
        let (text, manifest) = (file.source.as_bytes(), file.manifest_bytes.clone());
        let digest = blake3::hash(text).into();
        let code = zstd::bulk::compress(text, CODE_COMPRESSION)
            .map_err(Error::unavailable("compress code"))?;
        let plugin = Plugin::of_file(file, &manifest)?;
        self.store
            .grow(AddProgram {
                tenant,
                digest,
                source: digest,
                manifest,
                code,
            })
            .await?;
        _ = self.slot(tenant, digest).set(plugin);
        Ok(digest)
    }

    pub async fn get(&self, tenant: TenantId, digest: Digest) -> Result<Arc<Plugin>> {
        let from_store = || async {
            let (code, manifest) = self
                .store
                .program(tenant, digest)
                .await?
                .unwrap_or_default();
            let code = blocking(move || {
                let code = zstd::decode_all(&code[..])
                    .ok()
                    .filter(|code| blake3::hash(code) == digest);
                code.map(Arc::<[u8]>::from).ok_or_else(|| {
                    Code::DamagedData.error("the run's stored code is missing or was altered")
                })
            })
            .await?;
            if !is_file(&code) {
                return self.load(tenant, code, &manifest).await;
            }
            // What has been deployed still runs if a later release would find a mistake in it.
            blocking(move || match WorkflowFile::parse(&code) {
                Ok((file, _)) => Plugin::of_file(file, &manifest),
                Err(mistakes) => Err(mistakes.in_file("the stored file")),
            })
            .await
        };
        let slot = self.slot(tenant, digest);
        match slot.get() {
            Some(plugin) => Ok(plugin.clone()),
            // Boxed, or each slice would carry the state of a compile.
            None => Box::pin(slot.get_or_try_init(from_store)).await.cloned(),
        }
    }

    async fn load(
        &self,
        tenant: TenantId,
        code: Arc<[u8]>,
        manifest: &[u8],
    ) -> Result<Arc<Plugin>> {
        let runtime = self.runtime()?;
        let cached = {
            let (runtime, code) = (runtime.clone(), code.clone());
            blocking(move || runtime.load_compiled(&code, &LINKER).map_err(cannot_load)).await?
        };
        let program = match cached {
            Some(program) => program,
            None => {
                let compiled = self
                    .compilers
                    .run(tenant, Job::Compile, code.clone())
                    .await?;
                blocking(move || {
                    // SAFETY: this program has just made it of that code, and both use `settings`.
                    unsafe { runtime.keep(&code, &compiled, &LINKER) }.map_err(cannot_load)
                })
                .await?
            }
        };
        let export = Export::find(program.world())?;
        Ok(Arc::new(Plugin {
            body: Body::Component(Box::new(program), export),
            manifest: Manifest::parse(manifest)?,
        }))
    }

    fn slot(&self, tenant: TenantId, digest: Digest) -> Loading {
        let mut loaded = self.loaded.lock().expect("no panic holds this lock");
        loaded
            .get_or_insert((tenant, digest), Loading::default)
            .clone()
    }

    fn runtime(&self) -> Result<Arc<Runtime>> {
        let start = || {
            Runtime::new(&self.settings)
                .map(Arc::new)
                .map_err(Error::unavailable("start wasmtime"))
        };
        self.runtime.get_or_init(start).clone()
    }
}

pub(crate) fn settings() -> Settings {
    Settings {
        stack_bytes: GUEST_STACK_BYTES,
        ..Settings::default()
    }
}

pub(crate) fn rewrite(component: &[u8]) -> Result<Vec<u8>> {
    let mut code = check(component)?.rewritten.bytes;
    // So that a change to the manifest alone is a new version too.
    let section = wasm_encoder::CustomSection {
        name: manifest::SECTION.into(),
        data: Manifest::bytes_in(component).into(),
    };
    wasm_encoder::Section::append_to(&section, &mut code);
    Ok(code)
}

pub(crate) fn cannot_compile(cause: impl std::fmt::Display) -> Error {
    Code::InvalidComponent.error(format!("the component cannot be compiled: {cause:#}"))
}

fn cannot_load(cause: anyhow::Error) -> Error {
    match cause.is::<std::io::Error>() {
        true => Error::unavailable("load the component")(cause),
        false => cannot_compile(cause),
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::unavailable("load the component"))?
}
