//! Packing speed by shape and size, as an SVG.

use packjit_testkit::shapes::Size;
use strum::VariantArray;

use crate::Row;

const LABELS_WIDTH: f64 = 160.0;
const PANEL_WIDTH: f64 = 240.0;
const TOP: f64 = 76.0;
const LINE_HEIGHT: f64 = 22.0;
/// The axis runs from 1 to 2^9 GB/s.
const OCTAVES: i32 = 9;
/// For the contenders in their order. Readers who confuse red and green can tell these apart.
const COLOURS: [&str; 3] = ["#0072b2", "#e69f00", "#999999"];

fn text(x: f64, y: f64, anchor: &str, words: impl std::fmt::Display) -> String {
    format!("<text x='{x:.0}' y='{:.0}' text-anchor='{anchor}'>{words}</text>\n", y + 4.0)
}

fn line([x1, y1, x2, y2]: [f64; 4], colour: &str) -> String {
    format!("<line x1='{x1:.0}' y1='{y1:.0}' x2='{x2:.0}' y2='{y2:.0}' stroke='{colour}'/>\n")
}

fn dot(x: f64, y: f64, colour: &str) -> String {
    format!("<circle cx='{x:.0}' cy='{y:.0}' r='4.5' fill='{colour}'/>\n")
}

pub fn draw(rows: &[Row]) -> String {
    let packs =
        |size| rows.iter().filter(move |row| row.contest.operation == "pack" && row.contest.size == size);
    let height_of = |index: usize| TOP + index as f64 * LINE_HEIGHT;
    let bottom = height_of(packs(Size::Small).count());
    let mut body = text(10.0, 18.0, "start", "Packed GB/s");
    for (index, row) in packs(Size::Small).enumerate() {
        body += &text(LABELS_WIDTH - 14.0, height_of(index), "end", row.contest.shape);
    }
    for (index, (name, _)) in packs(Size::Small).take(1).flat_map(|row| &row.times).enumerate() {
        let x = LABELS_WIDTH + 110.0 * index as f64;
        body += &(dot(x, 18.0, COLOURS[index]) + &text(x + 10.0, 18.0, "start", name));
    }
    for (panel, &size) in Size::VARIANTS.iter().enumerate() {
        let left = LABELS_WIDTH + panel as f64 * PANEL_WIDTH;
        let place =
            |speed: f64| left + (speed.log2() / f64::from(OCTAVES)).clamp(-0.05, 1.0) * (PANEL_WIDTH - 30.0);
        body += &text(left, TOP - 28.0, "start", format!("{size} messages"));
        for speed in (0..=OCTAVES).step_by(2).map(|octave| 2f64.powi(octave)) {
            body += &line([place(speed), TOP - 12.0, place(speed), bottom - 10.0], "#e4e4e4");
            body += &text(place(speed), bottom, "middle", speed);
        }
        for (index, row) in packs(size).enumerate() {
            let (y, gigabytes) = (height_of(index), row.contest.bytes.unwrap_or(0) as f64 / 1e9);
            let places: Vec<_> = row.times.iter().map(|(_, seconds)| place(gigabytes / seconds)).collect();
            body += &line([places[0], y, places[1], y], COLOURS[0]);
            body.extend(places.iter().zip(COLOURS).rev().map(|(&x, colour)| dot(x, y, colour)));
        }
    }
    let (width, height) = (LABELS_WIDTH + Size::VARIANTS.len() as f64 * PANEL_WIDTH, bottom + 16.0);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}
