//! Everything that people and programs read. Results go to stdout, all else to stderr.

pub mod batch;
pub mod diagnostic;
pub mod itf;
pub mod json;
pub mod module;
pub mod profile;
pub mod progress;
pub mod result;
pub mod setup;
pub mod trace;
pub mod why;

use std::io::{self, BufWriter, Write};
use std::sync::OnceLock;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

/// Writes to stdout, whose styles are dropped unless it is a terminal that wants them.
pub fn out(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    write_to(anstream::stdout().lock(), write);
}

/// Writes to stdout byte for byte.
pub fn raw_out(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    write_to(io::stdout().lock(), write);
}

fn write_to(stream: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let mut stream = BufWriter::new(stream);
    if let Err(error) = write(&mut stream).and_then(|()| stream.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        let _ = LOST_OUTPUT.set(error);
    }
}

pub fn line(text: impl std::fmt::Display) {
    out(|out| writeln!(out, "{text}"));
}

/// Writes a line to stderr. A run must not die because its log is full or closed.
pub fn note(text: impl std::fmt::Display) {
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

/// The exit status, which is not success if the result could not be written.
pub fn finish(status: u8) -> u8 {
    let Some(error) = LOST_OUTPUT.get() else { return status };
    note(format_args!("{BAD}error{BAD:#}: cannot write to stdout: {error}"));
    if status == 0 { trawl_checker::Kind::Storage.exit_code() } else { status }
}

/// A user's text, without the characters that a terminal would obey.
pub fn inert(text: impl std::fmt::Display) -> String {
    text.to_string().replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "\u{fffd}")
}

/// A path as one word of a shell command.
pub fn shell_word(path: &std::path::Path) -> String {
    let text = inert(path.display());
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}

pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 state`, `2 states`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn bytes(number: u64) -> String {
    bytesize::ByteSize(number).to_string()
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..60.0 => format!("{seconds:.2}s"),
        _ => whole_seconds(seconds),
    }
}

pub fn whole_seconds(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds as u64)).to_string()
}

/// How long ago, in its largest unit.
pub fn ago(time: std::time::SystemTime) -> String {
    format!("{:#} ago", indicatif::HumanDuration(time.elapsed().unwrap_or_default()))
}

/// Rows under a header, with the columns named by `numeric` set to the right.
pub fn table(header: &[&str], numeric: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| inert(cell).replace('\n', " "))));
    table.load_style(comfy_table::presets::NOTHING);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&at) {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
