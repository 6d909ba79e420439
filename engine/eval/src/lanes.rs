//! Under SYMMETRY a hash has a *lane* for each permutation. Loops over a few lanes are fastest when written out.

/// Runs code with the number of lanes as a constant, for no symmetry and for two or three interchangeable values.
macro_rules! with_lanes {
    ($count:expr, |$lanes:ident| $body:expr) => {
        match $count {
            1 => $crate::lanes::with_lanes!(@ 1, $lanes, $body),
            2 => $crate::lanes::with_lanes!(@ 2, $lanes, $body),
            6 => $crate::lanes::with_lanes!(@ 6, $lanes, $body),
            $lanes => $body,
        }
    };
    (@ $count:literal, $lanes:ident, $body:expr) => {{
        let $lanes = $count;
        $body
    }};
}

pub(crate) use with_lanes;
