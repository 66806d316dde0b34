//! Splits the notation into words, integers and punctuation.

use super::characters::{ends_line, excerpt, is_blank};
use super::locate::error_at;
use crate::{Error, NotationError};

pub(super) type Parsed<T> = Result<T, Box<NotationError>>;

/// The hyphen, and the minus sign and dashes that word processors make of it.
const MINUS: [char; 4] = ['-', '\u{2212}', '\u{2013}', '\u{2011}'];

/// A place in the text, which is always at the start of a token or at the end.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        let text = text.trim_start_matches('\u{feff}');
        let mut scanner = Scanner { text, rest: text };
        scanner.resume_at(text);
        scanner
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Takes `punctuation` if it comes next.
    #[inline]
    pub fn eat(&mut self, punctuation: char) -> bool {
        self.rest.strip_prefix(punctuation).map(|rest| self.resume_at(rest)).is_some()
    }

    /// Takes the letters, digits and underscores that come next, if any.
    pub fn word(&mut self) -> &'a str {
        let (word, rest) = split_word(self.rest);
        self.resume_at(rest);
        word
    }

    /// Takes a decimal or hexadecimal integer, if one comes next.
    #[inline]
    pub fn integer(&mut self) -> Parsed<Option<i64>> {
        let negative = self.rest.strip_prefix(MINUS);
        let (word, rest) = split_word(negative.or(self.rest.strip_prefix('+')).unwrap_or(self.rest));
        let (digits, radix) = word.strip_prefix("0x").map_or((word, 10), |digits| (digits, 16));
        if !digits.starts_with(|first: char| first.is_digit(radix)) || rest.starts_with('.') {
            return Ok(None);
        }
        let mut magnitude = 0_u64;
        for character in digits.bytes().filter(|&byte| byte != b'_') {
            let Some(digit) = char::from(character).to_digit(radix) else { return Ok(None) };
            magnitude = magnitude.saturating_mul(radix.into()).saturating_add(digit.into());
        }
        let value = match negative {
            Some(_) => 0_i64.checked_sub_unsigned(magnitude),
            None => magnitude.try_into().ok(),
        };
        if value.is_none() {
            return Err(self.refused("", Error::Overflow { quantity: "the number" }));
        }
        self.resume_at(rest);
        Ok(value)
    }

    /// The error that `wanted` does not come next. `advice` ends the message.
    #[cold]
    pub fn expected(&self, wanted: &str, advice: &str) -> Box<NotationError> {
        let in_token = |c: char| c.is_alphanumeric() || "_.+".contains(c) || MINUS.contains(&c);
        let found = match self.rest.chars().next() {
            None => "the end of the text".to_owned(),
            Some(first) if in_token(first) => {
                format!("`{}`", excerpt(self.rest.chars().take_while(|&c| in_token(c))))
            }
            Some(first) if first.is_ascii_graphic() => format!("`{first}`"),
            Some(first) => format!("`{}` (U+{:04X})", excerpt([first].into_iter()), u32::from(first)),
        };
        self.error(format!("expected {wanted}, found {found}{advice}"), None)
    }

    /// The error that what starts here was understood and refused.
    #[cold]
    pub fn refused(&self, prefix: &str, refusal: Error) -> Box<NotationError> {
        self.error(format!("{prefix}{refusal}"), Some(refusal))
    }

    fn error(&self, message: String, refusal: Option<Error>) -> Box<NotationError> {
        // At the end, point just past the last line that has something on it.
        let offset =
            if self.at_end() { self.text.trim_end().len() } else { self.text.len() - self.rest.len() };
        error_at(self.text, offset, message, refusal)
    }

    #[inline]
    fn resume_at(&mut self, rest: &'a str) {
        self.rest = rest.trim_start_matches(is_blank);
        while self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| !ends_line(c)).trim_start_matches(is_blank);
        }
    }
}

#[inline]
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(
        text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_').unwrap_or(text.len()),
    )
}
