//! The engine behind packjit.
