//! The `tokledger` command.

// A scan frees on one thread what another has allocated, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tokledger::cli::run()
}
