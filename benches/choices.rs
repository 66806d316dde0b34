//! Finds where the planner chooses badly. It draws everyday messages at random, times the plan that each gets
//! against the planner's other candidates and the interpreter, and prints the worst choices.
//!
//! `cargo bench --bench choices -- --help` lists the options.

#[path = "common/timing.rs"]
mod timing;

use clap::Parser;
use packjit::{Architecture, Options, Packer, Routine, Stage};
use packjit_testkit::random::{Dice, everyday};
use packjit_testkit::{Case, interpreted};
use timing::{geometric_mean, in_turns};

#[derive(Parser)]
struct Arguments {
    /// The seed of the first message
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many messages to draw
    #[arg(long, default_value_t = 100)]
    messages: u64,
    /// The fewest and the most packed bytes, as powers of two
    #[arg(long, num_args = 2, default_values_t = [10, 22])]
    sizes: Vec<i64>,
    /// How many candidates to time, cheapest first
    #[arg(long, default_value_t = 5)]
    candidates: usize,
    /// How many choices to print
    #[arg(long, default_value_t = 10)]
    worst: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// One direction of one message.
struct Verdict {
    kind: &'static str,
    /// The speed of the chosen plan, over that of the fastest rival, of the interpreter, and of `memcpy`.
    of_best: f64,
    of_interpreter: f64,
    of_memcpy: f64,
    report: String,
}

/// The lines of a plan that say what was chosen for one direction.
fn choices(packer: &Packer, count: usize, direction: &str) -> String {
    let architecture = Architecture::HOST.unwrap_or(Architecture::X86_64);
    let plan = packer
        .dump_message(Stage::Plan, Routine::PackAndUnpack, count, architecture, packer.cpu_level())
        .unwrap();
    let mut is_wanted = false;
    let lines = plan.lines().filter(|line| {
        is_wanted = if line.starts_with(' ') { is_wanted } else { line.starts_with(direction) };
        is_wanted && (line.contains("; chosen") || line.contains(" loads, "))
    });
    lines.map(|line| format!("    {}\n", line.trim())).collect()
}

fn judge(kind: &'static str, case: &Case, seed: u64, candidates: usize) -> [Verdict; 2] {
    let commit = |rank| case.datatype.commit_with(&Options::new().take_candidate(rank)).unwrap();
    let packers: Vec<_> = (0..candidates).map(commit).chain([interpreted(&case.datatype)]).collect();
    let (mut memory, mut packed) =
        (vec![1u8; case.datatype.span(case.count).unwrap().end as usize], vec![1u8; case.size()]);
    let mut copy = packed.clone();
    ["pack", "unpack"].map(|direction| {
        let times = in_turns(packers.len() + 1, |contender| match packers.get(contender) {
            Some(packer) if direction == "pack" => _ = packer.pack(&memory, case.count, &mut packed).unwrap(),
            Some(packer) => _ = packer.unpack(&packed, &mut memory, case.count).unwrap(),
            None => copy.copy_from_slice(&packed),
        });
        let best = (0..packers.len()).min_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap();
        let winner = if best == candidates {
            "    the interpreter\n".to_owned()
        } else {
            choices(&packers[best], case.count, direction)
        };
        let chosen = choices(&packers[0], case.count, direction);
        let report = format!(
            "{direction}, seed {seed}, {} bytes: {:.200}\n{chosen}  lost to\n{winner}",
            case.size(),
            case.to_string()
        );
        let of = |rival: usize| times[rival] / times[0];
        Verdict {
            kind,
            of_best: of(best),
            of_interpreter: of(candidates),
            of_memcpy: of(candidates + 1),
            report,
        }
    })
}

fn main() {
    let Arguments { seed, messages, sizes, candidates, worst, .. } = Arguments::parse();
    let mut verdicts = Vec::new();
    for seed in seed..seed + messages {
        let mut dice = Dice::seeded(seed);
        let bytes = 1 << dice.within(sizes[0]..=sizes[1]);
        let (kind, case) = everyday(&mut dice, bytes);
        verdicts.extend(judge(kind, &case, seed, candidates));
    }
    verdicts.sort_by(|a, b| a.of_best.total_cmp(&b.of_best));
    for Verdict { kind, of_best, of_memcpy, report, .. } in verdicts.iter().take(worst) {
        println!("{of_best:.2} of the best, {of_memcpy:.2} of memcpy: {kind}, {report}");
    }
    println!(
        "{:28}{:>12}{:>8}{:>20}{:>8}{:>12}",
        "The chosen plan's speed", "of the best", "least", "of the interpreter", "least", "of memcpy"
    );
    verdicts.sort_by_key(|verdict| verdict.kind);
    let kinds = verdicts.chunk_by(|a, b| a.kind == b.kind).map(|group| (group[0].kind, group));
    for (kind, group) in kinds.chain([("all", &verdicts[..])]) {
        let summary = |ratio: fn(&Verdict) -> f64| {
            (geometric_mean(group.iter().map(ratio)), group.iter().map(ratio).fold(f64::INFINITY, f64::min))
        };
        let (best, interpreter, memcpy) =
            (summary(|one| one.of_best), summary(|one| one.of_interpreter), summary(|one| one.of_memcpy));
        println!(
            "{kind:28}{:12.2}{:8.2}{:20.2}{:8.2}{:12.2}",
            best.0, best.1, interpreter.0, interpreter.1, memcpy.0
        );
    }
}
