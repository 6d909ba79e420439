//! A connection as timely sees it. Timely answers a broken one with a panic, so it is never shown one:
//! the loss is noted here, and the thread that met it sleeps for the rest of the process.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use timely::communication::allocator::zero_copy::stream::Stream;

use crate::channel::Channel;

/// A host that has answered nothing for this long is lost.
const SILENCE: Duration = Duration::from_secs(20);

/// A process that runs sends at least an empty record this often, whatever its search is doing.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// The first host that was lost, and how.
pub type Loss = Arc<OnceLock<(usize, String)>>;

#[derive(Clone)]
pub struct Connection {
    channel: Arc<Channel>,
    host: usize,
    loss: Loss,
}

impl Connection {
    pub fn new(channel: Arc<Channel>, host: usize, loss: Loss) -> io::Result<Self> {
        let (socket, probe) = (SockRef::from(&channel.socket), SILENCE / 10);
        socket
            .set_tcp_keepalive(&TcpKeepalive::new().with_time(probe).with_interval(probe).with_retries(9))?;
        // Keepalives are not sent while data waits to be acknowledged.
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(Some(SILENCE))?;
        // Each has its own thread, since a write to a frozen host blocks.
        let beating = Arc::downgrade(&channel);
        std::thread::Builder::new().name("heartbeat".into()).stack_size(64 << 10).spawn(move || {
            std::thread::sleep(HEARTBEAT);
            while beating.upgrade().is_some_and(|channel| channel.write(&[]).is_ok()) {
                std::thread::sleep(HEARTBEAT);
            }
        })?;
        Ok(Self { channel, host, loss })
    }

    fn unless_lost<T>(&self, result: io::Result<T>) -> io::Result<T> {
        let Err(cause) = result else { return result };
        self.loss.get_or_init(|| (self.host, cause.to_string()));
        loop {
            std::thread::park();
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unless_lost(self.channel.read(buffer))
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_lost(self.channel.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Connection {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.channel.socket.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.unless_lost(self.channel.socket.shutdown(how))
    }
}
