//! A guest sees none of the machine's environment, and no terminal.

use anyhow::Result;
use hibernal_snapshot::Linker;
use hibernal_snapshot::abi::Own;

use super::never_given;
use super::streams::{InputStream, OutputStream};
use crate::guest::{Host, Stop};

never_given!(TerminalInput "terminal-input", TerminalOutput "terminal-output");

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:cli/environment@0.2")
        .func("get-environment", |host: &mut Host| {
            let run = host.context.stored.run.id.to_string();
            Ok(vec![
                ("HIBERNAL_RUN".to_owned(), run),
                ("PWD".into(), "/".into()),
                ("TMPDIR".into(), "/".into()),
            ])
        })
        .func("get-arguments", |host: &mut Host| {
            Ok(vec![host.context.run.workflow.to_string()])
        })
        .func("initial-cwd", |_: &mut Host| Ok(Some("/".to_owned())));
    linker
        .interface("wasi:cli/exit@0.2")
        .func("exit", |host: &mut Host, status: Result<(), ()>| {
            exit(host, status.is_err().into())
        })
        .func("exit-with-code", exit);
    linker
        .interface("wasi:cli/stdin@0.2")
        .func("get-stdin", |host: &mut Host| host.add(InputStream::Stdin));
    linker
        .interface("wasi:cli/stdout@0.2")
        .func("get-stdout", |host: &mut Host| {
            host.add(OutputStream::Stdout)
        });
    linker
        .interface("wasi:cli/stderr@0.2")
        .func("get-stderr", |host: &mut Host| {
            host.add(OutputStream::Stderr)
        });
    linker.interface("wasi:cli/terminal-input@0.2");
    linker.interface("wasi:cli/terminal-output@0.2");
    linker
        .interface("wasi:cli/terminal-stdin@0.2")
        .func("get-terminal-stdin", none::<TerminalInput>);
    linker
        .interface("wasi:cli/terminal-stdout@0.2")
        .func("get-terminal-stdout", none::<TerminalOutput>);
    linker
        .interface("wasi:cli/terminal-stderr@0.2")
        .func("get-terminal-stderr", none::<TerminalOutput>);
}

fn exit(_: &mut Host, status: u8) -> Result<()> {
    Err(Stop::Exit(status).into())
}

fn none<R>(_: &mut Host) -> Result<Option<Own<R>>> {
    Ok(None)
}
