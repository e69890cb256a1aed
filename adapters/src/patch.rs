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

/// A JSON string that holds a patch, up to the escaped line ending after the last thing like a header.
pub(crate) fn through_last_header(json: &str) -> Option<&str> {
    let header = memchr::memmem::find_iter(json.as_bytes(), b" File: ").last()?;
    let mut rest = json[header..].char_indices();
    while let Some((at, character)) = rest.next() {
        if character == '\\' && rest.next()?.1 == 'n' {
            return Some(&json[..header + at]);
        }
    }
    None
}

#[test]
fn a_patch_is_cut_after_its_last_header_and_not_within_a_path() {
    let opening = r#""*** Add File: a\n+x\n*** Update File: c:\\new\\b"#;
    assert_eq!(through_last_header(&format!(r#"{opening}\n@@\n+y""#)), Some(opening));
    assert_eq!(through_last_header(&format!("{opening}\"")), None);
}

#[test]
fn only_headers_name_files() {
    let patch = "*** Begin Patch\n*** Update File: a.rs\n+*** Add File: text\n*** Delete File: b c.rs\r\n";
    assert_eq!(paths(patch), ["a.rs", "b c.rs"]);
}
