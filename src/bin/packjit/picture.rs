//! Draws the bytes that a type selects, as rows of memory.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use packjit::{Contents, Datatype, Order};

use crate::report::{counted, grouped};

/// With the column of offsets, a row fits a terminal of 100 columns.
const MOST_COLUMNS: u64 = 80;
const MOST_LINES: usize = 40;
/// A layout that needs more rows, or more lines once repeats are folded, is drawn as an overview.
const MOST_ROWS: u128 = 1 << 19;
const OVERVIEW_ROWS: u64 = 32;
/// The cells in a row that no stride suggests, and the fewest in one that a stride does.
const PLAIN_ROW: u64 = 64;
const SHORTEST_ROW: u64 = 4;
/// Repeats of up to this many rows are found even if the type does not suggest them.
const SHORT_PERIOD: usize = 16;

pub const SELECTED: char = '█';
const PARTLY: char = '▒';
const GAP: char = '·';

/// Selected bytes, and the character that draws them.
pub struct Mark {
    pub bytes: Range<i64>,
    pub glyph: char,
}

/// A stretch of memory, cut into rows and cells of so many bytes.
struct Grid {
    shown: Range<i128>,
    row: u64,
    cell: u64,
}

/// The distances at which the layout repeats, such as an array's rows and planes, in bytes.
fn natural_strides(datatype: &Datatype) -> Vec<u64> {
    let own = match datatype.contents() {
        Contents::Vector { stride, child, .. } => vec![stride * child.extent()],
        Contents::Hvector { byte_stride, .. } => vec![byte_stride],
        Contents::Subarray { sizes, order, child, .. } | Contents::Darray { sizes, order, child, .. } => {
            let mut sizes = sizes.to_vec();
            if order == Order::C {
                sizes.reverse();
            }
            let grow = |stride: &mut i64, size: i64| {
                *stride *= size;
                Some(*stride)
            };
            sizes.into_iter().scan(child.extent(), grow).collect()
        }
        Contents::Contiguous { child, .. } => vec![child.extent()],
        _ => vec![],
    };
    let inner = if let [child] = datatype.children() { natural_strides(child) } else { vec![] };
    own.into_iter().map(i64::unsigned_abs).chain(inner).collect()
}

impl Grid {
    /// Rows that follow the shortest of `strides` and line up with `bounds`, in cells of `unit` if they fit.
    /// The padding within `bounds` is shown too, unless there is too much.
    fn detailed(data: &Range<i128>, bounds: &Range<i128>, strides: &[u64], unit: u64) -> Grid {
        let row = match strides.iter().copied().filter(|&stride| stride > unit).min() {
            Some(stride) if stride >= SHORTEST_ROW * unit => stride,
            Some(stride) => stride * (PLAIN_ROW * unit / stride),
            None => PLAIN_ROW * unit,
        };
        let mut grid =
            Grid { shown: bounds.clone(), row, cell: row.div_ceil(MOST_COLUMNS).next_multiple_of(unit) };
        if grid.rows() > MOST_ROWS {
            grid.shown = data.start - (data.start - bounds.start) % i128::from(row)..data.end;
        }
        grid
    }

    /// All of `data` in a few rows.
    fn overview(data: &Range<i128>, unit: u64) -> Grid {
        let cell = ((data.end - data.start) as u64)
            .div_ceil(PLAIN_ROW * OVERVIEW_ROWS)
            .next_power_of_two()
            .max(unit);
        Grid { shown: data.clone(), row: PLAIN_ROW * cell, cell }
    }

    fn rows(&self) -> u128 {
        ((self.shown.end - self.shown.start) as u128).div_ceil(self.row.into())
    }

    fn start(&self, row: usize) -> i128 {
        self.shown.start + row as i128 * i128::from(self.row)
    }

    /// The lines of the picture, if they are few enough.
    fn lines(&self, marks: &[Mark], strides: &[u64]) -> Option<Vec<Line>> {
        let rows = Some(self.rows()).filter(|&rows| rows <= MOST_ROWS)? as usize;
        let hashes: Vec<u64> =
            (0..rows).map(|row| FixedState::default().hash_one(self.draw(row, marks))).collect();
        let natural = strides
            .iter()
            .filter(|&stride| stride % self.row == 0)
            .map(|stride| (stride / self.row) as usize);
        let mut periods: Vec<usize> =
            (1..=SHORT_PERIOD).chain(natural.filter(|&rows| rows > SHORT_PERIOD)).collect();
        periods.sort_unstable();
        let mut lines = Vec::new();
        fold(&hashes, 0..rows, &periods, &mut lines);
        (lines.len() <= MOST_LINES).then_some(lines)
    }

    /// `marks` are sorted and do not overlap.
    fn draw(&self, row: usize, marks: &[Mark]) -> String {
        let (start, end) = (self.start(row), self.start(row + 1).min(self.shown.end));
        let mut marks = &marks[marks.partition_point(|mark| i128::from(mark.bytes.end) <= start)..];
        let cell = |index: u64| {
            let low = start + i128::from(index * self.cell);
            let high = end.min(low + i128::from(self.cell));
            let (mut covered, mut glyph) = (0, None);
            while let Some(mark) = marks.first().filter(|mark| i128::from(mark.bytes.start) < high) {
                covered += high.min(mark.bytes.end.into()) - low.max(mark.bytes.start.into());
                glyph =
                    Some(if *glyph.get_or_insert(mark.glyph) == mark.glyph { mark.glyph } else { SELECTED });
                if i128::from(mark.bytes.end) > high {
                    break;
                }
                marks = &marks[1..];
            }
            glyph.map_or(GAP, |glyph| if covered == high - low { glyph } else { PARTLY })
        };
        (0..((end - start) as u64).div_ceil(self.cell)).map(cell).collect()
    }
}

/// Sorts the marks, and trims each to the bytes that no earlier one has.
fn disjoint(mut marks: Vec<Mark>) -> Vec<Mark> {
    marks.sort_by_key(|mark| mark.bytes.start);
    let mut end = i64::MIN;
    marks.retain_mut(|mark| {
        mark.bytes.start = mark.bytes.start.max(end);
        end = end.max(mark.bytes.end);
        !mark.bytes.is_empty()
    });
    marks
}

enum Line {
    Row(usize),
    Repeat { rows: usize, times: usize },
}

/// Lists the rows of `range`, with what repeats folded away, until there are too many lines.
fn fold(rows: &[u64], range: Range<usize>, periods: &[usize], lines: &mut Vec<Line>) {
    let mut at = range.start;
    while at < range.end && lines.len() <= MOST_LINES {
        let rest = &rows[at..range.end];
        let repeats = |period: usize| {
            let same = rest.iter().zip(rest.iter().skip(period)).take_while(|(a, b)| a == b).count();
            (period, same / period)
        };
        // Of the periods that reach furthest, the shortest.
        let reach = |&(period, times): &(usize, usize)| period * (times + 1);
        let worthwhile =
            periods.iter().rev().map(|&period| repeats(period)).filter(|(period, times)| period * times > 2);
        if let Some((period, times)) = worthwhile.max_by_key(reach) {
            fold(rows, at..at + period, periods, lines);
            lines.push(Line::Repeat { rows: period, times });
            at += period * (times + 1);
        } else {
            lines.push(Line::Row(at));
            at += 1;
        }
    }
}

/// The picture of `marks`, of which there is at least one. They are the data of `datatype`, and `bounds` are
/// those of the items that they belong to.
pub fn draw(datatype: &Datatype, bounds: Range<i128>, marks: Vec<Mark>) -> String {
    let marks = disjoint(marks);
    let data = i128::from(marks[0].bytes.start)..i128::from(marks[marks.len() - 1].bytes.end);
    let bounds = bounds.start.min(data.start)..bounds.end.max(data.end);
    let mut strides = natural_strides(datatype);
    strides.push(datatype.extent().unsigned_abs());
    strides.retain(|&stride| i128::from(stride) < bounds.end - bounds.start);
    // The largest power of two, up to an element, that no mark splits.
    let element = datatype.element_type().map_or(1, |element| element.size() as u64);
    let edges = marks.iter().flat_map(|mark| [mark.bytes.start, mark.bytes.end].map(i128::from));
    let unit = 1 << edges.fold(element, |bits, edge| bits | (edge - bounds.start) as u64).trailing_zeros();

    let grids = [Grid::detailed(&data, &bounds, &strides, unit), Grid::overview(&data, unit)];
    let drawn = grids.iter().find_map(|grid| Some((grid, grid.lines(&marks, &strides)?)));
    let (grid, lines) = drawn.expect("an overview has few rows");
    let width = grouped(grid.shown.start).len().max(grouped(grid.shown.end).len());
    let mut picture = String::new();
    for line in lines {
        let (label, text) = match line {
            Line::Row(row) => (grouped(grid.start(row)), grid.draw(row, &marks)),
            Line::Repeat { rows, times } => {
                let rows =
                    if rows == 1 { "that row".into() } else { format!("the last {}", counted(rows, "row")) };
                ("⋮".into(), format!("{rows} {}", counted(times, "more time")))
            }
        };
        let _ = writeln!(picture, "{label:>width$}  {text}");
    }
    let cell = counted(grid.cell as usize, "byte");
    picture + &format!("\n{SELECTED} selected  {PARTLY} partly  {GAP} gap  (each {cell})")
}
