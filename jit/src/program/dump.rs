//! The stages of a routine as text.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use super::Program;
use crate::compile::{Stage, listing};
use crate::cpu::Cpu;
use crate::guest::{OutOfMemory, holding_float_exceptions, memory, on_own_stack};
use crate::plan::{CountClass, Job, Message, Plan, Routine};

impl Program {
    /// The text of one stage of a routine on `count` items, for `cpu`. Their packed size and their span fit an `i64`.
    pub fn dump(&self, stage: Stage, routine: Routine, count: u64, cpu: Cpu) -> Result<String, OutOfMemory> {
        on_own_stack(|| match &self.layout.node {
            Some(item) => {
                let planned = CountClass::of(routine, count.max(1), item, self.extent).planned;
                self.text(stage, &Job { cpu, ..self.job(routine, item, planned) })
            }
            None => memory::to_string(&self.layout),
        })
    }

    fn text(&self, stage: Stage, job: &Job) -> String {
        let plan = || Plan::new(job, &Message::new(job), stage == Stage::Plan);
        holding_float_exceptions(|| match stage {
            Stage::Loops => memory::to_string(&self.layout),
            Stage::Plan => memory::to_string(plan()),
            Stage::Clif | Stage::Asm => listing(&plan(), job.cpu, stage == Stage::Asm),
        })
    }

    /// Prints the stages that the settings ask for.
    pub(super) fn print_stages(&self, job: &Job) {
        // SAFETY: the descriptor is only borrowed. `std::io::stderr` has a lock that a child can inherit.
        let mut standard_error = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        for &stage in self.settings.dump {
            let text = memory::catching(|| self.text(stage, job));
            let text = text.as_deref().unwrap_or("there is too little memory to print it\n");
            let Job { routine, extent, count, .. } = job;
            let report =
                format_args!("packjit: {stage} of {routine:?}, extent {extent}, count {count:?}\n{text}");
            // One write, so that the reports of two threads do not mix.
            let _ = memory::catching(|| standard_error.write_all(memory::to_string(report).as_bytes()));
        }
    }
}
