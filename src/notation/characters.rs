//! Which characters are blank, end a line or are safe to show. The scanner and its error messages must agree.

/// How many characters an excerpt shows.
const EXCERPT_LEN: usize = 48;

/// White space, with the invisible characters that editors and web pages leave in text.
pub(super) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\u{2060}')
}

pub(super) fn ends_line(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// The first few characters, with none that a terminal would act on.
pub(super) fn excerpt(mut characters: impl Iterator<Item = char>) -> String {
    let printable = |character: char| match character {
        _ if is_blank(character) => ' ',
        _ if character.is_ascii_graphic() || character.escape_debug().len() == 1 => character,
        _ => char::REPLACEMENT_CHARACTER,
    };
    let shown: String = characters.by_ref().take(EXCERPT_LEN).map(printable).collect();
    if characters.next().is_some() { shown + "..." } else { shown }
}
