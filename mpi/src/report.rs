//! All that the layer prints: the report at exit, warnings and fatal errors.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write as _};
use std::io::Write as _;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use packjit::Datatype;
use packjit_mpi_host::{Error, Handle, Host};

use crate::layer::Layer;
use crate::process;
use crate::reason::Reason;
use crate::settings::SETTINGS;

/// Types past this many share one row, since a program may make millions.
const MAX_ROWS: usize = 1000;
const MAX_NOTATION_LEN: usize = 100;
/// A longer description is not read just to print it.
const MAX_LABEL_ARGUMENTS: usize = 1 << 22;
/// The longest `MPI_MAX_OBJECT_NAME` of any ABI.
const MAX_NAME_LEN: usize = 128;
/// Where the launchers put the rank. Asking MPI is no use when Fortran has ended it unseen.
const RANK_VARIABLES: &[&str] = &["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

/// The calls and bytes of each function and outcome.
type Counts = BTreeMap<(&'static str, Result<(), Reason>), (u64, u128)>;

static ROWS: Mutex<BTreeMap<String, Arc<Mutex<Counts>>>> = Mutex::new(BTreeMap::new());
static PROCESS_ID: OnceLock<u32> = OnceLock::new();

/// A type's place in the report, which it shares with the types that print the same.
pub struct Row {
    size: usize,
    counts: Arc<Mutex<Counts>>,
}

impl Row {
    /// # Safety
    /// `handle` is a live type.
    pub unsafe fn of(host: &Host, handle: Handle, size: usize) -> Arc<Row> {
        let (mut name, mut len) = ([0u8; MAX_NAME_LEN], 0);
        // SAFETY: the caller vouches for the type, and the buffer is long enough for any name.
        let datatype = unsafe {
            if host.is_derived(handle) {
                _ = host.functions.Type_get_name(handle, name.as_mut_ptr().cast(), &mut len);
            }
            host.read_within(handle, &mut { MAX_LABEL_ARGUMENTS })
        };
        let notation = datatype.map_or_else(|_| "an unreadable type".into(), |datatype| abridge(&datatype));
        let mut label = match String::from_utf8_lossy(&name[..len as usize]) {
            // Open MPI names a resized type after its child, even if that has no name.
            name if ["", "Dup "].contains(&&*name) => format!("{notation}, {size} bytes"),
            name => format!("{name:?} = {notation}, {size} bytes"),
        };
        let mut rows = ROWS.lock().unwrap_or_else(PoisonError::into_inner);
        if rows.len() >= MAX_ROWS && !rows.contains_key(&label) {
            label = format!("types after the first {MAX_ROWS}");
        }
        Arc::new(Row { size, counts: rows.entry(label).or_default().clone() })
    }

    #[cold]
    pub fn record(&self, function: &'static str, count: i64, outcome: Result<(), Reason>) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let (calls, bytes) = counts.entry((function, outcome)).or_default();
        *calls += 1;
        *bytes += self.size as u128 * count as u128;
    }
}

/// The start of a type's notation, on one line.
pub fn abridge(datatype: &Datatype) -> String {
    struct Start(String);
    impl fmt::Write for Start {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_NOTATION_LEN { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut start = Start(String::new());
    let ending = if write!(start, "{datatype}").is_ok() { "" } else { "..." };
    start.0.replace('\n', " ") + ending
}

/// One write, so that the ranks' lines do not mingle.
pub fn say(message: impl Display) {
    _ = std::io::stderr().write_all(format!("packjit: {message}\n").as_bytes());
}

/// For when going on could lose data.
#[cold]
pub fn fail(message: impl Display) -> ! {
    say(message);
    std::process::abort()
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        _ = PROCESS_ID.set(std::process::id());
    }
    at_load
};

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

/// The launcher, the children that inherit the preload and those that are forked say nothing.
extern "C" fn at_exit() {
    if std::env::var_os("PACKJIT_MPI_REPORT").is_none() || PROCESS_ID.get() != Some(&std::process::id()) {
        return;
    }
    match Host::find() {
        Err(Error::NotLoaded) => {}
        _ if !SETTINGS.report => {}
        Err(error) => say(format_args!("every call was passed through: {error}")),
        Ok(host) if host.has_started() => say(Report(host)),
        Ok(_) if Layer::was_called() => say("every call was passed through: MPI_Init was not called"),
        Ok(_) => {}
    }
}

struct Report(&'static Host);

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok());
        write!(f, "report of rank {} on {}", rank.as_deref().unwrap_or("0"), self.0.version)?;
        process::is_inspected();
        for (finding, meaning) in [
            (&process::FORTRAN_BYPASS, "Fortran calls bypass the layer, and those are not listed"),
            (&process::HIDDEN_COMPLETION, "non-blocking and persistent calls are passed through"),
            (&process::GPU_RUNTIME, "a GPU runtime is loaded"),
        ] {
            if let Some(cause) = finding.get() {
                write!(f, "\n  {meaning}: {cause}")?;
            }
        }
        for (label, counts) in ROWS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            write!(f, "\n  {label}")?;
            for ((function, outcome), (calls, bytes)) in
                counts.lock().unwrap_or_else(PoisonError::into_inner).iter()
            {
                write!(f, "\n    {function:<22} {calls:>9} calls {bytes:>13} bytes  ")?;
                match outcome {
                    Ok(()) => f.write_str("accelerated")?,
                    Err(reason) => write!(f, "passed through: {reason}")?,
                }
            }
        }
        Ok(())
    }
}
