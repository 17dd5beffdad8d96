//! Bounds the time and memory of a template.
//!
//! minijinja's fuel pays for text as it is made, but for a list only by its slots. So `[a, a]`,
//! forty times over, is cheap to make and endless to print or compare. Here the compiled code is
//! given a check after each instruction that can make a list or a map, which charges for all that
//! is in it. No value can then be walked for longer than its fuel paid for. Some filters still walk
//! what they are given for less than that, so the same checks also watch the CPU time.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use minijinja::machinery::{self, Instruction, Instructions, Token};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, StringInput, ValueOrKwargs};
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, filters,
};

use super::{Form, Value, ValueKind, describe, to_json};
use crate::limits::{FILTER_FUEL, STEP_FUEL, TAG_TOKENS, TEMPLATE_DEPTH, TEMPLATE_TOKENS};
use crate::suggest::suggestion;

/// A name for the number 1. See [`prepare`].
pub const ONE: &str = "__one";
const BYTES_PER_FUEL: usize = 64;
const BYTES_PER_VALUE: usize = 16;
const CPU_PER_FUEL: Duration = Duration::from_micros(2);

const FILTERS: &str = "abs attr batch bool capitalize chain count d default dictsort e escape first \
    float format groupby indent int items join last length lines list lower map max min reject \
    rejectattr replace reverse round safe select selectattr sort split string sum title tojson trim \
    unique upper urlencode zip";
/// These use their arguments once for each item.
const REPEATING: [&str; 12] = [
    "groupby",
    "join",
    "map",
    "max",
    "min",
    "reject",
    "rejectattr",
    "select",
    "selectattr",
    "sort",
    "sum",
    "unique",
];
/// What `map` may pass on to one of those, and what `trim` may look for at each letter.
const REPEATED_BYTES: usize = 256;
const TESTS: &str = "boolean defined divisibleby endingwith eq equalto even false float ge \
    greaterthan gt in int integer iterable le lessthan lower lt mapping ne none number odd sameas \
    sequence startingwith string true undefined upper";
const FUNCTIONS: &str = "dict range";

static FOR_FILTERS: LazyLock<Environment<'static>> = LazyLock::new(|| environment(FILTER_FUEL));
static FOR_STEPS: LazyLock<Environment<'static>> = LazyLock::new(|| environment(STEP_FUEL));

/// The fuel that some evaluations share. The last may overdraw it, by no more than it began with.
pub struct Budget {
    environment: &'static Environment<'static>,
    spent: u64,
}

impl Budget {
    /// For one filter or key, which may be evaluated while others wait for the database.
    pub fn for_filter() -> Self {
        Self {
            environment: &FOR_FILTERS,
            spent: 0,
        }
    }

    /// For all the templates of one step of a workflow file.
    pub fn for_step() -> Self {
        Self {
            environment: &FOR_STEPS,
            spent: 0,
        }
    }

    pub(super) fn environment(&self) -> &'static Environment<'static> {
        self.environment
    }

    pub(super) fn spend(&mut self, state: &State) -> Result<(), Error> {
        self.spent += state.fuel_levels().map_or(0, |(spent, _)| spent);
        match Some(self.spent) > self.environment.fuel() {
            true => Err(ErrorKind::OutOfFuel.into()),
            false => Ok(()),
        }
    }
}

pub fn syntax() -> SyntaxConfig {
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    syntax.expect("the delimiters are the usual ones")
}

fn environment(fuel: u64) -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_fuel(Some(fuel));
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_formatter(print);
    jinja.add_global(ONE, 1);
    // `map` could still reach these by name.
    jinja.remove_filter("pprint");
    jinja.remove_filter("slice");
    jinja.add_filter("tojson", |value: &Value| to_json(value).map_err(invalid));
    jinja.add_filter("urlencode", |value: &Value| {
        filters::urlencode(value).map(Value::from_safe_string)
    });
    jinja.add_filter("$weigh", |state: &mut State, value: Value| {
        check_time(state)
            .and_then(|()| weigh(state, &value, 1))
            .map(|()| value)
    });
    // These two would make all their parts first, and pay after.
    jinja.add_filter(
        "split",
        |state: &State, text: &Value, by: Option<Arc<str>>, most: Option<i64>| {
            let whole = text.as_str().unwrap_or_default();
            let parts = by.as_deref().map_or_else(
                || whole.split_whitespace().count(),
                |by| whole.split(by).count(),
            );
            state
                .consume_fuel(parts as u64)
                .and_then(|()| filters::split(text, by, most))
        },
    );
    jinja.add_filter("lines", |state: &State, text: &Value| {
        let parts = text.as_str().unwrap_or_default().lines().count();
        state
            .consume_fuel(parts as u64)
            .and_then(|()| filters::lines(text))
    });
    jinja.add_filter(
        "trim",
        |text: StringInput<'_>, letters: Option<Cow<'_, str>>| match letters
            .as_ref()
            .is_some_and(|letters| letters.len() > REPEATED_BYTES)
        {
            true => Err(invalid("trim is given too many letters")),
            false => Ok(filters::trim(text, letters)),
        },
    );
    jinja.add_filter("$product", |value: Value| match value.as_object() {
        Some(_) => Err(invalid("a list cannot be multiplied")),
        None => Ok(value),
    });
    jinja.add_filter("$base", |value: Value| match value.as_str() {
        Some(text) => Value::from_safe_string(text.to_owned()),
        None => value,
    });
    jinja.add_filter("$repeating", repeating);
    jinja
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, problem.into())
}

/// Text as it is, and any other value as JSON.
fn print(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    let text = match value.kind() {
        ValueKind::Undefined => return Ok(()),
        ValueKind::String => value.clone(),
        _ => to_json(value).map_err(invalid)?.into(),
    };
    if !matches!(state.auto_escape(), AutoEscape::Custom(_)) {
        return minijinja::escape_formatter(out, state, &text);
    }
    let encoded = match text.as_str().unwrap_or_default() {
        safe if text.is_safe() => safe.to_owned(),
        dots @ ("." | "..") => return Err(invalid(format!("{dots:?} cannot be put into a URL"))),
        // A colon stays, for a host with its port.
        _ => (filters::urlencode(&text)?.replace('/', "%2F")).replace("%3A", ":"),
    };
    Ok(out.write_str(&encoded)?)
}

fn check_time(state: &mut State) -> Result<(), Error> {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    let now = Duration::try_from(now).unwrap_or_default();
    let allowed = CPU_PER_FUEL * state.env().fuel().unwrap_or(0) as u32;
    match now - *state.get_or_insert_extension(now) > allowed {
        true => Err(ErrorKind::OutOfFuel.into()),
        false => Ok(()),
    }
}

/// Charges `times` over for all that is in a list or a map.
fn weigh(state: &State, value: &Value, times: usize) -> Result<(), Error> {
    fn add(value: &Value, depth: usize, bytes: &mut usize, limit: usize) -> Result<(), Error> {
        *bytes += BYTES_PER_VALUE + value.as_str().map_or(0, str::len);
        if *bytes > limit {
            return Err(ErrorKind::OutOfFuel.into());
        }
        if depth > TEMPLATE_DEPTH {
            return Err(invalid(format!(
                "a value is nested more than {TEMPLATE_DEPTH} deep"
            )));
        }
        let kind = value.kind();
        if matches!(kind, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
            for item in value.try_iter()? {
                add(&item, depth + 1, bytes, limit)?;
                if kind == ValueKind::Map {
                    add(&value.get_item(&item)?, depth + 1, bytes, limit)?;
                }
            }
        }
        Ok(())
    }
    if value.as_object().is_none() && times == 1 {
        return Ok(());
    }
    let (mut bytes, left) = (0, state.fuel_levels().map_or(0, |(_, left)| left as usize));
    add(value, 0, &mut bytes, left * BYTES_PER_FUEL / times)?;
    state.consume_fuel((bytes * times / BYTES_PER_FUEL) as u64)
}

/// Applies one of [`REPEATING`], whose name is the last argument.
fn repeating(state: &mut State, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments: Vec<Value> = arguments.0.into_iter().map(Value::from).collect();
    let [list, rest @ .., name] = &arguments[..] else {
        return Err(ErrorKind::MissingArgument.into());
    };
    let name = name.as_str().unwrap_or_default();
    let inner = rest.first().and_then(Value::as_str).unwrap_or_default();
    let is_large = || !to_json(&rest.into()).is_ok_and(|json| json.len() <= REPEATED_BYTES);
    if name == "map" && REPEATING.iter().any(|name| inner.contains(name)) && is_large() {
        return Err(invalid(format!(
            "map cannot apply {inner:.40} with so large an argument"
        )));
    }
    let length = list
        .len()
        .unwrap_or_else(|| list.try_iter().map_or(0, Iterator::count));
    for argument in rest {
        weigh(state, argument, length.max(1))?;
    }
    state.apply_filter(name, &arguments[..arguments.len() - 1])
}

/// Bounds the depth of the syntax tree, which the compiler recurses over. It also writes each
/// `a * b` as `a * __one * b`, since the compiler works out constants with no fuel at all.
pub fn prepare(source: &str, form: Form) -> Result<String, String> {
    let (mut prepared, mut copied, mut in_tag) = (String::new(), 0, 0);
    for (count, token) in
        machinery::tokenize(source, form == Form::Expression, syntax()).enumerate()
    {
        let (token, span) = token.map_err(describe)?;
        in_tag += 1;
        if count == TEMPLATE_TOKENS || in_tag > TAG_TOKENS {
            return Err(format!(
                "it is too long: a template can have {TEMPLATE_TOKENS} tokens, and each of its tags {TAG_TOKENS}"
            ));
        }
        match token {
            Token::VariableEnd | Token::BlockEnd => in_tag = 0,
            Token::Mul => {
                let end = span.end_offset as usize;
                prepared.extend([&source[copied..end], " ", ONE, " *"]);
                copied = end;
            }
            _ => {}
        }
    }
    Ok(prepared + &source[copied..])
}

/// Where an instruction may jump to.
pub fn target<'a>(instruction: &'a mut Instruction<'_>) -> Option<&'a mut u32> {
    match instruction {
        Instruction::Iterate(to)
        | Instruction::Jump(to)
        | Instruction::JumpIfFalse(to)
        | Instruction::JumpIfFalseOrPop(to)
        | Instruction::JumpIfTrueOrPop(to) => Some(to),
        _ => None,
    }
}

/// Adds the checks, and refuses any instruction that is not known to be bounded by them.
pub fn guard(code: &[Instruction<'static>], form: Form) -> Result<Instructions<'static>, String> {
    use Instruction as I;
    let filter = |name| I::ApplyFilter(name, Some(1), !0);
    let known = |what: &str, name: &str, names: &str| match names.split(' ').any(|it| it == name) {
        true => Ok(()),
        false => Err(format!(
            "there is no {what} {name}; {}",
            suggestion(name, names.split(' '))
        )),
    };
    let (mut guarded, mut moved, mut has_printed) = (Vec::new(), Vec::new(), false);
    for instruction in code {
        moved.push(guarded.len() as u32);
        let it = instruction.clone();
        match *instruction {
            I::ApplyFilter(name, Some(count), _) if REPEATING.contains(&name) => guarded.extend([
                I::LoadConst(name.into()),
                I::ApplyFilter("$repeating", Some(count + 1), !0),
                filter("$weigh"),
            ]),
            // These give a part of what they are given.
            I::ApplyFilter("attr" | "d" | "default" | "first", Some(_), _) => guarded.push(it),
            I::ApplyFilter(name, Some(_), _) => {
                known("filter", name, FILTERS)?;
                guarded.extend([it, filter("$weigh")]);
            }
            I::PerformTest(name, Some(count), _) => {
                known("test", name, TESTS)?;
                guarded.extend(
                    (count > 1)
                        .then(|| filter("$weigh"))
                        .into_iter()
                        .chain([it]),
                );
            }
            I::CallFunction(name, Some(_)) => {
                known("function", name, FUNCTIONS)?;
                guarded.extend([it, filter("$weigh")]);
            }
            I::CallMethod(name, _) => {
                return Err(format!(
                    "values have no methods such as .{name}(); use a filter, as in `value | upper`"
                ));
            }
            I::Mul => guarded.extend([it, filter("$product")]),
            I::BuildList(_) | I::BuildTuple(_) | I::BuildMap(_) | I::Add | I::Slice => {
                guarded.extend([it, filter("$weigh")]);
            }
            // These walk no more than the operand that is on top.
            I::Eq | I::Ne | I::Gt | I::Gte | I::Lt | I::Lte | I::In | I::CompareAndPreserve(_) => {
                guarded.extend([filter("$weigh"), it]);
            }
            I::Emit | I::EmitRaw(_) => {
                // What a URL starts with is its base, and no part of a path.
                if form == Form::Url && !has_printed && matches!(it, I::Emit) {
                    guarded.push(filter("$base"));
                }
                has_printed = true;
                guarded.push(it);
            }
            I::StoreLocal(_)
            | I::Lookup(_)
            | I::GetAttr(_)
            | I::GetItem
            | I::LoadConst(_)
            | I::BuildKwargs(_)
            | I::UnpackList(_)
            | I::Sub
            | I::Div
            | I::IntDiv
            | I::Rem
            | I::Pow
            | I::Neg
            | I::Not
            | I::StringConcat
            | I::PushLoop(0 | 1)
            | I::PushWith
            | I::Iterate(_)
            | I::PushDidNotIterate
            | I::PopFrame
            | I::PopLoopFrame
            | I::Jump(_)
            | I::JumpIfFalse(_)
            | I::JumpIfFalseOrPop(_)
            | I::JumpIfTrueOrPop(_)
            | I::BeginCapture(_)
            | I::EndCapture
            | I::DupTop
            | I::DiscardTop
            | I::Swap => guarded.push(it),
            _ => {
                return Err(
                    "a template can use the statements if, for, set, with and filter, \
                    with no recursion and no unpacked arguments"
                        .to_owned(),
                );
            }
        }
    }
    moved.push(guarded.len() as u32);
    let mut instructions = Instructions::new("", "");
    for mut instruction in guarded {
        if let Some(to) = target(&mut instruction) {
            *to = moved[*to as usize];
        }
        instructions.add(instruction);
    }
    Ok(instructions)
}
