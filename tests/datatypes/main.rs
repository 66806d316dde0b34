//! Datatypes before they are committed: bounds, the notation, the stored format and bad input.

mod bad_input;
mod bounds;
mod contents;
mod encoding;
mod limits;
mod notation;
mod predefined;

use packjit::Datatype;

fn parse(text: &str) -> Datatype {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}
