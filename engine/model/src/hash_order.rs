//! The order in which TLC keeps a state's variables. It decides which image a VIEW sees under SYMMETRY.
//!
//! TLC reads them out of a `java.util.Hashtable` that holds all of the root module's names.

/// The names that every module has.
const BUILT_IN: usize = 72;

fn java_hash(name: &str) -> usize {
    (name.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
        & 0x7fff_ffff) as usize
}

/// `names` are all of the module's, in the order of their declaration, each with its number if it is a variable.
pub(crate) fn of_variables<'a>(names: impl Iterator<Item = (&'a str, Option<usize>)>) -> Vec<usize> {
    // Each bucket has the hashes and numbers of its variables, the newest last.
    let mut buckets = vec![Vec::<(usize, usize)>::new(); 11];
    for ((name, variable), count) in names.zip(BUILT_IN..) {
        while count >= buckets.len() * 3 / 4 {
            let size = 2 * buckets.len() + 1;
            for entry in std::mem::replace(&mut buckets, vec![Vec::new(); size]).into_iter().flatten().rev() {
                buckets[entry.0 % size].push(entry);
            }
        }
        let (hash, size) = (java_hash(name), buckets.len());
        buckets[hash % size].extend(variable.map(|variable| (hash, variable)));
    }
    buckets.into_iter().flatten().map(|(_, variable)| variable).collect()
}
