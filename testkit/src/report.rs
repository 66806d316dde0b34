//! Says which case was running when a test panics or generated code crashes.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Once;

thread_local!(static BLAMED: RefCell<Vec<Box<dyn Fn() -> String>>> = const { RefCell::new(Vec::new()) });

/// Runs `work`, and prints `describe()` if it panics or crashes.
pub fn blaming<T>(describe: impl Fn() -> String + 'static, work: impl FnOnce() -> T) -> T {
    struct Scope;
    impl Drop for Scope {
        fn drop(&mut self) {
            if let Some(describe) = BLAMED.with_borrow_mut(Vec::pop).filter(|_| std::thread::panicking()) {
                eprintln!("  in {}", describe());
            }
        }
    }
    static INSTALLED: Once = Once::new();
    // libFuzzer needs its own handlers to save the input.
    if !cfg!(fuzzing) {
        INSTALLED.call_once(|| {
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL] {
                // SAFETY: the handler never returns, so it does not matter what it interrupted.
                unsafe { libc::signal(signal, report_crash as *const () as libc::sighandler_t) };
            }
        });
    }
    BLAMED.with_borrow_mut(|blamed| blamed.push(Box::new(describe)));
    let _scope = Scope;
    work()
}

extern "C" fn report_crash(signal: libc::c_int) {
    let lines: String =
        BLAMED.with_borrow(|blamed| blamed.iter().rev().map(|line| format!("  in {}\n", line())).collect());
    // The test harness would capture `eprintln!`, and never get to show it.
    let _ = write!(std::io::stderr(), "crashed with signal {signal}\n{lines}");
    std::process::abort();
}
