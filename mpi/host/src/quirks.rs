//! Layouts that a host is known to pack wrongly. `tests/differential.rs` finds them.

use packjit::{Contents, Datatype, Float, Scalar};

use crate::Host;

/// A fault in an MPI's datatype engine that leaves the type's size and true bounds right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Quirk {
    /// Open MPI can take such a struct for contiguous, and MPICH can divide by the member's size.
    #[error("the MPIs mishandle a struct with an empty member")]
    EmptyMember,
    /// Open MPI steps through complex numbers in whole numbers, so it rounds other strides down.
    #[error("Open MPI misplaces complex numbers that are no multiple of their size apart")]
    MisalignedComplex,
    /// MPICH takes some repeats of such a type for contiguous.
    #[error("MPICH misplaces types with a negative extent")]
    NegativeExtent,
    /// On x86-64, MPICH copies `real16`, `integer16` and the like as it does a `long double`.
    #[error("MPICH drops six bytes of Fortran's 16-byte numbers")]
    WideNumber,
}

impl Host {
    /// The fault that may make this host move other bytes than the type describes. It errs on the side of
    /// finding one. `datatype` must have the host's bounds, as [`read`](Self::read) gives them.
    pub fn quirk(&self, datatype: &Datatype) -> Option<Quirk> {
        if has_empty_member(datatype) {
            return Some(Quirk::EmptyMember);
        }
        if self.is_open_mpi() { open_mpi_quirk(datatype, datatype.extent()) } else { mpich_quirk(datatype) }
    }
}

fn has_empty_member(datatype: &Datatype) -> bool {
    let is_empty = |member: &Datatype| member.size() == 0 && member.constructor().is_some();
    datatype.size() > 0 && datatype.children().iter().any(|child| is_empty(child) || has_empty_member(child))
}

/// The format of a type that has only one, or of a pair's first member.
fn scalar(datatype: &Datatype) -> Option<Scalar> {
    let element = datatype.element_type()?;
    element.members().map_or(element, |[(_, first), _]| first).scalar()
}

/// `steps` is the bitwise or of the offsets and strides at which the enclosing types place this one.
fn open_mpi_quirk(datatype: &Datatype, steps: i64) -> Option<Quirk> {
    let own_steps = match datatype.contents() {
        Contents::Predefined(_) => {
            let Scalar::Complex(part) = scalar(datatype)? else { return None };
            return (steps % (2 * part.size() as i64) != 0).then_some(Quirk::MisalignedComplex);
        }
        Contents::Hvector { byte_stride, .. } => byte_stride,
        Contents::Hindexed { byte_displacements: at, .. }
        | Contents::HindexedBlock { byte_displacements: at, .. }
        | Contents::Struct { byte_displacements: at, .. } => at.iter().fold(0, |steps, place| steps | place),
        _ => 0,
    };
    datatype.children().iter().find_map(|child| open_mpi_quirk(child, steps | own_steps | child.extent()))
}

fn mpich_quirk(datatype: &Datatype) -> Option<Quirk> {
    use Scalar::{Complex, Logical, Real, Signed};
    match scalar(datatype) {
        Some(Real(Float::Binary128) | Complex(Float::Binary128) | Signed(16) | Logical(16))
            if cfg!(target_arch = "x86_64") =>
        {
            Some(Quirk::WideNumber)
        }
        _ if datatype.extent() < 0 => Some(Quirk::NegativeExtent),
        _ => datatype.children().iter().find_map(mpich_quirk),
    }
}
