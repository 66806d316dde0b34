//! Packers for Rust values: derived structs, selections of slices, and `ndarray`.

mod arrays;
mod derived;
mod selections;

use packjit::{Collection, TypedPacker};

fn packed<C: Collection + ?Sized>(packer: &TypedPacker<C>, values: &C) -> Vec<u8> {
    let mut packed = Vec::new();
    assert_eq!(packer.pack_append(values, &mut packed), packer.packed_size(values));
    assert!(packer.packer().engine().is_compiled());
    packed
}
