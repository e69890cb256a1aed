//! What the first release left on disk, made with a build of `ecdd894`.

use super::*;

#[test]
fn its_unstored_replies_and_its_grant_still_count() {
    // It had stopped a session at three replies, and was then allowed 5,500 tokens for the day.
    let world = budgeted(&["period = 'day'\ntokens = 2500"]);
    let folder = world.ledger().with_added_extension("gate");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("state.json"), include_str!("first_release/state.json")).unwrap();

    let replies = [reply(11), reply(12), reply(13)];
    assert_eq!(ask(&world, &request("next", &replies[..2])), json!({}));
    let answer = ask(&world, &request("next", &replies));
    assert_says(&answer["say"], "used 6,000 tokens, which is 500 tokens over its raised limit");
}

#[cfg(unix)]
#[test]
fn its_file_hook_is_known_as_ours_and_replaced_in_place() {
    let world = budgeted(&[]);
    let hook = world.write(".cline/hooks/PreToolUse.sh", include_str!("first_release/PreToolUse.txt"));
    let status: Value = serde_json::from_str(&run(&world, &["hook", "status", "--json"]).stdout).unwrap();
    crate::support::assert_has(&status["hooks"], json!([{"kind": "file", "edited": false}]));

    run(&world, &["hook", "install", "--kind", "file"]).success();
    assert!(!fs::read_to_string(&hook).unwrap().contains("/opt/tokledger"));
    assert_eq!(fs::read_dir(hook.parent().unwrap()).unwrap().count(), 1);
}
