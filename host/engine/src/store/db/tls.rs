//! A PostgreSQL URL's `sslmode` and `sslrootcert`, of which the driver knows only a part.
//!
//! `prefer` encrypts if it can and trusts anyone, as in libpq. `require` does too, unless a root
//! certificate is named. Both `verify-ca` and `verify-full` check the chain and the host's name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Code, Result};

/// Gives the URL as the driver takes it, and what makes its TLS connections.
pub fn split(url: &str) -> Result<(String, MakeRustlsConnect)> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut verifies, mut root) = (Vec::new(), false, None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", "verify-ca" | "verify-full")) => verifies = true,
            Some(("sslrootcert", path)) => {
                root = Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy())
            }
            _ => kept.push(pair),
        }
    }
    let builder = ClientConfig::builder_with_provider(crate::choose_tls_provider())
        .with_safe_default_protocol_versions()
        .expect("the provider has them");
    let builder = if verifies || root.is_some() {
        kept.push("sslmode=require");
        builder.with_root_certificates(roots(root.as_deref())?)
    } else {
        let algorithms = builder.crypto_provider().signature_verification_algorithms;
        builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Anyone(algorithms)))
    };
    let tls = MakeRustlsConnect::new(builder.with_no_client_auth());
    Ok((format!("{base}?{}", kept.join("&")), tls))
}

fn roots(file: Option<&str>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|cause| {
                Code::InvalidInput.error(format!("cannot read sslrootcert {file}: {cause}"))
            })?,
    });
    Ok(roots)
}

#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

type Checked<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Checked<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
