//! The seen set shares its budget with evaluation.

mod support;

use std::sync::Arc;

use support::{RUNNING, add_all};
use tempfile::TempDir;
use trawl_budget::{Budget, Denied};
use trawl_storage::{Error, Key, Offer, Plan, RunDir, Seen, Store};

const MIB: usize = 1 << 20;
const MEMORY: usize = 32 * MIB;

fn key(number: u64) -> Key {
    Key::of(xxhash_rust::xxh3::xxh3_128(&number.to_le_bytes()))
}

fn open(dir: &TempDir, budget: &Arc<Budget>) -> Result<(Store, Seen), Error> {
    let plan = Plan { defer: Some(false), ..Plan::within(MEMORY, 1) };
    let (store, mut seen, _) = Store::open_within(&RunDir::open(dir.path())?, plan, budget)?;
    assert!(seen.restore(&RUNNING)?);
    Ok((store, seen))
}

#[test]
fn the_table_takes_only_what_it_uses_and_gives_it_back() {
    const KEYS: u64 = 400_000;
    let (dir, budget) = (TempDir::new().unwrap(), Budget::new(MEMORY as u64));
    let (store, mut seen) = open(&dir, &budget).unwrap();
    assert!(budget.free() > MEMORY * 3 / 4);
    // Once the table has grown, enough to spill it stays reserved.
    let free = budget.free() - 9 * MIB;
    add_all(&mut seen, (0..KEYS).map(key)).unwrap();
    assert!(seen.spilled() == 0 && budget.free() < free - 3 * MIB);
    assert_eq!(seen.offer(key(KEYS)).unwrap(), Offer::Taken);

    let mut loan = budget.loan("evaluation");
    assert!(matches!(loan.grow(free, &RUNNING), Err(Denied::Retry(_))) && seen.must_shrink());
    assert!(seen.forget_unlogged(&RUNNING).unwrap() && !seen.must_shrink());
    loan.grow(free, &RUNNING).unwrap();
    assert_eq!(seen.spilled(), KEYS);
    assert!((0..KEYS).step_by(997).all(|number| seen.offer(key(number)).unwrap() != Offer::Taken));
    assert_eq!(seen.offer(key(KEYS)).unwrap(), Offer::Taken, "a key that was never logged is forgotten");
    drop((loan, seen, store));
    assert_eq!(budget.free(), MEMORY);
}

#[test]
fn a_budget_without_room_for_the_buffers_is_a_shortage() {
    let opened = open(&TempDir::new().unwrap(), &Budget::new(4 << 20));
    assert!(matches!(opened, Err(Error::Shortage(_))));
}
