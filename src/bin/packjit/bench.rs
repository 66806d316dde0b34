//! `packjit bench`.

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use packjit::{Datatype, Options, Packer};
use serde_json::json;

use crate::arguments::{Message, Processor};
use crate::buffers::Buffers;
use crate::report::{abridged, counted, duration, field, progress};
use crate::verify::{Check, compile, interpret};

/// Each contender's time is the median of this many batches, which take turns.
const ROUNDS: u32 = 15;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit bench 'subarray([66,66,66], [64,64,2], [1,1,1], c, double)'
  packjit bench --count 10000 --json 'struct([1,3], [0,8], [int,double])'")]
pub struct Bench {
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    processor: Processor,
    /// About how long to measure for
    #[arg(long, default_value = "1", value_parser = seconds)]
    seconds: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// Seconds for one call.
#[derive(Clone, Copy)]
struct Speed {
    pack: f64,
    unpack: f64,
}

struct Figures {
    compiled: Speed,
    interpreter: Speed,
    memcpy: f64,
    commit: f64,
    cached_commit: f64,
}

impl Figures {
    /// The packs after which compiling has paid for itself, if it ever does.
    fn break_even(&self) -> Option<usize> {
        let gain = self.interpreter.pack - self.compiled.pack;
        (gain > 0.0).then(|| ((self.commit - self.cached_commit) / gain).ceil().max(1.0) as usize)
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// Makes some calls, and returns the seconds that they took.
type Batch<'a> = Box<dyn Fn(&mut [Buffers; 2], u32) -> f64 + 'a>;

fn batch<'a, T>(call: impl Fn(&mut [Buffers; 2]) -> T + 'a) -> Batch<'a> {
    Box::new(move |buffers, calls| timed(|| (0..calls).for_each(|_| _ = black_box(call(buffers)))).1)
}

/// The seconds for one call of each contender.
fn race<const N: usize>(contenders: [Batch; N], buffers: &mut [Buffers; 2], budget: Duration) -> [f64; N] {
    let bar = progress("measuring", N * (ROUNDS as usize + 1), "{eta}");
    let target = budget.as_secs_f64() / f64::from(ROUNDS) / N as f64;
    let calls = contenders.each_ref().map(|batch| {
        let calls = (0..30).map(|power| 1 << power).find(|&calls| batch(buffers, calls) >= target / 1.5);
        bar.inc(1);
        calls.unwrap_or(1 << 30)
    });
    let mut times = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for ((batch, calls), times) in contenders.iter().zip(calls).zip(&mut times) {
            times.push(batch(buffers, calls) / f64::from(calls));
            bar.inc(1);
        }
    }
    times.map(|mut times| *times.select_nth_unstable_by(ROUNDS as usize / 2, f64::total_cmp).1)
}

impl Bench {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let (datatype, count) = (self.message.datatype.read()?, self.message.count);
        let size = datatype.packed_size(count)?;
        ensure!(size > 0, "there is nothing to measure: the message has no bytes");
        let (packer, figures) = self.measure(&datatype, size)?;
        let report = if self.json {
            as_json(&packer, count, size, &figures)
        } else {
            as_text(&packer, count, size, &figures)
        };
        Ok(writeln!(out, "{report}")?)
    }

    fn measure(&self, datatype: &Datatype, size: usize) -> Result<(Packer, Figures)> {
        let mut buffers = Buffers::pair(datatype, self.message.count, size)?;
        let options =
            self.processor.cpu.into_iter().fold(Options::new().verify(false), Options::max_cpu_level);
        // A process's first commit also sets up the compiler, which is not this type's cost.
        compile(&Datatype::hvector(59, 7, 1009, &Datatype::BYTE)?, options)?;
        let (compiled, commit) = timed(|| compile(datatype, options));
        let compiled = compiled?;
        // An equal type that shares nothing with the first, as a program would build it again.
        let twin = Datatype::decode(&datatype.encode())?;
        let cached_commit = timed(|| compile(&twin, options)).1;
        let interpreter = interpret(datatype)?;
        for check in [Check::Pack, Check::Unpack] {
            check.compare([&compiled, &interpreter], &mut buffers)?;
        }

        let contenders = [
            batch(|[buffers, _]| buffers.pack(&compiled).is_ok()),
            batch(|[buffers, _]| buffers.unpack(&compiled).is_ok()),
            batch(|[buffers, _]| buffers.pack(&interpreter).is_ok()),
            batch(|[buffers, _]| buffers.unpack(&interpreter).is_ok()),
            batch(|[to, from]| black_box(&mut to.other[..]).copy_from_slice(&from.other)),
        ];
        let [pack, unpack, slow_pack, slow_unpack, memcpy] = race(contenders, &mut buffers, self.seconds);
        let interpreter = Speed { pack: slow_pack, unpack: slow_unpack };
        Ok((
            compiled,
            Figures { compiled: Speed { pack, unpack }, interpreter, memcpy, commit, cached_commit },
        ))
    }
}

fn as_json(packer: &Packer, count: usize, size: usize, figures: &Figures) -> String {
    let rate = |seconds: f64| json!({ "seconds": seconds, "bytes_per_second": size as f64 / seconds });
    let both = |speed: Speed| json!({ "pack": rate(speed.pack), "unpack": rate(speed.unpack) });
    let report = json!({
        "type": packer.datatype().to_string(),
        "count": count,
        "packed_size": size,
        "cpu": packer.cpu_level().to_string(),
        "compiled": both(figures.compiled),
        "interpreter": both(figures.interpreter),
        "memcpy": rate(figures.memcpy),
        "commit_seconds": figures.commit,
        "cached_commit_seconds": figures.cached_commit,
        "break_even_calls": figures.break_even(),
    });
    format!("{report:#}")
}

fn as_text(packer: &Packer, count: usize, size: usize, figures: &Figures) -> String {
    let Figures { compiled, interpreter, memcpy, commit, cached_commit } = *figures;
    let datatype = packer.datatype();
    let cell = |seconds: f64| format!("{:>10} {:>7.2} GB/s", duration(seconds), size as f64 / seconds / 1e9);
    let row = |name, speed: Speed| field(name, format!("{}  {}", cell(speed.pack), cell(speed.unpack)));
    let (items, blocks) = (counted(count, "item"), counted(datatype.block_count(), "block"));
    let verdict = match figures.break_even() {
        Some(calls) => format!("Compiling pays for itself after {}.", counted(calls, "call")),
        None => "Compiling does not pay here.".to_owned(),
    };
    [
        field("type", abridged(datatype)),
        field("message", format!("{}: {items} of {blocks}", counted(size, "byte"))),
        field("engine", format!("{}, and checked against the interpreter", packer.engine())),
        field("commit", format!("{}, or {} from the cache\n", duration(commit), duration(cached_commit))),
        field("", format!("{:>23}  {:>23}", "pack", "unpack")),
        row("compiled", compiled),
        row("interpreter", interpreter),
        field("memcpy", cell(memcpy) + "  (as many bytes, without gaps)"),
        format!(
            "\nCompiled code packs {:.1}x and unpacks {:.1}x as fast as the interpreter. {verdict}",
            interpreter.pack / compiled.pack,
            interpreter.unpack / compiled.unpack
        ),
    ]
    .concat()
}
