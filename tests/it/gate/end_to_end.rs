//! The gate inside the real Cline CLI, judged by the requests that a mock provider receives.
//! These need npm, so they run on request: `cargo test --test it gate::end_to_end -- --ignored`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::mock_provider::{MockProvider, Reply};
use super::*;

const VERSION: &str = "3.0.76";

/// Installed once, below `target/`.
static CLINE: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cline-{VERSION}"));
    let done = prefix.join("installed");
    if !done.exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"]).arg(&prefix);
        Run::of(npm.arg(format!("cline@{VERSION}"))).success();
        fs::write(done, "").unwrap();
    }
    prefix.join("node_modules/.bin/cline")
});

struct Trial {
    world: World,
    provider: MockProvider,
    variables: Vec<(&'static str, &'static str)>,
}

impl Trial {
    /// The limit is 2,500 tokens, so the third request crosses it.
    fn new(period: &str, kind: &str, script: fn(usize) -> Reply) -> Self {
        let world = budgeted(&[&format!("period = '{period}'\ntokens = 2500\nwarn_at = 0.5")]);
        let provider = MockProvider::start(script);
        let name = "openai-compatible";
        let settings =
            json!({"provider": name, "model": "house-model", "apiKey": "unused", "baseUrl": provider.url});
        let entry =
            json!({"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"});
        let providers = json!({"version": 1, "lastUsedProvider": name, "providers": {name: entry}});
        world.write(".cline/data/settings/providers.json", providers.to_string());
        world.write("shop/price.py", "TAX = 0.2\n");
        world.stdout(&["hook", "install", "--kind", kind]);
        Self { world, provider, variables: Vec::new() }
    }

    /// What the user sees of a run. It stays out of Cline's hub, which would outlive the test.
    fn cline(&self, flags: &[&str]) -> String {
        let mut command = Command::new(&*CLINE);
        command
            .args(flags)
            .arg("Update the prices")
            .current_dir(self.world.home().join("shop"))
            .stdin(Stdio::null());
        command.env_clear().env("HOME", self.world.home()).env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([
            ("CLINE_SESSION_BACKEND_MODE", "local"),
            ("CLINE_NO_AUTO_UPDATE", "1"),
            ("DO_NOT_TRACK", "1"),
            // On a busy machine Cline can give up compiling a plugin, and run without it.
            ("CLINE_PLUGIN_IMPORT_TIMEOUT_MS", "120000"),
        ]);
        command.env("TMPDIR", self.world.path("tmp/any").parent().unwrap());
        let run = Run::of(command.envs(self.variables.iter().copied()));
        run.stdout + &run.stderr
    }

    #[track_caller]
    fn assert_run(&self, flags: &[&str], requests_so_far: usize, words: &[&str]) -> String {
        let shown = self.cline(flags);
        assert_eq!(self.provider.requests(), requests_so_far, "{shown}");
        words.iter().for_each(|words| assert!(shown.contains(words), "{words:?} is not in {shown}"));
        shown
    }
}

fn read(number: usize) -> Reply {
    Reply::Call("read_files", json!({"files": [{"path": format!("file-{number}.py")}]}))
}

fn submit() -> Reply {
    Reply::Call("submit_and_exit", json!({"summary": "The prices are updated.", "verified": true}))
}

#[test]
#[ignore = "installs Cline from npm"]
fn a_run_under_budget_is_untouched() {
    let trial = Trial::new("turn", "plugin", |number| if number == 1 { read(1) } else { submit() });
    let shown = trial.assert_run(&[], 2, &["Submission recorded"]);
    assert!(!shown.contains("tokledger"), "{shown}");
}

#[test]
#[ignore = "installs Cline from npm"]
fn a_run_stops_after_the_request_that_crosses_the_limit_and_goes_on_after_allow() {
    let trial = Trial::new("total", "plugin", |number| if number < 5 { read(number) } else { submit() });
    trial.assert_run(
        &[],
        3,
        &["used 2,000 tokens, of 2,500", "500 tokens over its limit", "tokledger hook allow"],
    );
    trial.assert_run(&[], 3, &["over its limit"]);
    trial.world.stdout(&["hook", "allow"]);
    trial.assert_run(&[], 5, &["Submission recorded"]);
}

#[test]
#[ignore = "installs Cline from npm"]
fn the_loop_of_reminders_is_stopped() {
    Trial::new("turn", "plugin", |_| Reply::Text).assert_run(&[], 3, &["its last 3 replies called no tool"]);
}

#[test]
#[ignore = "installs Cline from npm"]
fn a_subagent_is_stopped_and_so_is_its_lead() {
    let trial = Trial::new("turn", "plugin", |number| match number {
        1 => Reply::Call("spawn_agent", json!({"systemPrompt": "You read files.", "task": "Read them all"})),
        _ => read(number),
    });
    let shown = trial.assert_run(&["--act"], 3, &["spawn_agent", "used 3,000 tokens"]);
    assert_eq!(shown.matches("tokledger stopped").count(), 1, "{shown}");
}

#[test]
#[ignore = "installs Cline from npm"]
fn a_teammates_loop_is_stopped_and_named() {
    let trial = Trial::new("turn", "plugin", |number| match number {
        1 => {
            Reply::Call("team_spawn_teammate", json!({"agentId": "reader", "rolePrompt": "You read files."}))
        }
        2 => Reply::Call("team_run_task", json!({"agentId": "reader", "task": "Read them all"})),
        _ => read(0),
    });
    trial.world.config("[[budgets]]\nperiod = 'turn'\ntokens = 4500");
    trial.assert_run(&["--act"], 5, &["used 5,000 tokens", "its last 3 replies made the same tool calls"]);
}

#[test]
#[ignore = "installs Cline from npm"]
fn where_standard_error_is_a_log_a_warning_is_shown_when_the_run_ends() {
    let mut trial = Trial::new("turn", "plugin", |number| if number < 3 { read(number) } else { submit() });
    // As the hub sets it.
    trial.variables.push(("CLINE_NO_INTERACTIVE", "1"));
    trial.assert_run(
        &[],
        3,
        &["Submission recorded", "afterRun failed: tokledger: The turn budget has used 2,000"],
    );
}

#[test]
#[ignore = "installs Cline from npm"]
fn the_file_hook_stops_a_run_at_its_next_tool() {
    let trial = Trial::new("turn", "file", read);
    trial.assert_run(&[], 3, &["abort"]);
    assert!(trial.world.stdout(&["hook", "status"]).contains("Stopped last"));
}

#[test]
#[ignore = "installs Cline from npm"]
fn a_wrong_config_or_a_missing_binary_breaks_no_run() {
    let trial = Trial::new("turn", "plugin", |number| if number % 7 == 0 { submit() } else { read(number) });
    trial.world.config("budgets = 1");
    trial.assert_run(&[], 7, &["tokledger cannot check budgets", "Submission recorded"]);

    let plugin = ".cline/plugins/tokledger.js";
    let text = fs::read_to_string(trial.world.path(plugin)).unwrap();
    trial.world.write(plugin, text.replace(env!("CARGO_BIN_EXE_tokledger"), "/nowhere/tokledger"));
    trial.assert_run(&[], 14, &["tokledger did not answer", "Submission recorded"]);
}
