use packjit::{Datatype, Error, Predefined, Reduction};
use packjit_testkit::every_engine;
use packjit_testkit::oracle::is_defined;
use strum::VariantArray;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::for_shapes_of;

#[test]
fn every_reduction_of_every_type_is_right_or_refused() {
    let mut tried = Vec::new();
    for &predefined in Predefined::ALL.iter().filter(|predefined| predefined.size() > 0) {
        let (defined, refused): (Vec<_>, Vec<_>) =
            Reduction::VARIANTS.iter().partition(|&&reduction| is_defined(reduction, predefined));
        let (packer, mut memory) = (Datatype::from(predefined).commit().unwrap(), [0u8; 32]);
        for reduction in refused {
            match packer.accumulate(&[1u8; 32], &mut memory, 1, reduction) {
                Err(Error::UndefinedReduction { .. } | Error::NoArithmetic { .. }) => {
                    assert_eq!(memory, [0; 32])
                }
                outcome => {
                    assert!(outcome.is_ok() && reduction == Reduction::Replace, "{reduction}, {predefined}")
                }
            }
        }
        let kind = (predefined.scalar(), predefined.members(), predefined.reduction_class());
        if !tried.contains(&kind) {
            tried.push(kind);
            for_shapes_of(predefined, |trial| {
                defined.iter().for_each(|&reduction| trial.accumulate(reduction))
            });
        }
    }
}

#[track_caller]
fn assert_reduces<T>(datatype: Datatype, reduction: Reduction, [old, new, expected]: [T; 3])
where
    T: FromBytes + IntoBytes + Immutable + Copy,
{
    for packer in every_engine(&datatype) {
        // Enough for whole vectors and a tail.
        let mut memory = [old; 37];
        packer.accumulate(&[new; 37], &mut memory, 37, reduction).unwrap();
        assert_eq!(memory.as_bytes(), [expected; 37].as_bytes(), "{}", packer.engine());
    }
}

#[test]
fn the_awkward_values_reduce_as_documented() {
    use Reduction::{LogicalAnd, LogicalXor, Max, MaxLoc, Min, MinLoc, Product, Sum};
    assert_reduces(Datatype::INT, Sum, [i32::MAX, 1, i32::MIN]);
    assert_reduces(Datatype::UINT8_T, Product, [16u8, 17, 16]);
    assert_reduces(Datatype::UNSIGNED_LONG, Max, [1, u64::MAX, u64::MAX]);
    assert_reduces(Datatype::LONG, Max, [1i64, -1, 1]);
    assert_reduces(Datatype::INT, LogicalAnd, [2, 4, 1]);
    assert_reduces(Datatype::INT, LogicalXor, [2, 4, 0]);
    assert_reduces(Datatype::DOUBLE, Min, [1.0, f64::NAN, 1.0]);
    assert_reduces(Datatype::FLOAT, Max, [f32::NAN, 1.0, f32::NAN]);
    assert_reduces(Datatype::DOUBLE, Min, [0.0, -0.0, 0.0]);
    assert_reduces(Datatype::TWO_INT, MinLoc, [[3, 9], [3, 2], [3, 2]]);
    assert_reduces(Datatype::TWO_INT, MaxLoc, [[3, 1], [4, 2], [4, 2]]);
    // A fused multiply-add would leave 2^-60 in the real part.
    let x = 1.0 + 0.5f64.powi(30);
    assert_reduces(Datatype::C_DOUBLE_COMPLEX, Product, [[x, x], [x, x], [0.0, 2.0 * (x * x)]]);
}

#[test]
fn an_element_that_is_named_again_is_summed_in_order() {
    let mut values = [1.0; 64];
    (values[0], values[63]) = (1e17, -1e17);
    for packer in every_engine(&"vector(64, 1, 0, double)".parse().unwrap()) {
        let mut total = [0.0];
        packer.accumulate(&values, &mut total, 1, Reduction::Sum).unwrap();
        assert_eq!(total, [0.0]);
    }
}

#[test]
fn only_replace_takes_mixed_elements() {
    let packer = "struct([1, 1], [0, 4], [int, float])".parse::<Datatype>().unwrap().commit().unwrap();
    let (mut memory, reduction) = ([1, 2], Reduction::Sum);
    assert_eq!(
        packer.accumulate(&[3, 4], &mut memory, 1, reduction),
        Err(Error::MixedElements { reduction })
    );
    assert_eq!(memory, [1, 2]);
    assert_eq!((packer.accumulate(&[3, 4], &mut memory, 1, Reduction::Replace), memory), (Ok(8), [3, 4]));
}
