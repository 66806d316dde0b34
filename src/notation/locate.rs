//! Turns an offset in the text into the line, column and excerpt that an error shows.

use super::characters::{ends_line, excerpt};
use crate::{Error, NotationError};

pub(super) fn error_at(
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
