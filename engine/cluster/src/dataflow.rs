//! One timely worker for each host. A round is a timestamp: letters go through an exchange operator,
//! and progress tracking says when none of that round is still on its way.

use std::cell::RefCell;
use std::io;
use std::net::{Shutdown, TcpStream};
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

use crate::Roster;
use crate::wire::{Loss, Wire};

const POLL: Duration = Duration::from_millis(50);
/// How long a host that was told to stop waits for the others, and one that is done for their farewell.
const STOPPING: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
struct Envelope {
    round: u64,
    from: usize,
    to: usize,
    #[serde(with = "serde_bytes")]
    letter: Vec<u8>,
}

/// A letter from each host, or the host whose letter did not come and why.
type Delivery = Result<Vec<Vec<u8>>, (usize, String)>;

/// The connections to all other hosts.
pub struct Network {
    roster: Roster,
    /// Dropping it ends the dataflow.
    letters: Option<Sender<Vec<Vec<u8>>>>,
    deliveries: Receiver<Delivery>,
    thread: Option<JoinHandle<()>>,
    streams: Vec<TcpStream>,
    /// Keeps the port answered.
    _open: Arc<()>,
}

impl Network {
    pub(crate) fn start(
        roster: &Roster,
        streams: Vec<Option<TcpStream>>,
        open: Arc<()>,
        stop: &Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let (loss, hooks, stop) = (Loss::default(), Hooks::default(), stop.clone());
        let handles = streams.iter().flatten().map(TcpStream::try_clone).collect::<io::Result<_>>()?;
        let wire = |(host, stream): (_, Option<_>)| {
            stream.map(|stream| Wire::new(stream, host, loss.clone())).transpose()
        };
        let wires = streams.into_iter().enumerate().map(wire).collect::<io::Result<_>>()?;
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) =
            initialize_networking_from_sockets(local, wires, roster.index, 1, hooks)?;
        // Its threads end asleep in a `Wire`, so they cannot be joined.
        std::mem::forget(threads);
        let builder = builders.remove(0);
        let ((letters, to_send), (deliver, deliveries)) = (bounded(1), bounded(1));
        let thread = thread::Builder::new().name("timely".into()).spawn(move || {
            let worker =
                Worker::new(Config::default(), Allocator::Tcp(builder.build()), Some(Instant::now()));
            carry(worker, &to_send, &deliver, &loss, &stop);
        })?;
        let (letters, thread) = (Some(letters), Some(thread));
        Ok(Self { roster: roster.clone(), letters, deliveries, thread, streams: handles, _open: open })
    }
}

fn carry(
    mut worker: Worker,
    to_send: &Receiver<Vec<Vec<u8>>>,
    deliver: &Sender<Delivery>,
    loss: &Loss,
    stop: &AtomicBool,
) {
    let (mut input, arrived) = (InputHandle::new(), Rc::new(RefCell::new(Vec::<Envelope>::new())));
    let (index, hosts, tray) = (worker.index(), worker.peers(), arrived.clone());
    let probe = worker.dataflow::<u64, _, _>(|scope| {
        let sent = scope.input_from(&mut input).container::<Vec<Envelope>>();
        let exchanged = sent.exchange(|envelope| envelope.to as u64);
        exchanged.inspect(move |envelope| tray.borrow_mut().push(envelope.clone())).probe().0
    });
    loop {
        let letters = match to_send.recv_timeout(POLL) {
            Ok(letters) => letters,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                // The search may be at work alone for long.
                stop.fetch_or(loss.get().is_some(), SeqCst);
                continue;
            }
        };
        let round = *input.time();
        (0..).zip(letters).for_each(|(to, letter)| input.send(Envelope { round, from: index, to, letter }));
        input.advance_to(round + 1);
        let mut running = Instant::now();
        while probe.less_equal(&round) && loss.get().is_none() && running.elapsed() < STOPPING {
            worker.step_or_park(Some(POLL));
            running = if stop.load(SeqCst) { running } else { Instant::now() };
        }
        let mut letters = vec![None; hosts];
        for envelope in arrived.borrow_mut().extract_if(.., |envelope| envelope.round == round) {
            letters[envelope.from] = Some(envelope.letter);
        }
        let absent = letters.iter().position(Option::is_none);
        let delivery = match (loss.get().filter(|_| probe.less_equal(&round)), absent) {
            (Some(lost), _) => Err(lost.clone()),
            (None, Some(host)) if probe.less_equal(&round) => {
                Err((host, "it did not answer the stop".into()))
            }
            (None, Some(host)) => Err(loss.get().cloned().unwrap_or((host, "it has left the search".into()))),
            (None, None) => Ok(letters.into_iter().flatten().collect()),
        };
        if deliver.send(delivery).is_err() {
            break;
        }
    }
    // Once the dataflow is complete, every host has had its last letters.
    input.close();
    let began = Instant::now();
    while worker.has_dataflows() && loss.get().is_none() && began.elapsed() < FAREWELL {
        worker.step_or_park(Some(POLL));
    }
    // A host that leaves at once could be taken by others for the one that was lost.
    if loss.get().is_some() && worker.has_dataflows() {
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

    fn exchange(&mut self, letters: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Error> {
        let sent = self.letters.as_ref().and_then(|line| line.send(letters).ok());
        let delivery = sent.and_then(|()| self.deliveries.recv().ok());
        let delivery = delivery.unwrap_or_else(|| Err((self.roster.index, "its dataflow has ended".into())));
        delivery.map_err(|(host, why)| Error::HostLost { host: self.roster.name(host), why })
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.letters = None;
        let _ = self.thread.take().map(JoinHandle::join);
        self.streams.iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }
}
