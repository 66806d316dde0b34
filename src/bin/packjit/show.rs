//! `packjit show`.

use std::io::Write;

use anyhow::Result;
use packjit::{Datatype, TypedPiece};
use serde_json::json;

use crate::arguments::Message;
use crate::picture::{self, Mark, SELECTED};
use crate::report::{abridged, counted, field, grouped};
use crate::verify::interpret;

/// Each takes 24 bytes.
const MOST_BLOCKS_DRAWN: usize = 4_000_000;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit show 'subarray([8,16], [6,2], [1,1], c, double)'
  packjit show --count 4 'struct([1,3,1], [0,8,32], [int,double,char])'")]
pub struct Show {
    #[command(flatten)]
    message: Message,
    /// Print JSON, without the picture
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let (datatype, count) = (self.message.datatype.read()?, self.message.count);
        let report = if self.json { as_json(&datatype, count) } else { as_text(&datatype, count) };
        Ok(write!(out, "{}", report?)?)
    }
}

fn as_json(datatype: &Datatype, count: usize) -> Result<String> {
    let span = datatype.span(count)?;
    let report = json!({
        "type": datatype.to_string(),
        "size": datatype.size(),
        "lb": datatype.lb(),
        "ub": datatype.ub(),
        "extent": datatype.extent(),
        "true_lb": datatype.true_lb(),
        "true_ub": datatype.true_ub(),
        "true_extent": datatype.true_extent(),
        "alignment": datatype.alignment(),
        "elements": datatype.element_count(),
        "element_type": datatype.element_type().map(|element| element.name()),
        "blocks": datatype.block_count(),
        "contiguous": datatype.is_contiguous(),
        "count": count,
        "packed_size": datatype.packed_size(count)?,
        "span": [span.start, span.end],
    });
    Ok(format!("{report:#}\n"))
}

fn as_text(datatype: &Datatype, count: usize) -> Result<String> {
    let (size, span) = (datatype.packed_size(count)?, datatype.span(count)?);
    let bounds =
        |lb: i64, ub: i64| format!("lb {}, ub {}, extent {}", grouped(lb), grouped(ub), grouped(ub - lb));
    let elements = counted(datatype.element_count(), "element");
    let kind = datatype.element_type().map(|element| format!(" of {element}")).unwrap_or_default();
    let contiguous = if datatype.is_contiguous() { " (contiguous)" } else { "" };
    let mut text = [
        field("type", abridged(datatype)),
        field("size", format!("{}, in {elements}{kind}", counted(datatype.size(), "byte"))),
        field(
            "bounds",
            format!("{}, alignment {}", bounds(datatype.lb(), datatype.ub()), datatype.alignment()),
        ),
        field("true bounds", bounds(datatype.true_lb(), datatype.true_ub())),
        field("blocks", grouped(datatype.block_count() as u64) + contiguous),
    ]
    .concat();
    if count != 1 {
        let (items, bytes) = (counted(count, "item"), counted(size, "byte"));
        text += &field(
            "message",
            format!("{items}: {bytes}, from {} to {}", grouped(span.start), grouped(span.end)),
        );
    }
    if size > 0 {
        text += &picture(datatype, count)?;
    }
    Ok(text)
}

/// The picture, and lines that explain it. Data of several types gets a letter for each.
fn picture(datatype: &Datatype, count: usize) -> Result<String> {
    let packer = interpret(datatype)?;
    let mut pieces = packer.typed_pieces(count, ..)?;
    let mut types = Vec::new();
    let mark = |piece: TypedPiece| {
        if !types.contains(&piece.predefined) {
            types.push(piece.predefined);
        }
        let letter = types.iter().zip('a'..='z').find(|(known, _)| **known == piece.predefined);
        let bytes = piece.offset..piece.offset + (piece.count * piece.predefined.size()) as i64;
        Mark { bytes, glyph: letter.map_or(SELECTED, |(_, letter)| letter) }
    };
    let mut marks: Vec<Mark> = pieces.by_ref().take(MOST_BLOCKS_DRAWN).map(mark).collect();
    let mut notes = String::new();
    if types.len() == 1 {
        marks.iter_mut().for_each(|mark| mark.glyph = SELECTED);
    } else {
        let legend: Vec<_> =
            types.iter().zip('a'..='z').map(|(name, letter)| format!("{letter} {name}")).collect();
        notes = legend.join("  ") + "\n";
    }
    let last = (count as i128 - 1) * i128::from(datatype.extent());
    let mut bounds = i128::from(datatype.lb())..i128::from(datatype.ub()) + last.max(0);
    if pieces.next().is_some() {
        bounds.end = bounds.start;
        notes += &format!("Only the first {} are drawn.\n", counted(MOST_BLOCKS_DRAWN, "block"));
    }
    Ok(format!("\n{}\n{notes}", picture::draw(datatype, bounds, marks)))
}
