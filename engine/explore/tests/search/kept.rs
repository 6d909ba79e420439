//! Kept states against those of a naive search.

use std::collections::BTreeMap;

use trawl_explore::kept::{KeptStates, Question, Scan, ScanHooks};
use trawl_explore::{Ending, Options, RunDir, Tuning};
use trawl_storage::Kept;

use crate::toy::{Bad, Toy, number};
use crate::{cramped, options, run_in, scratch, tunings};

fn scan(states: &KeptStates, toy: &Toy, question: Question, options: &Options) -> Scan<Bad> {
    states
        .scan(toy, question, options, ScanHooks { translate: &|_| Ok(None), progress: &mut |_| {} })
        .unwrap()
}

#[test]
fn each_state_is_kept_once_at_its_depth_whatever_spills_and_stops() {
    let toys: [fn() -> Toy; 2] = [|| Toy::scatter(60), || Toy::corridor(80, 40)];
    let tunings = || tunings().into_iter().chain([Tuning { run_ahead: Some(true), ..cramped(None) }]);
    for (toy, tuning) in toys.into_iter().flat_map(|toy| tunings().map(move |tuning| (toy, tuning))) {
        let constrained = || Toy { admits: Box::new(|state| state % 97 != 13), ..toy() };
        let (toy, scratch) = (constrained(), scratch());
        let options = Options { keep_states: true, ..options(&toy, 2, tuning) };
        toy.light_fuse(3000);
        while run_in(&scratch, &toy, &options).unwrap().ending == Ending::Stopped {
            toy.light_fuse(5000);
        }
        toy.light_fuse(0);
        let dir = RunDir::open(scratch.path()).unwrap();
        dir.commit_kept(&dir.staged_kept().unwrap().unwrap()).unwrap();
        dir.remove_bulk().unwrap();
        let states = KeptStates::open(&Kept::place_in(scratch.path()).unwrap()).unwrap();

        let (levels, totals) = toy.naive();
        let all = Toy { state_atoms: Box::new(|_| 1), ..constrained() };
        let found = scan(&states, &all, Question::Atom { listed: usize::MAX }, &options);
        assert_eq!((found.matches, states.progress().totals.depth), (levels.len() as u64, totals.depth));
        let mut worker = trawl_explore::Model::worker(&toy, 0, 0);
        let listed =
            found.listed.iter().map(|&at| (number(&states.state(&mut worker, at).unwrap()), at.level));
        assert_eq!(listed.collect::<BTreeMap<_, _>>(), levels);

        let mut depths: BTreeMap<_, _> = toy.initial.clone().map(|state| (state, 1)).collect();
        for (&from, level) in &levels {
            for (_, to) in toy.successors(from) {
                depths.entry(to).and_modify(|depth| *depth = (level + 1).min(*depth)).or_insert(level + 1);
            }
        }
        for (&bad, &depth) in depths.iter().filter(|(state, _)| *state % 97 == 13 || *state % 211 == 0) {
            let checked = Toy { invariant: Box::new(move |state| state != bad), ..constrained() };
            let (_, at) = scan(&states, &checked, Question::Invariants, &options).fault.unwrap();
            let behaviour = toy.behaviour(&states.trace(&toy, &options, at).unwrap());
            assert_eq!((behaviour.last(), behaviour.len() as u64), (Some(&bad), depth));
        }
    }
}
