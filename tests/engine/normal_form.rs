use packjit::{Datatype, Stage};
use packjit_testkit::random::for_cases;
use packjit_testkit::{Case, interpreted};

fn loops(datatype: &Datatype) -> String {
    interpreted(datatype).dump(Stage::Loops)
}

#[test]
fn equal_layouts_come_out_equal_however_they_were_written() {
    let spellings: &[&[&str]] = &[
        &[
            "contiguous(24, byte)",
            "vector(3, 2, 2, int)",
            "indexed([1, 0, 2], [0, 7, 1], double)",
            "struct([2, 1, 8], [0, 8, 16], [int, double, char])",
            "subarray([3, 2], [3, 2], [0, 0], c, float)",
        ],
        &[
            "vector(12, 1, 3, double)",
            "hvector(12, 2, 24, float)",
            "contiguous(12, resized(0, 24, double))",
            "hvector(3, 1, 96, vector(4, 1, 3, long))",
            "indexed_block(1, [0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33], double)",
            "struct([1, 1], [0, 120], [vector(5, 1, 3, double), vector(7, 1, 3, double)])",
            "subarray([3, 12], [1, 12], [0, 0], fortran, double)",
            "darray(3, 0, [36], [cyclic], [default], [3], c, double)",
        ],
        &[
            "indexed_block(2, [0, 5, 8, 20], int)",
            "indexed([2, 1, 1, 2, 0, 2], [0, 5, 6, 8, 99, 20], int)",
            "struct([1, 2, 8, 1], [0, 20, 32, 80], [double, int, char, 2int])",
            "struct([1, 1], [0, 32], [vector(2, 2, 5, int), vector(2, 2, 12, int)])",
        ],
        &[
            "hvector(3, 1, 100, struct([1, 1], [0, 8], [char, double]))",
            "hindexed([1, 8, 1, 8, 1, 8], [0, 8, 100, 108, 200, 208], byte)",
        ],
        &["vector(4, 1, -2, short)", "hindexed_block(2, [0, -4, -8, -12], char)"],
        &["contiguous(0, int)", "vector(5, 0, 2, double)", "struct([1, 1], [0, 8], [lb, ub])"],
    ];
    for group in spellings {
        let normal = |text| loops(&Case::parse(1, text).datatype);
        group.iter().for_each(|text| assert_eq!(normal(text), normal(group[0]), "{text}"));
    }
}

#[test]
fn constructors_that_change_nothing_leave_no_trace() {
    for_cases(300, 0..1 << 12, |case, _| {
        let plain = &case.datatype;
        for wrapped in [
            Datatype::dup(plain),
            Datatype::vector(1, 1, 7, plain),
            Datatype::indexed(&[0, 1], &[5, 0], plain),
            Datatype::structure(&[1, 0], &[0, 3], &[plain.clone(), Datatype::INT]),
        ] {
            assert_eq!(loops(&wrapped.unwrap()), loops(plain));
        }
    });
}
