//! Resume links. A link's token is a capability, and only its hash is stored.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde::{Deserialize, Serialize};

use crate::{Name, Page, RunKey, TenantId};

/// A link that is open.
#[derive(Debug, Clone)]
pub struct Link {
    pub kind: LinkKind,
    pub run: RunKey,
    pub(crate) topic: String,
    pub(crate) hash: [u8; 32],
}

/// A stored format, fixed when the link is minted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum LinkKind {
    Callback(Callback),
    Approval {
        page: Page,
        approver: Option<String>,
    },
    Form(Page),
}

type Headers = Vec<(String, String)>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Callback {
    pub reusable: bool,
    pub method: String,
    pub(crate) auth: Auth,
    /// Status, headers and body.
    pub response: Option<(u16, Headers, String)>,
    /// Whether the caller waits for the run's reply, which is then the body.
    pub from_run: bool,
}

impl Default for Callback {
    fn default() -> Self {
        Self {
            reusable: false,
            method: "POST".to_owned(),
            auth: Auth::None,
            response: None,
            from_run: false,
        }
    }
}

impl Callback {
    pub fn asks_for_password(&self) -> bool {
        matches!(self.auth, Auth::Basic { .. })
    }
}

/// Each names a secret, which is read at the call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Auth {
    None,
    Basic { user: String, secret: Name },
    Header { name: String, secret: Name },
    Signed { secret: Name },
}

/// The tenant, so that the look-up starts with it as every key does, and 192 bits.
pub(crate) fn token(tenant: TenantId, secret: &[u8; 24]) -> String {
    // In hexadecimal at the end, since mail readers leave a last `-` or `_` out of a link.
    format!(
        "{}-{}{:02x}",
        tenant.0,
        BASE64_URL_SAFE_NO_PAD.encode(&secret[1..]),
        secret[0]
    )
}

pub(crate) fn tenant_of(token: &str) -> Option<TenantId> {
    token.split_once('-')?.0.parse().ok().map(TenantId)
}

pub(crate) fn hash(token: &str) -> [u8; 32] {
    blake3::hash(token.as_bytes()).into()
}

pub(crate) fn not_found() -> crate::Error {
    crate::Code::NotFound.error("there is no such link")
}

impl Auth {
    pub fn secret(&self) -> Option<&Name> {
        match self {
            Self::None => None,
            Self::Basic { secret, .. } | Self::Header { secret, .. } | Self::Signed { secret } => {
                Some(secret)
            }
        }
    }
}
