//! Compares signatures exactly without spelling them out, by Jeż's recompression.
//!
//! A type is a grammar with one rule for each distinct child. Each round renames every repetition of
//! a letter, and then some pairs of letters, in the same way wherever they occur. That shortens the
//! strings by about a quarter, so the rules run dry in a number of rounds that is logarithmic in the
//! number of elements, and equal stretches are left with equal letters, however they were written.

use std::hash::{BuildHasher, RandomState};

use foldhash::HashMap;
use packjit_jit::guest::memory::{self, MakeRoom};

use super::letters::{Alphabet, Difference, Letter, Power};
use crate::Datatype;
use crate::datatype::Identity;

#[derive(Clone, Copy)]
enum Symbol {
    Letters(Power),
    Rule(usize),
}

#[derive(Default)]
struct Grammar {
    /// Each refers only to earlier ones.
    rules: Vec<Vec<Symbol>>,
    described: HashMap<Identity, Symbol>,
    alphabet: Alphabet,
}

/// Endless repetitions of `a` and of `b` first differ where `ab` and `ba` do (Fine and Wilf).
pub(super) fn first_difference(left: &Datatype, right: &Datatype) -> Option<Difference> {
    let mut grammar = Grammar::default();
    let (a, b) = (grammar.describe(left), grammar.describe(right));
    let mut strings = [vec![a, b], vec![b, a]];
    while strings.iter().flatten().any(|symbol| matches!(symbol, Symbol::Rule(_))) {
        grammar.compress(&mut strings, Step::Repetitions);
        grammar.compress(&mut strings, Step::Pairs(&RandomState::new()));
    }
    let letters = |string: Vec<Symbol>| memory::collect(string.into_iter().rev().filter_map(Symbol::letters));
    grammar.alphabet.first_difference(strings.map(letters))
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Repetitions,
    /// Letters are drawn at random to open or to close pairs. The draw affects only the time taken.
    Pairs(&'a RandomState),
}

impl Step<'_> {
    fn may_open(self, letter: Letter) -> bool {
        match self {
            Step::Repetitions => true,
            Step::Pairs(draw) => draw.hash_one(letter) & 1 == 0,
        }
    }

    fn may_close(self, letter: Letter) -> bool {
        matches!(self, Step::Repetitions) || !self.may_open(letter)
    }
}

impl Symbol {
    fn letters(self) -> Option<Power> {
        if let Symbol::Letters(power) = self { Some(power) } else { None }
    }
}

impl Grammar {
    fn describe(&mut self, datatype: &Datatype) -> Symbol {
        if let Some(basic) = datatype.element_type().filter(|predefined| predefined.members().is_none()) {
            return Symbol::Letters((basic.code().into(), datatype.element_count() as u64));
        }
        if let Some(&symbol) = self.described.get(&datatype.identity()) {
            return symbol;
        }
        let mut body = Vec::new();
        for (member, copies) in datatype.members() {
            let symbol = self.describe(&member);
            self.repeat(symbol, copies as u64, &mut body);
        }
        let symbol = self.rule(body);
        self.described.make_room(1);
        self.described.insert(datatype.identity(), symbol);
        symbol
    }

    /// A rule is repeated by doubling.
    fn repeat(&mut self, mut symbol: Symbol, copies: u64, body: &mut Vec<Symbol>) {
        if let Symbol::Letters((letter, times)) = symbol {
            return memory::push(body, Symbol::Letters((letter, times * copies)));
        }
        for bit in 0..copies.ilog2() {
            memory::extend(body, (copies >> bit & 1 == 1).then_some(symbol));
            symbol = self.rule(memory::collect([symbol; 2]));
        }
        memory::push(body, symbol);
    }

    fn rule(&mut self, body: Vec<Symbol>) -> Symbol {
        memory::push(&mut self.rules, body);
        Symbol::Rule(self.rules.len() - 1)
    }

    /// A rule hands to its users the letters at its ends that could join with a neighbour, so that
    /// whatever is to be renamed stands within one rule.
    fn compress(&mut self, strings: &mut [Vec<Symbol>; 2], step: Step) {
        let mut replacements = memory::with_capacity(self.rules.len());
        for body in std::mem::take(&mut self.rules) {
            let mut body = substitute(&body, &replacements, step);
            let handed = |symbol: &Symbol, joins: &dyn Fn(Letter) -> bool| {
                symbol.letters().is_some_and(|(letter, _)| joins(letter))
            };
            let last = body.pop_if(|last| handed(last, &|letter| step.may_open(letter)));
            let has_first = body.first().is_some_and(|first| handed(first, &|letter| step.may_close(letter)));
            let first = has_first.then(|| body.remove(0));
            self.rename(&mut body, step);
            replacements.push([first, (!body.is_empty()).then(|| self.rule(body)), last]);
        }
        for string in strings {
            *string = substitute(string, &replacements, step);
            self.rename(string, step);
        }
    }

    fn rename(&mut self, body: &mut Vec<Symbol>, step: Step) {
        let mut name = |spelling| Symbol::Letters((self.alphabet.letter(spelling), 1));
        match step {
            Step::Repetitions => {
                for symbol in body {
                    if let Symbol::Letters(power @ (_, 2..)) = *symbol {
                        *symbol = name([power, (0, 0)]);
                    }
                }
            }
            Step::Pairs(_) => {
                // A letter that has just been made does not open another pair.
                let mut is_new = false;
                body.dedup_by(|next, kept| {
                    let pair = kept.letters().zip(next.letters());
                    let pair = pair.filter(|(a, b)| !is_new && step.may_open(a.0) && step.may_close(b.0));
                    is_new = pair.map(|pair| *kept = name(pair.into())).is_some();
                    is_new
                });
            }
        }
    }
}

/// `body` with each rule replaced, and with repetitions gathered if it is their turn.
fn substitute(body: &[Symbol], replacements: &[[Option<Symbol>; 3]], step: Step) -> Vec<Symbol> {
    let replace = |&symbol| match symbol {
        Symbol::Rule(rule) => replacements[rule],
        letters => [Some(letters), None, None],
    };
    let mut body = memory::collect(body.iter().flat_map(replace).flatten());
    body.dedup_by(|next, kept| match (step, kept, *next) {
        (Step::Repetitions, Symbol::Letters(kept), Symbol::Letters(next)) if kept.0 == next.0 => {
            kept.1 += next.1;
            true
        }
        _ => false,
    });
    body
}
