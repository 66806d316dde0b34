//! What concerns a whole process: its environment, memory, mappings and threads, and hosts that
//! refuse generated code. Each test that could disturb another runs in a process of its own.
#![cfg(target_os = "linux")]

mod allocation;
mod code_memory;
mod hosts;
mod limits;
mod long_runs;
mod modes;

use std::process::Command;
use std::{env, fs, thread};

use packjit::{Datatype, Packer};
use packjit_testkit::random::Dice;
use packjit_testkit::{Case, Trial};

/// Starts the current test again in a new process with `variables`, where it runs `test`.
///
/// Returns what that process printed on standard error. In the new process it does not return, and
/// passes over calls with other variables.
fn alone_with(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    const CALL: &str = "PACKJIT_TEST_CALL";
    const FINISHED: i32 = 42;
    let call = format!("{variables:?}");
    if let Ok(wanted) = env::var(CALL) {
        if wanted == call {
            test();
            std::process::exit(FINISHED);
        }
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    let output = command.env(CALL, call).envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(FINISHED), "{}\n{printed}", output.status);
    Some(printed)
}

fn alone(test: impl FnOnce()) {
    eprint!("{}", alone_with(&[], test).unwrap());
}

/// A small layout that no other `number` gives.
fn distinct(number: usize) -> Datatype {
    Datatype::hvector(3, 1 + number as i64 % 4, 5 + number as i64 / 4, &Datatype::BYTE).unwrap()
}

/// Packs and unpacks one item of a [`distinct`] layout, at little cost.
fn assert_moves_distinct(packer: &Packer, memory: &mut Vec<u8>) {
    let (size, end) = (packer.datatype().size(), packer.datatype().true_ub() as usize);
    memory.resize(memory.len().max(end), 0);
    let (sent, mut packed) = (&b"abcdefghijkl"[..size], [0u8; 12]);
    packer.unpack(sent, &mut *memory, 1).unwrap();
    packer.pack(&*memory, 1, &mut packed).unwrap();
    assert_eq!((&packed[..size], &memory[end - size / 3..end]), (sent, &sent[size / 3 * 2..]));
}

fn assert_does_everything(packer: Packer, count: usize) {
    let case = Case { datatype: packer.datatype().clone(), count };
    Trial::new(&case, &[packer], &mut Dice::seeded(0)).check_all();
}

fn mappings() -> Vec<String> {
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(String::from).collect()
}

/// The bytes of anonymous memory that are in use.
fn resident() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}
