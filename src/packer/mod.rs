//! Committed types, and everything that moves data.
//!
//! Each public method turns its buffers into a `Region` and a `Packed`, and leaves it to `shell` to
//! check them and call the engine.

mod accumulate;
mod buffer;
mod copy;
mod copy_between;
mod cursor;
mod external32;
mod indexed;
mod inspect;
mod options;
mod pack;
mod parts;
mod pieces;
mod shell;
mod side;

use std::fmt;
use std::sync::Arc;

use packjit_jit::guest::{Memo, on_own_stack};
use packjit_jit::{Layout, Program, Settings};

pub use buffer::{Destination, Source};
use buffer::{Packed, Region};
use copy_between::SignatureClass;
pub use cursor::{Cursor, Reader, Writer};
pub use inspect::Routine;
pub use options::Options;
pub(crate) use pack::append;
pub use parts::{Part, Parts};
pub use pieces::{Piece, Pieces, TypedPiece, TypedPieces};

use crate::translate::View;
use crate::{Datatype, Result};

/// A committed [`Datatype`]: the only thing that can move data.
///
/// It is cheap to clone, and any number of threads may use it at once. Packing and unpacking one
/// item are compiled at commit. Every other routine, and every other size of message, is compiled on
/// first use or by [`prepare_for`](Self::prepare_for). After that a call neither locks nor allocates,
/// unless it stages a copy or lists pieces.
///
/// Every call checks its whole access first: one that fails has written nothing. Gaps are never
/// written, and nothing need be aligned. The first use of a routine can fail with
/// [`OutOfMemory`](crate::Error::OutOfMemory).
///
/// ```
/// use packjit::Datatype;
///
/// let matrix = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
/// let column = Datatype::vector(2, 1, 3, &Datatype::DOUBLE)?.commit()?;
///
/// let mut packed = [0.0; 2];
/// column.pack(&matrix, 1, &mut packed)?;
/// assert_eq!(packed, [1.0, 4.0]);
///
/// let mut received = [[0.0; 3]; 2];
/// column.unpack(&packed, &mut received, 1)?;
/// assert_eq!(received, [[1.0, 0.0, 0.0], [4.0, 0.0, 0.0]]);
/// # Ok::<(), packjit::Error>(())
/// ```
#[derive(Clone)]
pub struct Packer(
    Arc<Committed>,
    /// The displacement of the byte that is packed first. Every address of a call waits for it, and a
    /// second load on that path made small unpacks a sixth slower.
    usize,
);

struct Committed {
    bytes: Program,
    /// Copies of the datatype's, one load nearer.
    size: usize,
    extent: i64,
    true_lb: i64,
    true_ub: i64,
    datatype: Datatype,
    settings: Settings,
    verify: bool,
    external32: Memo<Box<Result<external32::External32>>>,
    numbers: Memo<Box<Option<Program>>>,
    tagged: Memo<Box<Layout>>,
    signature: SignatureClass,
}

impl Datatype {
    /// Compiles the type's pack and unpack routines, or finds them in the cache if its layout has
    /// been committed before. Where no code can be generated the packer uses the interpreter, and
    /// [`Packer::engine`] says why.
    ///
    /// # Errors
    /// [`BadEnvironment`](crate::Error::BadEnvironment) if one of the variables that [`Options`]
    /// lists has a value that it cannot have, and [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn commit(&self) -> Result<Packer> {
        self.commit_with(&Options::new())
    }

    /// [`commit`](Self::commit), with options.
    ///
    /// # Errors
    /// As for [`commit`](Self::commit).
    pub fn commit_with(&self, options: &Options) -> Result<Packer> {
        on_own_stack(|| self.make_packer(options))?
    }

    fn make_packer(&self, options: &Options) -> Result<Packer> {
        let (settings, verify) = options.resolve()?;
        let bytes = self.program(View::Bytes, settings, verify);
        bytes.prepare(packjit_jit::Routine::PackAndUnpack, 1, false)?;
        let first_byte = bytes.first_byte(0);
        let committed = Committed {
            bytes,
            size: self.size(),
            extent: self.extent(),
            true_lb: self.true_lb(),
            true_ub: self.true_ub(),
            datatype: self.clone(),
            settings,
            verify,
            external32: Memo::new(),
            numbers: Memo::new(),
            tagged: Memo::new(),
            signature: SignatureClass::unique(),
        };
        Ok(Packer(Arc::new(committed), first_byte))
    }

    fn program(&self, view: View, settings: Settings, verify: bool) -> Program {
        let layout = if view == View::Bytes { self.layout() } else { self.translate(view).normalised() };
        Program::new(layout, self.extent(), settings, verify.then(|| self.translate(view)))
    }
}

impl Packer {
    /// The type that was committed.
    #[inline]
    pub fn datatype(&self) -> &Datatype {
        &self.0.datatype
    }

    /// A program for another view of the same type, with the same options.
    fn program(&self, view: View) -> Program {
        self.0.datatype.program(view, self.0.settings, self.0.verify)
    }
}

/// What `memo` holds, after `make` has filled it on packjit's own stack if it was empty.
#[inline]
fn on_first_use<T>(memo: &Memo<Box<T>>, make: impl FnOnce() -> T) -> Result<&T> {
    Ok(memo.get_or_try_init(|| on_own_stack(|| Box::new(make())))?)
}

impl fmt::Debug for Packer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packer").field("datatype", self.datatype()).field("engine", &self.engine()).finish()
    }
}
