//! What has happened to each layout.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::ops::AddAssign;

use packjit::Datatype;
use packjit_jit::guest::Lock;

use crate::reason::Reason;

/// Layouts past this many share one row, since a program may make millions.
const MAX_ROWS: usize = 20_000;
const MAX_NOTATION_LEN: usize = 80;

/// Accelerated, or else why not.
pub type Outcome = Result<(), Reason>;

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub calls: u64,
    pub bytes: u64,
    pub nanoseconds: u64,
}

impl AddAssign for Count {
    fn add_assign(&mut self, more: Count) {
        self.calls += more.calls;
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.nanoseconds += more.nanoseconds;
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    /// From `MPI_Type_set_name`, or empty.
    pub name: String,
    pub notation: String,
    pub size: usize,
}

pub type Counts = BTreeMap<(&'static str, Outcome), Count>;

/// A layout's place in the report, which it shares with those that have the same label.
#[derive(Default)]
pub struct Row(Lock<Counts>);

static ROWS: Lock<BTreeMap<Label, &'static Row>> = Lock::new(BTreeMap::new());

impl Row {
    pub fn of(name: String, notation: String, size: usize) -> &'static Row {
        ROWS.with(|rows| {
            let mut label = Label { name, notation, size };
            if rows.len() >= MAX_ROWS && !rows.contains_key(&label) {
                label = Label { name: String::new(), notation: "all later layouts".into(), size: 0 };
            }
            *rows.entry(label).or_insert_with(|| Box::leak(Box::default()))
        })
    }

    pub(super) fn add(&self, function: &'static str, outcome: Outcome, count: Count) {
        self.0.with(|counts| *counts.entry((function, outcome)).or_default() += count);
    }
}

/// Every row that has been used.
pub fn rows() -> Vec<(Label, Counts)> {
    let copy = |(label, row): (&Label, &&Row)| (label.clone(), row.0.with(|counts| counts.clone()));
    ROWS.with(|rows| rows.iter().map(copy).filter(|row| !row.1.is_empty()).collect())
}

/// The start of a type's notation, on one line.
pub fn abridge(datatype: &Datatype) -> String {
    struct Start(String);
    impl fmt::Write for Start {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_NOTATION_LEN { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut start = Start(String::new());
    let ending = if write!(start, "{datatype}").is_ok() { "" } else { "..." };
    start.0.replace('\n', " ") + ending
}
