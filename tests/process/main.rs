//! What concerns a whole process: its environment, memory, mappings and threads, and hosts that
//! refuse generated code. Each test that could disturb another runs in a process of its own.
#![cfg(target_os = "linux")]

mod allocation;
mod code_memory;
mod floats;
mod fork;
mod hosts;
mod limits;
mod long_runs;
mod memory_cap;
mod modes;
mod stack;
mod threads;

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs, panic, thread};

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

/// Runs `test` while another thread runs `meanwhile` again and again.
fn while_repeating(mut meanwhile: impl FnMut(usize) + Send, test: impl FnOnce()) {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !done.load(Relaxed)).for_each(&mut meanwhile));
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(test));
        done.store(true, Relaxed);
        outcome.unwrap();
    });
}

/// Runs `test` in a child of `fork`, and returns its answer. The child must not hang, panic or abort.
#[track_caller]
fn in_child(test: impl FnOnce() -> bool) -> bool {
    const PANICKED: i32 = 2;
    let mut status = -1;
    // SAFETY: the child runs only the closure, and leaves by `_exit`.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(panic::catch_unwind(panic::AssertUnwindSafe(test)).map_or(PANICKED, i32::from));
        }
        assert_eq!(libc::waitpid(child, &raw mut status, 0), child);
    }
    assert!(libc::WIFEXITED(status), "the child died of signal {}", libc::WTERMSIG(status));
    assert_ne!(libc::WEXITSTATUS(status), PANICKED);
    libc::WEXITSTATUS(status) == 1
}

/// Each multiple of 2 below `2 * len` once, in no order that the normaliser can use.
fn shuffled_places(len: usize) -> Vec<i64> {
    let (mut places, mut dice): (Vec<i64>, _) = ((0..len as i64).map(|i| 2 * i).collect(), Dice::seeded(0));
    (1..len).for_each(|i| places.swap(i, dice.within(0..=i as i64) as usize));
    places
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
    bytes_in_status("RssAnon:")
}

fn bytes_in_status(label: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}
