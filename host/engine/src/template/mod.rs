//! Jinja templates and expressions over JSON values, safe to take from anyone.
//!
//! An undefined name is an error. `sandbox` bounds the time and memory of an evaluation.

mod json;
mod sandbox;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions, Token};
use minijinja::{AutoEscape, ErrorKind};

pub use minijinja::Value;
pub use minijinja::value::ValueKind;

pub use self::json::{from_json, to_json};
pub use self::sandbox::Budget;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// With no braces around it. Its value keeps its type.
    Expression,
    Text,
    /// What is put into these two is escaped, unless it is marked `safe`.
    Html,
    Url,
}

pub struct Template {
    /// Borrows from `source`, so it comes first and is never handed out.
    code: Instructions<'static>,
    source: Arc<str>,
    form: Form,
    /// What it reads of its context, each as far as its names are written out: `steps.a.body`.
    pub reads: BTreeSet<Vec<String>>,
    /// Whether it anywhere allows for a value being undefined.
    pub is_guarded: bool,
}

/// The expression of a text that is one `{{ }}` and nothing else.
pub fn lone_expression(text: &str) -> Option<&str> {
    let text = text.trim();
    let inner = text.strip_prefix("{{")?.strip_suffix("}}")?;
    let tokens = machinery::tokenize(text, false, Default::default()).map_while(Result::ok);
    let tags = tokens.filter(|(token, _)| {
        matches!(
            token,
            Token::VariableStart | Token::BlockStart | Token::TemplateData(_)
        )
    });
    let inner = inner.strip_prefix("- ").unwrap_or(inner);
    (tags.count() == 1).then(|| inner.strip_suffix('-').unwrap_or(inner))
}

pub fn has_tags(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

impl Template {
    pub fn compile(written: &str, form: Form) -> Result<Self, String> {
        let source: Arc<str> = sandbox::prepare(written, form)?.into();
        // SAFETY: the text is on the heap, is never changed, and is dropped after `code`, which
        // alone borrows it. What an evaluation returns owns its data.
        let text: &'static str = unsafe { &*Arc::as_ptr(&source) };
        let mut generator = CodeGenerator::new("", text);
        match form {
            Form::Expression => {
                generator.compile_expr(&machinery::parse_expr(text).map_err(describe)?)
            }
            _ => generator
                .compile_stmt(&machinery::parse(text, "", sandbox::syntax()).map_err(describe)?),
        }
        let code = generator.finish().0;
        let plain: Vec<_> = (0..).map_while(|at| code.get(at).cloned()).collect();
        Ok(Self {
            code: sandbox::guard(&plain, form)?,
            source,
            form,
            reads: reads(&plain),
            is_guarded: plain.iter().any(|instruction| {
                matches!(
                    instruction,
                    Instruction::PerformTest("defined" | "undefined", ..)
                        | Instruction::ApplyFilter("default" | "d", ..)
                )
            }),
        })
    }

    /// For people.
    pub fn written(&self) -> String {
        let text = self.source.replace(&format!(" {} *", sandbox::ONE), "");
        match self.form {
            Form::Expression => format!("{{{{ {} }}}}", text.trim()),
            _ => text,
        }
    }

    pub fn evaluate(&self, context: &Value, budget: &mut Budget) -> Result<Value, String> {
        let escape = match self.form {
            Form::Html => AutoEscape::Html,
            Form::Url => AutoEscape::Custom("url".into()),
            _ => AutoEscape::None,
        };
        let (mut text, blocks) = (String::new(), BTreeMap::new());
        let evaluated = machinery::eval(
            budget.environment(),
            &self.code,
            context.clone(),
            &blocks,
            &mut machinery::make_string_output(&mut text),
            escape,
        );
        let (value, state) = evaluated.map_err(|error| match error.kind() {
            ErrorKind::UndefinedError => self.undefined_in(context),
            _ => describe(error),
        })?;
        budget.spend(&state).map_err(describe)?;
        match value {
            _ if self.form != Form::Expression => Ok(text.into()),
            Some(value) if !value.is_undefined() => Ok(value),
            _ => Err(self.undefined_in(context)),
        }
    }

    /// Names what is missing, which minijinja's own error does not.
    pub fn undefined_in(&self, context: &Value) -> String {
        let missing = self.reads.iter().filter_map(|path| {
            let mut value = context.clone();
            let depth = path.iter().position(|name| {
                value = value.get_attr(name).unwrap_or_default();
                value.is_undefined()
            })?;
            Some(path[..=depth].join("."))
        });
        match Vec::from_iter(missing.collect::<BTreeSet<_>>()).join(" or ") {
            names if names.is_empty() => "undefined value".to_owned(),
            names => format!("undefined value {names:.500}"),
        }
    }
}

fn describe(error: minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            "it ran out of fuel: it does too much work, or makes too much data".to_owned()
        }
        (kind, Some(detail)) => format!("{kind}: {detail:.500}"),
        (kind, None) => kind.to_string(),
    }
}

fn reads(code: &[Instruction<'static>]) -> BTreeSet<Vec<String>> {
    let mut own = HashSet::from([sandbox::ONE]);
    let (mut reads, mut loops) = (BTreeSet::new(), 0);
    let joins: HashSet<_> = (code.iter().cloned())
        .filter_map(|mut instruction| sandbox::target(&mut instruction).map(|at| *at as usize))
        .collect();
    for (at, instruction) in code.iter().enumerate() {
        match instruction {
            Instruction::StoreLocal(name) => _ = own.insert(name),
            Instruction::PushLoop(_) => loops += 1,
            Instruction::PopLoopFrame => loops -= 1,
            Instruction::Lookup("loop") if loops > 0 => {}
            Instruction::Lookup(name) if !own.contains(name) => {
                let (mut path, mut next) = (vec![(*name).to_owned()], at + 1);
                // Past a join, as in `(a or b).c`, the name may be another value's.
                while !joins.contains(&next) {
                    let (name, length) = match &code[next..] {
                        [Instruction::GetAttr(name), ..] => (Some(*name), 1),
                        [Instruction::LoadConst(key), Instruction::GetItem, ..]
                            if !joins.contains(&(next + 1)) =>
                        {
                            (key.as_str(), 2)
                        }
                        _ => (None, 0),
                    };
                    let Some(name) = name else { break };
                    path.push(name.to_owned());
                    next += length;
                }
                reads.insert(path);
            }
            _ => {}
        }
    }
    reads
}
