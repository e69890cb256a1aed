//! The `*** Begin Patch` format, which several agents take from OpenAI's models.

const FILE_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// The files that a patch names.
pub(crate) fn paths(patch: &str) -> Vec<String> {
    let named = |line: &str| {
        FILE_HEADERS.iter().find_map(|header| Some(line.strip_prefix(header)?.trim().to_owned()))
    };
    let marks = memchr::memchr_iter(b'*', patch.as_bytes());
    let line_starts = marks.filter(|&at| at == 0 || patch.as_bytes()[at - 1] == b'\n');
    line_starts.filter_map(|at| named(patch[at..].lines().next()?)).collect()
}

#[test]
fn only_headers_name_files() {
    let patch = "*** Begin Patch\n*** Update File: a.rs\n+*** Add File: text\n*** Delete File: b c.rs\r\n";
    assert_eq!(paths(patch), ["a.rs", "b c.rs"]);
}
