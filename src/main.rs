//! The `tokledger` command.

fn main() -> std::process::ExitCode {
    tokledger::cli::run()
}
