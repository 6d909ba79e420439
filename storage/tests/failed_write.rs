//! Workers go on for a moment after one of them has failed to write.

mod support;

use support::{RUNNING, add_all};
use tempfile::TempDir;
use trawl_budget::Budget;
use trawl_storage::{ChunkBuilder, Key, Plan, RunDir, Store};

fn key(number: u64) -> Key {
    Key::of(xxhash_rust::xxh3::xxh3_128(&number.to_le_bytes()))
}

#[test]
fn each_later_group_of_candidates_is_an_error_and_no_panic() {
    let (dir, plan) = (TempDir::new().unwrap(), Plan::within(Plan::least(1), 1));
    let mut plan = Plan { defer: Some(true), buffer: 512, queue: 1024, file: 2048, ..plan };
    plan.limit_table(100);
    let run = RunDir::open(dir.path()).unwrap();
    let (_store, mut seen, _) = Store::open_within(&run, plan, &Budget::unlimited()).unwrap();
    assert!(seen.restore(&RUNNING).unwrap());
    add_all(&mut seen, (0..300).map(key)).unwrap();
    assert!(seen.is_deferring());
    std::fs::remove_dir_all(dir.path()).unwrap();
    for round in 1..4 {
        let mut taken = ChunkBuilder::default();
        (0..200_000).for_each(|number| taken.push_key(key(round << 32 | number), 0));
        assert!(taken.log_keys(&seen).is_err());
    }
}
