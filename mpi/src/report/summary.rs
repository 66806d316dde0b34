//! The report of one rank, as a screenful of text or as JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use serde_json::{Value, json};

use super::tally::{self, Count, Counts, Label, Outcome};

/// How much of the report the text shows.
const OUTCOMES_SHOWN: usize = 5;
const LAYOUTS_SHOWN: usize = 5;
const LINES_A_LAYOUT: usize = 3;

pub struct Summary {
    pub rank: u32,
    mpi: String,
    elapsed: Duration,
    /// Why the layer did nothing at all.
    stayed_out: Option<String>,
    /// Those that moved the most come first.
    layouts: Vec<(Label, Counts)>,
    totals: BTreeMap<Outcome, Count>,
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a Count>) -> Count {
    counts.into_iter().fold(Count::default(), |mut total, &count| {
        total += count;
        total
    })
}

/// The entries that moved the most, at most `limit` of them.
fn largest<K>(counts: &BTreeMap<K, Count>, limit: usize) -> impl Iterator<Item = (&K, &Count)> {
    let mut entries: Vec<_> = counts.iter().collect();
    entries.sort_by_key(|(_, count)| Reverse(count.bytes));
    entries.into_iter().take(limit)
}

impl Summary {
    pub fn now(rank: u32, mpi: String, elapsed: Duration, stayed_out: Option<String>) -> Summary {
        let (mut layouts, mut totals) = (tally::rows(), BTreeMap::<_, Count>::new());
        layouts.sort_by_cached_key(|(_, counts)| Reverse(sum(counts.values()).bytes));
        for (&(_, outcome), &count) in layouts.iter().flat_map(|(_, counts)| counts) {
            *totals.entry(outcome).or_default() += count;
        }
        Summary { rank, mpi, elapsed, stayed_out, layouts, totals }
    }

    /// The first line of the text.
    pub fn headline(&self) -> String {
        let start = format!("rank {} on {}", self.rank, self.mpi);
        let (all, accelerated) = (sum(self.totals.values()), sum(self.totals.get(&Ok(()))));
        match &self.stayed_out {
            Some(why) => format!("{start}: every call was passed through: {why}"),
            None if all.calls == 0 => {
                format!("{start}: no derived type was packed, so there is nothing to gain")
            }
            None => format!(
                "{start}: derived types took {} of {}, and {}% of their {} was accelerated",
                time(all.nanoseconds),
                time(self.elapsed.as_nanos() as u64),
                100 * u128::from(accelerated.bytes) / u128::from(all.bytes.max(1)),
                size(all.bytes),
            ),
        }
    }

    /// Everything, where the text leaves out all but the largest.
    pub fn json(&self) -> Value {
        let entry = |outcome: Outcome, count: &Count| {
            json!({
                "accelerated": outcome.is_ok(), "reason": outcome.err().map(|reason| reason.to_string()),
                "calls": count.calls, "bytes": count.bytes, "nanoseconds": count.nanoseconds,
            })
        };
        let layout = |(Label { name, notation, size }, counts): &(Label, Counts)| {
            let uses = largest(counts, usize::MAX).map(|(&(function, outcome), count)| {
                let mut entry = entry(outcome, count);
                entry["function"] = function.into();
                entry
            });
            json!({ "name": name, "type": notation, "size": size, "uses": Value::from_iter(uses) })
        };
        json!({
            "rank": self.rank, "mpi": self.mpi, "nanoseconds": self.elapsed.as_nanos() as u64,
            "stayed_out": self.stayed_out,
            "totals": Value::from_iter(self.totals.iter().map(|(&outcome, count)| entry(outcome, count))),
            "layouts": Value::from_iter(self.layouts.iter().map(layout)),
        })
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = |f: &mut fmt::Formatter, heading: &str, outcome: Outcome, count: &Count| {
            let (calls, bytes, took) = (count.calls, size(count.bytes), time(count.nanoseconds));
            write!(f, "\n    {heading:<24}{calls:>10} calls {bytes:>9} {took:>9}  ")?;
            match outcome {
                Ok(()) => f.write_str("accelerated"),
                Err(reason) => write!(f, "passed through: {reason}"),
            }
        };
        f.write_str(&self.headline())?;
        for (&outcome, count) in largest(&self.totals, OUTCOMES_SHOWN) {
            line(f, "in all", outcome, count)?;
        }
        for (Label { name, notation, size }, counts) in self.layouts.iter().take(LAYOUTS_SHOWN) {
            // Quoting keeps a name from passing for a line of the report, or for a terminal's command.
            let name = if name.is_empty() { String::new() } else { format!("{name:?} = ") };
            write!(f, "\n  {name}{notation}, {size} bytes")?;
            for (&(function, outcome), count) in largest(counts, LINES_A_LAYOUT) {
                line(f, function, outcome, count)?;
            }
        }
        match self.layouts.len().saturating_sub(LAYOUTS_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} layouts that moved less"),
        }
    }
}

fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds, &["ns", "us", "ms", "s"])
}

fn size(bytes: u64) -> String {
    scaled(bytes, &["B", "kB", "MB", "GB", "TB"])
}

/// A number in the largest of the units that fits, each a thousand of the one before. It uses no floats,
/// on which the program may trap.
fn scaled(number: u64, units: &[&str]) -> String {
    let power = (number.max(1).ilog10() / 3).min(units.len() as u32 - 1);
    let (unit, name) = (1000u64.pow(power), units[power as usize]);
    if power == 0 {
        format!("{number} {name}")
    } else {
        format!("{}.{} {name}", number / unit, number % unit * 10 / unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_largest_unit_that_fits() {
        assert_eq!([0, 999, 1_290, 45_600_000].map(size), ["0 B", "999 B", "1.2 kB", "45.6 MB"]);
        assert_eq!(time(7_200_500_000_000), "7200.5 s");
    }
}
