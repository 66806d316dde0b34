//! Numbers and progress, as people read them.

use std::fmt::Display;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use packjit::Datatype;

/// An integer with commas between its thousands.
pub fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    format!("{}{}", if number < 0 { "-" } else { "" }, indicatif::HumanCount(number.unsigned_abs() as u64))
}

/// A number of things, such as "1 block" or "4,096 blocks".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// A time, to three figures.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| seconds >= scale).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

/// A type in the notation, cut short if it would fill the screen.
pub fn abridged(datatype: &Datatype) -> String {
    let text = datatype.to_string();
    text.get(..200)
        .filter(|start| start.len() < text.len())
        .map_or(text.clone(), |start| format!("{start}..."))
}

/// A line of a summary.
pub fn field(name: &str, value: impl Display) -> String {
    format!("{name:<12}{value}\n")
}

/// A bar on standard error, if that is a terminal, followed by `figures` in indicatif's template language.
pub fn progress(activity: &'static str, len: usize, figures: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {figures}")).expect("a valid template");
    ProgressBar::new(len as u64)
        .with_style(style)
        .with_message(activity)
        .with_finish(ProgressFinish::AndClear)
}
