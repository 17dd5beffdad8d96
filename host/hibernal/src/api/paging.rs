//! Lists come a page at a time. A cursor names the last item, so it stays right as items come and go.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use hibernal_engine::{Code, Error, Found, Position};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::parse_query;
use super::problem::Problem;

const DEFAULT_LIMIT: u32 = 100;
pub const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let paging: Self = parse_query(parts, true)?;
        if !(1..=MAX_LIMIT).contains(&paging.limit()) {
            return Err(Code::InvalidInput
                .error(format!("`limit` is from 1 to {MAX_LIMIT}"))
                .into());
        }
        Ok(paging)
    }
}

impl Paging {
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// One more than a page holds, to learn whether there is another.
    pub fn to_fetch(&self) -> u32 {
        self.limit() + 1
    }

    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>, Error> {
        let decode =
            |cursor| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        self.cursor
            .as_ref()
            .map(|cursor| decode(cursor).ok_or_else(invalid_cursor))
            .transpose()
    }

    /// For searches that go by time.
    pub fn position(&self) -> Result<Option<Position>, Error> {
        match self.after::<Position>()? {
            Some(position) if !position.is_plausible() => Err(invalid_cursor()),
            position => Ok(position),
        }
    }

    /// For lists that go by name.
    pub fn after_name(&self) -> Result<String, Error> {
        Ok(self
            .after::<hibernal_engine::Name>()?
            .map(|name| name.to_string())
            .unwrap_or_default())
    }

    pub fn page<T, K: Serialize>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> axum::Json<Page<T>> {
        let has_more = items.len() > self.limit() as usize;
        items.truncate(self.limit() as usize);
        axum::Json(Page {
            next: items.last().filter(|_| has_more).map(key).map(cursor),
            items,
        })
    }
}

impl<T> Page<T> {
    pub fn of(Found { items, next }: Found<T>) -> axum::Json<Self> {
        let next = next.map(cursor);
        axum::Json(Self { items, next })
    }
}

fn cursor(key: impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(hibernal_engine::Json::of(&key).as_str())
}

fn invalid_cursor() -> Error {
    Code::InvalidInput.error("the cursor is not one that this list gave")
}
