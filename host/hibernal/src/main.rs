//! The `hibernal` command.

mod api;
mod client;
mod commands;
mod console;
mod mcp;
mod monitoring;
mod oci;
mod options;
mod progress;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use hibernal_engine::Compiler;

use self::commands::{
    access, backup, check, key, plugin, run, runs, send, serve, start, tenant, test, when,
    workflows,
};

/// A workflow host. Steps are WebAssembly components that can wait for as long as they like.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a workflow file or a step to its end, with no server
    Run(run::Args),
    /// Make a plugin folder from a template
    New(plugin::NewArgs),
    /// Build a plugin folder, and print the component's path
    Build(plugin::BuildArgs),
    /// Say whether a workflow file or a component can be deployed, and what it asks for
    Check(check::Args),
    /// Play scenarios against a workflow file or a component, with time skipped and nothing sent
    Test(test::Args),
    /// Print the JSON Schema of workflow files, for editors
    Schema(test::SchemaArgs),
    /// Serve the API, and advance every run
    Serve(serve::Args),
    /// Make a workflow file or a component the version of a workflow that new runs start on
    Deploy(workflows::DeployArgs),
    /// Start a run of a deployed workflow
    Start(start::Args),
    /// Look at runs, and wake, cancel, halt or retry them
    Runs(runs::Args),
    /// Look at workflows, and pause, disable, roll back or delete them
    Workflows(workflows::Args),
    /// Send a signal to one run
    Signal(send::SignalArgs),
    /// Publish an event, and print what it did
    Event(send::EventArgs),
    /// Report what became of a message that a run sent
    Receipt(send::ReceiptArgs),
    /// State that runs share
    Variable(tenant::Args<tenant::VariableCommand>),
    /// Credentials for runs, links and webhooks
    Secret(tenant::Args<tenant::SecretCommand>),
    /// Write every run, workflow and setting, and the key, to one file, even while serving
    Backup(backup::BackupArgs),
    /// Fill an empty database, SQLite or PostgreSQL, from a backup
    Restore(backup::RestoreArgs),
    /// Tenants, and their zones and quotas
    Tenant(tenant::Args<access::TenantCommand>),
    /// API tokens, and their roles
    Token(tenant::Args<access::TokenCommand>),
    /// Print who deployed, granted, cancelled and decided what
    Audit(access::AuditArgs),
    /// Let an assistant look at and steer runs, by the Model Context Protocol
    Mcp(mcp::Args),
    /// Rotate the key that encrypts secrets and snapshots
    Key(key::Args),
    #[command(name = Compiler::COMMAND, hide = true)]
    CompileChild { job: String },
    /// Print when a wait would end
    When(when::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args).await,
        Command::New(args) => plugin::new(&args),
        Command::Build(args) => plugin::build(&args),
        Command::Check(args) => check::check(&args).await,
        Command::Test(args) => test::test(args).await,
        Command::Schema(args) => test::schema(&args),
        Command::Serve(args) => serve::serve(args).await,
        Command::Deploy(args) => workflows::deploy(args).await,
        Command::Start(args) => start::start(args).await,
        Command::Runs(args) => runs::runs(args).await,
        Command::Workflows(args) => workflows::workflows(args).await,
        Command::Signal(args) => send::signal(args).await,
        Command::Event(args) => send::event(args).await,
        Command::Receipt(args) => send::receipt(args).await,
        Command::Variable(args) => tenant::variable(args).await,
        Command::Secret(args) => tenant::secret(args).await,
        Command::Backup(args) => backup::backup(args).await,
        Command::Restore(args) => backup::restore(args).await,
        Command::Tenant(args) => access::tenant(args).await,
        Command::Token(args) => access::token(args).await,
        Command::Audit(args) => access::audit(args).await,
        Command::Mcp(args) => mcp::mcp(args).await,
        Command::Key(args) => key::key(args).await,
        Command::CompileChild { job } => Compiler::serve(&job),
        Command::When(args) => when::when(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hibernal", &mut script);
            terminal::output(&script).map_err(Into::into)
        }
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    let reader_left = error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|e| e.kind() == std::io::ErrorKind::BrokenPipe);
    if !reader_left {
        terminal::note(terminal::describe(&error));
    }
    ExitCode::FAILURE
}
