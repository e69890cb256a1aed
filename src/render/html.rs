//! Pages as one self-contained HTML file.

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, html};

use super::{Block, Cell, Page, Table, printable};

pub(super) fn write(page: &Page, out: &mut impl Write) -> io::Result<()> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                title { (printable(&page.title)) }
            }
            body {
                h1 { (printable(&page.title)) }
                @for each in &page.blocks { (block(each)) }
            }
        }
    };
    writeln!(out, "{}", document.into_string())
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Heading(text) => h2 { (printable(text)) },
            Block::Text(text) => p { (printable(text)) },
            Block::Note(text) => p { small { (printable(text)) } },
            Block::List(items) => ul { @for item in items { li { (printable(item)) } } },
            Block::Table(each) => (table(each)),
        }
    }
}

fn table(table: &Table) -> Markup {
    let row = |cells: &[Cell]| html! { tr { @for cell in cells { td { (printable(&cell.show(false))) } } } };
    html! {
        table {
            thead { tr { @for column in &table.columns { th { (column.heading) } } } }
            tbody { @for cells in table.all_rows() { (row(cells)) } }
        }
    }
}
