//! What outsiders do with no API token: use a link, or call a webhook. The URL is their capability.

use serde_json::{Map, Value, json};

use super::{Sent, read_secret};
use crate::keys::Sealed;
use crate::link::{self, Auth};
use crate::quotas::Rate;
use crate::store::{Audited, NewRun, Once, Repeatable, SendSignal, StoredLink, UseLink};
use crate::{
    Call, Callback, Caller, Code, Engine, Json, Link, LinkKind, Name, Published, Result, Start,
    Started, TenantId, access, versioned,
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
        self.store.meter(tenant).await?.admit(Rate::Outside)?;
        let open = stored.check_open();
        let link = self.open_link(tenant, hash, stored)?;
        // A repeat of the call that spent a link is a duplicate, which only its write can tell.
        let may_be_repeat = matches!(&link.kind, LinkKind::Callback(callback) if call.method == callback.method.as_str())
            && call.identity().is_ok_and(|identity| identity.is_some());
        if !may_be_repeat {
            open?;
        }
        Ok(link)
    }

    pub(super) fn open_link(
        &self,
        tenant: TenantId,
        hash: [u8; 32],
        stored: StoredLink,
    ) -> Result<Link> {
        let (run, topic) = (tenant.run(stored.run), stored.topic);
        let kind = versioned::decode(&self.keys.open(
            &run,
            Sealed::Link { topic: &topic },
            &stored.kind,
        )?)?;
        Ok(Link {
            kind,
            run,
            topic,
            hash,
        })
    }

    pub async fn call_back(&self, link: &Link, callback: &Callback, call: &Call) -> Result<Sent> {
        self.check_call(link.run.tenant, &callback.auth, call)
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
        access::acting(
            format!("the link for {:.200}", approver.unwrap_or("anyone")),
            self.record_decision(link, approver, approved, comment),
        )
        .await
    }

    /// In place of whoever was asked. The run can tell the two apart.
    pub async fn decide_by_token(
        &self,
        caller: &Caller,
        link: &Link,
        approved: bool,
        comment: Option<&str>,
    ) -> Result<()> {
        let approver = format!("token:{}", caller.token.name);
        caller
            .acting(self.record_decision(link, Some(&approver), approved, comment))
            .await
    }

    async fn record_decision(
        &self,
        link: &Link,
        approver: Option<&str>,
        approved: bool,
        comment: Option<&str>,
    ) -> Result<()> {
        let decision = json!({ "approved": approved, "comment": comment, "approver": approver });
        let decided = Audited::new(
            if approved { "approve" } else { "deny" },
            &link.run.id,
            self.using(link, &Json::of(&decision), None),
        );
        self.store
            .write(decided.detail(format!("{:.1000}", comment.unwrap_or_default())))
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
        let (question, duplicate) = self
            .store
            .grow(Once(
                link.run.tenant,
                repeatable,
                self.using(link, data, question),
            ))
            .await?;
        Ok(Sent {
            question,
            duplicate,
        })
    }

    fn using(&self, link: &Link, data: &Json, question: Option<(Name, Option<Name>)>) -> UseLink {
        let (run, topic) = (link.run.clone(), link.topic.clone());
        UseLink(
            link.clone(),
            SendSignal::under(&self.keys, run, topic, data, question),
        )
    }

    async fn check_call(&self, tenant: TenantId, auth: &Auth, call: &Call) -> Result<()> {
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

    async fn tenant_of_hook(&self, token: &str, purpose: &str) -> Result<TenantId> {
        let is_right =
            |tenant: &TenantId| link::hash(token) == link::hash(&self.keys.token(*tenant, purpose));
        let tenant = link::tenant_of(token)
            .filter(is_right)
            .ok_or_else(no_webhook)?;
        self.store.meter(tenant).await?.admit(Rate::Outside)?;
        Ok(tenant)
    }

    pub async fn call_webhook(&self, workflow: Name, token: &str, call: &Call) -> Result<Started> {
        let tenant = self
            .tenant_of_hook(token, &format!("webhook {workflow}"))
            .await?;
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
        self.check_call(tenant, &auth, call).await?;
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
            self.tenant_of_hook(token, "receipts").await?,
            Name::unchecked(RECEIPTS_SECRET.to_owned()),
        );
        if self.store.secret(tenant, &secret).await?.is_some() {
            self.check_call(tenant, &Auth::Signed { secret }, call)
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
