//! Tests of the `hibernal` binary, used as a person would use it. `tests/run` runs them.

mod harness;

mod bad_components;
mod cluster;
mod conformance;
mod crashes;
mod files;
mod http;
mod large_heap;
mod libraries;
mod manual;
mod one_node;
mod ordinary_programs;
mod payloads;
mod runs;
mod scratch;
mod server;
mod signals;
mod stack_in_memory;
mod storage;
mod templates;
mod tenants;
mod time;
mod versions;
