//! Looking inside a type.

use super::{Call, Constructor, Datatype, Distribution, Order, Predefined};

/// The constructor and arguments that made a type, as `MPI_Type_get_contents` gives them.
///
/// The fields are the parameters of the [`Datatype`] function of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is documented at the function of the same name")]
pub enum Contents<'a> {
    Predefined(Predefined),
    Dup {
        child: &'a Datatype,
    },
    Contiguous {
        count: i64,
        child: &'a Datatype,
    },
    Vector {
        count: i64,
        length: i64,
        stride: i64,
        child: &'a Datatype,
    },
    Hvector {
        count: i64,
        length: i64,
        byte_stride: i64,
        child: &'a Datatype,
    },
    Indexed {
        lengths: &'a [i64],
        displacements: &'a [i64],
        child: &'a Datatype,
    },
    Hindexed {
        lengths: &'a [i64],
        byte_displacements: &'a [i64],
        child: &'a Datatype,
    },
    IndexedBlock {
        length: i64,
        displacements: &'a [i64],
        child: &'a Datatype,
    },
    HindexedBlock {
        length: i64,
        byte_displacements: &'a [i64],
        child: &'a Datatype,
    },
    Struct {
        lengths: &'a [i64],
        byte_displacements: &'a [i64],
        children: &'a [Datatype],
    },
    Subarray {
        sizes: &'a [i64],
        subsizes: &'a [i64],
        starts: &'a [i64],
        order: Order,
        child: &'a Datatype,
    },
    Darray {
        size: i64,
        rank: i64,
        sizes: &'a [i64],
        distributions: Vec<Distribution>,
        processes: &'a [i64],
        order: Order,
        child: &'a Datatype,
    },
    Resized {
        lb: i64,
        extent: i64,
        child: &'a Datatype,
    },
}

impl Datatype {
    /// The constructor and arguments that made this type.
    ///
    /// ```
    /// use packjit::{Contents, Datatype};
    ///
    /// let column = Datatype::vector(4, 1, 5, &Datatype::DOUBLE)?;
    /// let Contents::Vector { stride, child, .. } = column.contents() else { unreachable!() };
    /// assert_eq!((stride, child), (5, &Datatype::DOUBLE));
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn contents(&self) -> Contents<'_> {
        self.call().map_or_else(Contents::Predefined, Call::contents)
    }

    /// The constructor that made this type, or `None` for a predefined type.
    pub fn constructor(&self) -> Option<Constructor> {
        self.call().ok().map(|call| call.constructor)
    }

    /// The types that the constructor was given.
    pub fn children(&self) -> &[Datatype] {
        self.call().map_or(&[], |call| &call.types)
    }
}

impl Call {
    #[inline]
    pub(super) fn contents(&self) -> Contents<'_> {
        let n = self.integers.as_slice();
        // Only a struct can have no types, and it does not use `child`.
        let child = self.types.first().unwrap_or(&Datatype::BYTE);
        let (lengths, displacements) = n.split_at(self.list_len);
        match self.constructor {
            Constructor::Dup => Contents::Dup { child },
            Constructor::Struct => {
                Contents::Struct { lengths, byte_displacements: displacements, children: &self.types }
            }
            Constructor::Contiguous => Contents::Contiguous { count: n[0], child },
            Constructor::Vector => Contents::Vector { count: n[0], length: n[1], stride: n[2], child },
            Constructor::Hvector => Contents::Hvector { count: n[0], length: n[1], byte_stride: n[2], child },
            Constructor::Indexed => Contents::Indexed { lengths, displacements, child },
            Constructor::Hindexed => Contents::Hindexed { lengths, byte_displacements: displacements, child },
            Constructor::IndexedBlock => {
                Contents::IndexedBlock { length: n[0], displacements: &n[1..], child }
            }
            Constructor::HindexedBlock => {
                Contents::HindexedBlock { length: n[0], byte_displacements: &n[1..], child }
            }
            Constructor::Resized => Contents::Resized { lb: n[0], extent: n[1], child },
            Constructor::Subarray => {
                let [sizes, subsizes, starts, order] = self.lists();
                Contents::Subarray { sizes, subsizes, starts, order: Order::from_integer(order[0]), child }
            }
            Constructor::Darray => {
                let [_, _, sizes, kinds, blocks, processes, order] = self.lists();
                let distributions = kinds.iter().zip(blocks).map(Distribution::from_integers).collect();
                let order = Order::from_integer(order[0]);
                Contents::Darray { size: n[0], rank: n[1], sizes, distributions, processes, order, child }
            }
        }
    }
}
