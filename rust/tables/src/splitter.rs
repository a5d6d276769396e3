//! From CSV text, piece by piece, to rows of cells.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use forehedge_runtime::{Result, require};

use crate::Cells;

/// A cell this long is far more likely the work of a quote that was never closed.
const LONGEST_CELL: usize = 1 << 20;

pub struct Splitter {
    reader: Reader,
    /// The row so far, without its quotes, and where each of its finished cells ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The line on which that row began.
    line: u64,
    /// How much of the unfinished cell is in `text`, or None between cells.
    open_cell: Option<usize>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { reader, text: Vec::new(), ends: Vec::new(), line: 1, open_cell: None }
    }

    /// `lines` are whole lines, each of which ends in `\n`.
    pub fn feed(&mut self, lines: &str, cells: &mut Cells) -> Result<()> {
        let mut input = lines.as_bytes();
        loop {
            if self.open_cell.is_none() {
                input = self.skip_to_cell(input);
            }
            if input.is_empty() {
                return Ok(());
            }
            let (start, length) = (self.ends.last().map_or(0, |&end| end), self.open_cell);
            let length = length.unwrap_or(0);
            if self.text.len() < start + LONGEST_CELL {
                self.text.resize(2 * start + LONGEST_CELL, 0);
            }
            let room = &mut self.text[start + length..start + LONGEST_CELL];
            let (outcome, read, written) = self.reader.read_field(input, room);
            input = &input[read..];
            match outcome {
                ReadFieldResult::Field { record_end } => {
                    self.ends.push(start + length + written);
                    self.open_cell = None;
                    if record_end {
                        self.end_row(cells)?;
                    }
                }
                _ => {
                    require!(
                        outcome != ReadFieldResult::OutputFull,
                        "line {} has a cell of over 1 MB, or a quote that is never closed",
                        self.line
                    );
                    self.open_cell = Some(length + written);
                }
            }
        }
    }

    /// Fails if the text ended in the middle of a cell.
    pub fn finish(&self) -> Result<()> {
        require!(self.open_cell.is_none(), "line {} has a quote that is never closed", self.line);
        Ok(())
    }

    /// Passes spaces, which would hide an opening quote, and before a row also empty lines.
    fn skip_to_cell<'a>(&mut self, mut input: &'a [u8]) -> &'a [u8] {
        loop {
            match input {
                [b' ', rest @ ..] => input = rest,
                [b'\n', rest @ ..] if self.ends.is_empty() => {
                    self.line += 1;
                    self.reader.set_line(self.line);
                    input = rest;
                }
                _ => return input,
            }
        }
    }

    fn end_row(&mut self, cells: &mut Cells) -> Result<()> {
        let length = self.ends.last().map_or(0, |&end| end);
        let text = str::from_utf8(&self.text[..length]).expect("only ASCII was taken out of UTF-8");
        let mut start = 0;
        let row = self.ends.drain(..).map(|end| &text[std::mem::replace(&mut start, end)..end]);
        cells.push(self.line, row)?;
        self.line = self.reader.line();
        Ok(())
    }
}
