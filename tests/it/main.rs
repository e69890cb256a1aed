//! The binary, driven as a user would drive it. One test program, so that it links once.

mod agents;
mod budget;
mod cline_store;
mod feed_lines;
mod fixtures;
mod gate;
mod ledgers;
mod options;
mod prices;
mod properties;
mod reports;
mod scan;
mod shell_help;
mod support;
