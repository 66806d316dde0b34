//! The private structures of Open MPI 4.1 and 5.0, and the proof that the running one has them.
//!
//! Open MPI moves all derived data through a *convertor*: a cursor over the packed bytes of one message.
//! The fields here are the starts of the structures in `opal/datatype/opal_convertor.h`, `opal_datatype.h`
//! and `opal/class/opal_object.h`.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use libc::iovec;
use packjit::Datatype;
use packjit_mpi_host::{Abi, Handle, Host};

use crate::loader::Next;

const VERSIONS: [&str; 2] = ["Open MPI v4.1.", "Open MPI v5.0."];

/// A type's flags, which its convertors share.
pub const PREDEFINED: u32 = 0x2;
pub const COMMITTED: u32 = 0x4;
/// One item is a single block.
pub const CONTIGUOUS: u32 = 0x10;
/// So is any number of them.
pub const NO_GAPS: u32 = 0x20;

/// A convertor's own flags.
pub const SEND: u32 = 0x4_0000;
/// The peer has our architecture.
pub const HOMOGENEOUS: u32 = 0x8_0000;
/// The data is contiguous, and `advance` is never called.
pub const NO_OP: u32 = 0x10_0000;
pub const CHECKSUM: u32 = 0x20_0000;
pub const ON_DEVICE: u32 = 0x40_0000 | 0x1000_0000;
pub const COMPLETED: u32 = 0x800_0000;

/// Packs or unpacks the next bytes of the message, and returns 1 at its end. It is given a list of buffers
/// with its length, and sets the lengths that it used and their total.
pub type Advance = unsafe extern "C" fn(*mut Convertor, *mut iovec, *mut u32, *mut usize) -> c_int;
type Prepare = unsafe extern "C" fn(*mut Convertor, Handle, usize, *const c_void) -> c_int;
pub type Destructor = unsafe extern "C" fn(*mut Type);

#[derive(Clone, Copy)]
#[repr(C)]
struct Class {
    name_parent_and_functions: [usize; 4],
    is_initialised: c_int,
    depth: c_int,
    constructors: usize,
    /// The class's own and then its ancestors', ending in a null.
    destructors: *const Option<Destructor>,
    size: usize,
}

#[repr(C)]
struct Object {
    class: *const Class,
    references: i32,
}

/// What an `MPI_Datatype` points to.
#[repr(C)]
pub struct Type {
    object: Object,
    flags: u16,
    id: u16,
    basic_types: u32,
    pub size: usize,
    pub true_lb: i64,
    pub true_ub: i64,
}

#[repr(C)]
pub struct Convertor {
    object: Object,
    remote_architecture: u32,
    pub flags: u32,
    pub bytes: usize,
    remote_bytes: usize,
    pub datatype: Handle,
    description: usize,
    pub count: usize,
    stack_size: u32,
    pub base: *mut c_void,
    stack: usize,
    pub advance: Option<Advance>,
    master: usize,
    stack_position: u32,
    partial_length: usize,
    /// How many packed bytes have been moved.
    pub position: usize,
}

impl Type {
    /// # Safety
    /// The structures have been proved, and the handle is a type's for all of `'a`.
    #[inline]
    pub unsafe fn of<'a>(handle: Handle) -> &'a Type {
        // SAFETY: passed on to the caller.
        unsafe { &*(handle.0 as *const Type) }
    }

    #[inline]
    pub fn has(&self, flags: u32) -> bool {
        u32::from(self.flags) & flags != 0
    }
}

/// Exists only if the structures are as this file says.
pub struct Proof {
    /// The class of every `MPI_Datatype`.
    type_class: *const Class,
}

// SAFETY: a class does not change once it is initialised.
unsafe impl Send for Proof {}
// SAFETY: as above.
unsafe impl Sync for Proof {}

/// The class of `MPI_Datatype` with one more destructor. A type that is moved to it tells us when it dies,
/// whoever frees it. An attribute would too, but takes longer to set than a small message takes to send,
/// and takes a lock that a convertor's caller may hold.
pub struct Subclass(Class);

// SAFETY: as for `Proof`.
unsafe impl Send for Subclass {}
// SAFETY: as above.
unsafe impl Sync for Subclass {}

impl Subclass {
    pub fn new(proof: &Proof, destructor: Destructor) -> Subclass {
        // SAFETY: the class is initialised, as the proof made a type, and its list ends in a null.
        unsafe {
            let class = *proof.type_class;
            let inherited = (0..).map_while(|index| *class.destructors.add(index));
            let all: Vec<_> = [destructor].into_iter().chain(inherited).map(Some).chain([None]).collect();
            Subclass(Class { destructors: all.leak().as_ptr(), ..class })
        }
    }

    /// # Safety
    /// `handle` is a live type for which [`Proof::is_mpi_type`] holds.
    pub unsafe fn adopt(&'static self, handle: Handle) {
        // SAFETY: Open MPI reads the field only when the type dies.
        unsafe { (*(handle.0 as *mut Type)).object.class = &self.0 };
    }
}

impl Proof {
    /// Whether this is an `MPI_Datatype`, and not one of the plainer types beneath MPI.
    #[inline]
    pub fn is_mpi_type(&self, datatype: &Type) -> bool {
        datatype.object.class == self.type_class
    }

    /// Drives a convertor of our own, and looks for the expected value in every field that the layer uses.
    /// MPI is running.
    pub fn of(host: &Host) -> Result<Proof, &'static str> {
        if host.abi != Abi::OpenMpi || !VERSIONS.iter().any(|version| host.version.starts_with(version)) {
            return Err("the layer knows the insides of Open MPI 4.1 and 5.0 only");
        }
        // Our code cuts a message anywhere, and a peer with this version would then misplace bytes.
        if host.version.starts_with("Open MPI v4.1.0") {
            return Err("Open MPI 4.1.0 mishandles a fragment that ends inside an element");
        }
        // SAFETY: in these versions the functions have the prototypes that `examine` gives them.
        unsafe { examine(host) }.ok_or("this build of Open MPI lays out its convertor in another way")
    }
}

/// Every build's structures are at least as long as ours, so the fields can be read before they are trusted.
unsafe fn examine(host: &Host) -> Option<Proof> {
    static PREPARE: Next = Next::new(c"opal_convertor_prepare_for_send");
    let symbol = |name| host.library.symbol(name).map(NonNull::as_ptr);
    let type_class = symbol(c"ompi_datatype_t_class")?.cast_const().cast();
    let columns = Datatype::hindexed_block(1, &[4, 12, 24], &Datatype::INT).ok()?;
    let live = host.create(&Datatype::resized(-8, 48, &columns).ok()?).ok()?;
    let (source, mut packed): ([i32; 24], _) = (std::array::from_fn(|index| index as i32), [0; 6]);
    // SAFETY: passed on to the caller. The convertor reads `source` and fills `packed`, in two steps.
    unsafe {
        let create = transmute::<*mut c_void, unsafe extern "C" fn(u32, i32) -> *mut Convertor>(symbol(
            c"opal_convertor_create",
        )?);
        let pack = transmute::<*mut c_void, Advance>(symbol(c"opal_convertor_pack")?);
        let prepare = transmute::<usize, Prepare>(PREPARE.get()?.address);
        let convertor = create(*symbol(c"opal_local_arch")?.cast(), 0);
        let mut step = |ints: std::ops::Range<usize>, advance: Advance| {
            let part = &mut packed[ints];
            let mut buffer = iovec { iov_base: part.as_mut_ptr().cast(), iov_len: size_of_val(part) };
            advance(convertor, &mut buffer, &mut 1, &mut 0);
            ((*convertor).position, (*convertor).flags & (SEND | HOMOGENEOUS | NO_OP | COMPLETED))
        };
        prepare(convertor, live.handle(), 2, source.as_ptr().cast());
        let (c, t) = (convertor.read(), Type::of(live.handle()));
        let holds = (t.object.class, t.size) == (type_class, 12)
            && (t.true_lb, t.true_ub) == (4, 28)
            && t.has(COMMITTED)
            && !t.has(PREDEFINED | CONTIGUOUS | NO_GAPS)
            && (*type_class).size > size_of::<Type>()
            && !(*type_class).destructors.is_null()
            && (c.bytes, c.datatype, c.count) == (24, live.handle(), 2)
            && (c.base.addr(), c.position) == (source.as_ptr().addr(), 0)
            && step(0..2, pack) == (8, SEND | HOMOGENEOUS)
            && c.advance.is_some_and(|advance| step(2..6, advance) == (24, SEND | HOMOGENEOUS | COMPLETED));
        // It has taken nothing but its own memory.
        libc::free(convertor.cast());
        (holds && packed == [1, 3, 6, 13, 15, 18]).then_some(Proof { type_class })
    }
}
