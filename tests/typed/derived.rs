#![forbid(unsafe_code)]

use std::fmt::Debug;
use std::io::{Read, Write};
use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};
use std::rc::Rc;

use num_complex::Complex;
use packjit::{Datatype, Error, Pack, Predefined, Reduction, SlicePacker, Unpack};
use zerocopy::IntoBytes;

use crate::packed;

/// `value` packs to `fields` end to end, and comes back, at several counts.
fn check<T: Unpack + Clone + Default + PartialEq + Debug>(value: T, fields: &[&[u8]]) {
    let packer = SlicePacker::<T>::new().unwrap();
    assert_eq!(packer.packer().datatype().extent(), size_of::<T>() as i64);
    for count in [0, 1, 2, 100] {
        let (values, mut received) = (vec![value.clone(); count], vec![T::default(); count]);
        let message = packed(&packer, &values);
        assert_eq!(message, fields.concat().repeat(count));
        assert_eq!(packer.unpack(&message, &mut received), Ok(message.len()));
        assert_eq!(received, values);
    }
}

#[test]
fn every_repr_packs_in_the_order_of_declaration() {
    macro_rules! check_reprs {
        ($(($($repr:tt)*))*) => {$({
            #[derive(Pack, Unpack, Clone, Copy, Debug, Default, PartialEq)]
            #[repr($($repr)*)]
            struct Record {
                small: u8,
                large: f64,
                r#type: u16,
            }
            check(Record { small: 1, large: 2.5, r#type: 3 }, &[&[1], 2.5f64.as_bytes(), 3u16.as_bytes()]);
        })*};
    }
    check_reprs!((Rust)(C)(C, packed)(Rust, packed(2))(align(64)));
}

#[derive(Pack, Unpack, Clone, Debug, Default, PartialEq)]
struct Pair<A, B = u8>(A, B)
where
    A: Clone;

#[derive(Pack, Unpack, Clone, Debug, Default, PartialEq)]
#[repr(transparent)]
struct Rows<T, const N: usize>(Wrapping<T>, PhantomData<[String; N]>);

#[derive(Pack, Unpack, Clone, Debug, Default, PartialEq)]
struct Nothing;

#[test]
fn nested_generic_and_empty_types_pack() {
    check(
        Pair([Pair(1u32, 2u8), Pair(3, 4)], (5u8, 6i128)),
        &[1u32.as_bytes(), &[2], 3u32.as_bytes(), &[4, 5], 6i128.as_bytes()],
    );
    check(Rows::<usize, 3>(Wrapping(7), PhantomData), &[7usize.as_bytes()]);
    check(Pair(Nothing, [0u64; 0]), &[]);
    check(Pair(Complex::new(1f32, 2.0), Complex::new(3i8, 4)), &[[1f32, 2.0].as_bytes(), &[3, 4]]);

    #[derive(Pack)]
    struct Vector<T, const N: usize>([T; N]);
    assert_eq!(Vector::<Pair<f32>, 5>::datatype().unwrap().size(), 25);
    assert_eq!(<[(); usize::MAX]>::datatype().unwrap().size(), 0);
    assert_eq!(SlicePacker::new().unwrap().unpack(b"", &mut [(); usize::MAX]), Ok(0));
}

#[test]
fn skipped_fields_are_neither_read_nor_written() {
    #[derive(Pack, Unpack, Debug, PartialEq)]
    struct Node<'a, T>(u8, #[packjit(skip)] &'a str, #[packjit(skip)] T, u16);

    let (packer, mut nodes) = (SlicePacker::new().unwrap(), [Node(1, "kept", Rc::new(true), 0x0202)]);
    assert_eq!(packed(&packer, &nodes), [1, 2, 2]);
    packer.unpack(&[255u8; 3], &mut nodes).unwrap();
    assert_eq!(nodes, [Node(255, "kept", Rc::new(true), 65535)]);
}

#[test]
fn values_with_invalid_bit_patterns_can_be_sent() {
    #[derive(Pack)]
    #[repr(i16)]
    #[repr(align(8))]
    enum Charge {
        Negative = -1,
    }
    #[derive(Pack)]
    struct Sent(bool, char, Charge, NonZero<u8>);

    let sent = [Sent(true, 'é', Charge::Negative, NonZero::<u8>::MAX)];
    let mut received = [(0u8, 0u32, 0i16, 0u8)];
    let message = packed(&SlicePacker::new().unwrap(), &sent);
    SlicePacker::new().unwrap().unpack(&message, &mut received).unwrap();
    assert_eq!(received, [(1, 0xe9, -1, 255)]);
}

#[test]
fn fields_keep_their_types() {
    let (pairs, mut values) = (SlicePacker::new().unwrap(), [Pair(0x0102u16, 3u8)]);
    let mut external = [0u8; 3];
    pairs.pack_external(&values, &mut external).unwrap();
    assert_eq!(external, [1, 2, 3]);
    pairs.unpack_external(&[4u8, 5, 6], &mut values).unwrap();
    assert_eq!(values, [Pair(0x0405, 6)]);

    let mut waves = [Complex::new(0.0, 1.0)];
    SlicePacker::new().unwrap().accumulate(&[0.0, 1.0], &mut waves, Reduction::Product).unwrap();
    assert_eq!(waves, [Complex::new(-1.0, 0.0)]);
    assert_eq!(Complex::<f32>::datatype(), Ok(Datatype::from(Predefined::CFloatComplex)));
}

#[test]
fn values_stream_and_copy_to_another_struct() {
    let (pairs, values) = (SlicePacker::new().unwrap(), [Pair(1u64, 2u8), Pair(3, 4)]);
    let (mut message, mut received) = (Vec::new(), [Pair(0, 0), Pair(0, 0)]);
    pairs.reader(&values).unwrap().read_to_end(&mut message).unwrap();
    pairs.writer(&mut received).unwrap().write_all(&message).unwrap();
    assert_eq!(received, values);

    let mut tuples = [(0u64, 0u8, 0u64, 0u8)];
    pairs.copy_to(&values, &SlicePacker::new().unwrap(), &mut tuples).unwrap();
    assert_eq!(tuples, [(1, 2, 3, 4)]);
}

#[test]
fn a_datatype_that_does_not_match_its_rust_type_is_refused() {
    // The derive's own documentation has the enum with two `repr`s, which draws a warning from Cargo here.
    let ambiguous = packjit::__discriminant::<u64>(&[Datatype::UINT8_T, Datatype::UINT64_T]);
    assert_eq!(ambiguous, Err(Error::WrongRustLayout { rust_type: "u64", size: 8 }));
    let overhanging = packjit::__fields::<[u8; 8]>(&[(5, Datatype::INT32_T)]);
    assert_eq!(overhanging, Err(Error::WrongRustLayout { rust_type: "[u8; 8]", size: 8 }));
}

#[test]
fn a_message_with_more_items_than_the_slice_is_refused() {
    let (packer, mut two) = (SlicePacker::<[i16; 2]>::new().unwrap(), [[0; 2]; 2]);
    let (three, refusal) = ([1i16; 6], Err(Error::SliceTooShort { items: 3, len: 2 }));
    assert_eq!(packer.unpack(&three, &mut two), refusal);
    assert_eq!(packer.unpack_external(&three, &mut two), refusal);
    assert_eq!(packer.accumulate(&three, &mut two, Reduction::Sum), refusal);
    assert_eq!(two, [[0; 2]; 2]);
    // Less than an item is left over where a buffer is made of wider words.
    assert_eq!((packer.unpack(&three[..5], &mut two), two), (Ok(8), [[1; 2]; 2]));
}
