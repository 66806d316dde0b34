//! Where no code can be generated, everything works on the interpreter, and says so.

use packjit::{Engine, Fallback, Options, Routine};
use packjit_testkit::random::for_cases;

use crate::code_memory::commit;
use crate::{alone, assert_does_everything, distinct};

fn assert_falls_back(options: Options, is_expected: fn(&Fallback) -> bool) {
    for_cases(40, 1..1 << 12, |case, _| {
        let packer = case.datatype.commit_with(&options).unwrap();
        for engine in [packer.engine(), packer.prepare(Routine::Copy).unwrap()] {
            assert!(matches!(&engine, Engine::Interpreter(why) if is_expected(why)), "{engine}");
        }
        assert_does_everything(packer, case.count);
    });
}

/// Makes system calls fail on this thread if they ask for `PROT_EXEC`, as SELinux and systemd can.
fn deny_executable_memory(calls: [libc::c_long; 2]) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let third_argument = std::mem::offset_of!(libc::seccomp_data, args) as u32 + 16;
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JEQ, calls[0] as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, calls[1] as u32, 0, 3),
        step(BPF_LD | BPF_W | BPF_ABS, third_argument, 0, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel copies the filter during the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program), 0);
    }
}

fn is_refusal(why: &Fallback) -> bool {
    matches!(why, Fallback::NoExecutableMemory(message) if message.contains("denied"))
}

#[test]
fn executable_memory_is_denied_from_the_start() {
    alone(|| {
        deny_executable_memory([libc::SYS_mmap, libc::SYS_mprotect]);
        assert_falls_back(Options::new(), is_refusal);
    });
}

#[test]
fn written_memory_may_no_longer_become_executable() {
    alone(|| {
        let earlier = commit(1000);
        deny_executable_memory([libc::SYS_mprotect; 2]);
        assert_falls_back(Options::new(), is_refusal);
        assert!(earlier.engine().is_compiled());
        crate::assert_moves_distinct(&earlier, &mut Vec::new());
    });
}

#[test]
fn a_failure_of_the_compiler_affects_only_that_packer() {
    let options = Options::new().sabotage_compiler();
    assert_falls_back(options, |why| why.to_string() == "the compiler failed: a failure was injected");
    let _failed = distinct(77).commit_with(&options).unwrap();
    assert_does_everything(commit(77), 2);
}
