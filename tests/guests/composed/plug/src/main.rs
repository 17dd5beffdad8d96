//! What `wac plug` does. Usage: plug OUTER INNER OUTPUT

use std::error::Error;

use wac_graph::types::Package;
use wac_graph::{CompositionGraph, EncodeOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().collect();
    let mut graph = CompositionGraph::new();
    let mut register = |name, path| -> Result<_, Box<dyn Error>> {
        let package = Package::from_file(name, None, path, graph.types_mut())?;
        Ok(graph.register_package(package)?)
    };
    let (outer, inner) = (register("outer", &paths[1])?, register("inner", &paths[2])?);
    wac_graph::plug(&mut graph, vec![inner], outer)?;
    Ok(std::fs::write(
        &paths[3],
        graph.encode(EncodeOptions::default())?,
    )?)
}
