//! How many states a breadth-first search has yet to find, from the widths of its levels so far.
//!
//! The widths of most models rise and fall in one hump, as a sum of many independent choices does. Two curves are
//! fitted to them, each over three spans of levels: a logistic curve to the running total, which tends to see the end
//! too soon, and a parabola to the logarithms of the widths, which tends to see it too late. The estimate is the
//! median. The range's factors were fitted to the levels of public models; `docs/forecast.md` says how it holds.

use serde::Serialize;

/// A search with fewer levels has no shape yet.
const LEAST_LEVELS: usize = 4;
/// While an eighth of the levels is this much wider than the eighth before, no end is in sight.
const STEEP: f64 = 2.5;

/// What is left of a search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Forecast {
    /// Until the search most likely ends.
    pub seconds: f64,
    /// The near end of a range that holds the true end more than eight times in ten, from a quarter of the way on.
    pub least_seconds: f64,
    /// Its far end. `None` while the levels widen so quickly that any size is possible.
    pub most_seconds: Option<f64>,
    /// Bytes in the run directory at the likely end.
    pub disk: u64,
}

impl Forecast {
    /// A warning, if a run that has `used` so many bytes is likely to need more than are `free`.
    pub(crate) fn disk_warning(&self, used: u64, free: u64) -> Option<String> {
        let (needed, mib) = (self.disk.saturating_sub(used), |bytes| bytes >> 20);
        (needed > free).then(|| {
            let (needed, free) = (mib(needed), mib(free));
            format!(
                "the disk will probably not last: the search needs about {needed} MiB more, and {free} MiB are free. \
                 It stops with a checkpoint before the disk is full; free some space, or move the run and resume it"
            )
        })
    }
}

/// The states in the levels that are still to come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Beyond {
    pub least: f64,
    pub likely: f64,
    pub most: Option<f64>,
}

/// `widths` are those of the complete levels.
pub(crate) fn beyond(widths: &[u64]) -> Beyond {
    let widths: Vec<_> = widths.iter().map(|&width| width.max(1) as f64).collect();
    if widths.len() < LEAST_LEVELS {
        return Beyond::default();
    }
    let span = |share: usize| (widths.len() as f64 / share as f64).round().max(1.0) as usize;
    let logistic = [16, 8, 4].map(|share| logistic(&widths, span(share)));
    let parabola = [4, 2, 1]
        .map(|share| parabola(&widths[widths.len() - span(share).max(LEAST_LEVELS)..], widths.len()));
    let mut estimates: Vec<_> = logistic.into_iter().chain(parabola).flatten().collect();
    estimates.sort_by(f64::total_cmp);
    let (count, found) = (estimates.len(), widths.iter().sum::<f64>());
    if count < 2 {
        return Beyond::default();
    }
    let likely = (estimates[count / 2] * estimates[(count - 1) / 2]).sqrt();
    // The further the end is, beside what has been seen, the less is known of it.
    let (reach, [_, before, last]) = (1.0 + likely / found, spans(&widths, span(8)));
    let most = (last < STEEP * before).then_some(likely * 2.5 * reach);
    Beyond { least: likely / 2.0 / reach.powf(0.75), likely, most }
}

/// The states before the last two spans of so many levels, and in each of those.
fn spans(widths: &[f64], span: usize) -> [f64; 3] {
    let (early, late) = widths.split_at(widths.len() - 2 * span);
    [early, &late[..span], &late[span..]].map(|part| part.iter().sum())
}

/// By the logistic curve through three equally spaced running totals (Pearl and Reed's method).
fn logistic(widths: &[f64], span: usize) -> Option<f64> {
    let [a, before, last] = spans(widths, span);
    let (b, c) = (a + before, a + before + last);
    let bend = b * b - a * c;
    (bend > 0.0).then(|| (b * (a * b + b * c - 2.0 * a * c) / bend - c).max(0.0))
}

/// By the least-squares parabola through the logarithms of the last widths, or the line if that bends upwards.
fn parabola(widths: &[f64], levels: usize) -> Option<f64> {
    let count = widths.len() as f64;
    let (middle, variance) = ((count - 1.0) / 2.0, (count * count - 1.0) / 12.0);
    // The two polynomials are orthogonal over the levels, so each coefficient is a projection.
    let project = |polynomial: &dyn Fn(f64) -> f64| {
        let terms =
            widths.iter().zip(0..).map(|(width, at)| (polynomial(f64::from(at) - middle), width.ln()));
        terms.clone().map(|(term, log)| term * log).sum::<f64>()
            / terms.map(|(term, _)| term * term).sum::<f64>()
    };
    let bend = project(&|x| x * x - variance).min(0.0);
    let (slope, last) = (project(&|x| x) + 2.0 * bend * middle, widths.last()?);
    let mut states = 0.0;
    for ahead in (1..20 * levels).map(|ahead| ahead as f64) {
        let width = last * (slope * ahead + bend * ahead * ahead).exp();
        states += width;
        if width < 1.0 {
            return Some(states).filter(|states| states.is_finite());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The levels of independent counters, each of which goes up to one of these.
    fn counters(tops: &[usize]) -> Vec<u64> {
        tops.iter().fold(vec![1], |widths: Vec<u64>, &top| {
            let sum =
                |level: usize| widths[level.saturating_sub(top)..widths.len().min(level + 1)].iter().sum();
            (0..widths.len() + top).map(sum).collect()
        })
    }

    #[test]
    fn the_range_holds_through_the_middle_of_a_search() {
        for widths in [counters(&[2; 14]), counters(&[9; 6]), counters(&[3, 5, 8, 13, 21]), vec![250; 900]] {
            let all = widths.iter().sum::<u64>() as f64;
            for levels in 1..widths.len() {
                let rest = widths[levels..].iter().sum::<u64>() as f64;
                if (0.3..0.7).contains(&(rest / all)) {
                    let Beyond { least, most, .. } = beyond(&widths[..levels]);
                    assert!((least..most.unwrap()).contains(&rest), "{least} {rest} {most:?} at {levels}");
                }
            }
        }
    }

    #[test]
    fn only_a_disk_that_is_too_small_is_warned_of() {
        let forecast = Forecast { seconds: 1.0, least_seconds: 1.0, most_seconds: None, disk: 50 << 20 };
        assert_eq!(forecast.disk_warning(20 << 20, 30 << 20), None);
        assert!(
            forecast
                .disk_warning(20 << 20, 29 << 20)
                .unwrap()
                .contains("about 30 MiB more, and 29 MiB are free")
        );
    }

    #[test]
    fn levels_that_keep_doubling_have_no_end_in_sight() {
        for levels in 0..40 {
            assert_eq!(beyond(&(0..levels).map(|level| 3u64.pow(level)).collect::<Vec<_>>()).most, None);
        }
    }
}
