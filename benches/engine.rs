//! Every contest, with criterion's statistics. Filter by `operation/contender/shape/size`:
//! `cargo bench --bench engine -- '^pack/.*transpose'`.

mod contests;

use std::time::Duration;

use contests::{Contest, Timer};
use criterion::{BenchmarkId, Criterion, Throughput};

impl Timer for Criterion {
    fn time<T>(&mut self, contest: Contest, contender: &'static str, mut job: impl FnMut() -> T) {
        let mut group = self.benchmark_group(contest.operation);
        if let Some(bytes) = contest.bytes {
            group.throughput(Throughput::Bytes(bytes as u64));
        }
        let id = BenchmarkId::new(contender, format!("{}/{}", contest.shape, contest.size));
        group.bench_function(id, |bencher| bencher.iter(&mut job));
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(250))
        .sample_size(10)
        .nresamples(2000)
        .configure_from_args();
    contests::run(&mut criterion);
    criterion.final_summary();
}
