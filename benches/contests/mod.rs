//! What is timed, for both criterion and the summary.

#[cfg(feature = "ndarray")]
mod arrays;
mod commit;
#[cfg(feature = "derive")]
mod derived;
mod indexed;
mod messages;
mod small_call;

use packjit_testkit::shapes::Size;

/// One job, which several contenders do in turn. The first is compared with each of the others.
#[derive(Clone, Copy, PartialEq)]
pub struct Contest {
    pub operation: &'static str,
    pub shape: &'static str,
    pub size: Size,
    /// The packed bytes that the job moves, if it moves any.
    pub bytes: Option<usize>,
}

pub trait Timer {
    fn time<T>(&mut self, contest: Contest, contender: &'static str, job: impl FnMut() -> T);
}

pub fn run(timer: &mut impl Timer) {
    small_call::run(timer);
    messages::run(timer);
    indexed::run(timer);
    commit::run(timer);
    #[cfg(feature = "derive")]
    derived::run(timer);
    #[cfg(feature = "ndarray")]
    arrays::run(timer);
}
