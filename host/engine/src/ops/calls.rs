//! What outsiders do with no API token: use a link, or call a webhook. The URL is their capability.

use serde_json::{Map, Value, json};

use super::{Sent, read_secret};
use crate::keys::Sealed;
use crate::link::{self, Auth};
use crate::store::{NewRun, Once, Repeatable, SendSignal, UseLink};
use crate::{
    Call, Callback, Code, Engine, Json, Link, LinkKind, Name, Published, Result, Start, Started,
    TenantId, versioned,
};

/// If a tenant has a secret of this name, calls to its receipts webhook must be signed with it.
const RECEIPTS_SECRET: &str = "receipts";

impl Engine {
    /// A link that no longer works is an error that says why.
    pub async fn link(&self, token: &str, call: &Call) -> Result<Link> {
        let (tenant, hash) = (
            link::tenant_of(token).ok_or_else(link::not_found)?,
            link::hash(token),
        );
        let stored = self.store.link(tenant, hash).await?;
        let open = stored.check_open();
        let (run, topic) = (tenant.run(stored.run), stored.topic);
        let kind = versioned::decode(&self.keys.open(
            &run,
            Sealed::Link { topic: &topic },
            &stored.kind,
        )?)?;
        // A repeat of the call that spent a link is a duplicate, which only its write can tell.
        let may_be_repeat = matches!(&kind, LinkKind::Callback(callback) if call.method == callback.method.as_str())
            && call.identity().is_ok_and(|identity| identity.is_some());
        if !may_be_repeat {
            open?;
        }
        Ok(Link {
            kind,
            run,
            topic,
            hash,
        })
    }

    pub async fn call_back(&self, link: &Link, callback: &Callback, call: &Call) -> Result<Sent> {
        self.authenticate(link.run.tenant, &callback.auth, call)
            .await?;
        let repeatable = Repeatable::new(
            &["link", &link.topic],
            call.identity()?.as_ref(),
            &blake3::hash(&call.body).as_bytes(),
        );
        self.use_link(
            link,
            &call.to_json(&callback.auth)?,
            callback.from_run,
            repeatable,
        )
        .await
    }

    pub async fn decide(
        &self,
        link: &Link,
        approver: Option<&str>,
        approved: bool,
        comment: Option<&str>,
    ) -> Result<()> {
        let decision = json!({ "approved": approved, "comment": comment, "approver": approver });
        self.use_link(link, &Json::of(&decision), false, None)
            .await
            .map(drop)
    }

    /// `values` are what the form's page has read.
    pub async fn submit(&self, link: &Link, values: &Map<String, Value>) -> Result<()> {
        self.use_link(link, &Json::of(values), false, None)
            .await
            .map(drop)
    }

    async fn use_link(
        &self,
        link: &Link,
        data: &Json,
        wants_reply: bool,
        repeatable: Option<Repeatable>,
    ) -> Result<Sent> {
        let question = wants_reply.then(|| (Name::random(), None));
        let message = SendSignal::under(
            &self.keys,
            link.run.clone(),
            link.topic.clone(),
            data,
            question,
        );
        let (question, duplicate) = self
            .store
            .write(Once(
                link.run.tenant,
                repeatable,
                UseLink(link.clone(), message),
            ))
            .await?;
        Ok(Sent {
            question,
            duplicate,
        })
    }

    async fn authenticate(&self, tenant: TenantId, auth: &Auth, call: &Call) -> Result<()> {
        let Some(name) = auth.secret() else {
            return Ok(());
        };
        match read_secret(&self.store, &self.keys, tenant, name).await {
            Ok(secret) => call.authenticate(auth, &secret, self.clock.now()),
            Err(error) if error.code == Code::NotFound => {
                Err(Code::Unauthorized
                    .error("the secret that this call is checked with is not set"))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn webhook_url(&self, tenant: TenantId, workflow: &Name) -> String {
        let mut url: url::Url = self
            .public_url()
            .parse()
            .expect("it was checked when it was set");
        let token = self.keys.token(tenant, &format!("webhook {workflow}"));
        url.path_segments_mut()
            .expect("it is an HTTP URL")
            .pop_if_empty()
            .extend(["hooks", workflow.as_str(), &token]);
        url.into()
    }

    pub fn receipts_url(&self, tenant: TenantId) -> String {
        format!(
            "{}/receipts/{}",
            self.public_url(),
            self.keys.token(tenant, "receipts")
        )
    }

    fn tenant_of_hook(&self, token: &str, purpose: &str) -> Result<TenantId> {
        let is_right =
            |tenant: &TenantId| link::hash(token) == link::hash(&self.keys.token(*tenant, purpose));
        link::tenant_of(token)
            .filter(is_right)
            .ok_or_else(no_webhook)
    }

    pub async fn call_webhook(&self, workflow: Name, token: &str, call: &Call) -> Result<Started> {
        let tenant = self.tenant_of_hook(token, &format!("webhook {workflow}"))?;
        let webhook = self
            .store
            .workflow(tenant, &workflow)
            .await?
            .manifest()?
            .trigger
            .webhook
            .ok_or_else(no_webhook)?;
        let auth = webhook
            .secret
            .map_or(Auth::None, |secret| Auth::Signed { secret });
        self.authenticate(tenant, &auth, call).await?;
        let repeatable = Repeatable::new(
            &["webhook", workflow.as_str()],
            call.identity()?.as_ref(),
            &blake3::hash(&call.body).as_bytes(),
        );
        let start = Start {
            input: Some(call.to_json(&auth)?),
            ..Start::new(workflow)
        };
        self.start_once(NewRun::new(tenant, start, "by its webhook"), repeatable)
            .await
    }

    pub async fn call_receipts(&self, token: &str, call: &Call) -> Result<Published> {
        let (tenant, secret) = (
            self.tenant_of_hook(token, "receipts")?,
            Name::unchecked(RECEIPTS_SECRET.to_owned()),
        );
        if self.store.secret(tenant, &secret).await?.is_some() {
            self.authenticate(tenant, &Auth::Signed { secret }, call)
                .await?;
        }
        self.report(
            tenant,
            crate::json::read(&call.body, "the receipt")?,
            call.identity()?.as_ref(),
        )
        .await
    }
}

fn no_webhook() -> crate::Error {
    Code::NotFound.error("there is no such webhook")
}
