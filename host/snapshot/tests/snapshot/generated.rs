//! Seeded wasm-smith modules, with parking calls sprinkled between their instructions.

use std::convert::Infallible;

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder, utils};
use wasm_encoder::{
    BlockType, Catch, CodeSection, EntityType, ExportKind, ExportSection, FuncType, Function,
    FunctionSection, Ieee32, Ieee64, ImportSection, SectionId, TypeSection, ValType,
};
use wasm_smith::{InstructionKind, InstructionKinds};

use crate::harness::agrees;

const TICK: u32 = 0;
const ECHO: u32 = 1;

/// What wasm-smith makes and the rewrite turns down by name.
const REFUSALS: [&str; 3] = [
    "a segment lies outside",
    "nested or very large exceptions",
    "an exception reference in",
];

fn generate(rng: &mut StdRng) -> Vec<u8> {
    use InstructionKind::{Control, MemoryInt, NumericInt, Parametric, Reference, Table, Variable};
    let mut config = wasm_smith::Config {
        min_types: 3,
        min_funcs: 4,
        max_funcs: 12,
        max_imports: 0,
        max_instructions: 300,
        max_memories: 2,
        max_memory32_bytes: 1 << 18,
        memory_max_size_required: true,
        max_tables: 3,
        max_table_elements: 100,
        table_max_size_required: true,
        max_tags: 3,
        export_everything: true,
        canonicalize_nans: true,
        disallow_traps: rng.random_bool(0.7),
        exceptions_enabled: true,
        tail_call_enabled: true,
        gc_enabled: false,
        threads_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        custom_page_sizes_enabled: false,
        ..wasm_smith::Config::default()
    };
    if rng.random_bool(0.6) {
        // With fewer kinds to choose from, far more of the code is control flow.
        let kinds = [
            Control, Variable, Parametric, Reference, Table, MemoryInt, NumericInt,
        ];
        config.allowed_instructions =
            InstructionKinds::new(&kinds[..rng.random_range(3..=kinds.len())]);
    }
    let mut entropy = vec![0; 16 << 10];
    rng.fill_bytes(&mut entropy);
    let mut module =
        wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&entropy)).unwrap();
    module.ensure_termination(300).unwrap();
    module.to_bytes()
}

/// Adds the host's imports, calls to `tick`, and a `run` that calls every function and echoes its results.
struct Sprinkler {
    rng: StdRng,
    types: Vec<FuncType>,
    functions: Vec<u32>,
}

type Step = Result<(), reencode::Error>;

impl Reencode for Sprinkler {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(index + 2)
    }

    fn parse_type_section(
        &mut self,
        out: &mut TypeSection,
        section: wasmparser::TypeSectionReader<'_>,
    ) -> Step {
        for ty in section.clone().into_iter_err_on_gc_types() {
            self.types.push(RoundtripReencoder.func_type(ty?)?);
        }
        utils::parse_type_section(self, out, section)?;
        out.ty().function([], []);
        out.ty().function([ValType::I64], [ValType::I64]);
        Ok(())
    }

    // wasm-smith writes an empty import section, or none.
    fn parse_import_section(
        &mut self,
        out: &mut ImportSection,
        _: wasmparser::ImportSectionReader<'_>,
    ) -> Step {
        *out = self.imports();
        Ok(())
    }

    fn intersperse_section_hook(
        &mut self,
        out: &mut wasm_encoder::Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Step {
        if (after, before) == (Some(SectionId::Type), Some(SectionId::Function)) {
            out.section(&self.imports());
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        out: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Step {
        self.functions = section.clone().into_iter().collect::<Result<_, _>>()?;
        utils::parse_function_section(self, out, section)?;
        out.function(self.types.len() as u32);
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        out: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Step {
        for (position, export) in section.into_iter().enumerate() {
            let name = &position.to_string();
            self.parse_export(out, wasmparser::Export { name, ..export? })?;
        }
        out.export("run", ExportKind::Func, self.functions.len() as u32 + 2);
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        out: &mut CodeSection,
        section: wasmparser::CodeSectionReader<'_>,
    ) -> Step {
        for body in section {
            let (body, odds) = (body?, self.rng.random_range(0.0..0.3));
            let mut function = self.new_function_with_parsed_locals(&body)?;
            let mut operators = body.get_operators_reader()?;
            while !operators.eof() {
                if self.rng.random_bool(odds) {
                    function.instructions().call(TICK);
                }
                function.instruction(&self.parse_instruction(&mut operators)?);
            }
            out.function(&function);
        }
        out.function(&self.driver());
        Ok(())
    }
}

impl Sprinkler {
    fn imports(&self) -> ImportSection {
        let mut imports = ImportSection::new();
        imports.import(
            "host",
            "tick",
            EntityType::Function(self.types.len() as u32),
        );
        imports.import(
            "host",
            "echo",
            EntityType::Function(self.types.len() as u32 + 1),
        );
        imports
    }

    fn driver(&mut self) -> Function {
        let mut function = Function::new([]);
        let mut out = function.instructions();
        for (index, &ty) in (2..).zip(&self.functions) {
            out.block(BlockType::Empty)
                .try_table(BlockType::Empty, [Catch::All { label: 0 }]);
            for param in self.types[ty as usize].params() {
                match param {
                    ValType::I32 => out.i32_const(self.rng.random_range(0..4)),
                    ValType::I64 => out.i64_const(self.rng.random()),
                    ValType::F32 => out.f32_const(Ieee32::from(self.rng.random::<f32>())),
                    ValType::F64 => out.f64_const(Ieee64::from(self.rng.random::<f64>())),
                    ValType::V128 => out.v128_const(self.rng.random()),
                    ValType::Ref(ty) => out.ref_null(ty.heap_type),
                };
            }
            out.call(index);
            for result in self.types[ty as usize].results().iter().rev() {
                match result {
                    ValType::I32 => out.i64_extend_i32_u(),
                    ValType::I64 => &mut out,
                    ValType::F32 => out.i32_reinterpret_f32().i64_extend_i32_u(),
                    ValType::F64 => out.i64_reinterpret_f64(),
                    ValType::V128 => out.i64x2_extract_lane(1),
                    ValType::Ref(_) => out.ref_is_null().i64_extend_i32_u(),
                };
                out.call(ECHO).drop();
            }
            out.end().end();
        }
        out.end();
        function
    }
}

pub fn with_parks(seed: u64) -> Vec<u8> {
    let mut rng = StdRng::seed_from_u64(seed);
    let (original, mut module) = (generate(&mut rng), wasm_encoder::Module::new());
    let mut sprinkler = Sprinkler {
        rng,
        types: Vec::new(),
        functions: Vec::new(),
    };
    sprinkler
        .parse_core_module(&mut module, wasmparser::Parser::new(0), &original)
        .unwrap();
    module.finish()
}

/// Set `SEEDS` to try more than the usual number.
#[test]
fn generated_modules_equal_their_plain_runs() {
    let seeds: u64 = std::env::var("SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let (mut parks, mut refused) = (0, 0);
    for seed in 0..seeds {
        println!("seed {seed}");
        let module = with_parks(seed);
        match hibernal_snapshot::rewrite(
            &crate::harness::component(&module),
            &crate::harness::LINKER,
        ) {
            Err(refusal)
                if REFUSALS
                    .iter()
                    .any(|cause| refusal.to_string().contains(cause)) =>
            {
                refused += 1
            }
            _ => parks += agrees(&module).parks as u64,
        }
    }
    println!("{parks} parks in {} modules", seeds - refused);
    assert!(
        parks > seeds * 20 && refused < seeds / 2,
        "the modules test too little"
    );
}
