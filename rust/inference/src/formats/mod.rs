//! Reading and writing BIF, XMLBIF, Hugin, XDSL and UAI files.

mod bif;
mod draft;
mod hugin;
mod scanner;
mod uai;
mod xdsl;
mod xml;
mod xmlbif;

use std::collections::HashSet;
use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use flate2::read::MultiGzDecoder;
use forehedge_runtime::{Error, Result, require};

use crate::model::{Labels, Model};
use draft::Draft;
use scanner::{Comments, Fault, Scanner};

/// The most that a file may hold once unpacked.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// Reads a network in any of the formats, plain or gzipped. `file` only names it in errors.
pub fn read(bytes: &[u8], file: &str, normalize: bool) -> Result<(Model, Labels)> {
    let builder = parse_file(bytes, file, |text| {
        let mut scanner = Scanner::new(text, Comments::Any);
        if scanner.peek() == Some(b'<') {
            let root = xml::parse(text)?;
            let draft = Draft::new(normalize);
            let read = if root.is("smile") { xdsl::read } else { xmlbif::read };
            return read(&root, draft);
        }
        let start = scanner.position();
        match scanner.word(b"{(").to_ascii_lowercase().as_str() {
            "network" | "variable" | "probability" => bif::read(text, Draft::new(normalize)),
            "net" | "class" | "node" | "discrete" => hugin::read(text, Draft::new(normalize)),
            "bayes" | "markov" => uai::read(text, normalize),
            _ => Err(scanner
                .back_to(start)
                .expected("the start of a BIF, XMLBIF, Hugin .net, XDSL or UAI network")),
        }
    })?;
    builder.finish().map_err(|error| located(error, file))
}

/// Reads a UAI evidence file as (variable, state) pairs.
pub fn read_evidence(bytes: &[u8], file: &str) -> Result<Vec<(usize, usize)>> {
    parse_file(bytes, file, uai::read_evidence)
}

/// The text of a file in the named format.
pub fn write(model: &Model, labels: &Labels, format: &str) -> Result<String> {
    let write = match format {
        "uai" => return Ok(uai::write(model)),
        "bif" => bif::write,
        "xmlbif" => xmlbif::write,
        "net" => hugin::write,
        "xdsl" => xdsl::write,
        _ => return Err(Error::Input(format!("there is no network format {format:?}"))),
    };
    require!(model.is_bayesian(), "only the UAI format holds Markov networks; save it as .uai");
    // Names such as 1 and "1" differ in Python, but a file with both could not be read again.
    for names in labels.states.iter().chain([&labels.variables]) {
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::Input(format!("two names are both {name:?} as text; rename one")));
        }
    }
    Ok(write(model, labels))
}

fn parse_file<T>(
    bytes: &[u8],
    file: &str,
    parse: impl FnOnce(&str) -> std::result::Result<T, Fault>,
) -> Result<T> {
    let mut unpacked = Vec::new();
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        let mut decoder = MultiGzDecoder::new(bytes).take(MAX_FILE_BYTES as u64 + 1);
        decoder.read_to_end(&mut unpacked).map_err(|cause| {
            Error::Input(format!("{file}: cannot unpack it ({cause}); fetch or zip it again"))
        })?;
        &unpacked
    } else {
        bytes
    };
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::Limit(format!("{file}: a network file may hold at most 1 GiB")));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    parse(&text).map_err(|Fault { at, error }| {
        let before = &text.as_bytes()[..at.min(text.len())];
        let count = |end| before.iter().filter(|&&byte| byte == end).count();
        located(error, &format!("{file}, line {}", count(b'\n').max(count(b'\r')) + 1))
    })
}

fn located(error: Error, place: &str) -> Error {
    match error {
        Error::Input(message) => Error::Input(format!("{place}: {message}")),
        Error::Limit(message) => Error::Limit(format!("{place}: {message}")),
        other => other,
    }
}

/// Numbers in the shortest form that reads back to the same bits.
fn numbers(values: &[f64], separator: &str) -> String {
    joined(values.iter().map(|value| format!("{value:?}")), separator)
}

fn joined(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

fn states_of<'a>(
    model: &Model,
    labels: &'a Labels,
    variable: usize,
) -> impl Iterator<Item = String> + use<'a> {
    (0..model.sizes[variable]).map(move |state| labels.state(variable, state))
}

/// Every variable after its parents, which some readers need.
fn in_order(model: &Model) -> impl Iterator<Item = usize> {
    model.ancestral_order.iter().flatten().copied()
}
