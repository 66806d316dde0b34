use packjit::{Pack, Unpack};

#[derive(Pack)]
enum WithoutRepr {
    Only,
}

#[derive(Pack)]
#[repr(u8)]
enum WithFields {
    Some(u32),
}

#[derive(Pack, Unpack)]
#[repr(u8)]
enum Filled {
    Only,
}

#[derive(Pack)]
union Either {
    small: u8,
    large: u64,
}

#[derive(Pack)]
struct Misspelt(#[packjit(ignore)] u8);

#[derive(Pack)]
#[packjit(skip)]
struct Misplaced(u8);

fn main() {}
