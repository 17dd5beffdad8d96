//! The grants that a file plainly needs, as far as its names and hosts are written out.

use super::tree::{Arg, Is, Kind, Step};
use crate::{Grants, HostPattern, NamePattern, SecretHeader};

/// Those that it `declares`, and then the others.
pub fn asks(root: &Arg, mut declares: Grants) -> Grants {
    let mut needs = Grants::default();
    needs.secrets.extend(secrets(root));
    root.visit_steps(&mut |step| add(step, &mut needs));
    let more = needs.beyond(&declares);
    extend(&mut declares.http, more.http);
    extend(&mut declares.secrets, more.secrets);
    extend(&mut declares.secret_headers, more.secret_headers);
    extend(&mut declares.variables, more.variables);
    extend(&mut declares.start, more.start);
    Grants {
        mail: declares.mail || more.mail,
        ..declares
    }
}

fn extend<T: ToString>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.sort_by_cached_key(T::to_string);
    more.dedup_by_key(|it| it.to_string());
    list.extend(more);
}

fn add(step: &Step, needs: &mut Grants) {
    let main = step.main();
    match step.kind {
        Kind::Run | Kind::Start => needs.start.extend(pattern(main)),
        Kind::Mail => needs.mail = true,
        Kind::GetVariable => needs.variables.extend(pattern(main)),
        Kind::SetVariable => needs.variables.extend(main.get("name").and_then(pattern)),
        Kind::Http => {
            let host = main.get("url").and_then(host);
            for (key, arg) in main.entries() {
                let sent = |secret| {
                    Some(SecretHeader {
                        secret,
                        host: host.clone()?,
                    })
                };
                match &key[..] {
                    "headers" => needs
                        .secret_headers
                        .extend(secrets(arg).into_iter().filter_map(sent)),
                    _ => needs.secrets.extend(secrets(arg)),
                }
            }
            needs.http.extend(host);
        }
        _ => needs.variables.extend(
            step.waits()
                .iter()
                .filter_map(|wait| pattern(wait.get("variable")?)),
        ),
    }
    for (_, arg) in step
        .args
        .entries()
        .iter()
        .skip(usize::from(step.kind == Kind::Http))
    {
        needs.secrets.extend(secrets(arg));
    }
}

fn secrets(arg: &Arg) -> Vec<NamePattern> {
    let mut names = Vec::new();
    arg.visit(&mut |arg| {
        if let Is::Template(template, _) = &arg.is {
            let paths = template.reads.iter().filter(|path| path[0] == "secrets");
            names.extend(paths.filter_map(|path| path.get(1)?.parse::<NamePattern>().ok()));
        }
    });
    names
}

/// A template's text up to its first tag.
fn start_of(arg: &Arg) -> Option<String> {
    let Is::Template(template, _) = &arg.is else {
        return None;
    };
    template
        .written()
        .split('{')
        .next()
        .filter(|start| !start.is_empty())
        .map(str::to_owned)
}

fn pattern(arg: &Arg) -> Option<NamePattern> {
    let written = arg.text().map(str::to_owned);
    written.or_else(|| Some(start_of(arg)? + "*"))?.parse().ok()
}

fn host(url: &Arg) -> Option<HostPattern> {
    let is_past_host = |start: &String| {
        start
            .split_once("://")
            .is_some_and(|(_, rest)| rest.contains(['/', '?']))
    };
    let written = url
        .text()
        .map(str::to_owned)
        .or_else(|| start_of(url).filter(is_past_host))?;
    written.parse().ok().map(|url| HostPattern::of(&url))
}
