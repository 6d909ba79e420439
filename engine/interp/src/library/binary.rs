//! TLC's binary format for one value. Numbers are big-endian, and each value starts with its kind.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use num_bigint::BigInt;
use trawl_value::{EMPTY_RECORD, Failed, Res, Val, ValueKind};

use super::disk;
use crate::machine::Machine;

const BOOLEAN: u8 = 0;
const INTEGER: u8 = 1;
const STRING: u8 = 3;
const RECORD: u8 = 4;
const SET: u8 = 5;
const TUPLE: u8 = 7;
const FUNCTION: u8 = 9;
/// TLC stores a model value as a number that only the run that wrote it knows.
const NUMBERED_MODEL_VALUE: u8 = 21;
const INTERVAL: u8 = 23;
/// The same as an earlier string or compound value, which are numbered as they start.
const REPEAT: u8 = 26;
/// Not TLC's, which has no way to store these by their text. Both are in UTF-8.
const NAMED_MODEL_VALUE: u8 = 100;
const WIDE_STRING: u8 = 101;
/// Not TLC's either. It is laid out as a string is, and its bytes are in two's complement.
const BIG_INTEGER: u8 = 102;

/// Follows the length of a function whose domain is an interval, or else is listed in no order.
const ON_INTERVAL: u8 = 0;
const ON_LIST: u8 = 2;

pub fn serialize<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let (value, path) = (m.explicit(args[0])?, m.text("IOSerialize", args[1])?);
    let mut bytes = Vec::new();
    encode(m, value, &mut bytes)?;
    let bytes = match m.boolean("IOSerialize", args[2])? {
        true => drain(GzEncoder::new(&bytes[..], Compression::default())),
        false => Ok(bytes),
    };
    bytes
        .and_then(|bytes| disk::replace(m, &path, &bytes))
        .map_err(|error| m.cannot("write", &path, error))?;
    Ok(Val::TRUE)
}

pub fn deserialize<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let (path, compressed) = (m.text("IODeserialize", args[0])?, m.boolean("IODeserialize", args[1])?);
    let room = m.env.shared.largest_file() as u64;
    let bytes = disk::read(m, &path)?
        .and_then(|bytes| if compressed { drain(GzDecoder::new(&bytes[..]).take(room)) } else { Ok(bytes) })
        .map_err(|error| m.cannot("read", &path, error))?;
    decode(m, &bytes, &path)
}

/// `origin` says where the bytes are from.
pub fn decode<'h>(m: &mut Machine<'h>, bytes: &[u8], origin: &str) -> Res<Val<'h>> {
    Reader { m, path: origin, rest: bytes, earlier: Vec::new() }.value()
}

fn drain(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

/// The value must be written out.
pub fn encode<'h>(m: &mut Machine<'h>, value: Val<'h>, out: &mut Vec<u8>) -> Res<()> {
    m.check_stack()?;
    let items = value.items();
    // A negative size says that the order is not TLC's, so that it sorts the items anew.
    let unsorted = (-(items.len() as i32)).to_be_bytes();
    let length = i16::try_from(items.len()).map_or(unsorted.to_vec(), |short| short.to_be_bytes().to_vec());
    let mut put =
        |kind: u8, parts: &[&[u8]]| out.extend([kind].iter().chain(parts.iter().copied().flatten()));
    match value.kind() {
        _ if value.is_string() || value.is_model_value() => {
            let text = m.spelling(value);
            let string = if text.is_ascii() { STRING } else { WIDE_STRING };
            // The eight bytes are a string's numbers in the writer's tables, which a reader ignores.
            let parts: [&[u8]; 3] = [&[0xff; 8], &(text.len() as i32).to_be_bytes(), text.as_bytes()];
            put(if value.is_string() { string } else { NAMED_MODEL_VALUE }, &parts);
            return Ok(());
        }
        ValueKind::BigInt => {
            let bytes = m.big_integer("IOSerialize", value)?.to_signed_bytes_be();
            put(BIG_INTEGER, &[&[0xff; 8], &(bytes.len() as i32).to_be_bytes(), &bytes]);
            return Ok(());
        }
        ValueKind::Set => put(SET, &[&unsorted]),
        ValueKind::Tuple if items.is_empty() && value.flags() & EMPTY_RECORD != 0 => {
            put(RECORD, &[&unsorted])
        }
        ValueKind::Tuple => put(TUPLE, &[&length]),
        ValueKind::Function if value.keys().iter().all(|key| key.is_string()) => put(RECORD, &[&unsorted]),
        ValueKind::Function => put(FUNCTION, &[&length, &[ON_LIST]]),
        _ => match value.as_int() {
            Some(number) => put(INTEGER, &[&number.to_be_bytes()]),
            None => put(BOOLEAN, &[&[u8::from(value == Val::TRUE)]]),
        },
    }
    for (at, &item) in items.iter().enumerate() {
        value.keys().get(at).map_or(Ok(()), |&key| encode(m, key, out))?;
        encode(m, item, out)?;
    }
    Ok(())
}

struct Reader<'a, 'h> {
    m: &'a mut Machine<'h>,
    path: &'a str,
    rest: &'a [u8],
    earlier: Vec<Option<Val<'h>>>,
}

impl<'h> Reader<'_, 'h> {
    fn damaged(&mut self) -> Failed {
        self.m.cannot("read", self.path, "it is cut short or was not written by IOSerialize")
    }

    fn bytes<const N: usize>(&mut self) -> Res<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| self.damaged())?;
        self.rest = rest;
        Ok(*bytes)
    }

    fn integer(&mut self) -> Res<i32> {
        self.bytes().map(i32::from_be_bytes)
    }

    /// Two bytes if it fits, or else four that hold its negation.
    fn natural(&mut self) -> Res<u32> {
        if self.rest.first().is_some_and(|&first| first >= 0x80) {
            self.integer().map(i32::unsigned_abs)
        } else {
            self.bytes().map(|short| u16::from_be_bytes(short).into())
        }
    }

    fn value(&mut self) -> Res<Val<'h>> {
        self.m.check_stack()?;
        self.m.tick()?;
        match self.bytes()? {
            [BOOLEAN] => self.bytes().map(|[truth]| Val::bool(truth != 0)),
            [INTEGER] => self.integer().map(Val::int),
            [INTERVAL] => {
                let (low, high) = (self.integer()?, self.integer()?);
                self.m.interval(low, high)
            }
            [REPEAT] => {
                let number = self.natural()?;
                self.earlier.get(number as usize).copied().flatten().ok_or_else(|| self.damaged())
            }
            [NUMBERED_MODEL_VALUE] => {
                Err(self.m.cannot("read", self.path, "model values that TLC wrote are not supported"))
            }
            [kind] => {
                let number = self.earlier.len();
                self.earlier.push(None);
                self.compound(kind).inspect(|&value| self.earlier[number] = Some(value))
            }
        }
    }

    fn values(&mut self, count: u32) -> Res<Vec<Val<'h>>> {
        (0..count).map(|_| self.value()).collect()
    }

    fn entries(&mut self, count: u32) -> Res<Vec<(Val<'h>, Val<'h>)>> {
        (0..count).map(|_| Ok((self.value()?, self.value()?))).collect()
    }

    fn compound(&mut self, kind: u8) -> Res<Val<'h>> {
        let mut entries = match kind {
            STRING | WIDE_STRING | NAMED_MODEL_VALUE | BIG_INTEGER => return self.text(kind),
            SET => {
                let mut items = self.integer().and_then(|size| self.values(size.unsigned_abs()))?;
                return self.m.set(&mut items);
            }
            TUPLE => {
                let items = self.natural().and_then(|length| self.values(length))?;
                return self.m.tuple(&items);
            }
            RECORD => match self.integer()? {
                0 => return self.m.empty_record(),
                size => self.entries(size.unsigned_abs())?,
            },
            FUNCTION => match (self.natural()?, self.bytes()?) {
                (size, [ON_INTERVAL]) => {
                    (self.integer()?..=self.integer()?).map(Val::int).zip(self.values(size)?).collect()
                }
                (size, _) => self.entries(size)?,
            },
            _ => return Err(self.damaged()),
        };
        self.m.function(&mut entries)
    }

    fn text(&mut self, kind: u8) -> Res<Val<'h>> {
        let length = self.bytes::<8>().and_then(|_| self.integer())?;
        let bytes = self.rest.split_off(..length as usize).ok_or_else(|| self.damaged())?;
        match kind {
            STRING => self.m.string(&bytes.iter().copied().map(char::from).collect::<String>()),
            BIG_INTEGER => self.m.big_int(&BigInt::from_signed_bytes_be(bytes)),
            WIDE_STRING => self.m.string(&String::from_utf8_lossy(bytes)),
            _ => self.m.model_value(&String::from_utf8_lossy(bytes)),
        }
    }
}
