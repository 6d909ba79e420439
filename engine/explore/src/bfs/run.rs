//! Starts a search's threads, and reports its progress on the caller's.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{panic, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use trawl_storage::RunDir;

use super::context::Search;
use super::driver::Driver;
use super::open::open;
use super::setup::Goal;
use super::threads::{PanicGuard, evaluator_thread};
use super::writer;
use crate::error::{Error, FOREIGN_STATES};
use crate::model::{Fault, Model, Trace};
use crate::options::{Hooks, Options};
use crate::outcome::{Answer, Ending, Outcome, Progress};
use crate::transport::{Hosts, Peers};

const TICK: Duration = Duration::from_millis(100);
/// Reports that may wait for a progress hook that blocks.
const MOST_REPORTS: usize = 64;

pub(crate) fn run<M: Model>(
    model: &M,
    goal: Goal<'_>,
    peers: Option<&mut dyn Peers>,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'_, M::Fault>,
) -> Result<(Outcome<M::Fault>, Option<Answer>), Error> {
    // The hooks are borrowed anew, so that they have the lifetime of all else.
    let Hooks { progress, mut violation, observer } = hooks;
    let mut violation = violation.as_mut().map(|hook| move |fault: &M::Fault, trace: &_| hook(fault, trace));
    let hooks = Hooks {
        progress: None,
        violation: violation.as_mut().map(|hook| hook as _),
        observer: observer.map(|observer| observer as _),
    };
    let (mut hosts, (handle, writer)) = (Hosts(peers.map(|peers| peers as _)), writer::connect());
    let (search, snapshot) = &open((model, goal), &mut hosts, dir, options, hooks, handle)?;
    let (ending, answer) = thread::scope(|scope| {
        let (reports, reported) = bounded(MOST_REPORTS);
        let (Search { states, control, monitor, .. }, written) = (search, reports.clone());
        let (dismissal, write) = (Dismissal(search), move || {
            writer.run(&states.store, control, monitor, options.checkpoint_every, &written)
        });
        thread::Builder::new()
            .name("checkpoints".into())
            .spawn_scoped(scope, write)
            .map_err(Error::Thread)?;
        let driver = evaluator_thread(search, 0).spawn_scoped(scope, move || {
            let (_dismissal, _guard) = (dismissal, PanicGuard(search));
            let mut hosts = Hosts(hosts.0.map(|peers| peers as _));
            match restore(model, snapshot.as_deref(), &mut hosts)? {
                Some(fault) => Ok((Ending::Fault { fault, trace: Trace::default() }, None)),
                None => Driver::new(search, hosts, scope, reports).run(),
            }
        });
        let driver = driver.map_err(Error::Thread)?;
        report_progress(search, &reported, progress);
        driver.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
    .map_err(|error| match error {
        // With no checkpoint, the model has refused states that it has only just written.
        Error::Mismatch(FOREIGN_STATES) if snapshot.is_none() => Error::own_states_refused(),
        error => error,
    })?;
    search.states.seen_mut().cancel();
    Ok((Outcome { ending, progress: search.progress() }, answer))
}

/// Gives the model its snapshot. If any host's model refuses, no host goes on.
fn restore<M: Model>(
    model: &M,
    snapshot: Option<&[u8]>,
    hosts: &mut Hosts<'_>,
) -> Result<Option<M::Fault>, Error> {
    let fault = snapshot.and_then(|snapshot| model.restore(snapshot).err());
    let refusals = hosts.gather(fault.as_ref().map(Fault::message))?;
    match refusals.into_iter().enumerate().find_map(|(host, why)| Some((host, why?))) {
        Some((host, why)) if fault.is_none() => {
            Err(Error::Restore(format!("host {host} cannot resume: {why}")))
        }
        _ => Ok(fault),
    }
}

/// Ends the other threads when the driver's ends, or fails to start.
struct Dismissal<'a, 'h, M: Model>(&'a Search<'h, M>);

impl<M: Model> Drop for Dismissal<'_, '_, M> {
    fn drop(&mut self) {
        self.0.gate.dismiss();
        self.0.writer.close();
    }
}

fn report_progress<M: Model>(
    search: &Search<'_, M>,
    reported: &Receiver<Progress>,
    mut hook: Option<&mut dyn FnMut(&Progress)>,
) {
    let (every, mut shown) = (search.setup.options.progress_every, Instant::now());
    loop {
        let report = match reported.recv_timeout(TICK.min(every).max(Duration::from_millis(1))) {
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) if shown.elapsed() >= every => Some(search.progress()),
            report => report.ok(),
        };
        if let Some((report, hook)) = report.zip(hook.as_mut()) {
            hook(&report);
            shown = Instant::now();
        }
        search.monitor.tick.fetch_add(1, Relaxed);
    }
}
