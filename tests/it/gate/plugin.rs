//! The installed plugin in Node, under a stand-in for Cline's terminal interface.

use std::process::Command;

use super::*;

/// Runs turns of that many 1,000-token replies, then any queued prompts, and prints what happened.
const HOST: &str = r#"
const { default: { setup, hooks } } = await import(process.argv[1]);
const [events, queue, messages] = [[], [], JSON.parse(process.argv[4])];
setup({}, { session: { sessionId: process.argv[2] }, emitEvent: (_, { prompt }) => queue.push(prompt) });
const call = (hook, context) => { try { return hook(context); } catch (error) { events.push(`notice ${error.message}`); } };
function run(text, replies) {
  messages.push({ id: "u", role: "user", createdAt: Date.now(), content: [{ type: "text", text: `<user_input>${text}` }] });
  const snapshot = { agentId: "lead", iteration: 1, messages };
  for (; snapshot.iteration <= replies && !call(hooks.beforeModel, { snapshot })?.stop; snapshot.iteration++) {
    const metrics = { inputTokens: 900, outputTokens: 100 };
    const assistantMessage = { id: `msg_${messages.length}`, role: "assistant", createdAt: Date.now(), content: [], metrics };
    call(hooks.afterModel, { snapshot, assistantMessage });
    messages.push(assistantMessage);
  }
  call(hooks.afterRun, { snapshot });
  events.push(`${snapshot.iteration - 1} requests for ${text}`);
}
for (const replies of JSON.parse(process.argv[3])) {
  run("work", replies);
  while (queue.length > 0) run(queue.shift(), 1);
}
console.log(JSON.stringify(events));
"#;

#[test]
#[ignore = "needs Node"]
fn every_warning_and_stop_of_an_interactive_session_is_shown_and_costs_no_request() {
    assert_all_is_shown(true, json!([]));
}

#[test]
#[ignore = "needs Node"]
fn a_resumed_session_is_interactive_whatever_its_manifest_says() {
    assert_all_is_shown(
        false,
        json!([{"id": "old", "role": "assistant", "createdAt": START, "content": []}]),
    );
}

fn assert_all_is_shown(is_interactive: bool, history: Value) {
    let world = budgeted(&["period = 'turn'\ntokens = 2500\nwarn_at = 0.5"]);
    let manifest = json!({"interactive": is_interactive});
    world.write(&format!(".cline/data/sessions/{SESSION}/{SESSION}.json"), manifest.to_string());
    world.stdout(&["hook", "install"]);
    world.write(".cline/plugins/package.json", r#"{"type": "module"}"#);
    let mut node = Command::new("node");
    node.args(["--input-type=module", "--eval", HOST]).arg(world.path(".cline/plugins/tokledger.js"));
    node.args([SESSION, "[3, 9]", &history.to_string()]);
    node.env_clear().env("HOME", world.home()).env("PATH", std::env::var_os("PATH").unwrap());

    let events = Run::of(&mut node).json();
    let expected = [
        "notice tokledger: The turn budget has used 2,000 tokens",
        "3 requests for work",
        "3 requests for work",
        "0 requests for tokledger: The turn budget has used 2,000 tokens",
        "0 requests for tokledger stopped this run. The turn budget has used 3,000 tokens",
    ];
    assert_eq!(events.as_array().unwrap().len(), expected.len(), "{events}");
    expected.iter().enumerate().for_each(|(index, words)| assert_says(&events[index], words));
    assert_says(&events[4], "tokledger hook allow");
}
