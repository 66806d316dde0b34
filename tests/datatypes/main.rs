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

/// The columns of each row of the corpus.
fn corpus() -> impl Iterator<Item = Vec<&'static str>> {
    let lines =
        include_str!("../data/pitfalls.tsv").lines().chain(include_str!("../data/random.tsv").lines());
    lines.filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}
