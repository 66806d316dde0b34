//! The arguments that several commands share.

use std::fs;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use packjit::{CpuLevel, Datatype};
use strum::VariantNames;

#[derive(clap::Args)]
pub struct TypeArgument {
    /// A datatype, such as 'vector(100, 1, 3, double)', or @FILE to read one from a file
    #[arg(value_name = "TYPE")]
    text: String,
}

impl TypeArgument {
    pub fn read(&self) -> Result<Datatype> {
        let Some(path) = self.text.strip_prefix('@') else {
            return self.text.parse().with_context(|| match fs::metadata(&self.text) {
                Ok(file) if file.is_file() => "bad TYPE (to read it from that file, put @ before its name)",
                _ => "bad TYPE",
            });
        };
        let bytes = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
        // This follows a byte order mark, which Windows tools write.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        text.parse().with_context(|| format!("bad type in {path:?}"))
    }
}

/// Some items of one type.
#[derive(clap::Args)]
pub struct Message {
    #[command(flatten)]
    pub datatype: TypeArgument,
    /// How many items of the type, each one extent after the last
    #[arg(short = 'n', long, default_value_t = 1, allow_negative_numbers = true, value_parser = exact_count)]
    pub count: usize,
}

/// A number of items, which a file may decide.
#[derive(Clone, Copy)]
pub enum Count {
    Exactly(usize),
    All,
}

impl FromStr for Count {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Count::All);
        }
        text.parse().map(Count::Exactly).map_err(|_| "a count is a whole number from 0 to 2^64 - 1")
    }
}

fn exact_count(text: &str) -> Result<usize, &'static str> {
    match text.parse()? {
        Count::Exactly(count) => Ok(count),
        Count::All => Err("only `pack` and `unpack` have a file to count the items in"),
    }
}

/// Reads an integer in decimal, or in hexadecimal after `0x`.
pub fn integer(text: &str) -> Result<i64, String> {
    let lower_case = text.to_ascii_lowercase();
    let value = match lower_case.split_once("0x") {
        Some((sign @ ("" | "+" | "-"), digits)) if !digits.starts_with(['+', '-']) => {
            i64::from_str_radix(&format!("{sign}{digits}"), 16)
        }
        _ => text.parse(),
    };
    value.map_err(|error| format!("{error}; write it as 512 or 0x200"))
}

#[derive(clap::Args)]
pub struct Processor {
    /// Use no processor features above this level [default: the highest that this one has]
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<CpuLevel>())]
    pub cpu: Option<CpuLevel>,
}

/// Reads one of the library's enumerations, whose names then show in help and completions.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
