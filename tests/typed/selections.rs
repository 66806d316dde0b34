use packjit::{Datatype, Distribution, Error, Order, Result, SlicePacker};

use crate::packed;

/// Three bytes of data and one of padding.
type Padded = (u16, u8);
type Select = fn(&Datatype) -> Result<Datatype>;

#[test]
fn any_constructor_selects_elements() {
    let values: Vec<Padded> = (0..12).map(|i| (0, i)).collect();
    let selections: [(Select, &[u8]); 5] = [
        (|element| Datatype::vector(2, 2, 5, element), &[0, 1, 5, 6]),
        (|element| Datatype::hindexed(&[1, 0, 2], &[44, 3, 4], element), &[11, 1, 2]),
        (|element| Datatype::subarray(&[3, 4], &[2, 1], &[1, 2], Order::C, element), &[6, 10]),
        (
            |element| {
                Datatype::darray(2, 1, &[11], &[Distribution::Cyclic(Some(3))], &[2], Order::C, element)
            },
            &[3, 4, 5, 9, 10],
        ),
        (|element| Datatype::structure(&[1, 1], &[8, 1], &[element.clone(), Datatype::UB]), &[2]),
    ];
    for (select, picked) in selections {
        let packer = SlicePacker::selecting(select).unwrap();
        let expected: Vec<u8> = picked.iter().flat_map(|&i| [0, 0, i]).collect();
        assert_eq!(packed(&packer, &values), expected);
        assert!(matches!(packer.unpack(&expected, &mut [(0, 0); 2]), Err(Error::OutsideBuffer { .. })));
    }
}

#[test]
fn nothing_that_could_reach_padding_is_accepted() {
    let selections: [Select; 7] = [
        |_| Datatype::contiguous(4, &Datatype::BYTE),
        |_| Ok(Datatype::UINT16_T),
        |element| Datatype::hvector(2, 1, 5, element),
        |element| Datatype::hindexed_block(1, &[0, 1], element),
        |element| Datatype::contiguous(2, &Datatype::resized(0, 3, element)?),
        |element| Datatype::indexed(&[2], &[0], &Datatype::resized(0, 1, element)?),
        |element| Datatype::structure(&[1, 1], &[0, 4], &[element.clone(), Datatype::INT]),
    ];
    for select in selections {
        assert_eq!(SlicePacker::<Padded>::selecting(select).unwrap_err(), Error::NotWholeElements);
    }
    assert_eq!(SlicePacker::<()>::selecting(selections[0]).unwrap_err(), Error::NotWholeElements);
}
