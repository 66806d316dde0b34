//! Errors that point at a place in the text.

use crate::Error;

/// How many characters are shown on each side of the place.
const CONTEXT: usize = 48;

/// What is wrong with some notation, and where. It prints as a message, the line, and a caret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}\n  {before}{after}\n  {:>width$}", "^", width = before.chars().count() + 1)]
pub struct NotationError {
    line: usize,
    column: usize,
    message: String,
    before: String,
    after: String,
    refusal: Option<Error>,
}

impl NotationError {
    /// The line, counting from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The character within the line, counting from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The constructor's error, if the text is well formed but its arguments were refused.
    pub(crate) fn refusal(&self) -> Option<&Error> {
        self.refusal.as_ref()
    }

    pub(super) fn at(
        text: &str,
        offset: usize,
        message: String,
        refusal: Option<Error>,
    ) -> Box<NotationError> {
        let (head, tail) = text.split_at(offset);
        let line = 1 + head.matches(ends_line).count() - head.matches("\r\n").count();
        let head = head.rsplit(ends_line).next().unwrap_or_default();
        let tail = tail.split(ends_line).next().unwrap_or_default();
        let before = excerpt(head.chars().rev()).chars().rev().collect();
        let column = head.chars().count() + 1;
        Box::new(NotationError { line, column, message, before, after: excerpt(tail.chars()), refusal })
    }
}

pub(super) fn ends_line(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// The first few characters, with none that a terminal would act on.
pub(super) fn excerpt(mut characters: impl Iterator<Item = char>) -> String {
    let printable = |character: char| match character {
        _ if super::scanner::is_blank(character) => ' ',
        _ if character.is_ascii_graphic() || character.escape_debug().len() == 1 => character,
        _ => char::REPLACEMENT_CHARACTER,
    };
    let shown: String = characters.by_ref().take(CONTEXT).map(printable).collect();
    if characters.next().is_some() { shown + "..." } else { shown }
}
