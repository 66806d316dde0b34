//! packjit's lead on each kind of message, as an SVG.

use crate::{RIVALS, Summary};

const LABELS_WIDTH: f64 = 180.0;
const OCTAVE_WIDTH: f64 = 90.0;
const TOP: f64 = 30.0;
const LINE_HEIGHT: f64 = 19.0;
/// The axis runs over these powers of two.
const OCTAVES: std::ops::RangeInclusive<i32> = -1..=5;
/// Readers who confuse red and green can tell these apart.
const COLOURS: [&str; 2] = ["#0072b2", "#e69f00"];

fn text(x: f64, y: f64, style: &str, words: impl std::fmt::Display) -> String {
    format!("<text x='{x:.0}' y='{:.0}' {style}>{words}</text>\n", y + 4.0)
}

fn line([x1, y1, x2, y2]: [f64; 4], colour: &str) -> String {
    format!("<line x1='{x1:.0}' y1='{y1:.0}' x2='{x2:.0}' y2='{y2:.0}' stroke='{colour}'/>\n")
}

fn dot(x: f64, y: f64, colour: &str) -> String {
    format!("<circle cx='{x:.0}' cy='{y:.0}' r='4.5' fill='{colour}'/>\n")
}

fn place(lead: f64) -> f64 {
    let (first, last) = (f64::from(*OCTAVES.start()), f64::from(*OCTAVES.end()));
    LABELS_WIDTH + (lead.log2().clamp(first, last) - first) * OCTAVE_WIDTH
}

pub fn draw(summaries: &[Summary]) -> String {
    let height_of = |index: usize| TOP + (index + 1) as f64 * LINE_HEIGHT;
    let bottom = height_of(summaries.len());
    let mut body = text(LABELS_WIDTH - 14.0, 18.0, "text-anchor='end'", "Times as fast as");
    for (rival, _) in summaries[0].means.iter().enumerate() {
        let x = LABELS_WIDTH + 130.0 * rival as f64;
        body += &(dot(x, 18.0, COLOURS[rival]) + &text(x + 10.0, 18.0, "", RIVALS[rival]));
    }
    for lead in OCTAVES.map(|octave| 2f64.powi(octave)) {
        body += &line(
            [place(lead), TOP + 8.0, place(lead), bottom - 10.0],
            if lead == 1.0 { "#555" } else { "#e4e4e4" },
        );
        body += &text(place(lead), bottom, "text-anchor='middle'", lead);
    }
    for (index, Summary { label, is_total, means, .. }) in summaries.iter().enumerate() {
        let (y, weight) = (height_of(index), if *is_total { "bold" } else { "normal" });
        body += &text(LABELS_WIDTH - 14.0, y, &format!("text-anchor='end' font-weight='{weight}'"), label);
        body.extend(means.iter().map(|&lead| line([place(1.0), y, place(lead), y], "#ccc")));
        body.extend(means.iter().zip(COLOURS).map(|(&lead, colour)| dot(place(lead), y, colour)));
    }
    let (width, height) = (place(f64::INFINITY) + 20.0, bottom + 16.0);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}
