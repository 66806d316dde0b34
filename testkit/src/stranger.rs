//! What must hold of any valid type, however large.

use packjit::{Architecture, CpuLevel, Datatype, Mode, Options, Routine, Source, Stage};

/// Prints, encodes, plans and seeks in a type that may describe exabytes.
pub fn examine(datatype: &Datatype) {
    assert!(Datatype::parse(&datatype.to_string()).unwrap() == *datatype);
    let encoded = datatype.encode();
    assert!(
        encoded.len() == datatype.encoded_len() && Datatype::decode(&encoded).unwrap().encode() == encoded
    );

    let packer = datatype.commit_with(&Options::new().mode(Mode::Interpret).verify(true)).unwrap();
    for routine in [Routine::PackAndUnpack, Routine::UnpackRange, Routine::External32] {
        packer.dump_for(Stage::Plan, routine, Architecture::X86_64, CpuLevel::Avx512).unwrap();
    }
    let count = if datatype.span(3).is_ok() && datatype.packed_size(3).is_ok() { 3 } else { 1 };
    let (span, size) = (datatype.span(count).unwrap(), datatype.size() * count);
    assert!(packer.piece_count(count, ..).unwrap() <= size);
    for start in [0, size / 2, size.saturating_sub(64)] {
        let range = start..size.min(start + 64);
        let pieces: Vec<_> = packer.pieces(count, range.clone()).unwrap().collect();
        assert!(
            pieces
                .iter()
                .all(|piece| span.start <= piece.offset && piece.offset + piece.len as i64 <= span.end)
        );
        let places: Vec<i64> =
            pieces.iter().flat_map(|piece| piece.offset..piece.offset + piece.len as i64).collect();
        assert_eq!(places.len(), range.len());

        // Where the range lies close together, that much of the memory is enough to pack it.
        let (Some(&low), Some(&high)) = (places.iter().min(), places.iter().max()) else { continue };
        if high - low < 1 << 14 {
            let memory: Vec<u8> = (low..=high).map(crate::corpus::byte_at).collect();
            // SAFETY: the range selects `places`, which lie in `memory`, if the pieces are right.
            let source = unsafe { Source::from_raw(memory.as_ptr().wrapping_sub(low as usize)) };
            let mut packed = vec![0u8; places.len()];
            packer.pack_range(source, count, start, &mut packed).unwrap();
            assert!(places.into_iter().map(crate::corpus::byte_at).eq(packed));
        }
    }
}
