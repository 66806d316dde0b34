use packjit::{Datatype, Distribution, Error, Order};

fn refusal(text: &str) -> Error {
    Datatype::parse(text).expect_err(text).cause().clone()
}

#[test]
fn each_bad_argument_is_named() {
    let too_small = |argument, value, least| Error::TooSmall { argument, value, least };
    let unequal =
        |first, first_len, second, second_len| Error::UnequalLists { first, first_len, second, second_len };
    for (text, expected) in [
        ("contiguous(-1,int)", too_small("count", -1, 0)),
        ("vector(1,-2,1,int)", too_small("length", -2, 0)),
        ("indexed([1,-3],[0,1],int)", too_small("a length", -3, 0)),
        ("indexed([1,1],[0],int)", unequal("lengths", 2, "displacements", 1)),
        ("struct([1],[0],[int,int])", unequal("lengths", 1, "types", 2)),
        ("subarray([4,4],[1,1],[0],c,int)", unequal("sizes", 2, "starts", 1)),
        ("subarray([],[],[],c,int)", too_small("the number of dimensions", 0, 1)),
        ("subarray([4],[1],[-1],c,int)", too_small("a start", -1, 0)),
        (
            "subarray([4,4],[1,3],[0,2],c,int)",
            Error::SubarrayDoesNotFit { dimension: 1, start: 2, subsize: 3, size: 4 },
        ),
        ("darray(2,2,[8],[block],[default],[2],c,int)", Error::RankOutOfRange { rank: 2, size: 2 }),
        ("darray(4,0,[8],[block],[default],[2],c,int)", Error::WrongProcessGrid { size: 4 }),
        ("darray(1,0,[8],[block],[default],[0],c,int)", too_small("a number of processes", 0, 1)),
        ("darray(2,0,[8],[cyclic],[0],[2],c,int)", too_small("a block size", 0, 1)),
        (
            "darray(2,0,[8],[block],[3],[2],c,int)",
            Error::DarrayDoesNotFit { dimension: 0, processes: 2, block: 3, size: 8 },
        ),
    ] {
        assert_eq!(refusal(text), expected, "{text}");
    }
    let negative =
        Datatype::darray(1, 0, &[4], &[Distribution::Cyclic(Some(-1))], &[1], Order::C, &Datatype::INT);
    assert_eq!(negative, Err(too_small("a block size", -1, 1)));
}

#[test]
fn overflow_is_an_error() {
    for text in [
        "contiguous(MAX,short)",
        "vector(MAX,MAX,0,byte)",
        "vector(2,1,MAX,short)",
        "hvector(3,1,MIN,byte)",
        "indexed([1],[MAX],short)",
        "hindexed([MAX,1],[0,0],byte)",
        "hindexed_block(1,[MAX],byte)",
        "hindexed_block(1,[MIN,0],byte)",
        "hindexed_block(1,[MIN,0],resized(0,0,byte))",
        "struct([1,1],[0,0x7ffffffffffffffe],[double,char])",
        "resized(1,MAX,byte)",
        "subarray([MAX,2],[1,1],[0,0],c,byte)",
        "contiguous(9223372036854775808,byte)",
        "contiguous(99999999999999999999999999,byte)",
    ] {
        let text = text.replace("MAX", &i64::MAX.to_string()).replace("MIN", &i64::MIN.to_string());
        assert!(matches!(refusal(&text), Error::Overflow { .. }), "{text}");
    }
}

#[test]
fn extreme_arguments_give_consistent_bounds_or_an_error() {
    const VALUES: [i64; 8] = [i64::MIN, -1, 0, 1, 2, 3, 1 << 62, i64::MAX];
    for index in 0..VALUES.len().pow(4) {
        let [a, b, c, d] = [0, 3, 6, 9].map(|shift| VALUES[index >> shift & 7]);
        let child = Datatype::resized(0, d, &Datatype::BYTE).unwrap();
        let made = [
            Datatype::vector(a, b, c, &child),
            Datatype::indexed(&[a, b], &[c, b], &child),
            Datatype::subarray(&[a, a], &[b, 1], &[c, c], Order::C, &child),
            Datatype::darray(c, 1, &[a], &[Distribution::Cyclic(Some(b))], &[c], Order::C, &child),
            Datatype::darray(c, b, &[a], &[Distribution::Block(None)], &[c], Order::C, &child),
        ];
        for datatype in made.into_iter().flatten() {
            assert_eq!(datatype.lb().checked_add(datatype.extent()), Some(datatype.ub()), "{datatype}");
            assert_eq!(datatype.true_extent() > 0, datatype.size() > 0, "{datatype}");
        }
    }
}
