//! Pins the stored bytes. No two fields of one type have the same value, so swapping any two is seen.

use super::*;

fn manifest() -> Manifest {
    let log = |at: u64| Log {
        end: Position { offset: 10 + at, items: 20 + at },
        segments: vec![Segment { id: 30, start: 31, end: 70_000 }; usize::from(at == 0)],
    };
    let seen = Seen {
        partitions: vec![vec![Run { id: 40, keys: 41, bytes: 42, bits: 43, first: 44, end: 45 }], vec![]],
        unspilled: Position { offset: 46, items: 47 },
        level_first: 48,
        last_width: 49,
        deferring: true,
        bitmaps: vec![Bitmap { first: 50, end: 51, offset: 52 }],
    };
    let identity = Identity {
        actions: 60,
        lockstep: true,
        lifo: false,
        atoms: Some((61, 62)),
        query: Some("AG".into()),
        shard: Some(ShardId { index: 63, hosts: 64 }),
    };
    let trace = Trace { steps: vec![(vec![255], None), (vec![81], Some(82))], back_to: Some((83, Some(84))) };
    let stats = Stats {
        generated: 1 << 40,
        distinct: 70,
        expanded: 71,
        initial: 72,
        depth: 73,
        widths: vec![74],
        width_halvings: 75,
        actions: vec![(76, 77)],
        violations: 78,
        walks: 79,
        sent: 80,
        first_violation: Some((Check::State, trace)),
        elapsed: Duration::new(85, 86),
    };
    let frontier = Frontier {
        level: 90,
        chunks: 91..92,
        states: 93,
        queued: 94,
        parts: vec![(95, 96..97)],
        top: (98, 99),
        faulty: true,
    };
    let analysis = Some(Analysis {
        recorded: Position { offset: 100, items: 101 },
        joined: GraphPosition { offset: 102, nodes: 103, edges: 104 },
        passed: [105].into(),
        cells: [(106, 107)].into(),
    });
    let inbox = vec![StateBatch { states: vec![111], notes: vec![112] }];
    let shard = Some(Shard { checkpoint: 110, inbox, last_lineage: Some(113) });
    let search = Search {
        identity,
        stats,
        frontier,
        analysis,
        shard,
        model_snapshot: Vec::new(),
        pending: Vec::new(),
    };
    Manifest {
        next_id: 1,
        peak_bytes: 300,
        logs: std::array::from_fn(|at| log(at as u64)),
        seen,
        search,
        first_coded_run: 1,
        kept: Log::default(),
    }
}

const FORMAT_1: [&[u8]; 9] = [
    &[1, 251, 44, 1],
    &[10, 20, 1, 30, 31, 252, 112, 17, 1, 0],
    &[11, 21, 0, 12, 22, 0, 13, 23, 0, 14, 24, 0, 15, 25, 0, 16, 26, 0],
    &[2, 1, 40, 41, 42, 43, 44, 45, 0, 46, 47, 48, 49, 1, 1, 50, 51, 52],
    &[60, 1, 0, 1, 61, 62, 1, 2, b'A', b'G', 1, 63, 64],
    &[253, 0, 0, 0, 0, 0, 1, 0, 0, 70, 71, 72, 73, 1, 74, 75, 1, 76, 77, 78, 79, 80],
    &[1, 2, 2, 1, 255, 0, 1, 81, 1, 82, 1, 83, 1, 84, 85, 86],
    &[90, 91, 92, 93, 94, 1, 95, 96, 97, 98, 99, 1],
    &[1, 100, 101, 102, 103, 104, 1, 105, 1, 106, 107, 1, 110, 1, 1, 111, 1, 112, 1, 113],
];

#[test]
fn format_1_migrates_whole() {
    assert_eq!(Manifest::read(1, FORMAT_1.concat()), Ok(manifest()));
    assert!(Manifest::read(2, FORMAT_1.concat()).is_err());
}

#[test]
fn format_2_has_these_bytes() {
    let pending = [1, 130, 129, 1, 131, 3, 1, 5, 1, 132, 133, 2, 134, 2, 1, 1, 137, 1, 138, 1, 139];
    let bytes = [&FORMAT_1.concat()[..], &[2, 120, 255], &pending, &[121, 122, 123, 0]].concat();
    let mut manifest = manifest();
    manifest.search.pending.push(PendingChunk {
        level: 130,
        links: 129,
        states: vec![131],
        selection: Selection { live: Bits::new(3, [0, 2]), tickets: vec![Ticket::new(132, 133, [134, 136])] },
        open: vec![OpenKeys { states: vec![137], keys: vec![138], actions: vec![139] }],
    });
    manifest.search.model_snapshot = vec![120, 255];
    manifest.first_coded_run = 121;
    manifest.kept.end = Position { offset: 122, items: 123 };
    assert_eq!(encode(&manifest), bytes);
    assert!(Manifest::read(1, bytes.clone()).is_err());
    assert_eq!(Manifest::read(2, bytes), Ok(manifest));
    let checks = [Check::Initial, Check::Expand, Check::State, Check::Step, Check::Atom];
    assert_eq!(encode(&checks), [0, 1, 2, 3, 4]);
}

#[test]
fn envelopes_and_headers_have_these_bytes() {
    let sealed = seal(b"body");
    assert_eq!(sealed[..16], *b"trawlrun\x02\0\0\0body");
    assert_eq!(sealed[16..], xxh3_64(&sealed[..16]).to_le_bytes());
    assert_eq!(unseal(&sealed), Some((2, &b"body"[..])));
    let header = BlockHeader { len: 1, items: 2, checksum: BlockHeader::checksum(8, 1, 2) };
    assert_eq!(header.to_bytes(), [1, 0, 0, 0, 2, 0, 0, 0, 0x1f, 0x7c, 0x4a, 0x7f, 0xb9, 0x79, 0x37, 0x9e]);
    assert_eq!(page_key(1, 2), [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2]);
    assert_eq!(log_file_name(LOGS[1], 36), "verdicts-00000036.trawl-log");
}
