//! The commands and samples in the README and in `docs/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::harness::*;

struct Block {
    page: PathBuf,
    language: String,
    /// The text between the block before and this one.
    lead: String,
    text: String,
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(guests::source("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    docs.chain([guests::source("README.md")]).collect()
}

fn blocks_of(page: &Path) -> Vec<Block> {
    let text = fs::read_to_string(page).unwrap();
    let parts: Vec<_> = text.split("\n```").collect();
    let block = |pair: &[&str]| {
        let (language, text) = pair[1].split_once('\n').unwrap();
        Block {
            page: page.into(),
            language: language.into(),
            lead: pair[0].into(),
            text: format!("{text}\n"),
        }
    };
    parts.chunks_exact(2).map(block).collect()
}

fn blocks(language: &str) -> Vec<Block> {
    let all = pages().into_iter().flat_map(|page| blocks_of(&page));
    let found: Vec<_> = all.filter(|block| block.language == language).collect();
    assert!(!found.is_empty(), "no page has a block of {language}");
    found
}

/// In the host's folder, with `hibernal` on the path.
fn shell(host: &Host, line: &str) -> Output {
    let folder = Path::new(env!("CARGO_BIN_EXE_hibernal")).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(host.path(""));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("HIBERNAL_") && name != "HIBERNAL_CACHE")
    {
        bash.env_remove(name);
    }
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let output = (bash.env("PATH", path).env("HIBERNAL_DATA", host.data()))
        .env("CARGO_TARGET_DIR", guests::target_dir())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{line}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// Whether some line is the expected one, where `…` is any text and blanks are not counted.
fn shows(output: &Output, expected: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let fits = |line: &str| {
        let (line, expected) = (
            format!("^{}$", squeeze(line)),
            format!("^{}$", squeeze(expected)),
        );
        (expected.split('…'))
            .try_fold(&line[..], |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    };
    String::from_utf8_lossy(&output.stdout).lines().any(fits)
}

#[test]
fn each_transcript_goes_as_it_is_printed() {
    let mut commands = 0;
    for page in ["docs/tutorial.md", "docs/times.md"] {
        let (host, mut _server) = (Host::sqlite(), None);
        for block in blocks_of(&guests::source(page)) {
            if let Some((_, name)) = block.lead.trim_end().rsplit_once("Save this as `") {
                fs::write(host.path(name.trim_end_matches("`:")), &block.text).unwrap();
            }
            for step in block
                .text
                .split("$ ")
                .skip(1)
                .filter(|_| block.language == "console")
            {
                let (line, expected) = step.split_once('\n').unwrap();
                commands += 1;
                if line == "hibernal serve &" {
                    _server = Some(
                        host.hibernal(&["serve", "--listen", "127.0.0.1:0"])
                            .spawn()
                            .says("listening on"),
                    );
                    continue;
                }
                // A person looks later than this does, so a look may be repeated.
                let only_looks = ["runs list", "runs show"]
                    .iter()
                    .any(|it| line.contains(it));
                wait_until(&format!("{step} holds"), || {
                    let output = shell(&host, line);
                    let holds = expected.lines().all(|line| shows(&output, line));
                    assert!(holds || only_looks, "{step}{output:?}");
                    holds
                });
            }
        }
    }
    assert!(commands > 10);
}

/// These name hosts and files that do not exist, so they are parsed and not run.
#[test]
fn each_other_command_is_one_that_hibernal_takes() {
    let host = Host::sqlite();
    for block in blocks("sh").into_iter().chain(blocks("console")) {
        let text = block.text.replace("\\\n", " ");
        let lines = text.lines().map(|line| line.trim_start_matches("$ "));
        for line in lines.filter(|line| line.starts_with("hibernal ")) {
            let ends =
                [" #", " &", " |", " <", " >", ";"].map(|end| line.find(end).unwrap_or(line.len()));
            shell(
                &host,
                &format!("{} --help", &line[..ends.into_iter().min().unwrap()]),
            );
        }
    }
}

#[test]
fn each_manifest_deploys_and_each_file_of_the_mapping_passes_its_check() {
    let server = Server::sqlite();
    let manifests = blocks("toml")
        .into_iter()
        .filter(|block| !block.text.contains("[dependencies]"));
    for block in manifests {
        // With no grant, the poll among them is refused before it leaves.
        server
            .api("PUT", "workflows/sample")
            .body(guests::script_with(&block.text))
            .ok();
    }
    let page = guests::source("docs/migrating.md");
    let text = fs::read_to_string(&page).unwrap();
    let steps = text
        .split('`')
        .filter(|span| span.starts_with("- wait: "))
        .map(|step| format!("steps:\n{step}\n"));
    let files = blocks("yaml")
        .into_iter()
        .filter(|block| block.page == page)
        .map(|block| block.text);
    for file in steps.chain(files) {
        fs::write(server.host.path("sample.yaml"), file).unwrap();
        shell(&server.host, "hibernal check sample.yaml");
    }
}

in_each_language!(the_sample_of_a_language_parks_on_its_signal);

fn the_sample_of_a_language_parks_on_its_signal(language: &str) {
    let (fence, file, before, after) = match language {
        "rust" => (
            "rust",
            "src/lib.rs",
            "hibernal::step!(run);\nfn run(_: ()) -> Result<String, hibernal::Failure> {\n",
            "Ok(approver)\n}",
        ),
        "c" => (
            "c",
            "main.c",
            "#include <hibernal.h>\nchar *hibernal_step(const char *input) {\n",
            "return hibernal_format(\"1\");\n}",
        ),
        "go" => (
            "go",
            "main.go",
            "package main\nimport (\"hibernal\"; \"time\")\nfunc main() { hibernal.Run(run) }\nfunc run(any) (any, error) {\n",
            "return nil, nil\n}",
        ),
        "python" => (
            "python",
            "main.py",
            "import asyncio, hibernal\nasync def run(input):\n    ",
            "",
        ),
        _ => (
            "ts",
            "main.ts",
            "import { pause, signal } from 'hibernal';\nconst [url, fetch] = ['', (_) => new Promise(() => {})];\nexport async function run() {\n",
            "}",
        ),
    };
    let samples = blocks_of(&guests::source("docs/languages.md"));
    let sample = &samples
        .iter()
        .find(|block| block.language == fence)
        .unwrap()
        .text;
    // Go refuses a variable that is not used.
    let sample = sample.replace(
        "approval.Wait()\n",
        "approval.Wait()\nreturn outcome, err\n",
    );
    let template = format!("../../plugins/examples/hello-{language}");
    let component = guests::changed_plugin(&template, &format!("sample-{language}"), |folder| {
        fs::write(folder.join(file), format!("{before}{sample}{after}\n")).unwrap();
    });
    Host::sqlite()
        .run("sample", &component)
        .spawn()
        .says("signal approve")
        .kill();
}

#[test]
fn each_link_between_pages_leads_somewhere() {
    let anchor = |heading: &str| {
        let letters = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        letters.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split_once(')').unwrap().0);
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, part) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_part = |text: String| {
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == part)
            };
            if !(file.exists() && (part.is_empty() || fs::read_to_string(file).is_ok_and(has_part)))
            {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
