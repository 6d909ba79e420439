//! What the tests of the seen set share.

use std::sync::atomic::AtomicBool;

use trawl_storage::{ChunkBuilder, Key, Offer, Result, Seen};

pub static RUNNING: AtomicBool = AtomicBool::new(false);

/// Takes and logs keys as a worker does, with no states to queue.
pub fn add_all(seen: &mut Seen, keys: impl Iterator<Item = Key>) -> Result<()> {
    let (mut keys, mut taken) = (keys.peekable(), ChunkBuilder::default());
    while keys.peek().is_some() {
        let mut room = seen.reserve();
        assert!(room > 0 || seen.make_room(&RUNNING)?);
        while let Some(key) = keys.next_if(|_| room > 0) {
            let offer = seen.offer(key)?;
            room -= u64::from(offer != Offer::Known);
            if offer == Offer::Taken {
                taken.push_key(key, 0);
            }
        }
        taken.log_keys(seen)?;
        seen.refund(room);
    }
    Ok(())
}
