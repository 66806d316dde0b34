//! Picks the cheapest of some candidates, and remembers the others for a dump.

use super::cost::Cost;

/// The candidates of one choice, cheapest first, each with its cost.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    pub candidates: Vec<(String, Cost)>,
    pub chosen: usize,
}

pub(super) struct Chooser {
    /// Which candidate is taken, counted from the cheapest. Only tests and benchmarks ask for any but 0.
    pub rank: usize,
    /// `None` unless they are to be printed.
    pub choices: Option<Vec<Choice>>,
}

impl Chooser {
    /// Whether it needs the true cost even of a candidate that cannot win.
    pub fn wants_all(&self) -> bool {
        self.rank > 0 || self.choices.is_some()
    }

    pub fn choose<T: ToString>(&mut self, mut candidates: Vec<(T, Cost)>) -> T {
        candidates.sort_by_key(|&(_, cost)| cost);
        let chosen = self.rank.min(candidates.len() - 1);
        if let Some(choices) = self.choices.as_mut().filter(|_| candidates.len() > 1) {
            let candidates =
                candidates.iter().map(|(candidate, cost)| (candidate.to_string(), *cost)).collect();
            choices.push(Choice { candidates, chosen });
        }
        candidates.swap_remove(chosen).0
    }
}
