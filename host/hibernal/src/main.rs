//! The `hibernal` command.

mod commands;
mod options;
mod progress;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::commands::{check, plugin, run, runs, signal, tenant, when};

/// A workflow host. Steps are WebAssembly components that can wait for as long as they like.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a step to its end, with no server
    Run(run::Args),
    /// Make a plugin folder from a template
    New(plugin::NewArgs),
    /// Build a plugin folder, and print the component's path
    Build(plugin::BuildArgs),
    /// Say whether a component can be deployed, and what it asks for
    Check(check::Args),
    /// Look at runs
    #[command(subcommand)]
    Runs(runs::Command),
    /// Send a signal to one run
    Signal(signal::Args),
    /// Print when a wait would end
    When(when::Args),
    /// Settings of the tenant
    #[command(subcommand)]
    Tenant(tenant::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args).await,
        Command::New(args) => plugin::new(&args),
        Command::Build(args) => plugin::build(&args),
        Command::Check(args) => check::check(&args),
        Command::Runs(command) => runs::runs(command).await,
        Command::Signal(args) => signal::signal(args).await,
        Command::When(args) => when::when(&args),
        Command::Tenant(command) => tenant::tenant(command).await,
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    let reader_left = error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|e| e.kind() == std::io::ErrorKind::BrokenPipe);
    if !reader_left {
        let code = error
            .downcast_ref::<hibernal_engine::Error>()
            .map(|error| format!("[{}]", error.code));
        terminal::note(format_args!("error{}: {error:#}", code.unwrap_or_default()));
    }
    ExitCode::FAILURE
}
