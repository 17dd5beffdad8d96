//! Pulls a component from an OCI registry, where tools such as `wkg` and `oras` put it as one layer.

use std::io::Cursor;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hibernal_engine::limits;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::WASM_LAYER_MEDIA_TYPE;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use url::{Host, Url};

pub const SCHEME: &str = "oci://";
/// The Wasm OCI artifact layout's, and that of older tools.
const LAYER_TYPES: [&str; 2] = ["application/wasm", WASM_LAYER_MEDIA_TYPE];
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Pulled {
    pub component: Vec<u8>,
    pub repository: String,
    /// The manifest's, which pins this very component.
    pub digest: String,
}

/// `reference` is `REGISTRY/REPOSITORY`, with `:TAG` or `@DIGEST`. Digests are checked by the client.
pub async fn pull(reference: &str) -> Result<Pulled> {
    let image: Reference = reference
        .parse()
        .with_context(|| format!("{reference:?} is not of the form REGISTRY/REPOSITORY:TAG"))?;
    let pulled = pull_image(&image).await;
    pulled.with_context(|| format!("cannot pull {image}"))
}

async fn pull_image(image: &Reference) -> Result<Pulled> {
    hibernal_engine::choose_tls_provider();
    let registry = image.resolve_registry();
    let client = Client::try_from(ClientConfig {
        protocol: ClientProtocol::HttpsExcept(Vec::from_iter(
            is_loopback(registry).then(|| registry.to_owned()),
        )),
        connect_timeout: Some(PATIENCE),
        read_timeout: Some(PATIENCE),
        ..ClientConfig::default()
    })?;
    let (manifest, digest) = client
        .pull_image_manifest(image, &credentials(registry)?)
        .await?;
    let layers = manifest.layers.iter();
    let components: Vec<_> = layers
        .filter(|layer| LAYER_TYPES.contains(&&*layer.media_type))
        .collect();
    let [layer] = components[..] else {
        bail!(
            "it has {} layers of type {}, and a component has one",
            components.len(),
            LAYER_TYPES[0]
        );
    };
    let size = usize::try_from(layer.size).context("its size is negative")?;
    limits::check_bytes(size, limits::COMPONENT_BYTES, "the component")?;
    // A slice takes no more than the manifest promised, whatever the registry sends.
    let mut component = vec![0; size];
    let mut filled = Cursor::new(&mut component[..]);
    client
        .pull_blob(image, layer, &mut filled)
        .await
        .context("its layer did not arrive as its manifest describes it")?;
    let length = filled.position() as usize;
    component.truncate(length);
    Ok(Pulled {
        component,
        repository: image.repository().to_owned(),
        digest,
    })
}

/// Only these are spoken to without TLS.
fn is_loopback(registry: &str) -> bool {
    let url = Url::parse(&format!("http://{registry}"));
    match url.as_ref().ok().and_then(Url::host) {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Each names its registry, so that no other is ever sent the password.
fn credentials(registry: &str) -> Result<RegistryAuth> {
    let given = std::env::var("HIBERNAL_OCI_AUTH").unwrap_or_default();
    for entry in given.split_whitespace() {
        let parts = entry
            .split_once('=')
            .and_then(|(host, login)| Some((host, login.split_once(':')?)));
        let (host, (user, password)) =
            parts.context("HIBERNAL_OCI_AUTH is a list of REGISTRY=USER:PASSWORD")?;
        if host.eq_ignore_ascii_case(registry) {
            return Ok(RegistryAuth::Basic(user.to_owned(), password.to_owned()));
        }
    }
    Ok(RegistryAuth::Anonymous)
}
