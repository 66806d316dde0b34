//! Building, committing and describing types. Each commit starts from a type that is built anew.

use packjit::{Datatype, Mode, Options};
use packjit_testkit::shapes::{Size, ragged, shapes};

use super::{Contest, Timer};

pub fn run(timer: &mut impl Timer) {
    let contest = |operation, shape, size| Contest { operation, shape, size, bytes: None };
    for (shape, case) in shapes(Size::Small) {
        commits(timer, contest("commit", shape, Size::Small), &case.datatype);
    }
    for (operation, datatype) in [
        ("commit of 100,000 blocks", ragged(100_000)),
        ("commit of 1,000,000 blocks", ragged(1_000_000)),
        ("commit of a 1 GB vector", Datatype::vector(1_000_000_000, 1, 2, &Datatype::BYTE)),
    ] {
        commits(timer, contest(operation, "alone", Size::Large), &datatype.unwrap());
    }
    for size in [Size::Small, Size::Large] {
        for (shape, case) in shapes(size) {
            let (encoded, text) = (case.datatype.encode(), case.datatype.to_string());
            timer.time(contest("encode", shape, size), "packjit", || case.datatype.encode());
            timer.time(contest("encode", shape, size), "printing", || case.datatype.to_string());
            timer.time(contest("decode", shape, size), "packjit", || Datatype::decode(&encoded).unwrap());
            timer.time(contest("decode", shape, size), "parsing", || Datatype::parse(&text).unwrap());
        }
    }
}

fn commits(timer: &mut impl Timer, contest: Contest, datatype: &Datatype) {
    let encoded = datatype.encode();
    let commit = |extent, mode| {
        let datatype = Datatype::resized(0, extent, &Datatype::decode(&encoded).unwrap()).unwrap();
        datatype.commit_with(&Options::new().mode(mode)).unwrap()
    };
    // The cache takes a layout with another extent for a new one.
    let mut unseen = (datatype.extent() + 1..).map(|extent| commit(extent, Mode::Compile));
    timer.time(contest, "first", || unseen.next());
    timer.time(contest, "cached", || commit(datatype.extent(), Mode::Compile));
    timer.time(contest, "uncompiled", || commit(datatype.extent(), Mode::Interpret));
}
