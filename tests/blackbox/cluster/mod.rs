//! Several nodes on one PostgreSQL database.

mod chaos;
mod clock;
mod connection;
mod nodes;
