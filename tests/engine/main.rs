//! Committed types: every operation against an oracle, on the interpreter and at every CPU level.

mod contract;
mod corpus;
mod disjoint;
mod external32;
mod extremes;
mod golden;
mod normal_form;
mod plans;
mod random;
mod reductions;
mod sparse;

use packjit::Predefined;
use packjit_testkit::random::Dice;
use packjit_testkit::{Case, Trial, blaming, every_engine};

/// Puts a type in single elements, short runs and a long run, which take different code.
fn for_shapes_of(predefined: Predefined, test: impl Fn(&mut Trial)) {
    for (count, shape) in [(150, "dup(T)"), (1, "vector(37, 1, 2, T)"), (1, "vector(5, 7, 9, T)")] {
        let case = Case::parse(count, &format!("let T = {predefined}; {shape}"));
        try_case(&case, &test);
    }
}

/// Gives `test` a trial of every engine on `case`.
fn try_case(case: &Case, test: impl FnOnce(&mut Trial)) {
    let blamed = case.clone();
    blaming(
        move || blamed.to_string(),
        || {
            test(&mut Trial::new(case, &every_engine(&case.datatype), &mut Dice::seeded(case.size() as u64)));
        },
    );
}
