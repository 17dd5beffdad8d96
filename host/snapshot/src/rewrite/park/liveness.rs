//! The locals that may still be read, after each site and at the head of each block.

use fixedbitset::FixedBitSet;

use super::outline::{Kind, Outline, Step, catch_label};
use crate::Refusal;

/// Bounds the memory of the sets, at 128 MiB for each kind.
const MAX_BITS: usize = 1 << 30;

pub struct Liveness {
    pub after_site: Vec<FixedBitSet>,
    pub at_head: Vec<FixedBitSet>,
}

impl Liveness {
    pub fn of(outline: &Outline<'_>) -> Result<Self, Refusal> {
        let bits = (outline.blocks.len() + outline.sites.len()) * outline.locals.len();
        Refusal::at_most(
            bits,
            MAX_BITS,
            "blocks and calls, times locals, in a function",
        )?;
        let empty = FixedBitSet::with_capacity(outline.locals.len());
        let mut liveness = Self {
            after_site: vec![empty.clone(); outline.sites.len()],
            at_head: vec![empty.clone(); outline.blocks.len()],
        };
        let mut at_label = liveness.at_head.clone();
        while liveness.walk_backward(outline, &mut at_label, &empty) {}
        Ok(liveness)
    }

    /// Says whether any loop's head gained a local, which calls for another walk.
    fn walk_backward(
        &mut self,
        outline: &Outline<'_>,
        at_label: &mut [FixedBitSet],
        empty: &FixedBitSet,
    ) -> bool {
        let mut changed = false;
        let mut live = empty.clone();
        // For each enclosing `try_table`: what its handlers, and those around it, read.
        let mut handlers = vec![empty.clone()];
        // For each enclosing `if`: what its other arm reads.
        let mut other_arms = Vec::new();
        for step in outline.steps.iter().rev() {
            let caught = handlers.last().expect("the outermost set stays");
            match *step {
                Step::Plain(_) => {}
                Step::Read(local, _) => live.insert(local as usize),
                Step::Write(local, _) => live.remove(local as usize),
                Step::Call(_) => live.union_with(caught),
                Step::Site(site, _) => {
                    live.union_with(caught);
                    self.after_site[site].clone_from(&live);
                }
                Step::Throw(_) => live.clone_from(caught),
                Step::Leave(_) => live.clear(),
                Step::Br(block) => live.clone_from(&at_label[block]),
                Step::BrIf(block) => live.union_with(&at_label[block]),
                Step::BrTable(ref blocks) => {
                    live.clear();
                    blocks
                        .iter()
                        .for_each(|&block| live.union_with(&at_label[block]));
                }
                Step::End(block) => {
                    match &outline.blocks[block].kind {
                        Kind::Loop => continue,
                        Kind::If { has_else: false } => other_arms.push(live.clone()),
                        Kind::Try(catches) => {
                            let mut caught = caught.clone();
                            for mut catch in catches.iter().cloned() {
                                caught.union_with(&at_label[*catch_label(&mut catch) as usize]);
                            }
                            handlers.push(caught);
                        }
                        _ => {}
                    }
                    at_label[block].clone_from(&live);
                }
                Step::Else(block) => {
                    other_arms.push(std::mem::replace(&mut live, at_label[block].clone()))
                }
                Step::Open(block) => {
                    match outline.blocks[block].kind {
                        Kind::If { .. } => {
                            live.union_with(&other_arms.pop().expect("pushed at its end"))
                        }
                        Kind::Try(_) => _ = handlers.pop(),
                        Kind::Loop if live != at_label[block] => {
                            at_label[block].clone_from(&live);
                            changed = true;
                        }
                        _ => {}
                    }
                    self.at_head[block].clone_from(&live);
                }
            }
        }
        changed
    }
}
