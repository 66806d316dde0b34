//! Writes a block that moves each piece by itself, with the widest loads and stores that fit it.

use super::{Block, LANE, Lanes, Move, Op, Readable, Target, Window, first_bytes};
use crate::description::Element;
use crate::plan::{FROM, TO};

/// Makes `moves` in their order, with vectors of up to `vector` bytes. It takes any that `target` does.
pub fn write(moves: &[Move], vector: u64, target: Target) -> Block {
    let mut block = Block::new(LANE, Lanes::ONE);
    let (mut rest, mut readable) = (moves, None);
    while let [first, later @ ..] = rest {
        if let Some(group) = fills_a_vector(rest, target) {
            collect(&mut block, group);
            rest = &rest[group.len()..];
            continue;
        }
        // 12 bytes can be moved as 16, if the excess may be read and the next move overwrites it.
        let rounded = Move { bytes: first.bytes.next_power_of_two(), ..*first };
        let runs_over = first.bytes < rounded.bytes.min(2 * LANE)
            && rounded.bytes <= vector
            && first.element == Element::Byte
            && later
                .first()
                .is_some_and(|next| next.at[TO] == first.end(TO) && next.end(TO) >= rounded.end(TO))
            && readable.get_or_insert_with(|| readable_in(moves)).around(first.at[FROM]).1
                >= rounded.end(FROM);
        cover(&mut block, if runs_over { &rounded } else { first }, vector, target);
        rest = later;
    }
    block
}

fn readable_in(moves: &[Move]) -> Readable {
    let plain = moves.iter().filter(|one| one.element.size() == one.element.packed_size());
    let mut selected: Vec<_> = plain.map(|one| (one.at[FROM], one.end(FROM))).collect();
    selected.sort_unstable();
    Readable::new(selected.into_iter())
}

/// Moves one piece.
fn cover(block: &mut Block, &Move { at, bytes, element }: &Move, vector: u64, target: Target) {
    let widest = if target.has_vector_form(element) { vector } else { element.size() };
    // Cranelift converts single elements, half vectors and whole ones.
    let usable = |width: u64| if width < 8 && element != Element::Byte { element.size() } else { width };
    let mut done = 0;
    while done < bytes {
        let (rest, mut mask) = (bytes - done, None);
        let rounded = rest.next_power_of_two();
        let width = if rest >= widest {
            widest
        } else if target.may_repeat() && rounded <= bytes {
            // It backs up over bytes that are already done.
            usable(rounded)
        } else if !target.may_repeat() && target.has_masks() && rounded != rest {
            mask = Some(first_bytes(rest));
            rounded.max(LANE)
        } else {
            usable(1 << rest.ilog2())
        };
        let start = if mask.is_some() { done } else { done.min(bytes - width) };
        let [to, from] = at.map(|place| Window { place: place + start as i64, width, mask });
        block.push(Op::Move { to, from, element });
        done = start + width;
    }
}

/// The first few of `moves`, if they are single elements that make up one vector in the destination.
fn fills_a_vector(moves: &[Move], target: Target) -> Option<&[Move]> {
    let Move { at, bytes, element } = moves[0];
    let group = moves.get(..(LANE / bytes) as usize).filter(|_| matches!(bytes, 1 | 2 | 4 | 8))?;
    let follows = |(index, one): (i64, &Move)| {
        (one.at[TO], one.bytes, one.element) == (at[TO] + index * bytes as i64, bytes, element)
    };
    (target.cpu.has_shuffles && target.has_vector_form(element) && (0..).zip(group).all(follows))
        .then_some(group)
}

/// Processors load two or three times a cycle, but store only once.
fn collect(block: &mut Block, group: &[Move]) {
    let value = block.values;
    block.values += 1;
    for (index, one) in (0..).zip(group) {
        let from = Window::whole(one.at[FROM], one.bytes);
        block.push(if index == 0 { Op::Load { value, from } } else { Op::Insert { value, index, from } });
    }
    block.push(Op::Store { to: Window::whole(group[0].at[TO], LANE), value, element: group[0].element });
}
