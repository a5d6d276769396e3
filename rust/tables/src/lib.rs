//! The loops of table reading. What a file's rows and columns mean is decided in Python.

mod cells;
mod splitter;

pub use cells::Cells;
pub use splitter::Splitter;
