use packjit::{Pack, Unpack};

#[derive(Pack)]
struct Named {
    name: &'static str,
}

#[derive(Pack)]
struct Shared {
    hits: std::cell::Cell<u32>,
}

#[derive(Pack, Unpack)]
struct Flagged {
    flags: [bool; 2],
}

#[derive(Pack, Unpack)]
struct Lettered(char);

fn main() {}
