//! A byte stream as records of Noise's transport phase, in ChaCha20-Poly1305.
//!
//! A record is two Noise messages: the length of its text, and the text. The length is authenticated before it
//! is used, so a damaged one cannot leave the reader waiting for bytes that never come. Nonces count the
//! messages in each direction, so one that is dropped, repeated or moved fails as an altered one does.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use snow::StatelessTransportState;

const TAG: usize = 16;
const HEADER: usize = 2 + TAG;
/// A Noise message has at most 65,535 bytes.
const MOST_TEXT: usize = u16::MAX as usize - TAG;

/// A connection whose handshake is done. One thread may read while another writes.
pub struct Channel {
    pub socket: TcpStream,
    noise: StatelessTransportState,
    sending: Mutex<Direction>,
    receiving: Mutex<Direction>,
    /// When the last record arrived, an empty one too.
    heard: Mutex<Instant>,
}

#[derive(Default)]
struct Direction {
    nonce: u64,
    record: Vec<u8>,
    /// The last text that was received, and the part of it that has not been read.
    text: Vec<u8>,
    unread: Range<usize>,
}

impl Channel {
    /// `nonce` is the number of messages that `noise` has carried each way.
    pub fn new(socket: TcpStream, noise: StatelessTransportState, nonce: u64) -> Self {
        let direction = || Mutex::new(Direction { nonce, ..Direction::default() });
        Self {
            socket,
            noise,
            sending: direction(),
            receiving: direction(),
            heard: Mutex::new(Instant::now()),
        }
    }

    /// How long nothing has arrived.
    pub fn silence(&self) -> Duration {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }

    /// Sends as much of `bytes` as one record holds. After an error the channel is of no use.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let text = &bytes[..bytes.len().min(MOST_TEXT)];
        let Direction { nonce, record, .. } = &mut *self.sending.lock().expect("a nonce is never used twice");
        record.resize(HEADER + text.len() + TAG, 0);
        let (header, body) = record.split_at_mut(HEADER);
        for (text, out) in [(&(text.len() as u16).to_be_bytes()[..], header), (text, body)] {
            self.noise.write_message(*nonce, text, out).map_err(io::Error::other)?;
            *nonce += 1;
        }
        (&self.socket).write_all(record)?;
        Ok(text.len())
    }

    /// Reads at least one byte, and none that has not been authenticated. The end of the stream is an error.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let from = &mut *self.receiving.lock().expect("a nonce is never used twice");
        while from.unread.is_empty() {
            self.receive(from, 2)?;
            let len = u16::from_be_bytes([from.text[0], from.text[1]]).into();
            self.receive(from, len)?;
            from.unread = 0..len;
            *self.heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
        let count = (&from.text[from.unread.clone()]).read(buffer)?;
        from.unread.start += count;
        Ok(count)
    }

    fn receive(&self, from: &mut Direction, len: usize) -> io::Result<()> {
        from.record.resize(len + TAG, 0);
        from.text.resize(from.text.len().max(len + TAG), 0);
        (&self.socket).read_exact(&mut from.record).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it closed the connection"),
            _ => cause,
        })?;
        let opened = self.noise.read_message(from.nonce, &from.record, &mut from.text);
        opened.map_err(|_| io::Error::other("what it sent was altered on the way"))?;
        from.nonce += 1;
        Ok(())
    }
}
