//! Packing and unpacking against plain C loops, and against the MPI whose library `PACKJIT_MPI_LIBRARY` names.
//! It times the named shapes and random everyday messages, and draws the chart of docs/performance.md.
//!
//! `cargo bench --bench headline -- --help` lists the options. It runs on Linux.

mod by_hand;
mod chart;
#[path = "../common/timing.rs"]
mod timing;

use by_hand::Loops;
use clap::Parser;
use packjit::CpuLevel;
use packjit_mpi_host::Host;
use packjit_testkit::Case;
use packjit_testkit::random::{Dice, everyday};
use packjit_testkit::shapes::{Size, shapes};
use strum::VariantArray;
use timing::{geometric_mean, in_turns};

const RIVALS: [&str; 2] = ["the C loop", "the MPI"];

#[derive(Parser)]
struct Arguments {
    /// The seed of the first random message
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many random messages to draw, of 1 KB to 4 MB
    #[arg(long, default_value_t = 150)]
    messages: u64,
    /// Also print each message that is less than so many times as fast as a rival
    #[arg(long, default_value_t = 0.0)]
    below: f64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Message {
    group: &'static str,
    kind: &'static str,
    case: Case,
}

/// How many times as fast as each rival packjit is, over some packs and unpacks.
struct Summary {
    label: &'static str,
    is_total: bool,
    means: Vec<f64>,
    line: String,
}

fn summarise(label: &'static str, is_total: bool, rows: &[(&Message, Vec<f64>)]) -> Summary {
    let (mut means, mut line) = (Vec::new(), format!("{label:26}{:5}", rows.len()));
    for rival in 0..rows[0].1.len() {
        let leads = rows.iter().map(|(_, leads)| leads[rival]);
        let slower = leads.clone().filter(|&lead| lead < 0.9).count();
        let (mean, least) = (geometric_mean(leads.clone()), leads.fold(f64::INFINITY, f64::min));
        line += &format!("{mean:13.2}{least:7.2}{slower:11}");
        means.push(mean);
    }
    Summary { label, is_total, means, line }
}

/// packjit's lead over each rival, which must give the same bytes.
fn race(case: &Case, direction: &str, by_hand: impl Fn(*mut u8, *mut u8), host: Option<&Host>) -> Vec<f64> {
    let (packer, count, is_pack) = (case.datatype.commit().unwrap(), case.count, direction == "pack");
    let mpi = host.map(|host| (host, host.create(&case.datatype).unwrap()));
    let run = |contender, memory: &mut [u8], packed: &mut [u8]| match (contender, &mpi) {
        (0, _) if is_pack => _ = packer.pack(&*memory, count, packed).unwrap(),
        (0, _) => _ = packer.unpack(packed, memory, count).unwrap(),
        // SAFETY: `create` gives the type packjit's bounds, and the memory holds its span.
        (2, Some((host, live))) => unsafe {
            match is_pack {
                true => host.pack(memory.as_ptr().cast(), count, live.handle(), packed).unwrap(),
                false => host.unpack(packed, memory.as_mut_ptr().cast(), count, live.handle()).unwrap(),
            }
        },
        _ => by_hand(memory.as_mut_ptr(), packed.as_mut_ptr()),
    };
    let numbered = |len: usize, period: usize| Vec::from_iter((0..period as u8).cycle().take(len));
    let fresh =
        || (numbered(case.datatype.span(count).unwrap().end as usize, 251), numbered(case.size(), 241));
    let (contenders, (mut memory, mut packed)) = (2 + usize::from(host.is_some()), fresh());
    run(0, &mut memory, &mut packed);
    for rival in 1..contenders {
        let mut theirs = fresh();
        run(rival, &mut theirs.0, &mut theirs.1);
        assert!(theirs.0 == memory && theirs.1 == packed, "{} differs on {case}", RIVALS[rival - 1]);
    }
    let times = in_turns(contenders, |contender| run(contender, &mut memory, &mut packed));
    times[1..].iter().map(|time| time / times[0]).collect()
}

fn messages(seeds: std::ops::Range<u64>) -> Vec<Message> {
    let named = Size::VARIANTS.iter().flat_map(|&size| shapes(size)).map(|shape| ("All named shapes", shape));
    let random = seeds.map(Dice::seeded).map(|mut dice| {
        let bytes = 1 << dice.within(10..=22);
        ("All random messages", everyday(&mut dice, bytes))
    });
    let mut messages: Vec<_> =
        named.chain(random).map(|(group, (kind, case))| Message { group, kind, case }).collect();
    messages.sort_by_key(|message| (message.group, message.kind));
    messages
}

fn main() -> anyhow::Result<()> {
    let Arguments { seed, messages: random, below, .. } = Arguments::parse();
    // SAFETY: the user says that this is an MPI, and nothing else here starts one.
    let host =
        std::env::var_os("PACKJIT_MPI_LIBRARY").map(|library| unsafe { Host::start(library) }).transpose()?;
    let mpi =
        host.as_ref().map_or("left out: set PACKJIT_MPI_LIBRARY to its libmpi.so", |host| &host.version);
    println!("The level is {}. The MPI is {mpi}.", CpuLevel::detected());

    let messages = messages(seed..seed + random);
    let (loops, mut rows) = (Loops::compile(messages.iter().map(|message| &message.case))?, Vec::new());
    for (number, message @ Message { kind, case, .. }) in messages.iter().enumerate() {
        for direction in ["pack", "unpack"] {
            let leads = race(case, direction, loops.get(direction, number), host);
            if leads.iter().any(|&lead| lead < below) {
                println!("{leads:.2?} {direction} {kind}, {} bytes: {:.200}", case.size(), case.to_string());
            }
            rows.push((message, leads));
        }
    }
    let mut summaries = Vec::new();
    for group in rows.chunk_by(|a, b| a.0.group == b.0.group) {
        summaries.push(summarise(group[0].0.group, true, group));
        summaries.extend(
            group.chunk_by(|a, b| a.0.kind == b.0.kind).map(|kind| summarise(kind[0].0.kind, false, kind)),
        );
    }
    let columns = RIVALS[..rows[0].1.len()].iter().map(|rival| format!("{rival:>13}  least  under 0.9"));
    println!("{:27}rows{}", "Times as fast as", columns.collect::<String>());
    summaries.iter().for_each(|summary| println!("{}", summary.line));

    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/speed.svg");
    std::fs::write(path, chart::draw(&summaries))?;
    println!("The chart is in {path}");
    // SAFETY: every type has been freed.
    Ok(host.map_or(Ok(()), |host| unsafe { host.functions.Finalize() })?)
}
