//! Connects every host to every other. Each calls those before it in the list, and answers those after.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, unbounded};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::address::addresses_of;
use crate::channel::Channel;
use crate::dataflow::Network;
use crate::error::Error;
use crate::handshake::{Failure, greet};
use crate::roster::Roster;
use crate::waiting::{Waiting, Warn};

/// The release, and the protocol after the greetings. The first protocol, which had no number, was not encrypted.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " protocol 4");
const POLL: Duration = Duration::from_millis(20);
/// Handshakes that may be under way at once, beyond one for each host.
const MOST_PENDING: usize = 64;
/// Dropped connections that are worth a warning.
const MOST_WARNINGS: usize = 20;

/// What all hosts must have in common.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the model's files and options.
    pub model: u64,
    /// Host 0's counts. Another may be given only by a host that has not begun and was told none.
    pub seed: u64,
    /// The user chose the seed, or a checkpoint depends on it.
    pub seed_is_fixed: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Greeting {
    version: String,
    index: usize,
    hosts: usize,
    identity: Identity,
}

struct LocalHost {
    roster: Roster,
    greeting: Greeting,
    warn: Warn,
}

impl LocalHost {
    fn greet(&self, stream: TcpStream, initiates: bool) -> Result<(Greeting, Channel), Failure> {
        let own = serde_json::to_vec(&self.greeting).map_err(io::Error::from)?;
        let (theirs, channel) = greet(stream, &self.roster.key, initiates, &own)?;
        Ok((serde_json::from_slice(&theirs).unwrap_or_default(), channel))
    }

    /// `None` if the host is not there yet.
    fn call(&self, host: usize) -> Result<Option<(Greeting, Channel)>, Error> {
        let addresses = addresses_of(&self.roster.addresses, host).into_iter().flatten();
        for stream in addresses.flat_map(|address| TcpStream::connect_timeout(&address, 50 * POLL)) {
            match self.greet(stream, true) {
                Ok(greeted) => return Ok(Some(greeted)),
                Err(Failure::WrongSecret) => return Err(Error::Refused { host: self.roster.name(host) }),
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
            () if theirs.version != own.version => "version of trawl; install the same release on every host",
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

/// Hosts that start together should not wait long for each other, and one that waits long should not spin.
fn poll_since(began: Instant) -> Duration {
    (began.elapsed() / 16).clamp(POLL / 20, POLL)
}

/// Answers for as long as `listening` lives, so that other callers are refused all through the run.
fn answer(
    listener: &TcpListener,
    local: &Arc<LocalHost>,
    listening: &Weak<()>,
    arrivals: &Sender<(Greeting, Channel)>,
) {
    let (dropped, began) = (Arc::new(std::sync::atomic::AtomicUsize::new(0)), Instant::now());
    while listening.strong_count() > 0 {
        let accepted = listener.accept().ok();
        let Some((stream, from)) =
            accepted.filter(|_| Arc::strong_count(local) < local.greeting.hosts + MOST_PENDING)
        else {
            thread::sleep(poll_since(began));
            continue;
        };
        let (local, arrivals, dropped) = (local.clone(), arrivals.clone(), dropped.clone());
        let _ = thread::Builder::new().spawn(move || {
            let why = match local.greet(stream, false).map(|greeted| arrivals.send(greeted).is_ok()) {
                Ok(true) => return,
                Ok(false) => "all hosts have joined already".into(),
                Err(Failure::WrongSecret) => "it is not a host with this run's secret".into(),
                Err(Failure::Broken(cause)) => format!("it did not finish the handshake ({cause})"),
            };
            if dropped.fetch_add(1, SeqCst) < MOST_WARNINGS {
                (local.warn)(format!("a connection from {from} was dropped: {why}"));
            }
        });
    }
}

/// Each host takes a socket. Without one it would only seem to be missing.
fn fit_open_files(hosts: usize) -> Result<(), Error> {
    let (needed, Rlimit { current, maximum }) = (hosts as u64 + 32, getrlimit(Resource::Nofile));
    if current.is_none_or(|soft| soft >= needed) {
        return Ok(());
    }
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum })
        .map_err(|_| Error::Setup(format!("{hosts} hosts need {needed} open files; raise `ulimit -n`")))
}

/// Waits for all hosts, and returns the network and host 0's seed. If a host is lost later, `stop` is set.
pub fn join(
    roster: &Roster,
    identity: Identity,
    stop: &Arc<AtomicBool>,
    warn: Warn,
) -> Result<(Network, u64), Error> {
    let (index, hosts, began) = (roster.index, roster.addresses.len(), Instant::now());
    fit_open_files(hosts)?;
    let help = roster
        .listen
        .as_ref()
        .map_or("; --listen gives another address".into(), |at| format!(" (--listen {at})"));
    let failed = |cause| Error::Setup(format!("cannot listen as {}: {cause}{help}", roster.name(index)));
    let listener = match &roster.listen {
        Some(address) => TcpListener::bind(address),
        None => addresses_of(&roster.addresses, index).and_then(|own| TcpListener::bind(&own[..])),
    };
    let listener = listener.map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let greeting = Greeting { version: VERSION.into(), index, hosts, identity };
    let (local, listening, (arrivals, arrived)) =
        (Arc::new(LocalHost { roster: roster.clone(), greeting, warn }), Arc::new(()), unbounded());
    let (listening_host, while_listening) = (local.clone(), Arc::downgrade(&listening));
    thread::Builder::new()
        .spawn(move || answer(&listener, &listening_host, &while_listening, &arrivals))
        .map_err(failed)?;

    let mut channels: Vec<Option<Arc<Channel>>> = (0..hosts).map(|_| None).collect();
    let (mut seed, mut waiting) = (identity.seed, Waiting::begin(&local.warn));
    loop {
        let missing: Vec<_> = (0..hosts).filter(|host| *host != index && channels[*host].is_none()).collect();
        if missing.is_empty() {
            return Ok((
                Network::start(roster, channels, listening, stop, local.warn.clone()).map_err(failed)?,
                seed,
            ));
        } else if stop.load(SeqCst) {
            return Err(Error::Stopped);
        } else if began.elapsed() > roster.join_time {
            let hosts = missing.iter().map(|host| roster.name(*host)).collect::<Vec<_>>().join(", ");
            return Err(Error::Missing { hosts, seconds: roster.join_time.as_secs() });
        }
        waiting.remind(missing.iter().map(|host| roster.name(*host)), " to join");
        for &host in missing.iter().filter(|host| **host < index && !stop.load(SeqCst)) {
            if let Some((theirs, channel)) = local.call(host)? {
                local.compare(&theirs, Some(host))?;
                seed = if host == 0 { theirs.identity.seed } else { seed };
                channels[host] = Some(Arc::new(channel));
            }
        }
        for (theirs, channel) in arrived.recv_timeout(poll_since(began)).into_iter().chain(arrived.try_iter())
        {
            local.compare(&theirs, None)?;
            channels[theirs.index] = Some(Arc::new(channel));
        }
    }
}
