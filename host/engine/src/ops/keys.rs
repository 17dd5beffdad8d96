//! Rotating the key, while nodes go on serving.

use crate::keys::{Key, MISSING_KEY, Ring};
use crate::quotas::FRESH_FOR;
use crate::store::{Audited, Resealed, SwapKeys};
use crate::{Code, Engine, Result};

impl Engine {
    /// Adds a key to the key file, for a rotation to use once every node has the file.
    pub async fn add_key(&self) -> Result<()> {
        let _lock = self.data.lock_for_setup().await?;
        self.data.add_key().map(drop)
    }

    /// Makes the file's unused key the present one, and seals everything again with it.
    pub async fn rotate_key(&self) -> Result<Resealed> {
        let before = self.store.stored_keys().await?.unwrap_or_default();
        let rotated = |keys: Vec<Key>| Ring::unlock(&before, &keys)?.rotated(&keys);
        if rotated(self.data.read_keys()?).is_none() && !self.store.is_shared() {
            self.add_key().await?;
        }
        let ring = rotated(self.data.read_keys()?).ok_or_else(|| {
            Code::Conflict.error("the key file has no unused key; run `hibernal key add`, and copy the file to every node first")
        })?;
        let swap = SwapKeys {
            before,
            after: ring.stored(),
        };
        self.store
            .write(Audited::new(
                "rotate-key",
                hex::encode(ring.present_id()),
                swap,
            ))
            .await?;
        self.keys.set_ring(ring);
        // By then every node seals with it. The second pass takes what slices had sealed before, and committed since.
        tokio::time::sleep(FRESH_FOR * 2).await;
        let first = self.store.reseal(&self.keys).await?.values;
        let second = self.store.reseal(&self.keys).await?;
        Ok(Resealed {
            values: first + second.values,
            ..second
        })
    }

    /// Takes up a rotation that another process has made.
    pub(crate) async fn follow_key(&self) -> Result<()> {
        let stored = self.store.stored_keys().await?.unwrap_or_default();
        if !self.keys.ring().is_named_by(&stored) {
            let ring = Ring::unlock(&stored, &self.data.read_keys()?);
            self.keys
                .set_ring(ring.ok_or_else(|| Code::WrongKey.error(MISSING_KEY))?);
        }
        Ok(())
    }
}
