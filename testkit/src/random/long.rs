//! The shapes that programs send, at awkward sizes.

use packjit::{Datatype, Result};

use super::Builder;

type Message = Result<(Datatype, i64)>;

impl Builder<'_, '_> {
    /// What a long loop moves on each trip: mostly one number or a few, at times a record or anything.
    fn cell(&mut self) -> Result<Datatype> {
        match self.dice.within(0..=11) {
            0..=6 => Ok(self.basic()),
            7..=9 => Datatype::contiguous(self.dice.size(10), &self.basic()),
            10 => self.record(),
            _ => self.nested(1),
        }
    }

    fn record(&mut self) -> Result<Datatype> {
        let members: Vec<_> = (0..self.dice.within(2..=6)).map(|_| self.basic()).collect();
        self.laid_out(&members)
    }

    /// `count` of `child`, `stride` bytes apart, with the loop written in one of three ways.
    fn repeated(&mut self, count: i64, stride: i64, child: &Datatype) -> Message {
        let spaced = Datatype::resized(0, stride, child)?;
        Ok(match self.dice.within(0..=2) {
            0 => (Datatype::hvector(count, 1, stride, child)?, 1),
            1 => (Datatype::contiguous(count, &spaced)?, 1),
            _ => (spaced, count),
        })
    }

    /// `stride`, at times backwards, and at times far longer if the message is to be sparse.
    fn varied(&mut self, stride: i64) -> i64 {
        (stride + self.distance()) * if self.dice.one_in(6) { -1 } else { 1 }
    }
}

/// Columns of a matrix, at times with a third axis, or with more columns than a row has.
pub(super) fn transpose(builder: &mut Builder) -> Message {
    let cell = builder.cell()?;
    let planes = builder.dice.pick(&[1, 1, 1, 1, 2, 5]);
    let cells = (builder.count_of(&cell) / planes).max(4);
    let side = if builder.dice.one_in(3) { builder.dice.size(cells / 2) } else { cells.isqrt() } + 1;
    let (rows, columns) = builder.dice.pick(&[(side, cells / side), (cells / side, side)]);
    let step = cell.extent() * builder.dice.pick(&[1, 1, 1, 1, 1, 2]);
    let width =
        builder.dice.pick(&[columns, columns, columns + 1, columns + 7, columns - 1, (columns | 255) + 1]);
    let pitch = width * step + builder.dice.pick(&[0, 0, 0, 0, 1]);
    let mut column = Datatype::hvector(rows, 1, builder.varied(pitch), &cell)?;
    if planes > 1 {
        column = Datatype::hvector(planes, 1, (rows + 1) * pitch, &column)?;
    }
    let step = builder.varied(step);
    builder.repeated(columns, step, &column)
}

/// A few arrays that are packed as records, or records that are packed as arrays.
pub(super) fn planes(builder: &mut Builder) -> Message {
    let (field, planes) = (builder.basic(), builder.dice.within(2..=5));
    let records = builder.count_of(&field) / planes + 1;
    if builder.dice.one_in(2) {
        let plane = Datatype::vector(records, 1, planes, &field)?;
        let count = planes + builder.dice.pick(&[0, 0, 0, 0, -1, 1]);
        return builder.repeated(count, field.extent(), &plane);
    }
    let record = Datatype::indexed_block(1, &builder.places(&vec![records; planes as usize]), &field)?;
    builder.repeated(records, field.extent(), &record)
}

pub(super) fn records(builder: &mut Builder) -> Message {
    let record = builder.record()?;
    let gap = builder.dice.pick(&[0, 0, 0, 1, 4, 8, 24, 64, -1]);
    let stride = builder.varied(record.extent() + gap);
    builder.repeated(builder.count_of(&record), stride, &record)
}

pub(super) fn narrow_stride(builder: &mut Builder) -> Message {
    let cell = builder.cell()?;
    let extent = cell.extent();
    let stride = match builder.dice.within(0..=7) {
        0..=3 => extent * builder.dice.pick(&[2, 2, 3, 4, 5, 8, -1, -2, -3]),
        4..=6 => {
            let gap = builder.dice.size(130);
            builder.varied(extent + gap)
        }
        _ => builder.dice.pick(&[0, extent / 2, 4095 + extent, 4096 + extent, 8200]),
    };
    builder.repeated(builder.count_of(&cell), stride, &cell)
}

pub(super) fn rows(builder: &mut Builder) -> Message {
    let basic = builder.basic();
    let longest = builder.count_of(&basic).min(20_000 / basic.size() as i64);
    let row = Datatype::contiguous(builder.dice.size(longest).max(builder.dice.size(longest)), &basic)?;
    let gap = builder.dice.pick(&[1, basic.extent(), 64, row.extent(), 8200, -basic.extent()]);
    let stride = builder.varied(row.extent() + gap);
    builder.repeated(builder.count_of(&row), stride, &row)
}

pub(super) fn array(builder: &mut Builder) -> Message {
    let cell = builder.cell()?;
    Ok((builder.array(builder.count_of(&cell), &cell)?, 1))
}

/// Cells picked from one array, or the same picks from several.
pub(super) fn gather(builder: &mut Builder) -> Message {
    let cells =
        (0..builder.dice.pick(&[1, 1, 1, 2, 3, 6])).map(|_| builder.cell()).collect::<Result<Vec<_>>>()?;
    let count = builder.count_of(&cells[0]) / cells.len() as i64 + 1;
    let picks = builder.places(&vec![1; count as usize]);
    let arrays =
        cells.iter().map(|cell| Datatype::indexed_block(1, &picks, cell)).collect::<Result<Vec<_>>>()?;
    Ok((if let [only] = &arrays[..] { only.clone() } else { builder.laid_out(&arrays)? }, 1))
}

pub(super) fn ragged(builder: &mut Builder) -> Message {
    let cell = if builder.dice.one_in(4) { builder.cell()? } else { builder.basic() };
    let (total, longest) =
        (builder.count_of(&cell), builder.dice.pick(&[2, 3, 5, 8, 12, 17, 33, 70, 300, 3000]));
    let (mut dice, count) = (builder.dice.fork(), (2 * total / longest).max(2));
    let lengths: Vec<i64> = match builder.dice.within(0..=5) {
        0 => (1..=(2 * total).isqrt()).rev().collect(),
        5 => (0..count).map(|row| (row + 1).min(count - row).min(longest)).collect(),
        1 => (0..count)
            .map(|_| if dice.one_in(40) { dice.size(20 * longest) } else { dice.size(longest) })
            .collect(),
        n => (0..count).map(|_| dice.within(n % 2..=longest)).collect(),
    };
    Ok((Datatype::indexed(&lengths, &builder.places(&lengths), &cell)?, 1))
}

/// A long struct with a few kinds of member, or with hundreds.
pub(super) fn mixed(builder: &mut Builder) -> Message {
    let mut dice = builder.dice.fork();
    let mut long = Builder { dice: &mut dice, ..*builder };
    // A member with more than eight runs stays a loop of its own.
    let kinds = (0..builder.dice.pick(&[2, 3, 8, 40, 900])).map(|kind| match kind % 4 {
        0 => long.cell(),
        _ => Datatype::hvector(if kind < 3 { 2 } else { 9 + kind % 2 }, 1, 9 + kind / 2, &long.basic()),
    });
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    let members = long.count_of(&kinds[kinds.len() - 1]) + 2;
    let members: Vec<_> = (0..members).map(|_| long.dice.pick(&kinds)).collect();
    Ok((long.laid_out(&members)?, 1))
}
