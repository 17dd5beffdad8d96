//! A function's code, reduced to what the rewrite needs: control flow, locals, and
//! the operand stack at sites and blocks. Dead code is left out.

use std::ops::Range;

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Catch, ValType};
use wasmparser::{
    FuncToValidate, FuncValidator, FuncValidatorAllocations, FunctionBody, Operator,
    ValidatorResources,
};

use crate::Refusal;
use crate::layout::SiteTag;
use crate::rewrite::module::{Callee, Module};
use crate::rewrite::reach::Reach;

/// An index into [`Outline::blocks`]. The function's body is block 0.
pub type BlockId = usize;

pub struct Outline<'a> {
    /// Parameters first.
    pub locals: Vec<ValType>,
    pub steps: Vec<Step<'a>>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
}

/// Those that hold bytes are copied as they are.
pub enum Step<'a> {
    Plain(&'a [u8]),
    Read(u32, &'a [u8]),
    Write(u32, &'a [u8]),
    /// A call that cannot park, though it can throw.
    Call(&'a [u8]),
    Site(usize, &'a [u8]),
    Throw(&'a [u8]),
    /// A return, a tail call or a trap.
    Leave(&'a [u8]),
    Open(BlockId),
    Else(BlockId),
    End(BlockId),
    Br(BlockId),
    BrIf(BlockId),
    /// The last is the default.
    BrTable(Vec<BlockId>),
}

pub enum Kind {
    Body,
    Block,
    Loop,
    If {
        has_else: bool,
    },
    /// Each clause's label is a [`BlockId`].
    Try(Vec<Catch>),
}

pub struct Block {
    pub kind: Kind,
    pub ty: BlockType,
    /// An `if` has its condition as a last input.
    pub operands: Operands,
    pub sites: Range<usize>,
}

pub struct Site {
    pub operands: Operands,
    pub inside_try: bool,
}

/// The operand stack around a call or a block.
#[derive(Default)]
pub struct Operands {
    /// All that lies under the inputs, from the bottom of the function's stack.
    pub under: Vec<ValType>,
    /// How much of that belongs to enclosing blocks.
    pub outer: usize,
    pub inputs: Vec<ValType>,
    pub outputs: Vec<ValType>,
}

pub fn catch_label(catch: &mut Catch) -> &mut u32 {
    match catch {
        Catch::One { label, .. }
        | Catch::OneRef { label, .. }
        | Catch::All { label }
        | Catch::AllRef { label } => label,
    }
}

struct Reader<'a, 'm> {
    module: &'m Module,
    reach: &'m Reach,
    validator: FuncValidator<ValidatorResources>,
    outline: Outline<'a>,
    open: Vec<BlockId>,
    open_tries: usize,
    last_constant: Option<u32>,
}

impl<'a> Outline<'a> {
    pub fn read(
        module: &Module,
        reach: &Reach,
        function: FuncToValidate<ValidatorResources>,
        body: &FunctionBody<'a>,
    ) -> Result<Self, Refusal> {
        let outputs = module.type_of(function.index).results().to_vec();
        let mut validator = function.into_validator(FuncValidatorAllocations::default());
        validator.read_locals(&mut body.get_binary_reader())?;
        let locals =
            (0..validator.len_locals()).map(|local| storable(validator.get_local_type(local)));
        let outline = Outline {
            locals: locals.collect::<Result<_, _>>()?,
            steps: Vec::new(),
            blocks: vec![Block {
                kind: Kind::Body,
                ty: BlockType::Empty,
                operands: Operands {
                    outputs,
                    ..Operands::default()
                },
                sites: 0..0,
            }],
            sites: Vec::new(),
        };
        let mut reader = Reader {
            module,
            reach,
            validator,
            outline,
            open: vec![0],
            open_tries: 0,
            last_constant: None,
        };
        reader.read(body)?;
        Refusal::at_most(
            reader.outline.sites.len(),
            SiteTag::MAX_SITES,
            "calls in a function",
        )?;
        Ok(reader.outline)
    }
}

/// The type of a local that can hold such a value.
fn storable(ty: Option<wasmparser::ValType>) -> Result<ValType, Refusal> {
    let ty = match ty.expect("reachable code has known types") {
        wasmparser::ValType::Ref(ty) if ty.is_concrete_type_ref() => wasmparser::ValType::FUNCREF,
        wasmparser::ValType::Ref(ty) => wasmparser::ValType::Ref(ty.nullable()),
        number => number,
    };
    Ok(RoundtripReencoder.val_type(ty)?)
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, body: &FunctionBody<'a>) -> Result<(), Refusal> {
        let (code, base) = (body.as_bytes(), body.range().start);
        let mut operators = body.get_operators_reader()?;
        // While in dead code: the depth of the block whose `else` or `end` ends it.
        let mut dead_until = None;
        while !operators.eof() {
            let (operator, start) = operators.read_with_offset()?;
            let bytes = &code[start - base..operators.original_position() - base];
            if matches!(operator, Operator::Else | Operator::End)
                && dead_until == Some(self.validator.control_stack_height())
            {
                dead_until = None;
            }
            if dead_until.is_none() {
                let step = self.step(&operator, bytes)?;
                if matches!(
                    step,
                    Step::Br(_) | Step::BrTable(_) | Step::Throw(_) | Step::Leave(_)
                ) {
                    dead_until = Some(self.validator.control_stack_height());
                }
                self.outline.steps.push(step);
            }
            self.validator.op(start, &operator)?;
        }
        Ok(())
    }

    fn step(&mut self, operator: &Operator<'_>, bytes: &'a [u8]) -> Result<Step<'a>, Refusal> {
        let position = self.last_constant.take();
        Ok(match *operator {
            Operator::I32Const { value } => {
                self.last_constant = Some(value.cast_unsigned());
                Step::Plain(bytes)
            }
            Operator::LocalGet { local_index } => Step::Read(local_index, bytes),
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                Step::Write(local_index, bytes)
            }
            Operator::Call { function_index } => {
                self.call(Callee::Direct(function_index), bytes)?
            }
            Operator::CallIndirect {
                type_index: ty,
                table_index: table,
            } => self.call(
                Callee::Indirect {
                    table,
                    ty,
                    position,
                },
                bytes,
            )?,
            Operator::Throw { .. } | Operator::ThrowRef => Step::Throw(bytes),
            Operator::Return
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::Unreachable => Step::Leave(bytes),
            Operator::Block { blockty } => self.open(Kind::Block, blockty)?,
            Operator::Loop { blockty } => self.open(Kind::Loop, blockty)?,
            Operator::If { blockty } => self.open(Kind::If { has_else: false }, blockty)?,
            Operator::TryTable { ref try_table } => {
                let mut catches = Vec::new();
                for &catch in &try_table.catches {
                    let mut catch = RoundtripReencoder.catch(catch)?;
                    let label = catch_label(&mut catch);
                    *label = self.label(*label) as u32;
                    catches.push(catch);
                }
                self.open_tries += 1;
                self.open(Kind::Try(catches), try_table.ty)?
            }
            Operator::Else => {
                let id = self.label(0);
                self.outline.blocks[id].kind = Kind::If { has_else: true };
                Step::Else(id)
            }
            Operator::End => {
                let id = self.open.pop().expect("valid code is balanced");
                let block = &mut self.outline.blocks[id];
                block.sites.end = self.outline.sites.len();
                self.open_tries -= usize::from(matches!(block.kind, Kind::Try(_)));
                Step::End(id)
            }
            Operator::Br { relative_depth } => Step::Br(self.label(relative_depth)),
            Operator::BrIf { relative_depth } => Step::BrIf(self.label(relative_depth)),
            Operator::BrTable { ref targets } => {
                let depths = targets.targets().chain([Ok(targets.default())]);
                Step::BrTable(
                    depths
                        .map(|d| Ok(self.label(d?)))
                        .collect::<Result<_, Refusal>>()?,
                )
            }
            _ => Step::Plain(bytes),
        })
    }

    fn label(&self, depth: u32) -> BlockId {
        self.open[self.open.len() - 1 - depth as usize]
    }

    fn call(&mut self, callee: Callee, bytes: &'a [u8]) -> Result<Step<'a>, Refusal> {
        if !self.reach.may_park(callee) {
            return Ok(Step::Call(bytes));
        }
        let operands = match callee {
            Callee::Direct(function) => {
                let ty = self.module.type_of(function);
                self.operands(ty.params(), false, ty.results())?
            }
            Callee::Indirect { ty, .. } => {
                let ty = &self.module.types[ty as usize];
                self.operands(ty.params(), true, ty.results())?
            }
        };
        let inside_try = self.open_tries > 0;
        self.outline.sites.push(Site {
            operands,
            inside_try,
        });
        Ok(Step::Site(self.outline.sites.len() - 1, bytes))
    }

    fn open(&mut self, kind: Kind, ty: wasmparser::BlockType) -> Result<Step<'a>, Refusal> {
        let ty = RoundtripReencoder.block_type(ty)?;
        let has_condition = matches!(kind, Kind::If { .. });
        let operands = match ty {
            BlockType::Empty => self.operands(&[], has_condition, &[])?,
            BlockType::Result(result) => self.operands(&[], has_condition, &[result])?,
            BlockType::FunctionType(index) => {
                let ty = &self.module.types[index as usize];
                self.operands(ty.params(), has_condition, ty.results())?
            }
        };
        let (id, first_site) = (self.outline.blocks.len(), self.outline.sites.len());
        self.outline.blocks.push(Block {
            kind,
            ty,
            operands,
            sites: first_site..first_site,
        });
        self.open.push(id);
        Ok(Step::Open(id))
    }

    fn operands(
        &self,
        params: &[ValType],
        and_i32: bool,
        results: &[ValType],
    ) -> Result<Operands, Refusal> {
        let height = self.validator.operand_stack_height() as usize;
        Refusal::at_most(height, SiteTag::MAX_SLOTS, "values on an operand stack")?;
        let inputs: Vec<_> = params
            .iter()
            .copied()
            .chain(and_i32.then_some(ValType::I32))
            .collect();
        let under = (inputs.len()..height).rev();
        let under = under.map(|depth| storable(self.validator.get_operand_type(depth).flatten()));
        Ok(Operands {
            under: under.collect::<Result<_, _>>()?,
            outer: self
                .validator
                .get_control_frame(0)
                .map_or(0, |frame| frame.height),
            inputs,
            outputs: results.to_vec(),
        })
    }
}
