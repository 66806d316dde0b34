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

#[test]
fn the_public_types_can_be_shared_between_threads() {
    fn is_shareable<T: Send + Sync + std::fmt::Debug>() {}
    use packjit::{ArrayPacker, Datatype, Error, Packer, Pieces, Reader, SlicePacker, TypedPieces, Writer};
    is_shareable::<(Datatype, Packer, Error, Reader, Writer, Pieces, TypedPieces)>();
    is_shareable::<(SlicePacker<f64>, ArrayPacker<f64, ndarray::IxDyn>)>();
}
