//! Committed types: every operation against an oracle, on the interpreter and at every CPU level.

mod corpus;
mod random;
