mod abi;
mod composed;
mod generated;
mod harness;
mod limits;
mod memory;
mod refusals;
mod state;
