//! The report, which answers "would this program gain?".
//!
//! `tally` counts and times the calls of each layout, `summary` puts the counts into words or JSON, and
//! `output` decides when and where they go.

mod output;
mod summary;
mod tally;

use std::time::Instant;

pub use output::{note_call, note_start, stay_out, write};
pub use tally::{Outcome, Row, abridge};

use tally::Count;

use crate::settings::Settings;

/// Times one call, or one fragment of a message, until it is dropped. It does nothing without a report.
pub struct Stopwatch(Option<Box<Running>>);

struct Running {
    function: &'static str,
    start: Instant,
    buffers: Vec<(&'static Row, Outcome, Count)>,
}

impl Stopwatch {
    #[inline]
    pub fn start(settings: &Settings, function: &'static str) -> Stopwatch {
        let start = || Box::new(Running { function, start: Instant::now(), buffers: Vec::new() });
        Stopwatch(settings.report.then(start))
    }

    /// Counts one buffer of the call.
    #[inline]
    pub fn count(&mut self, row: Option<&'static Row>, outcome: Outcome, bytes: usize) {
        self.add(row, outcome, Count { calls: 1, bytes: bytes as u64, nanoseconds: 0 });
    }

    /// Adds time and bytes to a call that has been counted.
    #[inline]
    pub fn resume(&mut self, row: Option<&'static Row>, outcome: Outcome, bytes: usize) {
        self.add(row, outcome, Count { calls: 0, bytes: bytes as u64, nanoseconds: 0 });
    }

    #[inline]
    fn add(&mut self, row: Option<&'static Row>, outcome: Outcome, count: Count) {
        if let (Some(running), Some(row)) = (&mut self.0, row) {
            running.buffers.push((row, outcome, count));
        }
    }
}

impl Drop for Running {
    /// The buffers share the time equally.
    fn drop(&mut self) {
        let now = Instant::now();
        let nanoseconds = (now - self.start).as_nanos() as u64 / self.buffers.len().max(1) as u64;
        for &(row, outcome, count) in &self.buffers {
            row.add(self.function, outcome, Count { nanoseconds, ..count });
        }
        if !self.buffers.is_empty() {
            output::write_if_due(now);
        }
    }
}
