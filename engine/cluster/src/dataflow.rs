//! One timely worker for each host. A round is a timestamp, whose messages go through an exchange operator.
//! It is over once each host's has arrived, or progress tracking says that no more will.

use std::cell::RefCell;
use std::io;
use std::net::Shutdown;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use serde::{Deserialize, Serialize};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::dataflow::InputHandle;
use timely::dataflow::operators::{Exchange, Input, Inspect, Probe};
use timely::worker::{Config, Worker};
use trawl_explore::{Error, Peers};

use crate::channel::Channel;
use crate::connection::{Connection, HEARTBEAT, Loss};
use crate::roster::Roster;
use crate::waiting::{Waiting, Warn};

const POLL: Duration = Duration::from_millis(50);
/// A host that has not been heard for this long is frozen, and a stop does not wait for it.
const FROZEN: Duration = HEARTBEAT.saturating_mul(6);
/// How long a host that was told to stop waits for others that run, and one that is done for them to finish.
const STOPPING: Duration = Duration::from_secs(30);
const CLOSING: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
struct Addressed {
    round: u64,
    from: usize,
    to: usize,
    #[serde(with = "serde_bytes")]
    message: Vec<u8>,
}

/// A message from each host, or the host whose message did not come and why.
type Delivery = Result<Vec<Vec<u8>>, (usize, String)>;

/// What the dataflow's thread knows of the other hosts.
struct Watch {
    roster: Roster,
    channels: Vec<Option<Arc<Channel>>>,
    loss: Loss,
    stop: Arc<AtomicBool>,
    warn: Warn,
}

impl Watch {
    fn is_frozen(&self, host: usize) -> bool {
        self.channels[host].as_ref().is_some_and(|channel| channel.silence() >= FROZEN)
    }

    fn describe(&self, host: usize) -> String {
        format!(
            "{}, which {}",
            self.roster.name(host),
            if self.is_frozen(host) { "does not answer" } else { "is at work" }
        )
    }
}

/// The connections to all other hosts.
pub struct Network {
    roster: Roster,
    /// Dropping it ends the dataflow.
    messages: Option<Sender<Vec<Vec<u8>>>>,
    deliveries: Receiver<Delivery>,
    thread: Option<JoinHandle<()>>,
    channels: Vec<Arc<Channel>>,
    /// Keeps the port answered.
    _listening: Arc<()>,
}

impl Network {
    pub(crate) fn start(
        roster: &Roster,
        channels: Vec<Option<Arc<Channel>>>,
        listening: Arc<()>,
        stop: &Arc<AtomicBool>,
        warn: Warn,
    ) -> io::Result<Self> {
        let (loss, hooks, stop) = (Loss::default(), Hooks::default(), stop.clone());
        let connect = |(host, channel): (_, &Option<_>)| {
            channel.clone().map(|channel| Connection::new(channel, host, loss.clone())).transpose()
        };
        let connections = channels.iter().enumerate().map(connect).collect::<io::Result<_>>()?;
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) =
            initialize_networking_from_sockets(local, connections, roster.index, 1, hooks)?;
        // Its threads end asleep in a `Connection`, so they cannot be joined.
        std::mem::forget(threads);
        let builder = builders.remove(0);
        let ((messages, to_send), (deliver, deliveries)) = (bounded(1), bounded(1));
        let watch = Watch { roster: roster.clone(), channels: channels.clone(), loss, stop, warn };
        let thread = thread::Builder::new().name("timely".into()).spawn(move || {
            let worker =
                Worker::new(Config::default(), Allocator::Tcp(builder.build()), Some(Instant::now()));
            run_dataflow(worker, &to_send, &deliver, &watch);
        })?;
        let (messages, thread) = (Some(messages), Some(thread));
        let channels = channels.into_iter().flatten().collect();
        Ok(Self { roster: roster.clone(), messages, deliveries, thread, channels, _listening: listening })
    }
}

fn run_dataflow(
    mut worker: Worker,
    to_send: &Receiver<Vec<Vec<u8>>>,
    deliver: &Sender<Delivery>,
    watch: &Watch,
) {
    let Watch { loss, stop, .. } = watch;
    let (mut input, arrived) = (InputHandle::new(), Rc::new(RefCell::new(Vec::<Addressed>::new())));
    let (index, hosts, inbox) = (worker.index(), worker.peers(), arrived.clone());
    let probe = worker.dataflow::<u64, _, _>(|scope| {
        let sent = scope.input_from(&mut input).container::<Vec<Addressed>>();
        let exchanged = sent.exchange(|addressed| addressed.to as u64);
        exchanged.inspect(move |addressed| inbox.borrow_mut().push(addressed.clone())).probe().0
    });
    let mut has_failed = false;
    loop {
        let messages = match to_send.recv_timeout(POLL) {
            Ok(messages) => messages,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                // The search may be at work alone for long.
                stop.fetch_or(loss.get().is_some(), SeqCst);
                continue;
            }
        };
        let round = *input.time();
        (0..)
            .zip(messages)
            .for_each(|(to, message)| input.send(Addressed { round, from: index, to, message }));
        input.advance_to(round + 1);
        let has_sent = |host| arrived.borrow().iter().any(|each| (each.round, each.from) == (round, host));
        let (mut running, mut waiting) = (Instant::now(), Waiting::begin(&watch.warn));
        // Progress takes a second trip between the hosts, so it is awaited only while a message is missing.
        while !(0..hosts).all(has_sent) && probe.less_equal(&round) && loss.get().is_none() {
            let is_any_frozen = || (0..hosts).any(|host| watch.is_frozen(host));
            if running.elapsed() >= STOPPING || (running.elapsed() >= 2 * HEARTBEAT && is_any_frozen()) {
                break;
            }
            worker.step_or_park(Some(POLL));
            running = if stop.load(SeqCst) { running } else { Instant::now() };
            let awaited = (0..hosts).filter(|host| watch.is_frozen(*host) || !has_sent(*host));
            waiting.remind(awaited.map(|host| watch.describe(host)), "");
        }
        let mut messages = vec![None; hosts];
        for addressed in arrived.borrow_mut().extract_if(.., |addressed| addressed.round == round) {
            messages[addressed.from] = Some(addressed.message);
        }
        // A host that is held up by a frozen one is absent too.
        let blame = |absent| (0..hosts).find(|host| watch.is_frozen(*host)).unwrap_or(absent);
        let absent = messages.iter().position(Option::is_none);
        let delivery = match (loss.get().filter(|_| probe.less_equal(&round)), absent) {
            (_, None) => Ok(messages.into_iter().flatten().collect()),
            (Some(lost), _) => Err(lost.clone()),
            (None, Some(host)) if probe.less_equal(&round) => {
                Err((blame(host), "it did not answer the stop".into()))
            }
            (None, Some(host)) => Err(loss.get().cloned().unwrap_or((host, "it has left the search".into()))),
        };
        has_failed |= delivery.is_err();
        if deliver.send(delivery).is_err() {
            break;
        }
    }
    // Once the dataflow is complete, every host has had its last messages.
    input.close();
    let began = Instant::now();
    let is_hopeless = || loss.get().is_some() || (0..hosts).any(|host| watch.is_frozen(host));
    while worker.has_dataflows() && !is_hopeless() && began.elapsed() < CLOSING {
        worker.step_or_park(Some(POLL));
    }
    // A host that leaves at once could be taken by others for the one that was lost.
    if has_failed && loss.get().is_some() {
        thread::sleep(4 * POLL);
    }
}

impl Peers for Network {
    fn index(&self) -> usize {
        self.roster.index
    }

    fn hosts(&self) -> usize {
        self.roster.addresses.len()
    }

    fn exchange(&mut self, messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Error> {
        let sent = self.messages.as_ref().and_then(|sender| sender.send(messages).ok());
        let delivery = sent.and_then(|()| self.deliveries.recv().ok());
        let delivery = delivery.unwrap_or_else(|| Err((self.roster.index, "its dataflow has ended".into())));
        delivery.map_err(|(host, why)| Error::HostLost { host: self.roster.name(host), why })
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.messages = None;
        let _ = self.thread.take().map(JoinHandle::join);
        self.channels.iter().for_each(|channel| drop(channel.socket.shutdown(Shutdown::Both)));
    }
}
