//! The steps that mint links: `callback`, `approval` and `form`.

use std::collections::BTreeMap;

use serde_json::json;

use super::Slice;
use super::stop::{Flow, Stop};
use crate::file::tree::{Fields, Kind, Step};
use crate::guest::workflow::links;
use crate::link::Auth;
use crate::{Callback, Field, FieldType, LinkKind, Name, Page};

const MAX_APPROVERS: usize = 100;

impl Slice<'_> {
    pub(super) fn mint(&mut self, step: &Step) -> Flow<()> {
        let it = self.fields(step.main())?;
        // Branches that are under way together each need a name of their own.
        let name: Name = match self.lanes.iter().all(|&lane| lane == 0) {
            true => step.id.parse()?,
            false => format!(
                "{}#{}",
                step.id,
                Vec::from_iter(self.lanes.iter().map(usize::to_string)).join(".")
            )
            .parse()?,
        };
        let (page, approvers) = (links::checked_page(page(&it))?, it.texts("approvers"));
        if approvers.len() > MAX_APPROVERS || (approvers.is_empty() && it.has("approvers")) {
            return Err(Stop::invalid(format!(
                "an approval can name from 1 to {MAX_APPROVERS} approvers"
            )));
        }
        // Each time asks anew, so that a link from an earlier round cannot answer this one.
        _ = crate::guest::workflow::arrivals::use_of_link(self.host, name.clone());
        self.note(step, Some(name.as_str()))?;
        let kind = match step.kind {
            Kind::Callback => {
                LinkKind::Callback(links::checked_callback(self.host, callback(&it)?)?)
            }
            Kind::Form => LinkKind::Form(page),
            _ if approvers.is_empty() => LinkKind::Approval {
                page,
                approver: None,
            },
            _ => {
                let mut urls = BTreeMap::new();
                for approver in approvers {
                    let kind = LinkKind::Approval {
                        page: page.clone(),
                        approver: Some(approver.clone()),
                    };
                    urls.insert(approver, links::mint(self.host, name.clone(), kind)?);
                }
                return self.output(step, &json!({ "urls": urls }));
            }
        };
        let url = links::mint(self.host, name, kind)?;
        self.output(step, &json!({ "url": url }))
    }
}

fn page(it: &Fields) -> Page {
    let field = |it: Fields| Field {
        name: it.string("name"),
        label: it.text("label").unwrap_or_else(|| it.string("name")),
        kind: match it.has("choices") {
            true => FieldType::Choice,
            false => it.string("type").parse().unwrap_or(FieldType::Text),
        },
        choices: it
            .texts("choices")
            .iter()
            .map(|choice| choice.trim().to_owned())
            .collect(),
        required: it.flag("required"),
    };
    Page {
        title: it.string("title"),
        description: it.string("description"),
        fields: it
            .list("fields")
            .into_iter()
            .map(Fields)
            .map(field)
            .collect(),
    }
}

fn callback(it: &Fields) -> Flow<Callback> {
    let auth = match it.object("auth") {
        None => Auth::None,
        Some(auth) if auth.has("user") => Auth::Basic {
            user: auth.string("user"),
            secret: auth.string("secret").parse()?,
        },
        Some(auth) if auth.has("header") => {
            links::header_auth(&auth.string("header"), &auth.string("secret"))?
        }
        Some(auth) => Auth::Signed {
            secret: auth.string("signed").parse()?,
        },
    };
    let response = it.object("response").map(|it| {
        let headers = it
            .pairs("headers")
            .into_iter()
            .map(|(name, value)| (name, value.to_string()));
        (
            it.whole("status").unwrap_or(200) as u16,
            headers.collect(),
            it.string("body"),
        )
    });
    Ok(Callback {
        reusable: it.flag("reusable"),
        method: it
            .text("method")
            .unwrap_or_else(|| Callback::default().method),
        auth,
        response,
        from_run: it.flag("respond_from_run"),
    })
}
