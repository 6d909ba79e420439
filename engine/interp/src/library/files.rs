//! IOUtils and CSV.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};

use trawl_value::{Failed, Res, Val};

use super::disk::{encode, read_text, write};
use super::{Builtin, IO, PURE, binary, json, on_values, programs, template};
use crate::machine::Machine;

pub const IO_UTILS: &[Builtin] = &[
    on_values("IOSerialize", 3, IO, binary::serialize),
    on_values("IODeserialize", 2, IO, binary::deserialize),
    on_values("Serialize", 3, IO, serialize),
    on_values("Deserialize", 2, IO, deserialize),
    on_values("IOExec", 1, IO, |m, args| programs::run(m, "IOExec", None, args)),
    on_values("IOExecTemplate", 2, IO, |m, args| programs::run(m, "IOExecTemplate", None, args)),
    on_values("IOEnvExec", 2, IO, |m, args| programs::run(m, "IOEnvExec", Some(args[0]), &args[1..])),
    on_values("IOEnvExecTemplate", 3, IO, |m, args| {
        programs::run(m, "IOEnvExecTemplate", Some(args[0]), &args[1..])
    }),
    on_values("IOEnv", 0, PURE, programs::environment),
    on_values("atoi", 1, PURE, |m, args| {
        let text = m.text("atoi", args[0])?;
        m.numeral(&text, 10)?.ok_or_else(|| m.expected("atoi", "the digits of an integer", args[0]))
    }),
];

pub const CSV: &[Builtin] = &[
    on_values("CSVWrite", 3, IO, |m, args| {
        let (pattern, items) = (m.text("CSVWrite", args[0])?, m.sequence("CSVWrite", args[1])?.items());
        let cells = items.iter().map(|&item| m.tlc_string(item)).collect::<Res<Vec<_>>>()?;
        let line = template::fill(m, &pattern, &cells)?;
        append(m, "CSVWrite", args[2], line + "\n")
    }),
    on_values("CSVWriteRecord", 4, IO, write_record),
    on_values("CSVRead", 3, IO, read_records),
    on_values("CSVRecords", 1, IO, |m, args| {
        table_text(m, "CSVRecords", args[0]).map(|text| Val::int(text.lines().count() as i32))
    }),
];

fn append<'h>(m: &mut Machine<'h>, operator: &str, path: Val<'h>, text: String) -> Res<Val<'h>> {
    let path = m.text(operator, path)?;
    let written = write(m, &path, OpenOptions::new().append(true).create(true), text.as_bytes());
    written.map(|()| Val::TRUE).map_err(|error| m.cannot("write", &path, error))
}

/// From the names of Java's `StandardOpenOption`.
fn open_options(names: &[String]) -> io::Result<OpenOptions> {
    let mut options = OpenOptions::new();
    options.write(true).create(names.is_empty()).truncate(names.is_empty());
    for name in names {
        match name.as_str() {
            "APPEND" => options.append(true),
            "CREATE" => options.create(true),
            "CREATE_NEW" => options.create_new(true),
            "TRUNCATE_EXISTING" => options.truncate(true),
            "WRITE" | "SPARSE" | "SYNC" | "DSYNC" => continue,
            _ => return Err(io::Error::other(format!("the option {name} is not supported"))),
        };
    }
    Ok(options)
}

/// With the format TXT, a fault is no error: it is described in the result.
fn reported<'h>(
    m: &mut Machine<'h>,
    name: &str,
    doing: &str,
    result: Res<io::Result<String>>,
) -> Res<Val<'h>> {
    let complaint = match result {
        Ok(Ok(output)) => return programs::outcome(m, 0, &output, ""),
        Ok(Err(error)) => format!("{name} error {doing} the file: {error}"),
        Err(Failed) if m.is_fatal() => return Err(Failed),
        Err(Failed) => {
            let why = m.failure.take().map(|failure| failure.message).unwrap_or_default();
            format!("{name} error invalid parameters: {why}")
        }
    };
    programs::outcome(m, 1, "", &complaint)
}

fn serialize<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let name = "Serialize";
    let store = |m: &mut Machine<'h>, text| {
        let (path, charset) = (m.text(name, args[1])?, m.text_field(name, args[2], "charset")?);
        let options = m.field(name, args[2], "openOptions").and_then(|names| m.texts(name, names))?;
        Ok(encode(text, &charset).and_then(|bytes| write(m, &path, &open_options(&options)?, &bytes)))
    };
    match m.text_field(name, args[2], "format")?.as_str() {
        "TXT" => {
            let stored = m.text(name, args[0]).and_then(|text| store(m, text));
            let success = || "Finish writing to the file with success!".to_owned();
            reported(m, name, "writing to", stored.map(|written| written.map(|()| success())))
        }
        "NDJSON" => {
            let (text, path) = (json::lines(m, name, args[0])?, m.text(name, args[1])?);
            store(m, text)?.map(|()| Val::TRUE).map_err(|error| m.cannot("write", &path, error))
        }
        _ => Err(m.expected(name, "a record whose format is \"TXT\" or \"NDJSON\"", args[2])),
    }
}

fn deserialize<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let name = "Deserialize";
    if m.text_field(name, args[1], "format")? != "TXT" {
        return Err(m.expected(name, "a record whose format is \"TXT\"", args[1]));
    }
    let read = m.text(name, args[0]).and_then(|path| {
        let charset = m.text_field(name, args[1], "charset")?;
        read_text(m, &path, &charset)
    });
    reported(m, name, "reading from", read)
}

fn write_record<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let name = "CSVWriteRecord";
    let (fields, delimiter) = (m.fields(name, args[0])?, m.text(name, args[1])?);
    let (titles, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let cells = values.into_iter().map(|value| m.tlc_string(value)).collect::<Res<Vec<_>>>()?;
    let heading = if m.boolean(name, args[2])? { titles.join(&delimiter) + "\n" } else { String::new() };
    append(m, name, args[3], heading + &cells.join(&delimiter) + "\n")
}

/// A table that does not exist is empty.
fn table_text<'h>(m: &mut Machine<'h>, operator: &str, path: Val<'h>) -> Res<String> {
    let path = m.text(operator, path)?;
    match read_text(m, &path, "UTF-8")? {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(|error| m.cannot("read", &path, error)),
    }
}

fn read_records<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let name = "CSVRead";
    let columns = m.texts(name, args[0])?;
    let delimiter = regex_lite::Regex::new(&m.text(name, args[1])?)
        .map_err(|_| m.expected(name, "a regular expression", args[1]))?;
    let mut records = Vec::new();
    for (line, number) in table_text(m, name, args[2])?.lines().zip(1u64..) {
        m.tick()?;
        let cells = columns.iter().zip(delimiter.split(line));
        let fields =
            cells.map(|(column, cell)| Ok((column.as_str(), m.string(cell)?))).collect::<Res<Vec<_>>>()?;
        if fields.len() < columns.len() {
            let place = format!("line {number} of {}", m.spelling(args[2]));
            return Err(m.cannot("read", &place, format!("it has fewer than {} columns", columns.len())));
        }
        records.push(m.record(&fields)?);
    }
    m.tuple(&records)
}
