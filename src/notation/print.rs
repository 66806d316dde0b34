//! Writes the notation.

use std::fmt::{self, Formatter};

use foldhash::HashMap;
use packjit_jit::guest::memory::{self, MakeRoom};

use crate::datatype::{DEFAULT_BLOCK, Identity, Kind};
use crate::{Constructor, Datatype};

/// A child that is used twice gets a `let` if it takes more words than this. The text then grows in
/// proportion to the description, however children are shared.
const MOST_WORDS_REPEATED: usize = 8;

/// Fails if there is no memory to note which children are shared.
impl fmt::Display for Datatype {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::default();
        memory::catching(|| printer.count_uses(self)).map_err(|_| fmt::Error)?;
        printer.define(self, f)?;
        printer.write(self, f)
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Default)]
struct Printer {
    shared: HashMap<Identity, Shared>,
    definitions: usize,
}

#[derive(Default)]
struct Shared {
    uses: usize,
    /// How many words a use takes, once that is known.
    words: Option<usize>,
    /// The number of its `let`.
    label: Option<usize>,
}

impl Printer {
    fn count_uses(&mut self, datatype: &Datatype) {
        if datatype.is_shared() {
            self.shared.make_room(1);
            let shared = self.shared.entry(datatype.identity()).or_default();
            shared.uses += 1;
            if shared.uses > 1 {
                return;
            }
        }
        for child in datatype.children() {
            self.count_uses(child);
        }
    }

    /// Writes the `let`s that `datatype` needs, and returns how many words a use of it then takes.
    fn define(&mut self, datatype: &Datatype, f: &mut Formatter<'_>) -> Result<usize, fmt::Error> {
        let Ok(call) = datatype.call() else { return Ok(1) };
        let identity = datatype.identity();
        let uses = match self.shared.get(&identity) {
            Some(&Shared { words: Some(words), .. }) => return Ok(words),
            shared => shared.map_or(1, |shared| shared.uses),
        };
        let mut words = 1 + call.integers.len();
        for child in &call.types {
            words += self.define(child, f)?;
        }
        if uses > 1 {
            let label = (words > MOST_WORDS_REPEATED).then_some(self.definitions + 1);
            if let Some(label) = label {
                write!(f, "let t{label} = ")?;
                self.write(datatype, f)?;
                f.write_str("; ")?;
                (self.definitions, words) = (label, 1);
            }
            self.shared.entry(identity).insert_entry(Shared { uses, words: Some(words), label });
        }
        Ok(words)
    }

    fn write(&self, datatype: &Datatype, f: &mut Formatter<'_>) -> fmt::Result {
        let call = match (datatype.call(), self.shared.get(&datatype.identity())) {
            (Err(predefined), _) => return f.write_str(predefined.name()),
            (_, Some(Shared { label: Some(label), .. })) => return write!(f, "t{label}"),
            (Ok(call), _) => call,
        };
        write!(f, "{}(", call.constructor)?;
        for (parameter, values) in call.arguments() {
            write_entries(f, parameter.is_list, values, |&value, f| match parameter.kind {
                Kind::Keyword(words) => f.write_str(words[value as usize]),
                Kind::BlockSize if value == DEFAULT_BLOCK => f.write_str("default"),
                _ => write!(f, "{value}"),
            })?;
            f.write_str(", ")?;
        }
        write_entries(f, call.constructor == Constructor::Struct, &call.types, |child, f| {
            self.write(child, f)
        })?;
        f.write_str(")")
    }
}

fn write_entries<T>(
    f: &mut Formatter<'_>,
    is_list: bool,
    entries: &[T],
    write_entry: impl Fn(&T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    let (open, close) = if is_list { ("[", "]") } else { ("", "") };
    f.write_str(open)?;
    for (index, entry) in entries.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write_entry(entry, f)?;
    }
    f.write_str(close)
}
