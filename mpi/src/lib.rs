//! The MPI layer: a library that is preloaded into an MPI program, and packs its derived datatypes.
//!
//! The program's own MPI is called the *host*. One rule shapes the design: no byte may depend on the layer
//! seeing a later call, since programs reach their MPI in many ways. In any doubt the host gets the call
//! unchanged. Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `exports` | The symbols that the program and Open MPI call |
//! | `staging` | Packs a call's data into a buffer, and gives the host that buffer instead |
//! | `engine` | Does the packing inside Open MPI |
//! | `profit` | Says where those two pay |
//! | `types` | What we know of each type, and its compiled code |
//! | `layer` | The host, once it runs and is one that we know |
//! | `report`, `open_mpi`, `device`, `loader` and the rest | Know nothing of the modules above |
#![cfg(target_os = "linux")]

mod device;
mod engine;
mod exports;
mod layer;
mod loader;
mod open_mpi;
mod profit;
mod reason;
mod report;
mod settings;
mod staging;
mod stderr;
mod types;
