//! Packs and unpacks MPI-style derived datatypes with code generated for each type.
