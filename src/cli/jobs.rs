//! The commands in `--help`, grouped by job.

use std::fmt::Write;

use clap::Command;

const JOBS: [(&str, &[&str]); 8] = [
    ("See what was spent", &["monthly", "weekly", "daily", "session", "turns", "explain", "export"]),
    ("Find what to change", &["waste", "edits", "compare"]),
    ("Stay within limits", &["limits", "blocks", "plans", "budget", "statusline"]),
    ("Work inside an agent", &["hook", "connect", "mcp"]),
    ("Close the month", &["bills", "reconcile", "machines", "close"]),
    ("Add up several machines", &["backup", "merge", "push", "pull"]),
    ("Keep the ledger right", &["scan", "sources", "prices", "forget", "fixture"]),
    ("Set up", &["timer", "completions", "man"]),
];

/// clap has headings for flags, but none for commands. So its own list is hidden, and ours put in its place.
pub(super) fn group_help(program: Command) -> Command {
    let (heading, literal) = (*program.get_styles().get_header(), *program.get_styles().get_literal());
    let mut list = String::new();
    for (job, names) in JOBS {
        let _ = writeln!(list, "{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(list, "  {literal}{:<12}{literal:#} {about}", command.get_name());
        }
        list.push('\n');
    }
    let head = "{about-with-newline}\n{usage-heading} {usage}";
    program
        .mut_subcommands(|command| command.hide(true))
        .override_usage("tokledger [OPTIONS] [COMMAND]")
        .help_template(format!("{head}\n\n{list}{{all-args}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_one_job() {
        let program = crate::cli::Cli::command();
        let mut commands: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
        let mut listed = JOBS.map(|(_, names)| names).concat();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
