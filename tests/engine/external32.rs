use packjit::{Datatype, Error, Predefined};
use packjit_testkit::{Check, every_engine};

use crate::for_shapes_of;

fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace(' ', "");
    (0..digits.len()).step_by(2).map(|i| u8::from_str_radix(&digits[i..i + 2], 16).unwrap()).collect()
}

/// Memory is written little-endian, with zeros for padding.
fn assert_converts(name: &str, memory: &[u8], external: &str) {
    let external = hex(external);
    for packer in every_engine(&name.parse().unwrap()) {
        let (mut packed, mut unpacked) = (vec![0xaa; external.len()], vec![0u8; memory.len()]);
        assert_eq!(packer.pack_external(memory, 1, &mut packed), Ok(external.len()));
        assert_eq!(packer.unpack_external(&external, &mut unpacked, 1), Ok(external.len()));
        assert_eq!((&packed, &unpacked[..]), (&external, memory), "{name}, {}", packer.engine());
    }
}

#[test]
fn values_have_the_bytes_that_the_standard_gives_them() {
    assert_converts("char", b"A", "41");
    assert_converts("wchar", &0x20ac_u32.to_le_bytes(), "20ac");
    assert_converts("short", &(-2_i16).to_le_bytes(), "fffe");
    assert_converts("int", &0x0102_0304_i32.to_le_bytes(), "01020304");
    assert_converts("long", &i64::from(i32::MIN).to_le_bytes(), "80000000");
    assert_converts("unsigned_long", &u64::from(u32::MAX).to_le_bytes(), "ffffffff");
    assert_converts("long_long", &(1_i64 << 40).to_le_bytes(), "00000100 00000000");
    assert_converts("aint", &(-256_i64).to_le_bytes(), "ffffffff ffffff00");
    assert_converts("integer16", &258_i128.to_le_bytes(), "00000000 00000000 00000000 00000102");
    assert_converts("logical", &1_u32.to_le_bytes(), "00000001");
    assert_converts("float", &1_f32.to_le_bytes(), "3f800000");
    assert_converts("double", &(-2.5_f64).to_le_bytes(), "c0040000 00000000");
    assert_converts("c_float_complex", &[1_f32, -2.0].map(f32::to_le_bytes).concat(), "3f800000 c0000000");
    assert_converts("short_int", &hex("0100 0000 02000000"), "0001 00000002");
    assert_converts("long_int", &hex("ffffffff ffffffff 07000000"), "ffffffff 00000007");
    assert_converts(
        "struct([1,1],[0,8],[char,long])",
        &hex("09000000 00000000 05000000 00000000"),
        "09 00000005",
    );
}

#[test]
fn every_predefined_type_converts_in_every_shape() {
    for &predefined in Predefined::ALL {
        for_shapes_of(predefined, |trial| trial.check(Check::External32));
    }
}

#[test]
fn a_value_that_does_not_fit_is_found_before_anything_is_written() {
    for (datatype, value, size) in [
        (Datatype::LONG, 1_i64 << 31, 4),
        (Datatype::LONG, -(1 << 31) - 1, 4),
        (Datatype::UNSIGNED_LONG, 1 << 32, 4),
        (Datatype::WCHAR, 0x1_0000, 2),
    ] {
        let mut memory = [1_i64; 100];
        memory[99] = value;
        for packer in every_engine(&Datatype::resized(0, 8, &datatype).unwrap()) {
            let mut packed = [7u8; 400];
            let outcome = packer.pack_external(&memory, 100, &mut packed);
            assert_eq!((outcome, packed), (Err(Error::ValueDoesNotFit { offset: 99 * size }), [7; 400]));
        }
    }
}

#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
#[test]
fn x87_numbers_convert_as_libgcc_converts_them() {
    use packjit_testkit::oracle::{from_binary128, to_binary128};

    assert_converts(
        "long_double",
        &hex("00000000 000000c0 ff3f 0000 00000000"),
        "3fff8000 00000000 00000000 00000000",
    );
    // Around each rounding boundary, for zeros, denormals, the largest numbers, infinities and NaNs.
    let dropped = [0, 1, (1 << 48) - 1, 1 << 48, (1 << 48) + 1, (1 << 49) - 1];
    let kept = [0, 1, 2, 1 << 62, (1 << 63) - 2, (1 << 63) - 1];
    let heads = [0, 1, 2, 0x3fff, 0x7ffd, 0x7ffe, 0x7fff, 0x8000, 0x8001, 0xfffe, 0xffff];
    let fractions = kept.iter().flat_map(|kept| dropped.map(|dropped: u128| kept << 49 | dropped));
    let packers = every_engine(&Datatype::LONG_DOUBLE);
    for quad in fractions.flat_map(|fraction| heads.map(|head: u128| head << 112 | fraction)) {
        let (is_finite, expected) = (!quad >> 112 & 0x7fff != 0, from_binary128(quad));
        for packer in &packers {
            let (mut extended, mut back) = ([0u128], [0u128]);
            let outcome = packer.unpack_external(&quad.to_be_bytes(), &mut extended, 1);
            if is_finite && !expected >> 64 & 0x7fff == 0 {
                assert_eq!((outcome, extended), (Err(Error::ValueDoesNotFit { offset: 0 }), [0]));
                continue;
            }
            // libgcc also sets a NaN's quiet bit.
            let quiet = u128::from(!is_finite && quad << 16 != 0 && extended[0] as u64 != 1 << 63);
            assert_eq!(extended[0] | quiet << 62, expected, "{quad:#x}");
            packer.pack_external(&[expected], 1, &mut back).unwrap();
            assert_eq!(u128::from_be(back[0]), to_binary128(expected), "{expected:#x}");
        }
    }
}
