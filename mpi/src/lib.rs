//! The MPI layer: a library that is preloaded into an MPI program, and packs its derived datatypes.
//!
//! Each function in `exports` asks the `Layer` whether to take a buffer on. If so its data goes through a
//! staging buffer, and the host sees one contiguous message. In any doubt the host gets the call unchanged.
#![cfg(target_os = "linux")]

mod exports;
mod imports;
mod layer;
mod layout;
mod process;
mod profit;
mod reason;
mod report;
mod requests;
mod settings;
mod staged;
mod staging;
mod trial;
mod types;
mod witness;
