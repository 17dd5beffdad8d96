pub mod check;
pub mod plugin;
pub mod run;
pub mod runs;
pub mod signal;
pub mod tenant;
pub mod when;
