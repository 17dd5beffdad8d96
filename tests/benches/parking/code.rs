//! What the rewrite costs, beside the plain component: to deploy, and to compute.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::guests::{self, Language};
use crate::host::Host;
use crate::measure::{minimum, timed};
use crate::plain::{self, Plain};
use crate::table::Figure::{self, Ratio, Time};
use crate::table::row;

const ROUNDS: usize = 15;

/// Each takes a tenth to a fifth of a second.
fn input(language: Language) -> Value {
    match language {
        Language::Rust => json!(120),
        Language::C => json!({"compute": 200}),
        Language::Go => json!({"compute": 50}),
        Language::Python => json!({"compute": 200}),
        Language::JavaScript => json!({"compute": 60}),
    }
}

pub fn measure(language: Language) -> Result<()> {
    let component = guests::compute(language)?;
    let (host, plain) = deploy(language, &component)?;
    let without_epochs = Plain::compile(&plain::engine(false)?, &component)?;

    let input = input(language);
    let expected = plain.output(&input)?;
    let cpu = |run: &dyn Fn() -> Result<String>| {
        let (output, spent) = timed(run)?;
        ensure!(
            output == expected,
            "{language} gave {output}, not {expected}"
        );
        Ok(spent.cpu)
    };
    let round = |_| {
        Ok([
            cpu(&|| plain.output(&input))?,
            cpu(&|| host.output(&input))?,
            cpu(&|| without_epochs.output(&input))?,
        ])
    };
    let rounds: Vec<[Duration; 3]> = (0..ROUNDS).map(round).collect::<Result<_>>()?;
    // Noise only adds time.
    let [plain, rewritten, without_epochs] =
        [0, 1, 2].map(|way| minimum(&rounds, |times| times[way]));
    let most = Ratio(if language == Language::Rust {
        1.05
    } else {
        1.25
    });
    let detail = format!(
        "{} to {}; {} to plain without epochs",
        Time(rewritten),
        Time(plain),
        Figure::ratio(rewritten, without_epochs)
    );
    row(
        language,
        "compute, to plain",
        Figure::ratio(rewritten, plain),
        Some(most),
        &detail,
    );
    Ok(())
}

fn deploy(language: Language, component: &[u8]) -> Result<(Host, Plain)> {
    let (plain, compile) = timed(|| Plain::compile(&plain::engine(true)?, component))?;
    let mut host = Host::new()?;
    let (_, deploy) = timed(|| host.deploy(component))?;
    let detail = format!(
        "{} to {}; {} in CPU time",
        Time(deploy.wall),
        Time(compile.wall),
        Figure::ratio(deploy.cpu, compile.cpu)
    );
    let ratio = Figure::ratio(deploy.wall, compile.wall);
    row(
        language,
        "first deploy, to plain compile",
        ratio,
        Some(Ratio(2.0)),
        &detail,
    );

    let mut host = host.restart()?;
    let (compiled, load) = timed(|| host.deploy(component))?;
    ensure!(!compiled, "{language} was compiled again after a restart");
    row(
        language,
        "load after a restart",
        Time(load.wall),
        None,
        "no recompile",
    );
    Ok((host, plain))
}
