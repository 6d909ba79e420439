//! Connects every host to every other. Each calls those before it in the list, and answers those after.

use std::io;
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, unbounded};
use serde::{Deserialize, Serialize};

use crate::handshake::{Failure, greet};
use crate::{Error, Network, Roster};

const POLL: Duration = Duration::from_millis(20);
/// Handshakes that may be under way at once, beyond one for each host.
const MOST_STRANGERS: usize = 64;
/// Dropped connections that are worth a warning.
const MOST_WARNINGS: usize = 20;

/// What all hosts must have in common.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the model's files and options.
    pub model: u64,
    /// Host 0's counts. Another may be given only by a host that has not begun and was told none.
    pub seed: u64,
    pub seed_is_fixed: bool,
}

pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Greeting {
    version: String,
    index: usize,
    hosts: usize,
    identity: Identity,
}

struct Door {
    roster: Roster,
    greeting: Greeting,
    warn: Warn,
}

impl Door {
    fn greet(&self, stream: &TcpStream, initiates: bool) -> Result<Greeting, Failure> {
        let own = serde_json::to_vec(&self.greeting).map_err(io::Error::from)?;
        Ok(serde_json::from_slice(&greet(stream, &self.roster.key, initiates, &own)?).unwrap_or_default())
    }

    /// `None` if the host is not there yet.
    fn call(&self, host: usize) -> Result<Option<(Greeting, TcpStream)>, Error> {
        let addresses = self.roster.addresses[host].to_socket_addrs().into_iter().flatten();
        for stream in addresses.flat_map(|address| TcpStream::connect_timeout(&address, 50 * POLL)) {
            match self.greet(&stream, true) {
                Ok(theirs) => return Ok(Some((theirs, stream))),
                Err(Failure::Stranger) => return Err(Error::Refused { host: self.roster.name(host) }),
                Err(Failure::Broken(_)) => {}
            }
        }
        Ok(None)
    }

    /// What differs between this host and another that has the secret. `called` is its expected number.
    fn compare(&self, theirs: &Greeting, called: Option<usize>) -> Result<(), Error> {
        let (own, host) = (&self.greeting, called.unwrap_or(theirs.index));
        let (ours, others) = (own.identity, theirs.identity);
        let is_bound = |greeting: &Greeting| greeting.identity.seed_is_fixed || greeting.index == 0;
        let is_misplaced =
            theirs.index != host || (called.is_none() && !(own.index + 1..own.hosts).contains(&host));
        let what = match () {
            () if theirs.version != own.version => "version of trawl",
            () if theirs.hosts != own.hosts || is_misplaced => "list of hosts, or another place in it",
            () if others.model != ours.model => "model: its spec, configuration or options differ",
            () if others.seed != ours.seed && is_bound(own) && is_bound(theirs) => {
                "seed, so it is of another run; bring the right directories, or start all afresh"
            }
            () => return Ok(()),
        };
        let name = (host < own.hosts).then(|| self.roster.name(host));
        Err(Error::Differs { host: name.unwrap_or_else(|| format!("host {host}")), what })
    }
}

/// Answers for as long as `open` lives, so that strays are turned away all through the run.
fn answer(
    listener: &TcpListener,
    door: &Arc<Door>,
    open: &Weak<()>,
    arrivals: &Sender<(Greeting, TcpStream)>,
) {
    let dropped = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    while open.strong_count() > 0 {
        let accepted = listener.accept().ok();
        let Some((stream, from)) =
            accepted.filter(|_| Arc::strong_count(door) < door.greeting.hosts + MOST_STRANGERS)
        else {
            thread::sleep(POLL);
            continue;
        };
        let (door, arrivals, dropped) = (door.clone(), arrivals.clone(), dropped.clone());
        let _ = thread::Builder::new().spawn(move || {
            let why = match door.greet(&stream, false).map(|theirs| arrivals.send((theirs, stream))) {
                Ok(Ok(())) => return,
                Ok(Err(_)) => "all hosts have joined already".into(),
                Err(Failure::Stranger) => "it is not a host with this run's secret".into(),
                Err(Failure::Broken(cause)) => format!("it did not finish the handshake ({cause})"),
            };
            if dropped.fetch_add(1, SeqCst) < MOST_WARNINGS {
                (door.warn)(format!("a connection from {from} was dropped: {why}"));
            }
        });
    }
}

/// Waits for all hosts, and returns the network and host 0's seed. If a host is lost later, `stop` is set.
pub fn join(
    roster: &Roster,
    identity: Identity,
    stop: &Arc<AtomicBool>,
    warn: Warn,
) -> Result<(Network, u64), Error> {
    let (index, hosts, began) = (roster.index, roster.addresses.len(), Instant::now());
    let failed = |cause| Error::Setup(format!("cannot listen as {}: {cause}", roster.name(index)));
    let listener = TcpListener::bind(&roster.addresses[index]).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let greeting = Greeting { version: env!("CARGO_PKG_VERSION").into(), index, hosts, identity };
    let (door, open, (arrivals, arrived)) =
        (Arc::new(Door { roster: roster.clone(), greeting, warn }), Arc::new(()), unbounded());
    let (doorman, while_open) = (door.clone(), Arc::downgrade(&open));
    thread::Builder::new()
        .spawn(move || answer(&listener, &doorman, &while_open, &arrivals))
        .map_err(failed)?;

    let mut streams: Vec<Option<TcpStream>> = (0..hosts).map(|_| None).collect();
    let mut seed = identity.seed;
    loop {
        let missing: Vec<_> = (0..hosts).filter(|host| *host != index && streams[*host].is_none()).collect();
        if missing.is_empty() {
            return Ok((Network::start(roster, streams, open, stop).map_err(failed)?, seed));
        } else if stop.load(SeqCst) {
            return Err(Error::Stopped);
        } else if began.elapsed() > roster.patience {
            let hosts = missing.iter().map(|host| roster.name(*host)).collect::<Vec<_>>().join(", ");
            return Err(Error::Missing { hosts, seconds: roster.patience.as_secs() });
        }
        for &host in missing.iter().filter(|host| **host < index && !stop.load(SeqCst)) {
            if let Some((theirs, stream)) = door.call(host)? {
                door.compare(&theirs, Some(host))?;
                seed = if host == 0 { theirs.identity.seed } else { seed };
                streams[host] = Some(stream);
            }
        }
        for (theirs, stream) in arrived.recv_timeout(POLL).into_iter().chain(arrived.try_iter()) {
            door.compare(&theirs, None)?;
            streams[theirs.index] = Some(stream);
        }
    }
}
