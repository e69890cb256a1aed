//! The binary, driven as a user would drive it. One test program, so that it links once.

mod agents;
mod budget;
mod fixtures;
mod support;
