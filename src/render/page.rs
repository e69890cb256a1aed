//! What a report shows to people, in no particular format. Its strings are plain text, in which
//! backticks may mark a command.

use super::Cell;

pub struct Page {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Text(String),
    List(Vec<String>),
    Table(Table),
    /// Small print.
    Note(String),
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    pub total: Option<Vec<Cell>>,
}

impl Table {
    pub(super) fn all_rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.rows.iter().chain(&self.total)
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.all_rows().any(|row| row.get(column).is_some_and(|cell| !matches!(cell, Cell::Text(_))))
    }

    /// What the marks in these columns mean, if there are any.
    pub(super) fn legend(&self, columns: &[usize]) -> Option<&'static str> {
        let mut cells = self.all_rows().flat_map(|row| columns.iter().filter_map(|column| row.get(*column)));
        cells.any(Cell::is_incomplete).then_some("? is unknown. + marks a sum that lacks some values.")
    }
}

#[derive(Debug, Clone)]
pub struct Column {
    pub heading: String,
    /// Where space is short, columns go in the order of this. `None` always stays.
    pub(super) importance: Option<u8>,
}

impl Column {
    pub fn new(heading: &str) -> Self {
        Self { heading: heading.to_owned(), importance: None }
    }

    pub fn optional(heading: &str, importance: u8) -> Self {
        Self { heading: heading.to_owned(), importance: Some(importance) }
    }
}
