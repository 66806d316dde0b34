use packjit::{Contents, Datatype, Result};
use packjit_testkit::corpus;

use crate::parse;

fn rebuild(datatype: &Datatype) -> Result<Datatype> {
    match datatype.contents() {
        Contents::Predefined(predefined) => Ok(predefined.into()),
        Contents::Dup { child } => Datatype::dup(&rebuild(child)?),
        Contents::Contiguous { count, child } => Datatype::contiguous(count, &rebuild(child)?),
        Contents::Vector { count, length, stride, child } => {
            Datatype::vector(count, length, stride, &rebuild(child)?)
        }
        Contents::Hvector { count, length, byte_stride, child } => {
            Datatype::hvector(count, length, byte_stride, &rebuild(child)?)
        }
        Contents::Indexed { lengths, displacements, child } => {
            Datatype::indexed(lengths, displacements, &rebuild(child)?)
        }
        Contents::Hindexed { lengths, byte_displacements, child } => {
            Datatype::hindexed(lengths, byte_displacements, &rebuild(child)?)
        }
        Contents::IndexedBlock { length, displacements, child } => {
            Datatype::indexed_block(length, displacements, &rebuild(child)?)
        }
        Contents::HindexedBlock { length, byte_displacements, child } => {
            Datatype::hindexed_block(length, byte_displacements, &rebuild(child)?)
        }
        Contents::Struct { lengths, byte_displacements, children } => Datatype::structure(
            lengths,
            byte_displacements,
            &children.iter().map(rebuild).collect::<Result<Vec<_>>>()?,
        ),
        Contents::Subarray { sizes, subsizes, starts, order, child } => {
            Datatype::subarray(sizes, subsizes, starts, order, &rebuild(child)?)
        }
        Contents::Darray { size, rank, sizes, distributions, processes, order, child } => {
            Datatype::darray(size, rank, sizes, &distributions, processes, order, &rebuild(child)?)
        }
        Contents::Resized { lb, extent, child } => Datatype::resized(lb, extent, &rebuild(child)?),
    }
}

#[test]
fn the_contents_build_an_equal_type() {
    for row in corpus::rows() {
        let datatype = parse(row.text);
        assert_eq!(rebuild(&datatype), Ok(datatype));
    }
}

#[test]
fn any_other_argument_makes_a_type_unequal() {
    let texts = [
        "vector(2,1,2,int)",
        "vector(2,1,3,int)",
        "hvector(2,1,2,int)",
        "vector(2,1,2,int32_t)",
        "int",
        "dup(int)",
    ];
    for (left, right) in texts.iter().flat_map(|left| texts.iter().map(move |right| (left, right))) {
        assert_eq!(parse(left) == parse(right), left == right, "{left} and {right}");
    }
}

#[test]
fn a_name_stays_with_its_type_and_changes_nothing_else() {
    let plain = parse("contiguous(3,float)");
    let named = plain.with_name("point");
    let parent = Datatype::dup(&named).unwrap();
    assert_eq!([plain.name(), parent.name(), parent.children()[0].name()], [None, None, Some("point")]);
    assert_eq!((&named, named.to_string(), named.encode()), (&plain, plain.to_string(), plain.encode()));
}
