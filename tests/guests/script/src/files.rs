use std::fs::{self, File};
use std::io::{self, Write};

use hibernal::Error;
use serde_json::{Value, json};

use crate::{Operation, Performed, Script, number};

/// An error's code is its `ErrorKind`.
pub fn perform(_: &mut Script, it: Operation) -> Performed {
    attempt(it).map_err(|error| Error {
        code: format!("{:?}", error.kind()),
        message: error.to_string(),
    })
}

fn attempt(it: Operation) -> io::Result<Option<Value>> {
    let content = || it.option("text").unwrap_or_default();
    let open = || File::options().create(true).append(true).open(it.text());
    match it.name {
        "write" => fs::write(it.text(), content())?,
        "append" => open()?.write_all(content().as_bytes())?,
        "resize" => open()?.set_len(number(&it.options["bytes"]))?,
        "remove" => fs::remove_file(it.text())?,
        #[allow(deprecated, reason = "WASI's own is not yet stable")]
        "link" => fs::soft_link(it.option("to").expect("a target"), it.text())?,
        "create_files" => (0..it.number()).try_for_each(|name| fs::write(name.to_string(), ""))?,
        "read" => return Ok(Some(json!(fs::read_to_string(it.text())?))),
        "list" => {
            let name = |entry: io::Result<fs::DirEntry>| Ok(json!(entry?.file_name().to_str()));
            return fs::read_dir(it.text())?
                .map(name)
                .collect::<io::Result<_>>()
                .map(Some);
        }
        _ => return Ok(None),
    }
    Ok(Some(Value::Null))
}
