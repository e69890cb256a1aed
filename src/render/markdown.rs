//! Pages as GitHub-flavoured Markdown.

use std::io::{self, Write};

use super::{Block, Page, Table, printable};

pub(super) fn write(page: &Page, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "## {}", escaped(&page.title))?;
    for block in &page.blocks {
        writeln!(out)?;
        match block {
            Block::Heading(text) => writeln!(out, "### {}", escaped(text))?,
            Block::Text(text) | Block::Note(text) => writeln!(out, "{}", prose(text))?,
            Block::List(items) => items.iter().try_for_each(|item| writeln!(out, "- {}", prose(item)))?,
            Block::Table(table) => write_table(table, out)?,
        }
    }
    Ok(())
}

fn write_table(table: &Table, out: &mut impl Write) -> io::Result<()> {
    let columns: Vec<usize> = (0..table.columns.len()).collect();
    let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
    line(table.columns.iter().map(|column| escaped(&column.heading)).collect())?;
    line(
        columns
            .iter()
            .map(|column| if table.is_numeric(*column) { "---:" } else { "---" }.to_owned())
            .collect(),
    )?;
    for row in table.all_rows() {
        line(
            row.iter()
                .map(|cell| {
                    if matches!(cell, super::Cell::Text(_)) {
                        escaped(&cell.show(false))
                    } else {
                        cell.show(false)
                    }
                })
                .collect(),
        )?;
    }
    table.legend(&columns).map_or(Ok(()), |legend| writeln!(out, "\n{}", escaped(legend)))
}

/// Keeps the code spans. Nothing inside one is markup, whoever put the backticks there.
fn prose(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) || text.contains("``") {
        return escaped(text);
    }
    let part = |(index, part): (usize, &&str)| {
        if index % 2 == 1 { format!("`{}`", printable(part)) } else { escaped(part) }
    };
    parts.iter().enumerate().map(part).collect()
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '!' | '@' => {
                safe.extend(['\\', character])
            }
            _ => safe.push(character),
        }
    }
    // GitHub turns a bare address into a link.
    safe.replace("://", "\\://").replace("www.", "www\\.")
}
