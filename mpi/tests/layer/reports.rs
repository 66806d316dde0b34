//! Questions about the JSON reports of one run's ranks.

use serde_json::Value;

pub struct Reports {
    pub ranks: Vec<Value>,
    pub is_forced: bool,
}

impl Reports {
    pub fn new(texts: impl Iterator<Item = String>, is_forced: bool) -> Reports {
        Reports { ranks: texts.map(|text| serde_json::from_str(&text).unwrap()).collect(), is_forced }
    }

    pub fn is_on(&self, mpi: &str) -> bool {
        self.ranks[0]["mpi"].as_str().unwrap().starts_with(mpi)
    }

    pub fn is_open_mpi(&self) -> bool {
        self.is_on("Open MPI")
    }

    /// Each function that used a type of this name, with "accelerated" or the reason why it was not.
    pub fn uses(&self, name: &str) -> Vec<(&str, &str)> {
        let layouts = self.ranks.iter().flat_map(|rank| rank["layouts"].as_array().unwrap());
        let uses =
            layouts.filter(|layout| layout["name"] == name).flat_map(|it| it["uses"].as_array().unwrap());
        uses.map(|it| (it["function"].as_str().unwrap(), it["reason"].as_str().unwrap_or("accelerated")))
            .collect()
    }

    /// `functions` are as the report has them, less `MPI_`. Debian's MPICH 4.0 has faults that leave little
    /// to stage, and for the rest the report may name those.
    #[track_caller]
    pub fn assert_outcome(&self, name: &str, functions: &str, outcome: &str) {
        let uses = self.uses(name);
        for function in functions.split(' ') {
            let is_barred =
                self.is_on("MPICH 4.0") && !["Pack", "Unpack", "Recv", "Mrecv"].contains(&function);
            let is_wanted = |seen: &str| seen.contains(outcome) || is_barred && seen.starts_with("this MPI");
            let is_there =
                uses.iter().any(|it| it.0.trim_start_matches("MPI_") == function && is_wanted(it.1));
            assert!(
                is_there,
                "{function} on {name:?} lacks {outcome:?}, forced: {}, in {uses:?}",
                self.is_forced
            );
        }
    }

    /// On Open MPI a function is listed only if it is staged. For the others the engine's work is.
    #[track_caller]
    pub fn assert_accelerated(&self, name: &str, functions: &str) {
        for function in functions.split(' ') {
            let is_staged = self.is_forced && !function.starts_with('I') && function != "Mrecv"
                || function.ends_with("ack");
            let listed = match function {
                _ if is_staged || !self.is_open_mpi() => function,
                _ if function.to_lowercase().ends_with("send") => "pack",
                _ => "unpack",
            };
            self.assert_outcome(name, listed, "accelerated");
        }
    }

    /// For types that are too small to pay.
    #[track_caller]
    pub fn assert_accelerated_if_forced(&self, name: &str, functions: &str) {
        if self.is_forced {
            self.assert_accelerated(name, functions);
        }
    }
}
