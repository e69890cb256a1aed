use std::process::{Command, Stdio};
use std::thread;

use tokledger_adapters::Usage;

use super::*;

const NEXT: [&str; 2] = [MIGRATIONS[0], "ALTER TABLE settings ADD COLUMN note TEXT"];

fn setting(database: &Connection) -> String {
    database.query_row("SELECT value FROM settings", [], |row| row.get(0)).unwrap()
}

fn first_version(path: &Path) {
    claim_file(path).unwrap();
    let database = open_writable(path, DEFAULT_PATIENCE, &NEXT[..1]).unwrap();
    database.execute("INSERT INTO settings VALUES ('name', 'kept')", []).unwrap();
}

#[test]
fn an_older_ledger_is_backed_up_and_then_migrated() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    first_version(&path);

    let migrated = open_writable(&path, DEFAULT_PATIENCE, &NEXT).unwrap();
    let backup = Connection::open(folder.path().join("ledger.db.v1.bak")).unwrap();
    assert_eq!((version(&migrated, &NEXT).unwrap(), setting(&migrated)), (2, "kept".into()));
    assert_eq!((version(&backup, &NEXT).unwrap(), setting(&backup)), (1, "kept".into()));
}

#[test]
fn a_migration_that_fails_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    first_version(&path);

    assert!(open_writable(&path, DEFAULT_PATIENCE, &[NEXT[0], "DELETE FROM settings; NOT SQL"]).is_err());
    assert_eq!(setting(&open_writable(&path, DEFAULT_PATIENCE, &NEXT[..1]).unwrap()), "kept");
}

fn version_and_setting(path: &Path) -> (usize, String) {
    let database = Connection::open(path).unwrap();
    (version(&database, &NEXT).unwrap(), setting(&database))
}

#[test]
fn racing_upgrades_leave_a_backup_of_the_older_version() {
    for round in 0..10 {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("ledger.db");
        first_version(path);
        thread::scope(|scope| {
            for start in 0..8 {
                scope.spawn(move || {
                    thread::sleep(Duration::from_micros(200 * round * start));
                    open_writable(path, DEFAULT_PATIENCE, &NEXT).unwrap();
                });
            }
        });
        assert_eq!(version_and_setting(path), (2, "kept".into()));
        assert_eq!(version_and_setting(&path.with_added_extension("v1.bak")), (1, "kept".into()));
    }
}

const ROWS: u64 = 10_000;

/// A ledger of format 1 that is long enough for its migration to be interrupted.
fn long_first_version(path: &Path) {
    first_version(path);
    let rows = format!(
        "INSERT INTO sources (id, path, view, parser) VALUES (1, 'log', 'feed', 1);
         INSERT INTO contexts (id, digest, view, parser, machine, agent, session, purpose)
             VALUES (1, x'01', 'feed', 1, 'm', 'yee', 's', 'main');
         INSERT INTO usage (id, key, context, source, position, time, precision, revision, rank, void, derived,
                            counted, conflict, anchor, input, flags, tool_calls, tool_digest)
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
             SELECT (1 << 32) + i, randomblob(16), 1, 1, i, i, 0, 0, 0, 0, 0, 1, 0, 1, i, 0, 0, 0 FROM n"
    );
    Connection::open(path).unwrap().execute_batch(&rows).unwrap();
}

fn version_and_input(path: &Path) -> (usize, u64) {
    let database = Connection::open(path).unwrap();
    let version = version(&database, MIGRATIONS).unwrap();
    if version == 1 {
        let input = database.query_row("SELECT sum(input) FROM usage WHERE counted", [], |row| row.get(0));
        return (version, input.unwrap());
    }
    let ledger = LedgerFile { database, is_copy: false, patience: DEFAULT_PATIENCE };
    let snapshot = ledger.snapshot().unwrap();
    let records = snapshot.records::<Usage>(&snapshot.contexts().unwrap()[0], &(0..i64::MAX)).unwrap();
    (version, records.iter().filter_map(|record| record.claim.fact.tokens.input).sum())
}

/// Names the ledger for a copy of the next test that is run in order to be killed.
const VICTIM: &str = "TOKLEDGER_TEST_VICTIM";

#[test]
fn a_killed_migration_is_finished_by_the_next_run() {
    if let Some(path) = std::env::var_os(VICTIM) {
        return drop(LedgerFile::open(path.as_ref()).unwrap());
    }
    let mut whole_run = None;
    for tenths in (1..=10).rev() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.db");
        long_first_version(&path);
        let mut victim = Command::new(std::env::current_exe().unwrap());
        victim.arg("a_killed_migration").env(VICTIM, &path).stdout(Stdio::null());
        let (started, mut victim) = (Instant::now(), victim.spawn().unwrap());
        if let Some(whole_run) = whole_run {
            thread::sleep(whole_run * tenths / 10);
            victim.kill().unwrap();
        }
        victim.wait().unwrap();
        if whole_run.is_none() {
            whole_run = Some(started.elapsed());
            assert_eq!(version_and_input(&path).0, MIGRATIONS.len());
        }

        LedgerFile::open(&path).unwrap();
        let input = ROWS * (ROWS + 1) / 2;
        assert_eq!(version_and_input(&path), (MIGRATIONS.len(), input));
        assert_eq!(version_and_input(&path.with_added_extension("v1.bak")), (1, input));
    }
}

/// Closing any descriptor of a file drops all of a process's POSIX locks on it.
#[cfg(target_os = "linux")]
#[test]
fn a_second_opening_leaves_the_first_one_its_lock() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let first = LedgerFile::open(&path).unwrap();
    first.start_log().unwrap();
    first.scans_allowed().unwrap();
    drop(LedgerFile::open(&path).unwrap());
    assert!(is_locked(&path));
}

#[cfg(target_os = "linux")]
#[test]
fn an_early_flush_keeps_the_lock_and_commits_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let ledger = LedgerFile::open(&path).unwrap();
    let (writer, size) = (ledger.write().unwrap(), || fs::metadata(&path).unwrap().len());
    let before = size();
    ledger.set_team_note("long", &"x".repeat(100_000)).unwrap();
    ledger.start_flush();
    assert!(size() > before + 50_000);
    // Its thread ends meanwhile.
    thread::sleep(Duration::from_millis(200));
    assert!(is_locked(&path));
    drop(writer);
    assert_eq!((size(), ledger.team_note("long").unwrap()), (before, None));
}

#[cfg(target_os = "linux")]
fn is_locked(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let inode = format!(":{} ", fs::metadata(path).unwrap().ino());
    fs::read_to_string("/proc/locks").unwrap().contains(&inode)
}
