//! Rows of text in one buffer, which takes little more memory than the file.

use std::collections::HashMap;

use forehedge_runtime::{Error, Result, Stop, memory};

/// Of text and separators together, so that 32 bits can number every byte and every cell.
const MOST_BYTES: usize = u32::MAX as usize;

const CELLS_BETWEEN_CHECKS: usize = 1 << 14;

/// Cells have no spaces around them, and no row is empty. Past a row's end, cells are empty.
#[derive(Default)]
pub struct Cells {
    text: String,
    /// Where each cell ends in `text`, which is where the next begins.
    ends: Vec<u32>,
    rows: Vec<Row>,
}

struct Row {
    line: u64,
    first_cell: u32,
    width: u32,
}

impl Cells {
    /// Adds a row, unless it is empty or the code fence of a table that was pasted from a page.
    pub fn push<'a>(&mut self, line: u64, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        let (first_cell, start) = (self.ends.len(), self.text.len());
        for cell in cells.map(str::trim) {
            if self.text.len() + self.ends.len() + cell.len() >= MOST_BYTES {
                return Err(Error::Limit("it has over 4 GB of text".into()));
            }
            self.text.try_reserve(cell.len()).map_err(|cause| Error::Limit(cause.to_string()))?;
            memory::reserve(&mut self.ends, 1)?;
            self.text.push_str(cell);
            self.ends.push(self.text.len() as u32);
        }
        let has_one_cell = self.ends.get(first_cell) == self.ends.last();
        if self.text.len() == start || (has_one_cell && self.text[start..].starts_with("```")) {
            self.text.truncate(start);
            self.ends.truncate(first_cell);
            return Ok(());
        }
        memory::reserve(&mut self.rows, 1)?;
        let width = (self.ends.len() - first_cell) as u32;
        self.rows.push(Row { line, first_cell: first_cell as u32, width });
        Ok(())
    }

    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    /// Keeps the rows from `start` until just before `end`. With none, the memory is reused.
    pub fn keep(&mut self, start: usize, end: usize) {
        self.rows.truncate(end);
        self.rows.drain(..start.min(self.rows.len()));
        if self.rows.is_empty() {
            self.text.clear();
            self.ends.clear();
        }
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].line
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.rows[row].width as usize).map(move |column| self.cell(row, column))
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let Row { first_cell, width, .. } = self.rows[row];
        if column >= width as usize {
            return "";
        }
        let at = first_cell as usize + column;
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        &self.text[start as usize..self.ends[at] as usize]
    }

    /// The first row that has fewer cells than `width`, or text beyond them.
    pub fn first_ragged(&self, width: usize) -> Option<usize> {
        (0..self.rows.len()).find(|&row| {
            let own = self.rows[row].width as usize;
            own < width || (width..own).any(|column| !self.cell(row, column).is_empty())
        })
    }

    /// Visits the cells of `columns` row by row, for as long as `visit` returns true.
    fn walk<'a>(
        &'a self,
        columns: &[usize],
        stop: &Stop,
        mut visit: impl FnMut(&'a str) -> bool,
    ) -> Result<()> {
        let mut unchecked = 0;
        for row in 0..self.rows.len() {
            if !columns.iter().all(|&column| visit(self.cell(row, column))) {
                break;
            }
            unchecked += columns.len();
            if unchecked > CELLS_BETWEEN_CHECKS {
                unchecked = 0;
                stop.check()?;
            }
        }
        Ok(())
    }

    /// The first cells of `columns` that hold a point or a comma, and so tell the decimal mark.
    pub fn with_marks(&self, columns: &[usize], most: usize, stop: &Stop) -> Result<Vec<&str>> {
        let mut found = Vec::new();
        self.walk(columns, stop, |cell| {
            found.extend(cell.bytes().any(|byte| matches!(byte, b'.' | b',')).then_some(cell));
            found.len() < most
        })?;
        Ok(found)
    }

    /// Row by row: NaN for an empty cell, and ∞ for any other that is not a plain finite number.
    pub fn numbers(&self, columns: &[usize], has_commas: bool, stop: &Stop) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        memory::reserve(&mut numbers, self.rows.len() * columns.len())?;
        self.walk(columns, stop, |cell| {
            let number = match cell {
                "" => Some(f64::NAN),
                _ if !has_commas => finite(cell),
                _ if cell.contains('.') => None,
                _ => finite(&cell.replace(',', ".")),
            };
            numbers.push(number.unwrap_or(f64::INFINITY));
            true
        })?;
        Ok(numbers)
    }

    /// The column's different cells in order of appearance, and which of them each row has.
    pub fn distinct(&self, column: usize, stop: &Stop) -> Result<(Vec<&str>, Vec<u32>)> {
        let (mut texts, mut codes, mut code_of) = (Vec::new(), Vec::new(), HashMap::new());
        memory::reserve(&mut codes, self.rows.len())?;
        self.walk(&[column], stop, |cell| {
            codes.push(*code_of.entry(cell).or_insert_with(|| {
                texts.push(cell);
                texts.len() as u32 - 1
            }));
            true
        })?;
        Ok((texts, codes))
    }
}

fn finite(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}
