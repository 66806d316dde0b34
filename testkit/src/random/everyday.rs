//! The messages of ordinary programs, with sizes, strides and elements drawn at random.

use packjit::{Datatype, Predefined, Result};

use super::Dice;
use crate::Case;

type Message = Result<(Datatype, i64)>;
/// Makes a message of about so many elements.
type Kind = fn(&mut Dice, &Datatype, i64) -> Message;

const KINDS: &[(&str, Kind)] = &[
    ("face of a grid", face),
    ("slice with steps", stepped),
    ("permuted axes", permuted),
    ("planes and records", planes),
    ("small matrices", small_matrices),
    ("picked items", picked_items),
    ("picked rows or columns", picked_lines),
    ("fields of records", records),
    ("ragged rows", ragged),
    ("halos of several fields", halos),
];

/// The name of a kind of message, and one of about `bytes` packed bytes that starts at its base.
pub fn everyday(dice: &mut Dice, bytes: i64) -> (&'static str, Case) {
    use Predefined::{CDoubleComplex, Double, Float, Int, Short, Uint8};
    let element =
        Datatype::from(dice.pick(&[Uint8, Short, Int, Float, Float, Double, Double, Double, CDoubleComplex]));
    let (name, kind) = dice.pick(KINDS);
    let (datatype, count) =
        kind(dice, &element, (bytes / element.extent()).max(4)).expect("the arguments are in range");
    (name, Case { datatype, count: count as usize })
}

/// A number near `about`, and at times a power of two.
fn near(dice: &mut Dice, about: i64) -> i64 {
    let number = dice.within(about * 2 / 3..=about * 3 / 2).max(2);
    if dice.one_in(4) { 1 << number.ilog2() } else { number }
}

/// The sides of a box of `rank` dimensions that holds about `elements`.
fn sides(dice: &mut Dice, rank: i64, mut elements: i64) -> Vec<i64> {
    let side = |left: i64| {
        let side = near(dice, (elements as f64).powf(1.0 / left as f64) as i64);
        elements /= side;
        side
    };
    (1..=rank).rev().map(side).collect()
}

/// The distance between neighbours along each axis of an array in C order.
fn pitches(sizes: &[i64], element: &Datatype) -> Vec<i64> {
    (1..=sizes.len()).map(|axis| sizes[axis..].iter().product::<i64>() * element.extent()).collect()
}

/// Loops with these trips and strides, outermost first. At times the outermost is the message's count.
fn view(dice: &mut Dice, axes: &[(i64, i64)], element: &Datatype) -> Message {
    let nest = |axes: &[(i64, i64)]| {
        axes.iter()
            .rev()
            .try_fold(element.clone(), |inner, &(trips, stride)| Datatype::hvector(trips, 1, stride, &inner))
    };
    match axes {
        [(count, extent), inner @ ..] if dice.one_in(2) => {
            Ok((Datatype::resized(0, *extent, &nest(inner)?)?, *count))
        }
        _ => Ok((nest(axes)?, 1)),
    }
}

fn face(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (rank, ghosts) = (dice.within(2..=4), dice.within(1..=3));
    let mut trips = sides(dice, rank - 1, elements / ghosts);
    let (thin, mut sizes) =
        (dice.within(0..=rank - 1) as usize, trips.iter().map(|side| side + 2 * ghosts).collect::<Vec<_>>());
    trips.insert(thin, ghosts);
    sizes.insert(thin, near(dice, 12) + 2 * ghosts);
    view(dice, &trips.into_iter().zip(pitches(&sizes, element)).collect::<Vec<_>>(), element)
}

fn stepped(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (row, rank) = (dice.pick(&[1, 1, 1, 2, 3, 5, 7, 12, 40]), dice.within(1..=3));
    let trips = sides(dice, rank, elements / row);
    let steps: Vec<_> = trips.iter().map(|_| dice.pick(&[1, 2, 2, 3, 4])).collect();
    let cell = Datatype::resized(
        0,
        (row + dice.pick(&[0, 0, 1, 3])) * element.extent(),
        &Datatype::contiguous(row, element)?,
    )?;
    let sizes: Vec<_> = trips.iter().zip(&steps).map(|(trips, step)| trips * step + 1).collect();
    let strides = pitches(&sizes, &cell).into_iter().zip(steps).map(|(pitch, step)| pitch * step);
    view(dice, &trips.into_iter().zip(strides).collect::<Vec<_>>(), &cell)
}

fn permuted(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let rank = dice.pick(&[2, 2, 3, 3, 4, 5]);
    let sizes = sides(dice, rank, elements);
    let mut axes: Vec<_> = sizes.iter().copied().zip(pitches(&sizes, element)).collect();
    while axes.is_sorted_by_key(|&(_, pitch)| -pitch) {
        dice.shuffle(&mut axes);
    }
    view(dice, &axes, element)
}

/// A few arrays that are packed as records, or some fields of records that are packed as arrays.
fn planes(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (fields, size) = (dice.within(2..=24), element.extent());
    let points = near(dice, elements / fields);
    let axes = match dice.one_in(2) {
        true => [(points, size), (fields, (points + dice.pick(&[0, 0, 5])) * size)],
        false => [(fields, size), (points, (fields + dice.pick(&[0, 0, 1, 4])) * size)],
    };
    view(dice, &axes, element)
}

fn small_matrices(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (rows, columns, size) = (dice.within(2..=12), dice.within(2..=12), element.extent());
    let matrices = near(dice, elements / rows / columns);
    view(dice, &[(matrices, rows * columns * size), (columns, size), (rows, columns * size)], element)
}

/// `count` different indices below `among`, rising or in no order.
fn picks(dice: &mut Dice, count: i64, among: i64) -> Vec<i64> {
    let mut picks: Vec<_> = (0..among).collect();
    dice.shuffle(&mut picks);
    picks.truncate(count as usize);
    if dice.one_in(2) {
        picks.sort_unstable();
    }
    picks
}

fn picked_items(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (length, rarity) = (dice.pick(&[1, 1, 2, 3, 6, 15]), dice.pick(&[2, 4, 16]));
    let count = near(dice, elements / length).min(200_000);
    Ok((
        Datatype::indexed_block(
            1,
            &picks(dice, count, rarity * count),
            &Datatype::contiguous(length, element)?,
        )?,
        1,
    ))
}

/// Some columns of a matrix, or some of its rows, packed column by column.
fn picked_lines(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (picked, length, size) =
        (near(dice, elements.isqrt()), near(dice, elements.isqrt()), element.extent());
    let picks = picks(dice, picked, picked * 3 / 2);
    if dice.one_in(2) {
        let column = Datatype::resized(0, size, &Datatype::vector(length, 1, picked * 3 / 2, element)?)?;
        return Ok((Datatype::indexed_block(1, &picks, &column)?, 1));
    }
    let column = Datatype::indexed_block(1, &picks, &Datatype::resized(0, length * size, element)?)?;
    view(dice, &[(length, size)], &column)
}

fn records(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (mut lengths, mut places, mut members, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0_u64);
    for _ in 0..dice.within(2..=9) {
        let member =
            dice.pick(&[Datatype::CHAR, Datatype::SHORT, Datatype::INT, element.clone(), Datatype::DOUBLE]);
        let (length, start) =
            (dice.pick(&[1, 1, 1, 2, 3, 6]), end.next_multiple_of(member.size().min(8) as u64));
        end = start + length as u64 * member.size() as u64 + dice.pick(&[0, 0, 4, 8, 32]);
        lengths.push(length);
        places.push(start as i64);
        members.push(member);
    }
    let record = Datatype::resized(
        0,
        end.next_multiple_of(8) as i64,
        &Datatype::structure(&lengths, &places, &members)?,
    )?;
    let count = near(dice, elements * element.extent() / record.size() as i64);
    Ok((record, count))
}

fn ragged(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (longest, mut end) = (dice.pick(&[3, 8, 20, 60, 300]), 0);
    let block = |_| {
        let length = dice.within(1..=longest);
        end += dice.within(1..=longest) + length;
        (length, end - length)
    };
    let (lengths, places): (Vec<_>, Vec<_>) =
        (0..(2 * elements / longest).clamp(2, 200_000)).map(block).unzip();
    Ok((Datatype::indexed(&lengths, &places, element)?, 1))
}

fn halos(dice: &mut Dice, element: &Datatype, elements: i64) -> Message {
    let (fields, mut end) = (dice.within(2..=6), 0);
    let (mut lengths, mut places, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..fields {
        let (member, count) = face(dice, element, elements / fields)?;
        lengths.push(count);
        places.push(end);
        end += member.span(count as usize)?.end + 64;
        members.push(member);
    }
    Ok((Datatype::structure(&lengths, &places, &members)?, 1))
}
