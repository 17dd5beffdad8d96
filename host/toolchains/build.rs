//! rust-embed notices a changed file, but not a new one.

fn main() {
    println!("cargo::rerun-if-changed=assets/wit");
    println!("cargo::rerun-if-changed=assets/plugins/sdk");
}
