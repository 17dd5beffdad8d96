//! Writes a function so that one jump from the head of a *region* reaches any of its sites.
//!
//! A region is the body, a loop or a `try_table`: what can be entered only at its
//! head. Within one, every block that holds a site is made to begin at that head,
//! which changes nothing about where its branches land, and an `if` becomes two
//! such blocks. A site, or an inner region, then is:
//!
//! ```text
//!     call; if state { save; br unwind }; br join
//!   end stub
//!     restore
//! end join
//! ```
//!
//! A number that is live at an inner region's head is restored before that head, not
//! in each stub. Otherwise it would have a new definition at every join, and an
//! interpreter's loop would spend its time copying such values between stack slots.
//!
//! Labels can begin early only on an empty operand stack, so operands wait in
//! locals keyed by depth and type. Those moves cost nothing once compiled.

use std::collections::HashMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use wasm_encoder::{BlockType, Function, InstructionSink, ValType};

use super::Shared;
use super::liveness::Liveness;
use super::outline::{Block, BlockId, Kind, Operands, Outline, Step, catch_label};
use super::words::push_zero;
use crate::Refusal;
use crate::layout::{Builtin, SiteTag};
use crate::rewrite::module::Module;

/// The most that wasmtime takes.
const MAX_BODY_BYTES: usize = 7_654_321;

pub struct Emitted {
    pub body: Vec<u8>,
    pub cold_branches: Vec<u32>,
    pub slots: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label {
    Unwind,
    Of(BlockId),
    ElseOf(BlockId),
    Stub(Landing),
    Join(Landing),
    /// The `if` that tests `state`.
    Test,
}

/// Where a region's jump can land.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Landing {
    Site(usize),
    Region(BlockId),
}

/// The locals that a resume has restored by the time it reaches a region's head.
#[derive(Default)]
struct Carried {
    /// All of the region's sites save a local to the same slot.
    slot_of: HashMap<u32, u32>,
    /// How many slots this region and those around it take.
    slots: u32,
}

struct Emitter<'a> {
    module: &'a Module,
    shared: &'a Shared,
    outline: &'a Outline<'a>,
    live: &'a Liveness,
    /// For each region, its labels in the order in which they end.
    labels: HashMap<BlockId, Vec<Label>>,
    /// For each open region.
    carried: Vec<Carried>,
    code: Vec<u8>,
    cold_branches: Vec<u32>,
    slots: u32,
    locals: Vec<ValType>,
    operand_locals: HashMap<(usize, ValType), u32>,
    /// Holds the site's number between a region's jump and an inner region's head.
    site_local: u32,
    open: Vec<Label>,
    open_at: HashMap<Label, usize>,
}

pub fn emit(
    module: &Module,
    shared: &Shared,
    function: u32,
    outline: &Outline<'_>,
    live: &Liveness,
) -> Result<Emitted, Refusal> {
    let mut emitter = Emitter {
        module,
        shared,
        outline,
        live,
        labels: labels_by_region(outline),
        carried: vec![Carried::default()],
        code: Vec::new(),
        cold_branches: Vec::new(),
        slots: 0,
        locals: [&outline.locals[..], &[ValType::I32]].concat(),
        operand_locals: HashMap::new(),
        site_local: outline.locals.len() as u32,
        open: Vec::new(),
        open_at: HashMap::new(),
    };
    emitter.function(function)?;
    let params = module.type_of(function).params().len();
    let mut body = Function::new_with_locals_types(emitter.locals.drain(params..)).into_raw_body();
    let cold_branches = emitter
        .cold_branches
        .iter()
        .map(|at| at + body.len() as u32)
        .collect();
    body.append(&mut emitter.code);
    Ok(Emitted {
        body,
        cold_branches,
        slots: emitter.slots,
    })
}

fn is_region(block: &Block) -> bool {
    matches!(block.kind, Kind::Body | Kind::Loop | Kind::Try(_))
}

fn labels_by_region(outline: &Outline<'_>) -> HashMap<BlockId, Vec<Label>> {
    let (mut done, mut enclosing, mut current) = (HashMap::new(), Vec::new(), Vec::new());
    let land = |landing| [Label::Stub(landing), Label::Join(landing)];
    for step in &outline.steps {
        match *step {
            Step::Site(site, _) => current.extend(land(Landing::Site(site))),
            Step::Open(id) | Step::Else(id) | Step::End(id)
                if outline.blocks[id].sites.is_empty() => {}
            Step::Open(id) if is_region(&outline.blocks[id]) => {
                current.extend(land(Landing::Region(id)));
                enclosing.push(std::mem::take(&mut current));
            }
            Step::End(id) if is_region(&outline.blocks[id]) => {
                done.insert(
                    id,
                    std::mem::replace(&mut current, enclosing.pop().unwrap_or_default()),
                );
            }
            Step::Else(id) => current.push(Label::ElseOf(id)),
            Step::End(id) => {
                if matches!(outline.blocks[id].kind, Kind::If { has_else: false }) {
                    current.push(Label::ElseOf(id));
                }
                current.push(Label::Of(id));
            }
            _ => {}
        }
    }
    done
}

impl Emitter<'_> {
    fn function(&mut self, function: u32) -> Result<(), Refusal> {
        self.begin_block(Label::Unwind);
        self.begin_block(Label::Of(0));
        self.region_head(0);
        for step in &self.outline.steps {
            self.step(step)?;
            Refusal::at_most(
                self.code.len(),
                MAX_BODY_BYTES,
                "bytes in a function, once rewritten",
            )?;
        }
        self.out().return_();
        self.end();
        self.out()
            .i32_const(function.cast_signed())
            .call(Builtin::SaveFrame as u32);
        for &ty in &self.outline.blocks[0].operands.outputs {
            push_zero(&mut self.code, ty);
        }
        self.out().end();
        Ok(())
    }

    fn step(&mut self, step: &Step<'_>) -> Result<(), Refusal> {
        match *step {
            Step::Plain(bytes)
            | Step::Read(_, bytes)
            | Step::Write(_, bytes)
            | Step::Call(bytes)
            | Step::Throw(bytes)
            | Step::Leave(bytes) => self.code.extend_from_slice(bytes),
            Step::Site(site, call) => self.site(site, call)?,
            Step::Br(id) => self.branch(Label::Of(id)),
            Step::BrIf(id) => self.branch_if(Label::Of(id)),
            Step::BrTable(ref ids) => self.branch_table(ids.iter().map(|&id| Label::Of(id))),
            Step::Open(id) if self.outline.blocks[id].sites.is_empty() => self.begin_in_place(id),
            Step::Else(id) if self.outline.blocks[id].sites.is_empty() => _ = self.out().else_(),
            Step::End(id) if self.outline.blocks[id].sites.is_empty() => self.end(),
            Step::Open(id) => self.open_around_sites(id),
            Step::Else(id) => self.else_arm(id),
            Step::End(id) => self.close_around_sites(id),
        }
        Ok(())
    }

    fn open_around_sites(&mut self, id: BlockId) {
        let block = &self.outline.blocks[id];
        let Operands { under, inputs, .. } = &block.operands;
        self.spill(under.len(), inputs);
        self.spill_under(&block.operands);
        if is_region(block) {
            self.branch(Label::Join(Landing::Region(id)));
            self.end();
            self.restore_at_head(id);
            let (site, state) = (self.site_local, self.shared.state);
            self.out().local_get(site).global_set(state);
            self.end();
            self.reload(under.len(), inputs);
            self.begin_in_place(id);
            self.spill(under.len(), inputs);
            self.region_head(id);
        }
        self.reload(under.len(), inputs);
        if let Kind::If { .. } = block.kind {
            self.out().i32_eqz();
            self.branch_if(Label::ElseOf(id));
        }
    }

    /// Gives a value to all that is live at the region's head. A local left without
    /// one would keep a stale value alive all around the enclosing loop.
    fn restore_at_head(&mut self, id: BlockId) {
        let Operands { under, inputs, .. } = &self.outline.blocks[id].operands;
        let live = self.live_locals(&self.live.at_head[id], &[&under[..], inputs].concat());
        let (outer, shared) = (self.carried.last().expect("the body is open"), self.shared);
        let (mut slot_of, mut slots) = (HashMap::new(), outer.slots);
        for (local, ty) in live {
            if let Some(&slot) = outer.slot_of.get(&local) {
                slot_of.insert(local, slot);
            // A site where it is dead leaves any bits in its slot, and those make no reference.
            } else if local < self.site_local && !ty.is_reference() {
                (shared.words).load(&mut self.code, &[(local, ty)], shared.first_slot + slots);
                slot_of.insert(local, slots);
                slots += shared.words.count(ty);
            } else {
                push_zero(&mut self.code, ty);
                InstructionSink::new(&mut self.code).local_set(local);
            }
        }
        self.carried.push(Carried { slot_of, slots });
    }

    fn else_arm(&mut self, id: BlockId) {
        let Operands { under, inputs, .. } = &self.outline.blocks[id].operands;
        self.branch(Label::Of(id));
        self.end();
        self.reload(under.len(), &inputs[..inputs.len() - 1]);
    }

    fn close_around_sites(&mut self, id: BlockId) {
        let block = &self.outline.blocks[id];
        if let Kind::If { has_else: false } = block.kind {
            self.else_arm(id);
        }
        self.end();
        if is_region(block) {
            self.carried.pop();
        }
        if block.operands.under.len() > block.operands.outer {
            self.spill(block.operands.under.len(), &block.operands.outputs);
            self.reload_after(&block.operands);
        }
    }

    /// Begins the region's labels, and jumps toward the site if this is a resume.
    fn region_head(&mut self, id: BlockId) {
        let labels = self.labels.remove(&id).expect("each region has labels");
        for &label in labels.iter().rev() {
            self.begin_block(label);
        }
        let stubs: Vec<Landing> = (labels.iter().filter_map(|label| match label {
            Label::Stub(landing) => Some(*landing),
            _ => None,
        }))
        .collect();
        let (site, state) = (self.site_local, self.shared.state);
        self.if_state();
        self.out()
            .global_get(state)
            .local_set(site)
            .i32_const(0)
            .global_set(state);
        if let [only] = stubs[..] {
            self.branch(Label::Stub(only));
        } else {
            let first = self.outline.blocks[id].sites.start as i32 + 1;
            self.out().local_get(site).i32_const(first).i32_sub();
            let outline = self.outline;
            let sites = |landing| match landing {
                Landing::Site(site) => site..site + 1,
                Landing::Region(id) => Range::clone(&outline.blocks[id].sites),
            };
            self.branch_table(
                stubs
                    .iter()
                    .flat_map(|&stub| sites(stub).map(move |_| Label::Stub(stub))),
            );
        }
        self.end();
    }

    fn site(&mut self, index: usize, call: &[u8]) -> Result<(), Refusal> {
        let (site, shared) = (&self.outline.sites[index], self.shared);
        let operands = &site.operands;
        let depth = operands.under.len();
        if depth > operands.outer {
            self.spill(depth, &operands.inputs);
            self.spill_under(operands);
            self.reload(depth, &operands.inputs);
        }
        self.code.extend_from_slice(call);
        self.spill(depth, &operands.outputs);

        let live = self.live_locals(&self.live.after_site[index], &operands.under);
        self.if_state();
        let carried = self.carried.last().expect("the body is open");
        let (mut own, first_own) = (Vec::new(), shared.first_slot + carried.slots);
        for (local, ty) in live {
            match carried.slot_of.get(&local) {
                Some(slot) => {
                    _ = shared.words.store(
                        &mut self.code,
                        &[(local, ty)],
                        shared.first_slot + slot,
                    )?
                }
                None => own.push((local, ty)),
            }
        }
        let slots = carried.slots + shared.words.store(&mut self.code, &own, first_own)?;
        Refusal::at_most(
            slots as usize,
            SiteTag::MAX_SLOTS,
            "values live across a call",
        )?;
        self.slots = self.slots.max(slots);
        let thrown = shared.thrown.filter(|_| site.inside_try);
        let tag = SiteTag {
            site: index as u32 + 1,
            catches: thrown.is_some(),
            slots,
        };
        self.out().i32_const(tag.pack().cast_signed());
        self.branch(Label::Unwind);
        self.end();
        self.branch(Label::Join(Landing::Site(index)));
        self.end();

        shared.words.load(&mut self.code, &own, first_own);
        if let Some(thrown) = thrown {
            (self.out().global_get(thrown).ref_is_null().i32_eqz())
                .if_(BlockType::Empty)
                .global_get(thrown);
            push_zero(&mut self.code, ValType::EXNREF);
            self.out().global_set(thrown).throw_ref().end();
        }
        let results = self.operand_locals(depth, &operands.outputs);
        shared
            .words
            .load(&mut self.code, &results, shared.first_result);
        self.end();
        self.reload_after(operands);
        Ok(())
    }

    fn if_state(&mut self) {
        let state = self.shared.state;
        self.out().global_get(state);
        self.cold_branches.push(self.code.len() as u32);
        self.out().if_(BlockType::Empty);
        self.began(Label::Test);
    }

    fn live_locals(&mut self, locals: &FixedBitSet, stack: &[ValType]) -> Vec<(u32, ValType)> {
        let mut live = self.operand_locals(0, stack);
        live.extend(
            locals
                .ones()
                .map(|local| (local as u32, self.locals[local])),
        );
        live
    }

    /// The locals for operands of these types, the first of them at this depth.
    fn operand_locals(&mut self, depth: usize, types: &[ValType]) -> Vec<(u32, ValType)> {
        let local = |(depth, &ty)| {
            let local = self.operand_locals.entry((depth, ty)).or_insert_with(|| {
                self.locals.push(ty);
                self.locals.len() as u32 - 1
            });
            (*local, ty)
        };
        (depth..).zip(types).map(local).collect()
    }

    fn spill(&mut self, depth: usize, types: &[ValType]) {
        for (local, _) in self.operand_locals(depth, types).into_iter().rev() {
            self.out().local_set(local);
        }
    }

    /// Those of enclosing blocks were spilled as the next block began.
    fn spill_under(&mut self, operands: &Operands) {
        self.spill(operands.outer, &operands.under[operands.outer..]);
    }

    fn reload(&mut self, depth: usize, types: &[ValType]) {
        for (local, _) in self.operand_locals(depth, types) {
            self.out().local_get(local);
        }
    }

    fn reload_after(&mut self, operands: &Operands) {
        self.reload(operands.outer, &operands.under[operands.outer..]);
        self.reload(operands.under.len(), &operands.outputs);
    }

    fn out(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.code)
    }

    fn begin_block(&mut self, label: Label) {
        let results: &[ValType] = match label {
            Label::Unwind => &[ValType::I32],
            Label::Of(id) => &self.outline.blocks[id].operands.outputs,
            _ => &[],
        };
        let ty = match results {
            [] => BlockType::Empty,
            [only] => BlockType::Result(*only),
            many => {
                BlockType::FunctionType(self.module.find_type(&[], many).expect("added up front"))
            }
        };
        self.out().block(ty);
        self.began(label);
    }

    fn begin_in_place(&mut self, id: BlockId) {
        let Block { kind, ty, .. } = &self.outline.blocks[id];
        match kind {
            Kind::Body | Kind::Block => _ = self.out().block(*ty),
            Kind::Loop => _ = self.out().loop_(*ty),
            Kind::If { .. } => _ = self.out().if_(*ty),
            Kind::Try(catches) => {
                let mut catches = catches.clone();
                for label in catches.iter_mut().map(catch_label) {
                    *label = self.depth(Label::Of(*label as BlockId));
                }
                self.out().try_table(*ty, catches);
            }
        }
        self.began(Label::Of(id));
    }

    fn began(&mut self, label: Label) {
        self.open_at.insert(label, self.open.len());
        self.open.push(label);
    }

    fn end(&mut self) {
        self.open.pop();
        self.out().end();
    }

    fn depth(&self, label: Label) -> u32 {
        debug_assert!(self.open[self.open_at[&label]] == label);
        (self.open.len() - 1 - self.open_at[&label]) as u32
    }

    fn branch(&mut self, label: Label) {
        let depth = self.depth(label);
        self.out().br(depth);
    }

    fn branch_if(&mut self, label: Label) {
        let depth = self.depth(label);
        self.out().br_if(depth);
    }

    /// The last label is the default.
    fn branch_table(&mut self, labels: impl Iterator<Item = Label>) {
        let mut depths: Vec<u32> = labels.map(|label| self.depth(label)).collect();
        let default = depths.pop().expect("a table has a default");
        self.out().br_table(depths, default);
    }
}
