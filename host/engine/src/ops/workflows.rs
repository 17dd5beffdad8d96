//! Deploying workflows, and changing their state.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::store::{Audited, Digest, PointWorkflow, SetState};
use crate::workflow::EventGuide;
use crate::{
    Code, Engine, Granting, Grants, Json, Manifest, Name, Result, TenantId, Workflow,
    WorkflowDetail, WorkflowState,
};

pub struct Deploy {
    pub name: Name,
    /// Or the text of a workflow file.
    pub component: Arc<[u8]>,
    /// None keeps those that the workflow has.
    pub grants: Option<Granting>,
}

impl Engine {
    /// Makes a component the version that new runs start on. Runs in progress stay on theirs.
    /// `compiling` is called before any long work.
    pub async fn deploy(
        &self,
        tenant: TenantId,
        deploy: Deploy,
        compiling: impl FnOnce(),
    ) -> Result<WorkflowDetail> {
        let Deploy {
            name,
            component,
            grants,
        } = deploy;
        if let Some(granting) = &grants {
            // So that grants which would be refused deploy nothing.
            granting.apply(&match self.store.workflow(tenant, &name).await {
                Err(error) if error.code == Code::NotFound => Grants::default(),
                found => found?.grants()?,
            })?;
        }
        let program = match crate::is_file(&component) {
            true => self.add_file(tenant, &name, component).await?,
            false => self.plugins.add(tenant, component, compiling).await?,
        };
        self.point_workflow(tenant, &name, program, false).await?;
        if let Some(granting) = grants {
            self.grant(tenant, name.clone(), granting).await?;
        }
        self.workflow(tenant, &name).await
    }

    /// To the version whose digest starts so, or else to the one deployed before the present one.
    pub async fn roll_back(
        &self,
        tenant: TenantId,
        name: Name,
        version: Option<&str>,
    ) -> Result<WorkflowDetail> {
        let WorkflowDetail {
            workflow, versions, ..
        } = self.workflow(tenant, &name).await?;
        let versions = versions.into_iter().map(|it| it.version);
        let candidates: Vec<_> = match version {
            Some(prefix) => versions
                .filter(|digest| digest.starts_with(&prefix.to_lowercase()))
                .collect(),
            None => versions
                .skip_while(|digest| *digest != workflow.version)
                .skip(1)
                .take(1)
                .collect(),
        };
        let program: Digest = match (&candidates[..], version) {
            ([only], _) => hex::FromHex::from_hex(only).expect("it was written so"),
            ([], None) => {
                return Err(Code::Conflict.error(format!("workflow {name} has no earlier version")));
            }
            ([], _) => {
                return Err(Code::NotFound.error(format!("workflow {name} has no such version")));
            }
            _ => return Err(Code::Conflict.error(format!("several versions of {name} start so"))),
        };
        self.point_workflow(tenant, &name, program, true).await?;
        self.workflow(tenant, &name).await
    }

    async fn point_workflow(
        &self,
        tenant: TenantId,
        name: &Name,
        program: Digest,
        is_rollback: bool,
    ) -> Result<()> {
        let point = PointWorkflow {
            tenant,
            name: name.clone(),
            program,
            is_rollback,
        };
        let point = Audited::new(
            if is_rollback { "roll-back" } else { "deploy" },
            name,
            point,
        );
        self.store
            .write(point.detail(format!("version {}", hex::encode(program))))
            .await
    }

    pub async fn set_state(
        &self,
        tenant: TenantId,
        name: Name,
        state: WorkflowState,
    ) -> Result<()> {
        let set = Audited::new(
            "set-state",
            name.clone(),
            SetState {
                tenant,
                name,
                state,
            },
        );
        self.store.write(set.detail(state.to_string())).await
    }

    /// By name, from after this one.
    pub async fn workflows(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Workflow>> {
        self.store
            .workflows(tenant, after, limit)
            .await?
            .iter()
            .map(|stored| stored.summary())
            .collect()
    }

    pub async fn workflow(&self, tenant: TenantId, name: &Name) -> Result<WorkflowDetail> {
        let stored = self.store.workflow(tenant, name).await?;
        let (manifest, grants) = (stored.manifest()?, stored.grants()?);
        Ok(WorkflowDetail {
            workflow: stored.summary()?,
            versions: self.store.versions(tenant, name).await?,
            asks: manifest.asks(),
            denied: manifest.asks().beyond(&grants),
            webhook_url: manifest
                .trigger
                .webhook
                .as_ref()
                .map(|_| self.webhook_url(tenant, name)),
            schedules: self.store.schedules(tenant, name).await?,
            events: guide(&manifest, &self.public_url()),
        })
    }
}

fn guide(manifest: &Manifest, public_url: &str) -> Vec<EventGuide> {
    let mut effects: BTreeMap<&Name, Vec<String>> = BTreeMap::new();
    let all = (manifest
        .trigger
        .event
        .iter()
        .map(|rule| (&rule.name, "starts")))
    .chain(manifest.events.keys().map(|name| (name, "resumes")))
    .chain(
        manifest
            .cancel_on
            .iter()
            .map(|rule| (&rule.name, "cancels")),
    );
    all.for_each(|(name, effect)| effects.entry(name).or_default().push(effect.to_owned()));
    let entry = |(name, mut effects): (&Name, Vec<String>)| {
        effects.dedup();
        let declared = manifest.events.get(name).cloned().unwrap_or_default();
        let data: BTreeMap<_, _> = declared
            .fields
            .iter()
            .map(|(field, kind)| (field, kind.sample()))
            .collect();
        let mut body = serde_json::json!({ "name": name, "data": data });
        if declared.key.is_some() || manifest.key.is_some() {
            body["key"] = "KEY".into();
        }
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let (url, body) = (
            quoted(&format!("{public_url}/v1/events")),
            quoted(Json::of(&body).as_str()),
        );
        EventGuide {
            name: name.clone(),
            effects,
            key: declared.key,
            fields: declared.fields,
            sample: format!(
                r#"curl {url} -H "Authorization: Bearer $HIBERNAL_TOKEN" -H 'Content-Type: application/json' -d {body}"#
            ),
        }
    };
    effects.into_iter().map(entry).collect()
}
