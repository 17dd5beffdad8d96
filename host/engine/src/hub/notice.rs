//! What the nodes of one PostgreSQL database tell each other: the sender's id, and then a notice on each line.

use crate::store::NodeId;
use crate::{Name, RunKey, Status, TenantId};

/// PostgreSQL takes less than 8,000, and a line is less than 200.
const PAYLOAD_BYTES: usize = 7_700;

#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    /// The sender has joined.
    Here,
    /// For the node that has claimed the run.
    Wake(NodeId, RunKey),
    Changed(Status, RunKey),
}

impl Notice {
    pub fn pack(sender: NodeId, notices: impl IntoIterator<Item = Self>) -> Vec<String> {
        let mut payloads: Vec<String> = Vec::new();
        for notice in notices {
            let line = match notice {
                Self::Here => "\nhere".to_owned(),
                Self::Wake(node, run) => format!("\n{} {} {}", node.0, run.tenant.0, run.id),
                Self::Changed(status, run) => format!("\n{status} {} {}", run.tenant.0, run.id),
            };
            match payloads
                .last_mut()
                .filter(|last| last.len() < PAYLOAD_BYTES)
            {
                Some(last) => last.push_str(&line),
                None => payloads.push(format!("{}{line}", sender.0)),
            }
        }
        payloads
    }

    /// Lines that this release does not know are passed over.
    pub fn unpack(payload: &str) -> Option<(NodeId, impl Iterator<Item = Self>)> {
        let (sender, lines) = payload.split_once('\n')?;
        Some((
            NodeId(sender.parse().ok()?),
            lines.lines().filter_map(Self::read),
        ))
    }

    fn read(line: &str) -> Option<Self> {
        let Some((head, rest)) = line.split_once(' ') else {
            return (line == "here").then_some(Self::Here);
        };
        let (tenant, id) = rest.split_once(' ')?;
        let run = TenantId(tenant.parse().ok()?).run(Name::unchecked(id.to_owned()));
        Some(match head.parse() {
            Ok(node) => Self::Wake(NodeId(node), run),
            Err(_) => Self::Changed(head.parse().ok()?, run),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_of_the_longest_ids_fit_their_payloads_and_come_back_in_order() {
        let run = |number: i64| {
            TenantId(i64::MAX - number).run(format!("a b{}", "é".repeat(62)).parse().unwrap())
        };
        let notices = Vec::from_iter((0..500).map(|number| match number % 3 {
            0 => Notice::Here,
            1 => Notice::Wake(NodeId(i64::MAX), run(number)),
            _ => Notice::Changed(Status::Cancelled, run(number)),
        }));
        let payloads = Notice::pack(NodeId(7), notices.clone());
        assert!(payloads.iter().all(|payload| payload.len() < 8000));
        let read = payloads
            .iter()
            .flat_map(|payload| Notice::unpack(payload).unwrap().1);
        assert_eq!(Vec::from_iter(read), notices);
    }
}
