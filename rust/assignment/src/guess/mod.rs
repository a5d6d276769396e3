//! Guesses about a dense problem. They only save time: the solvers are exact whatever is guessed.

mod bytes;
pub(crate) mod coarse;
pub(crate) mod monge;
pub(crate) mod probe;
