//! Measures what parking costs, and prints it as Markdown. `docs/performance.md` gives the method.
//!
//! Arguments choose the parts whose names contain any of them: `code`, `small/python`, `rust`.

mod age;
mod code;
mod guests;
mod heap;
mod host;
mod measure;
mod plain;
mod small;
mod table;

use anyhow::Result;

use self::guests::Language;

fn main() -> Result<()> {
    // cargo passes `--bench`.
    let arguments = std::env::args().skip(1);
    let filters: Vec<_> = arguments.filter(|word| !word.starts_with('-')).collect();
    let chosen = |part: &str| filters.is_empty() || filters.iter().any(|word| part.contains(word));
    let languages = |part: &'static str| {
        let name = move |language: &Language| format!("{part}/{}", language.folder());
        Language::ALL.into_iter().filter(move |l| chosen(&name(l)))
    };
    table::header();
    languages("small").try_for_each(small::measure)?;
    if chosen("age") {
        age::measure()?;
    }
    languages("code").try_for_each(code::measure)?;
    if chosen("heap") {
        heap::measure()?;
    }
    Ok(())
}
