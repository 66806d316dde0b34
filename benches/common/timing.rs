//! Times rivals against each other on a noisy machine.

use std::time::{Duration, Instant};

const ROUNDS: usize = 5;
const SHORTEST_SAMPLE: Duration = Duration::from_micros(300);

/// The median seconds of `job(contender)` for each contender. They take turns, so that noise hits them alike.
pub fn in_turns(contenders: usize, mut job: impl FnMut(usize)) -> Vec<f64> {
    let mut sample = |contender: usize, jobs: u32| {
        let start = Instant::now();
        (0..jobs).for_each(|_| job(std::hint::black_box(contender)));
        start.elapsed()
    };
    let mut calibrate = |contender| {
        // The first call may compile.
        sample(contender, 1);
        (0..31).map(|power| 1 << power).find(|&jobs| sample(contender, jobs) >= SHORTEST_SAMPLE).unwrap_or(1)
    };
    let jobs: Vec<u32> = (0..contenders).map(&mut calibrate).collect();
    let mut times = vec![Vec::new(); contenders];
    for _ in 0..ROUNDS {
        for (contender, &jobs) in jobs.iter().enumerate() {
            // So that nobody inherits the caches of the one before.
            sample(contender, jobs.div_ceil(4));
            times[contender].push(sample(contender, jobs).as_secs_f64() / f64::from(jobs));
        }
    }
    times.into_iter().map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1).collect()
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
