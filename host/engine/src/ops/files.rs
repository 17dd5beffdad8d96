//! Deploying workflow files, and showing their steps.

use std::collections::HashMap;
use std::sync::Arc;

use crate::plugin::{Body, blocking};
use crate::store::Digest;
use crate::{Code, Engine, Graph, Name, Result, TenantId, WorkflowFile};

/// How many of a tenant's workflows are searched for a name that is near a wrong one.
const SUGGESTED_FROM: u32 = 1000;

impl Engine {
    pub(super) async fn add_file(
        &self,
        tenant: TenantId,
        name: &Name,
        text: Arc<[u8]>,
    ) -> Result<Digest> {
        let file = self.read_file(tenant, Some(name), text).await?;
        self.plugins.add_file(tenant, file).await
    }

    /// The graph that a file would have. Nothing is stored.
    pub async fn preview(&self, tenant: TenantId, text: Arc<[u8]>) -> Result<Graph> {
        Ok(self.read_file(tenant, None, text).await?.graph())
    }

    /// Checks it against the tenant's workflows, and the name that it will have.
    async fn read_file(
        &self,
        tenant: TenantId,
        name: Option<&Name>,
        text: Arc<[u8]>,
    ) -> Result<WorkflowFile> {
        let shown = name.map_or("the file", Name::as_str);
        let parsed = blocking(move || Ok(WorkflowFile::parse(&text))).await?;
        let (file, mistakes) = parsed.map_err(|mistakes| mistakes.in_file(shown))?;
        let own = name.or(file.manifest.name.as_ref());
        let (mut deployed, mut lacks_any) = (Vec::from_iter(own.cloned()), false);
        for used in file.uses() {
            match self.store.workflow(tenant, &used.parse()?).await {
                Err(error) if error.code == Code::NotFound => lacks_any = true,
                found => deployed.push(found?.name),
            }
        }
        if lacks_any {
            let others = self.store.workflows(tenant, "", SUGGESTED_FROM).await?;
            deployed.extend(others.into_iter().map(|it| it.name));
        }
        let file = blocking(move || Ok(file.checked(mistakes, &deployed))).await?;
        file.map_err(|mistakes| mistakes.in_file(shown))
    }

    /// Of the version whose digest starts so, or else of the present one.
    pub async fn graph(
        &self,
        tenant: TenantId,
        name: &Name,
        version: Option<&str>,
    ) -> Result<Graph> {
        let mut program = self.store.workflow(tenant, name).await?.program;
        if let Some(prefix) = version.map(str::to_lowercase) {
            let versions = self.store.versions(tenant, name).await?;
            let found = versions.iter().find(|it| it.version.starts_with(&prefix));
            program = (found.and_then(|it| hex::FromHex::from_hex(&it.version).ok())).ok_or_else(
                || Code::NotFound.error(format!("workflow {name} has no such version")),
            )?;
        }
        let version = hex::encode(program);
        if !self.store.is_file(tenant, program).await? {
            return Ok(Graph {
                version,
                ..Graph::default()
            });
        }
        let mut graph = match &self.plugins.get(tenant, program).await?.body {
            Body::File(file) => file.graph(),
            Body::Component(..) => Graph::default(),
        };
        let mut runs = HashMap::<_, i64>::new();
        for (steps, count) in self.store.runs_by_steps(tenant, name, program).await? {
            for step in steps.split(' ') {
                *runs.entry(step.to_owned()).or_default() += count;
            }
        }
        for step in &mut graph.steps {
            step.runs = runs.remove(&step.id).unwrap_or(0);
        }
        Ok(Graph { version, ..graph })
    }
}
