//! Reads the notation.

use std::str::FromStr;

use foldhash::HashMap;
use packjit_jit::guest::memory::{self, MakeRoom};
use packjit_jit::guest::on_own_stack;

use super::scanner::{Parsed, Scanner};
use super::suggest::meant_by;
use crate::datatype::{DEFAULT_BLOCK, Kind, Parameter};
use crate::limits::MAX_NESTING;
use crate::{Constructor, Datatype, Error, NotationError, Predefined, Result};

impl Datatype {
    /// Reads a type in the notation.
    ///
    /// Names are MPI's, in any letter case, with or without their prefix. Arguments are in MPI's order,
    /// without the lengths of lists and with the child last. `let name = type;` names a type for the rest
    /// of the text, and `#` starts a comment.
    ///
    /// ```
    /// use packjit::Datatype;
    ///
    /// let cells = Datatype::parse(
    ///     "let cell = struct([1, 2], [0, 8], [int, double]);
    ///      vector(4, 1, 2, cell)  # every other one",
    /// )?;
    /// assert_eq!(cells.size(), 80);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Notation`], which points at the place. Where a constructor refused its arguments,
    /// [`Error::cause`] gives its error. [`Error::OutOfMemory`].
    pub fn parse(text: &str) -> Result<Datatype> {
        let mut parser = Parser { scanner: Scanner::new(text), names: HashMap::default(), open: Vec::new() };
        on_own_stack(|| parser.document())?.map_err(Error::Notation)
    }
}

impl FromStr for Datatype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Datatype> {
        Datatype::parse(text)
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    /// What `let` has defined, in lower case.
    names: HashMap<String, Datatype>,
    /// The constructors whose arguments are being read, outermost first.
    open: Vec<Constructor>,
}

impl Parser<'_> {
    fn document(&mut self) -> Parsed<Datatype> {
        while self.eat_word("let") {
            let start = self.scanner;
            let name = self.scanner.word().to_ascii_lowercase();
            if name.is_empty() {
                return Err(start.expected("a name after `let`", ""));
            }
            self.expect('=')?;
            let datatype = self.datatype()?;
            self.expect(';')?;
            self.names.make_room(1);
            self.names.insert(name, datatype);
        }
        let datatype = self.datatype()?;
        self.scanner.eat(';');
        if self.scanner.at_end() { Ok(datatype) } else { Err(self.expected("nothing after the type")) }
    }

    fn datatype(&mut self) -> Parsed<Datatype> {
        let start = self.scanner;
        let word = self.scanner.word().to_ascii_lowercase();
        if !self.scanner.eat('(') {
            return self.named(&word, start);
        }
        let constructor = self.enter(&word, start)?;
        let arguments = self.integer_arguments(constructor)?;
        let types = self.one_or_list(constructor == Constructor::Struct, "types", Self::datatype)?;
        self.leave(constructor, &arguments, &types, start)
    }

    fn named(&mut self, word: &str, start: Scanner<'_>) -> Parsed<Datatype> {
        let predefined = || Predefined::from_plain_name(without(word, &["mpi_"])).map(Datatype::from);
        self.names.get(word).cloned().or_else(predefined).ok_or_else(|| match constructor_named(word) {
            Some(constructor) => self.scanner.expected("`(`", &usage(constructor)),
            None if word.starts_with(char::is_alphabetic) => {
                let hint =
                    meant_by(without(word, &["mpi_"])).map(|meant| format!("; did you mean `{meant}`?"));
                start.expected(
                    "a type",
                    &format!(", which is not the name of one{}", hint.unwrap_or_default()),
                )
            }
            None => start.expected("a type", &self.advice()),
        })
    }

    fn enter(&mut self, word: &str, start: Scanner<'_>) -> Parsed<Constructor> {
        if self.open.len() == MAX_NESTING {
            return Err(start.refused("", Error::TooDeep));
        }
        let constructor = constructor_named(word).ok_or_else(|| {
            let all: Vec<_> =
                (1..).map_while(Constructor::from_repr).map(|known| known.to_string()).collect();
            start.expected("a constructor", &format!("; there are {}", all.join(", ")))
        })?;
        self.open.push(constructor);
        Ok(constructor)
    }

    fn leave(
        &mut self,
        constructor: Constructor,
        arguments: &[Vec<i64>],
        types: &[Datatype],
        start: Scanner<'_>,
    ) -> Parsed<Datatype> {
        self.scanner.eat(',');
        self.expect(')')?;
        self.open.pop();
        Datatype::construct(constructor, arguments, types)
            .map_err(|refusal| start.refused(&format!("in {constructor}, "), refusal))
    }

    fn integer_arguments(&mut self, constructor: Constructor) -> Parsed<Vec<Vec<i64>>> {
        let argument = |parameter: &Parameter| {
            let values =
                self.one_or_list(parameter.is_list, parameter.name, |parser| parser.value(parameter))?;
            self.expect(',').map(|()| values)
        };
        constructor.parameters().iter().map(argument).collect()
    }

    fn one_or_list<T>(
        &mut self,
        is_list: bool,
        name: &str,
        entry: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if !is_list {
            return Ok(vec![entry(self)?]);
        }
        if !self.scanner.eat('[') {
            return Err(self.expected(&format!("`[` to start the list of {name}")));
        }
        let mut entries = Vec::new();
        while !self.scanner.eat(']') {
            memory::push(&mut entries, entry(self)?);
            if self.scanner.eat(']') {
                break;
            } else if !self.scanner.eat(',') {
                return Err(self.expected("`,` or `]`"));
            }
        }
        Ok(entries)
    }

    #[inline]
    fn value(&mut self, parameter: &Parameter) -> Parsed<i64> {
        match parameter.kind {
            Kind::Keyword(words) => match words.iter().position(|word| self.eat_word(word)) {
                Some(index) => Ok(index as i64),
                None => Err(self.expected(&format!("`{}`", words.join("` or `")))),
            },
            Kind::BlockSize if self.eat_word("default") || self.eat_word("dflt_darg") => Ok(DEFAULT_BLOCK),
            _ => self
                .scanner
                .integer()?
                .ok_or_else(|| self.expected(&format!("an integer for {}", parameter.entry))),
        }
    }

    fn eat_word(&mut self, keyword: &str) -> bool {
        let mut ahead = self.scanner;
        let found =
            without(&ahead.word().to_ascii_lowercase(), &["mpi_", "order_", "distribute_"]) == keyword;
        if found {
            self.scanner = ahead;
        }
        found
    }

    fn expect(&mut self, punctuation: char) -> Parsed<()> {
        if self.scanner.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    fn expected(&self, wanted: &str) -> Box<NotationError> {
        self.scanner.expected(wanted, &self.advice())
    }

    fn advice(&self) -> String {
        self.open.last().copied().map(usage).unwrap_or_default()
    }
}

/// Strips each of `prefixes` in turn, where it is there.
fn without<'a>(word: &'a str, prefixes: &[&str]) -> &'a str {
    prefixes.iter().fold(word, |word, prefix| word.strip_prefix(prefix).unwrap_or(word))
}

fn constructor_named(word: &str) -> Option<Constructor> {
    without(word, &["mpi_", "type_", "create_"]).parse().ok()
}

/// The end of a message that shows how to call `constructor`.
fn usage(constructor: Constructor) -> String {
    let shown = |p: &Parameter| if p.is_list { format!("[{}], ", p.name) } else { format!("{}, ", p.name) };
    let integers: String = constructor.parameters().iter().map(shown).collect();
    let types = if constructor == Constructor::Struct { "[types]" } else { "type" };
    format!("; write {constructor}({integers}{types})")
}
