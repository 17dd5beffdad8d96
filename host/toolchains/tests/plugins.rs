//! Makes and builds plugins in C, whose compiler is the quickest. The black-box tests run all five.

use std::cell::Cell;
use std::path::Path;
use std::{fs, thread};

use hibernal_toolchains::{Language, build, new};
use tempfile::tempdir;

fn compiles(dir: &Path) -> bool {
    let compiled = Cell::new(false);
    let notice = |step: &str| compiled.set(compiled.get() || step.starts_with("Compiling"));
    build(dir, &notice).unwrap();
    compiled.get()
}

fn build_error(dir: &Path) -> String {
    format!("{:#}", build(dir, &|_| ()).unwrap_err())
}

#[test]
fn languages_are_read_by_any_of_their_names() {
    for language in Language::ALL {
        let shouted = language.to_string().to_uppercase();
        assert_eq!(shouted.parse::<Language>().unwrap(), language);
    }
    assert_eq!("TypeScript".parse::<Language>().unwrap(), Language::Js);
    let error = "cobol".parse::<Language>().unwrap_err();
    assert!(error.to_string().contains("rust, python, js, go or c"));
}

#[test]
fn a_new_plugin_is_named_after_its_folder() {
    let names = [
        ("My Orders", "my-orders"),
        ("2fa", "step-2fa"),
        ("hibernal", "step-hibernal"),
    ];
    for language in Language::ALL {
        let parent = tempdir().unwrap();
        for (folder, name) in names {
            let dir = parent.path().join(folder);
            new(language, &dir).unwrap();
            let manifest = fs::read_to_string(dir.join("hibernal.toml")).unwrap();
            assert!(
                manifest.starts_with(&format!("name = \"{name}\"\n")),
                "{manifest}"
            );
            assert!(!dir.join(".hibernal").exists());
        }
    }
}

#[test]
fn new_writes_nothing_if_a_file_is_in_the_way() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("main.py"), "mine").unwrap();
    let error = new(Language::Python, dir.path()).unwrap_err();
    assert!(error.to_string().ends_with("main.py already exists"));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn only_a_change_compiles_again() {
    let dir = tempdir().unwrap();
    let dir = dir.path();
    new(Language::C, dir).unwrap();
    assert!(compiles(dir));
    assert!(!compiles(dir));

    let manifest = "deadline = \"1d\"";
    fs::write(dir.join("hibernal.toml"), manifest).unwrap();
    assert!(compiles(dir));
    let component = fs::read(build(dir, &|_| ()).unwrap()).unwrap();
    assert!(component.ends_with(format!("hibernal:manifest{manifest}").as_bytes()));
}

#[test]
fn builds_at_once_compile_once() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("main.c"), "int main(void) { return 0; }").unwrap();
    let compiled = thread::scope(|scope| {
        let builds = [(); 3].map(|()| scope.spawn(|| compiles(dir.path())));
        builds.map(|build| build.join().unwrap())
    });
    assert_eq!(compiled.iter().filter(|&&compiled| compiled).count(), 1);
}

#[test]
fn errors_name_their_cause() {
    let dir = tempdir().unwrap();
    assert!(build_error(dir.path()).contains("is not a plugin"));
    fs::write(
        dir.path().join("main.c"),
        "int main(void) { return missing; }",
    )
    .unwrap();
    let error = build_error(dir.path());
    assert!(
        error.contains("main.c:1:25: error: use of undeclared identifier 'missing'"),
        "{error}"
    );
}
