//! Measures servers' latencies and their idle cost, and prints them as Markdown. Arguments pick
//! the measures by name. `docs/performance.md` gives the method.

#[expect(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "the tests use the rest"
)]
#[path = "../../blackbox/harness/mod.rs"]
mod harness;

mod cluster;
mod fairness;
mod measure;
mod waits;

fn main() {
    let names = Vec::from_iter(std::env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let measures: [(&str, fn()); 6] = [
        ("events", waits::events),
        ("timers", waits::timers),
        ("idle", waits::idle),
        ("fairness", fairness::beside_a_spinning_tenant),
        ("across", cluster::wake_across_nodes),
        ("takeover", cluster::takeover),
    ];
    println!("| Measure | Figure | Target | Detail |\n|---|--:|---|---|");
    for (name, measure) in measures {
        if names.is_empty() || names.iter().any(|picked| picked == name) {
            measure();
        }
    }
}
