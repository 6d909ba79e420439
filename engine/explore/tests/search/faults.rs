//! Power cuts, failed writes, full disks and damaged files: an error or the right answer, always.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use trawl_explore::{Ending, Error, Hooks, Notice, Options, Outcome, RunDir, StorageError, Tuning, search};

use crate::fake_disk::{Failing, FakeDisk};
use crate::toy::{Bad, Toy};
use crate::{cramped, options, run_in, scratch, tunings};

fn run_on(disk: &Arc<FakeDisk>, toy: &Toy, options: &Options) -> Result<Outcome<Bad>, Error> {
    search(toy, &RunDir::on(disk.clone()), options, Hooks::default())
}

/// Fails each change to the disk in turn, as `failing` says, and then the recovery at some change too.
fn fail_everywhere(side: u64, tuning: Tuning, failing: fn(u64) -> Failing, stride: usize) {
    let expanded = Arc::new(Mutex::new(BTreeSet::new()));
    let record = expanded.clone();
    let evaluates =
        Box::new(move |state| record.lock().unwrap().replace(state).is_none_or(|old| old == state));
    let toy = Toy { evaluates, ..Toy::scatter(side) };
    let ((states, totals), options) = (toy.naive(), options(&toy, 1, tuning));
    let whole = FakeDisk::new();
    assert!(run_on(&whole, &toy, &options).unwrap().progress.checkpoints > 1);
    let (changes, mut resumed) = (whole.state().changes, 0);
    for change in (1..=changes).step_by(stride) {
        let (disk, mut random) = (FakeDisk::new(), fastrand::Rng::with_seed(change));
        expanded.lock().unwrap().clear();
        for change in [change, random.u64(1..30)] {
            let first = disk.state().changes;
            disk.state().failing = failing(first + change);
            match run_on(&disk, &toy, &options) {
                Ok(outcome) => assert_eq!(outcome.progress.totals, totals),
                Err(error) => assert!(matches!(error, Error::Storage(StorageError::Io { .. })), "{error}"),
            }
            // Otherwise only the process has died.
            if random.u8(..4) > 0 {
                disk.state().lose_power(&mut random);
            }
        }
        disk.state().failing = Failing::Never;
        let outcome = run_on(&disk, &toy, &options).unwrap();
        assert_eq!((outcome.ending, outcome.progress.totals), (Ending::Complete, totals), "change {change}");
        assert!(expanded.lock().unwrap().iter().eq(states.keys()));
        resumed += usize::from(outcome.progress.resumed.is_some());
    }
    assert!(resumed * stride > changes as usize / 2);
}

fn in_logs() -> Tuning {
    Tuning { table_states: None, buffer_bytes: Some(256), checkpoint_states: Some(100), ..cramped(None) }
}

fn in_pages() -> Tuning {
    Tuning { table_states: Some(100), buffer_bytes: Some(4096), ..Tuning { defer: Some(true), ..in_logs() } }
}

#[test]
fn a_crash_after_any_change_loses_no_state() {
    fail_everywhere(20, in_logs(), Failing::From, 1);
}

#[test]
fn any_write_or_sync_may_fail_once() {
    fail_everywhere(20, in_logs(), Failing::At, 1);
}

#[test]
fn pages_ingested_after_the_checkpoint_hide_no_state() {
    fail_everywhere(20, in_pages(), Failing::From, 5);
}

#[test]
fn a_disk_that_fills_stops_the_run_with_a_checkpoint() {
    let toy = Toy::corridor(400, 50);
    for table_states in [None, Some(3000)] {
        let (disk, options) = (FakeDisk::new(), options(&toy, 2, Tuning { table_states, ..cramped(None) }));
        disk.state().capacity = 200_000;
        assert!(matches!(run_on(&disk, &toy, &options), Err(Error::DiskNearlyFull { .. })));
        assert!(matches!(run_on(&disk, &toy, &options), Err(Error::DiskNearlyFull { .. })));
        disk.state().capacity = 1 << 30;
        let progress = run_on(&disk, &toy, &options).unwrap().progress;
        assert!(progress.resumed_at() > 1000);
        assert_eq!(progress.totals, toy.naive().1);
    }
}

fn files(root: &Path, under: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(under)).unwrap().map(|entry| under.join(entry.unwrap().file_name()));
    entries.flat_map(|path| if root.join(&path).is_dir() { files(root, &path) } else { vec![path] }).collect()
}

pub fn copy_of(root: &Path) -> TempDir {
    let copy = scratch();
    for file in files(root, Path::new("")) {
        fs::create_dir_all(copy.path().join(&file).parent().unwrap()).unwrap();
        fs::copy(root.join(&file), copy.path().join(file)).unwrap();
    }
    copy
}

/// A model that is violated in its last level, so that an answer needs the links too.
fn violated_late() -> (Toy, usize) {
    let toy = Toy::scatter(36);
    let (last, depth) = toy.naive().0.into_iter().max_by_key(|(_, level)| *level).unwrap();
    (Toy { invariant: Box::new(move |state| state != last), ..toy }, depth as usize)
}

fn stopped_run(toy: &Toy) -> TempDir {
    let dir = scratch();
    toy.light_fuse(3500);
    let outcome = run_in(&dir, toy, &options(toy, 1, cramped(Some(true)))).unwrap();
    assert!(outcome.ending == Ending::Stopped && outcome.progress.spilled > 0);
    toy.light_fuse(0);
    dir
}

fn trace_length(toy: &Toy, outcome: &Outcome<Bad>) -> usize {
    match &outcome.ending {
        Ending::Fault { trace, .. } => toy.behaviour(trace).len(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn damage_to_any_file_gives_an_error_or_the_right_answer() {
    let (toy, depth) = violated_late();
    let (stopped, options) = (stopped_run(&toy), options(&toy, 1, cramped(Some(true))));
    let totals = run_in(&copy_of(stopped.path()), &toy, &options).unwrap().progress.totals;
    let (mut random, mut errors, mut fallbacks) = (fastrand::Rng::with_seed(1), 0, 0);
    for file in files(stopped.path(), Path::new("")) {
        for kind in 0..3 {
            let dir = copy_of(stopped.path());
            let path = dir.path().join(&file);
            let mut bytes = fs::read(&path).unwrap();
            let at = random.usize(..bytes.len().max(1));
            match kind {
                0 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
                _ => bytes.truncate(at),
            }
            if kind == 2 { fs::remove_file(path) } else { fs::write(path, bytes) }.unwrap();
            match run_in(&dir, &toy, &options) {
                Ok(outcome) if outcome.missing_trace().is_some() => {
                    assert!(matches!(outcome.ending, Ending::Fault { fault: Bad::State, .. }));
                    assert!(outcome.missing_trace().is_some_and(|why| why.contains("links-")));
                    errors += 1;
                }
                Ok(outcome) => {
                    assert_eq!((trace_length(&toy, &outcome), outcome.progress.totals), (depth, totals));
                    fallbacks +=
                        usize::from(matches!(outcome.progress.notices[..], [Notice::FellBack { .. }]));
                }
                Err(Error::Storage(error)) => {
                    assert!(error.to_string().contains(dir.path().to_str().unwrap()), "{error}");
                    errors += 1;
                }
                Err(other) => panic!("{file:?}: {other}"),
            }
        }
    }
    assert!(errors > 20 && fallbacks == 3, "{errors} errors, {fallbacks} fallbacks");
}

#[test]
fn a_run_directory_of_format_1_resumes() {
    let (toy, depth) = violated_late();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let outcome = run_in(&copy_of(&fixture), &toy, &options(&toy, 2, Tuning::default())).unwrap();
    assert!(outcome.progress.resumed_at() > 400);
    assert_eq!(trace_length(&toy, &outcome), depth);
    // Its pages are searched by each method and merged with new ones, and later checkpoints name both kinds.
    let toy = Toy::scatter(36);
    for tuning in tunings() {
        let (dir, options) = (copy_of(&fixture), options(&toy, 2, tuning));
        toy.light_fuse(500);
        assert_eq!(run_in(&dir, &toy, &options).unwrap().ending, Ending::Stopped);
        toy.light_fuse(0);
        assert_eq!(run_in(&dir, &toy, &options).unwrap().progress.totals, toy.naive().1);
    }
}

#[test]
fn a_newer_format_is_refused() {
    let toy = violated_late().0;
    let dir = stopped_run(&toy);
    let mut sealed = [&b"trawlrun"[..], &(trawl_storage::FORMAT + 1).to_le_bytes()].concat();
    sealed.extend(xxhash_rust::xxh3::xxh3_64(&sealed).to_le_bytes());
    fs::write(dir.path().join("checkpoint.trawl-cut"), sealed).unwrap();
    let error = run_in(&dir, &toy, &Options::default()).unwrap_err();
    assert!(error.to_string().contains("use a newer trawl"), "{error}");
}

#[test]
fn a_directory_has_one_user_and_gives_up_its_bulk() {
    let stopped = stopped_run(&violated_late().0);
    let dir = RunDir::open(stopped.path()).unwrap();
    assert!(matches!(RunDir::open(stopped.path()), Err(StorageError::Locked { .. })));
    dir.put("result", b"ok").unwrap();
    dir.remove_bulk().unwrap();
    drop(dir);
    assert_eq!(files(stopped.path(), Path::new("")).len(), 1);
    assert_eq!(RunDir::peek(stopped.path(), "result").unwrap().unwrap(), b"ok");
}
