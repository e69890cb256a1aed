//! Pages as text that fits the terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Block, Page, Table};

const DEFAULT_WIDTH: usize = 80;
const GAP: u16 = 2;

/// Text is cut to the first width before columns are dropped, and to the second after that.
const COMFORTABLE_TEXT: usize = 28;
const SHORTEST_TEXT: usize = 5;

pub fn terminal_width() -> usize {
    let from_variable = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let from_terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    from_variable.or_else(from_terminal).filter(|width| *width > 0).unwrap_or(DEFAULT_WIDTH)
}

/// Replaces what a terminal would obey, or would use to reorder the text around it.
pub fn printable(text: &str) -> String {
    let is_unsafe = |character: char| {
        character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_unsafe, "\u{FFFD}")
}

pub(super) fn write(page: &Page, width: usize, out: &mut impl Write) -> io::Result<()> {
    if page.blocks.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", wrapped(&page.title, width, ""))?;
    let (mut follows, mut legend) = (None, None);
    for block in &page.blocks {
        let is_joined = matches!(
            (follows, block),
            (Some(&Block::Heading(_)), _)
                | (Some(&Block::Text(_)), Block::Text(_))
                | (Some(&Block::Note(_)), Block::Note(_))
        );
        if !is_joined {
            writeln!(out)?;
        }
        match block {
            Block::Heading(text) | Block::Text(text) | Block::Note(text) => {
                writeln!(out, "{}", wrapped(text, width, ""))?
            }
            Block::List(items) => items
                .iter()
                .try_for_each(|item| writeln!(out, "  {}", wrapped(item, width.saturating_sub(2), "    ")))?,
            Block::Table(table) => {
                let fit = Fit::of(table, width);
                legend = legend.or(table.legend(&fit.columns));
                fit.write(table, out)?;
            }
        }
        follows = Some(block);
    }
    let gap = if matches!(follows, Some(Block::Note(_))) { "" } else { "\n" };
    legend.map_or(Ok(()), |legend| writeln!(out, "{gap}{}", wrapped(legend, width, "")))
}

/// Paths and ids stay whole, so that they can be copied.
fn wrapped(text: &str, width: usize, indent: &str) -> String {
    let options = textwrap::Options::new(width).subsequent_indent(indent).break_words(false);
    textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// Which columns of a table are shown, and how wide.
struct Fit {
    columns: Vec<usize>,
    widths: Vec<usize>,
    has_short_counts: bool,
}

impl Fit {
    /// Gives up the least that makes the table fit: empty columns, digits, long text, minor columns.
    fn of(table: &Table, limit: usize) -> Self {
        let (exact, short) = (natural_widths(table, false), natural_widths(table, true));
        let mut fit =
            Self { columns: (0..table.columns.len()).collect(), widths: exact, has_short_counts: false };
        let is_empty =
            |column: usize| table.all_rows().all(|row| row.get(column).is_none_or(super::Cell::is_unknown));
        let mut expendable: Vec<usize> = fit
            .columns
            .iter()
            .copied()
            .filter(|column| table.columns[*column].importance.is_some())
            .collect();
        expendable.sort_by_key(|&column| {
            Reverse((!is_empty(column), table.columns[column].importance, Reverse(column)))
        });

        while fit.width() > limit
            && let Some(column) = expendable.pop_if(|column| is_empty(*column))
        {
            fit.columns.retain(|shown| *shown != column);
        }
        if fit.width() <= limit {
            return fit;
        }
        fit.has_short_counts = true;
        loop {
            fit.widths.clone_from(&short);
            fit.narrow_text(table, limit, COMFORTABLE_TEXT);
            match expendable.pop().filter(|_| fit.width() > limit) {
                Some(column) => fit.columns.retain(|shown| *shown != column),
                None => break,
            }
        }
        fit.narrow_text(table, limit, SHORTEST_TEXT);
        fit
    }

    fn width(&self) -> usize {
        self.columns
            .iter()
            .map(|column| self.widths[*column] + usize::from(GAP))
            .sum::<usize>()
            .saturating_sub(GAP.into())
    }

    fn narrow_text(&mut self, table: &Table, limit: usize, floor: usize) {
        let texts: Vec<usize> =
            self.columns.iter().copied().filter(|column| !table.is_numeric(*column)).collect();
        texts.iter().for_each(|column| self.widths[*column] = self.widths[*column].min(limit));
        while self.width() > limit
            && let Some(&widest) = texts
                .iter()
                .filter(|column| self.widths[**column] > floor)
                .max_by_key(|column| self.widths[**column])
        {
            self.widths[widest] -= 1;
        }
    }

    fn write(&self, table: &Table, out: &mut impl Write) -> io::Result<()> {
        let line = |text: &dyn Fn(usize) -> String| -> Vec<String> {
            self.columns
                .iter()
                .map(|&column| shortened(&printable(&text(column)), self.widths[column]))
                .collect()
        };
        let cells = |row: &Vec<super::Cell>| {
            line(&|column| row.get(column).map(|cell| cell.show(self.has_short_counts)).unwrap_or_default())
        };
        let rule = line(&|column| "─".repeat(self.widths[column]));

        let mut grid = comfy_table::Table::new();
        grid.load_style(presets::NOTHING)
            .add_row(line(&|column| table.columns[column].heading.clone()))
            .add_row(rule.clone());
        grid.add_rows(table.rows.iter().map(cells));
        if let Some(total) = &table.total {
            grid.add_row(rule).add_row(cells(total));
        }
        for (shown, &column) in grid.column_iter_mut().zip(&self.columns) {
            shown.set_padding((0, GAP));
            shown.set_cell_alignment(if table.is_numeric(column) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        grid.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }
}

fn natural_widths(table: &Table, is_short: bool) -> Vec<usize> {
    let mut widths: Vec<usize> = table.columns.iter().map(|column| column.heading.width()).collect();
    for row in table.all_rows() {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = printable(&cell.show(is_short)).width().max(*width));
    }
    widths
}

/// A path keeps its end, which names the thing. Anything else keeps its start, which a filter takes.
fn shortened(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut room = width.saturating_sub(1);
    let fits =
        |character: &char| room.checked_sub(character.width().unwrap_or(0)).map(|left| room = left).is_some();
    if text.contains(['/', '\\']) {
        let end: Vec<char> = text.chars().rev().take_while(fits).collect();
        std::iter::once('…').chain(end.into_iter().rev()).collect()
    } else {
        text.chars().take_while(fits).chain(['…']).collect()
    }
}
