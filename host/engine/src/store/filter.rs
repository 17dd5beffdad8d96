//! A filter of runs, as SQL. Only fixed text and parameter numbers are put together here.

use super::sql::{Statement, sql};
use crate::{RunFilter, TenantId};

/// The values of a statement that is being written, from `$2` on.
#[derive(Default)]
pub struct Values(Vec<Value>);

enum Value {
    Number(i64),
    Text(String),
}

impl Values {
    /// Gives the parameter that stands for it.
    pub fn number(&mut self, number: i64) -> String {
        self.add(Value::Number(number))
    }

    pub fn text(&mut self, text: impl ToString) -> String {
        self.add(Value::Text(text.to_string()))
    }

    fn add(&mut self, value: Value) -> String {
        self.0.push(value);
        format!("${}", self.0.len() + 1)
    }

    pub fn statement(self, text: String, tenant: TenantId) -> Statement {
        let values = self.0.into_iter();
        values.fold(sql!(text, tenant), |statement, value| match value {
            Value::Number(number) => statement.bind(number),
            Value::Text(text) => statement.bind(text),
        })
    }

    /// The conditions that a tally must meet to hold a match, each after an `AND`.
    pub fn tallied(&mut self, filter: &RunFilter) -> String {
        let mut text = self.status_and_workflow(filter);
        if let Some(kind) = filter.wait {
            text += &format!(" AND waits IN ('*', {})", self.text(&kind.to_string()[..4]));
        }
        text
    }

    fn status_and_workflow(&mut self, filter: &RunFilter) -> String {
        let mut text = String::new();
        if let Some(status) = filter.status {
            text += &format!(" AND status = {}", self.text(status));
        }
        if let Some(workflow) = &filter.workflow {
            text += &format!(" AND workflow = {}", self.text(workflow));
        }
        text
    }

    /// Every condition, as a test of a row `r` of `runs`. The `|| ''` keeps the planner off that
    /// column's index, since the caller chooses how rows are found.
    pub fn conditions(&mut self, filter: &RunFilter) -> String {
        let mut tests = Vec::new();
        if let Some(kind) = filter.wait {
            // A name cannot hold this, as its quotes would be escaped.
            let kind = self.text(format!(r#"%"kind":"{kind}"%"#));
            tests.push(format!("waiting_for LIKE {kind}"));
        }
        if let Some(key) = &filter.key {
            tests.push(format!("business_key || '' = {}", self.text(key)));
        }
        if let Some(parent) = &filter.parent {
            tests.push(format!("parent || '' = {}", self.text(parent)));
        }
        if let Some(note) = &filter.note {
            let note = self.text(note);
            tests.push(format!(
                "replace(lower(note), lower({note}), '') <> lower(note)"
            ));
        }
        if let Some(prefix) = &filter.prefix {
            tests.push(self.starts_with(prefix.as_str()));
        }
        if let Some(ancestor) = &filter.ancestor {
            let id = self.text(ancestor);
            tests.push(format!(
                "CASE WHEN root = {id} OR parent = {id} THEN 1
                     WHEN root = (SELECT root FROM runs WHERE tenant = $1 AND run = {id}) THEN (
                         WITH RECURSIVE above (id) AS (
                             SELECT r.parent UNION ALL
                             SELECT p.parent FROM above JOIN runs p ON p.tenant = $1 AND p.run = above.id
                         ) SELECT COUNT(*) FROM above WHERE id = {id})
                 END = 1"
            ));
        }
        if let Some(label) = &filter.label {
            let label = self.label(label.as_str());
            tests.push(format!(
                "(SELECT 1 FROM labels l WHERE l.tenant = $1 AND l.run = r.run AND {label}) = 1"
            ));
        }
        let tests = tests.iter().map(|test| format!(" AND {test}"));
        self.status_and_workflow(filter) + &tests.collect::<String>()
    }

    /// Selects up to `most` of the runs that the index leads to. They include all that match, if they are fewer.
    pub fn candidates(&mut self, index: Index<'_>, most: i64) -> String {
        let from = match index {
            Index::Key(key) => format!(
                "runs WHERE tenant = $1 AND business_key = {}",
                self.text(key)
            ),
            Index::Parent(id) => format!("runs WHERE tenant = $1 AND parent = {}", self.text(id)),
            Index::Family(id) => format!(
                "runs WHERE tenant = $1 AND root = COALESCE((SELECT root FROM runs WHERE tenant = $1 AND run = {0}), {0})",
                self.text(id)
            ),
            Index::Label(label) => format!("labels WHERE tenant = $1 AND {}", self.label(label)),
            Index::Prefix(prefix) => format!(
                "(SELECT run FROM runs WHERE tenant = $1 AND run >= {} ORDER BY run LIMIT {most}) AS later WHERE {}",
                self.text(prefix),
                self.starts_with(prefix)
            ),
        };
        format!("SELECT run FROM {from} LIMIT {most}")
    }

    fn starts_with(&mut self, prefix: &str) -> String {
        let prefix = self.text(prefix);
        format!("substr(run, 1, length({prefix})) = {prefix}")
    }

    fn label(&mut self, label: &str) -> String {
        match label.split_once('=') {
            Some((name, value)) => format!(
                "name = {} AND value = {}",
                self.text(name),
                self.text(value)
            ),
            None => format!("name = {}", self.text(label)),
        }
    }
}

/// A part of a filter that has an index.
#[derive(Clone, Copy)]
pub enum Index<'a> {
    Key(&'a str),
    Parent(&'a str),
    Family(&'a str),
    Label(&'a str),
    Prefix(&'a str),
}

pub fn indexes(filter: &RunFilter) -> Vec<Index<'_>> {
    let all = [
        filter.key.as_ref().map(|key| Index::Key(key.as_str())),
        filter.parent.as_ref().map(|id| Index::Parent(id.as_str())),
        filter
            .ancestor
            .as_ref()
            .map(|id| Index::Family(id.as_str())),
        filter
            .label
            .as_ref()
            .map(|label| Index::Label(label.as_str())),
        filter
            .prefix
            .as_ref()
            .map(|prefix| Index::Prefix(prefix.as_str())),
    ];
    all.into_iter().flatten().collect()
}
