//! Every contest in about a minute, as geometric means over the shapes.
//!
//! `cargo bench --bench summary -- WORD...` runs only the operations and shapes that have one of the
//! words in their name, and prints every row.

mod contests;

use std::hint::black_box;
use std::time::{Duration, Instant};

use contests::{Contest, Timer};
use packjit::CpuLevel;

const WARM_UP_JOBS: usize = 12;
const SAMPLES: usize = 7;
const SHORTEST_SAMPLE: Duration = Duration::from_micros(500);

struct Row {
    contest: Contest,
    /// Each contender, with its seconds for one job.
    times: Vec<(&'static str, f64)>,
}

impl Row {
    /// How many times as fast as contender number `rival` the first one is.
    fn lead_over(&self, rival: usize) -> f64 {
        self.times[rival].1 / self.times[0].1
    }
}

struct Results {
    words: Vec<String>,
    rows: Vec<Row>,
}

impl Timer for Results {
    fn time<T>(&mut self, contest: Contest, contender: &'static str, mut job: impl FnMut() -> T) {
        let is_named = |word: &String| contest.operation.contains(word) || contest.shape.contains(word);
        if !self.words.is_empty() && !self.words.iter().any(is_named) {
            return;
        }
        // The L3 cache takes several passes to settle on a new working set.
        for _ in 0..WARM_UP_JOBS {
            black_box(job());
        }
        let mut sample = |jobs: u32| {
            let start = Instant::now();
            (0..jobs).for_each(|_| drop(black_box(job())));
            start.elapsed()
        };
        let jobs = (0..31).map(|power| 1 << power).find(|&jobs| sample(jobs) >= SHORTEST_SAMPLE).unwrap();
        let mut samples = [(); SAMPLES].map(|()| sample(jobs));
        samples.sort();
        let time = (contender, samples[SAMPLES / 2].as_secs_f64() / f64::from(jobs));
        match self.rows.iter_mut().find(|row| row.contest == contest) {
            Some(row) => row.times.push(time),
            None => self.rows.push(Row { contest, times: vec![time] }),
        }
    }
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// Rows of one operation and size.
fn print(label: &str, rows: &[&Row]) {
    let (Contest { operation, size, .. }, (first, _)) = (rows[0].contest, rows[0].times[0]);
    let nanoseconds = 1e9 * geometric_mean(rows.iter().map(|row| row.times[0].1));
    print!("{operation:27}{size:7}{label:26}{first:8}{nanoseconds:12.1} ns");
    for (rival, (name, _)) in rows[0].times.iter().enumerate().skip(1) {
        let leads = rows.iter().map(|row| row.lead_over(rival));
        print!("  {name}: {:.3}", geometric_mean(leads.clone()));
        if rows.len() > 1 {
            print!(" (least {:.2})", leads.fold(f64::INFINITY, f64::min));
        }
    }
    println!();
}

fn main() {
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut results = Results { words, rows: Vec::new() };
    contests::run(&mut results);

    println!("Level {}. Each ratio is a rival's time over the time shown.", CpuLevel::detected());
    let mut rows: Vec<_> = results.rows.iter().collect();
    rows.sort_by_key(|row| (row.contest.operation, row.contest.size as usize));
    for group in
        rows.chunk_by(|a, b| (a.contest.operation, a.contest.size) == (b.contest.operation, b.contest.size))
    {
        if !results.words.is_empty() || group.len() == 1 {
            group.iter().for_each(|row| print(row.contest.shape, &[row]));
        }
        if group.len() > 1 {
            print(&format!("mean of {} shapes", group.len()), group);
        }
    }
}
