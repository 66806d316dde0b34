//! Every constructor, with small arguments of either sign.

use packjit::{Datatype, Distribution, Order, Result};

use super::Builder;

pub(super) fn message(builder: &mut Builder) -> Result<(Datatype, i64)> {
    let depth = builder.dice.within(1..=4);
    let datatype = builder.nested(depth)?;
    let count = builder.dice.pick(&[1, 1, 2, 3, builder.count_of(&datatype)]);
    Ok((datatype, if builder.dice.one_in(64) { 0 } else { count }))
}

/// Levels that each use the level below twice or more, with something else between.
pub(super) fn shared(builder: &mut Builder) -> Result<(Datatype, i64)> {
    let mut child = builder.nested(2)?;
    for _ in 0..builder.dice.within(1..=10) {
        let members = [child.clone(), builder.nested(1)?, child.clone(), builder.basic(), child];
        let used = builder.dice.within(3..=5) as usize;
        child = builder.laid_out(&members[..used])?;
        if child.size() as i64 > builder.bytes / 2 {
            break;
        }
    }
    Ok((child, builder.dice.within(1..=2)))
}

impl Builder<'_, '_> {
    pub(super) fn nested(&mut self, depth: i64) -> Result<Datatype> {
        if depth == 0 {
            return Ok(self.basic());
        }
        let child = self.nested(depth - 1)?;
        self.around(&child, depth)
    }

    /// Any constructor of `child`. The other members of a struct are less than `depth` deep.
    pub(super) fn around(&mut self, child: &Datatype, depth: i64) -> Result<Datatype> {
        let (count, length) = (self.small(9), self.small(4));
        let stride = length + self.dice.pick(&[0, 1, 1, 2, 5, -1, -length, -2 * length, -2 * length - 1]);
        let extent = child.extent().clamp(-1 << 24, 1 << 24);
        let lengths: Vec<i64> = (0..count).map(|_| self.small(4)).collect();
        let places = self.places(&lengths);
        let odd = self.dice.pick(&[0, 0, 1, 3, 8]) + self.distance();
        let byte_places: Vec<i64> = places.iter().zip(0..).map(|(at, i)| at * extent + i * odd).collect();
        match self.dice.within(0..=13) {
            0 => Datatype::contiguous(count, child),
            1 | 2 => Datatype::vector(count, length, stride, child),
            3 => Datatype::hvector(count, length, stride * extent + odd, child),
            4 => Datatype::indexed(&lengths, &places, child),
            5 => Datatype::hindexed(&lengths, &byte_places, child),
            6 => Datatype::indexed_block(length.min(2), &places, child),
            7 => Datatype::hindexed_block(length.min(2), &byte_places, child),
            8 => self.array(5, child),
            9 => {
                let size = child.size() as i64;
                let extent = self.dice.pick(&[extent + odd, 2 * extent, size, 0, odd, -extent, 4100]);
                Datatype::resized(self.dice.pick(&[0, child.lb(), -odd]), extent, child)
            }
            10 => Datatype::dup(child),
            _ => {
                let mut members = vec![child.clone()];
                for _ in 0..self.dice.within(0..=4) {
                    members.push(match self.dice.within(0..=9) {
                        0 => self.dice.pick(&[Datatype::LB, Datatype::UB]),
                        1 => child.clone(),
                        n => self.nested(n % depth)?,
                    });
                }
                self.dice.shuffle(&mut members);
                self.laid_out(&members)
            }
        }
    }

    /// A struct of `members`: usually in order with small gaps, at times overlapping or out of order.
    pub(super) fn laid_out(&mut self, members: &[Datatype]) -> Result<Datatype> {
        let gaps: &[i64] = self.dice.pick(&[&[0][..], &[0, 0, 1, 2, 4, 8], &[0, 4, 8], &[0, 3, -1, -4, 40]]);
        let (is_aligned, longest) = (self.dice.one_in(2), self.dice.pick(&[1, 1, 3]));
        let (mut blocks, mut end) = (Vec::new(), self.dice.pick(&[0, 0, 0, 4, -8]));
        for member in members {
            let (length, alignment) =
                (self.small(longest), if is_aligned { member.alignment() as i64 } else { 1 });
            let start = (end + self.dice.pick(gaps) + alignment - 1).div_euclid(alignment) * alignment;
            end = self.distance() / members.len() as i64 + start + length * member.extent().clamp(0, 1 << 24);
            blocks.push((length, (start - member.lb().clamp(-1 << 24, 1 << 24), member.clone())));
        }
        if self.dice.one_in(6) {
            self.dice.shuffle(&mut blocks);
        }
        let (lengths, (places, members)): (Vec<_>, (Vec<_>, Vec<_>)) = blocks.into_iter().unzip();
        Datatype::structure(&lengths, &places, &members)
    }

    /// A subarray or darray of up to five dimensions, with about `cells` in all.
    pub(super) fn array(&mut self, cells: i64, child: &Datatype) -> Result<Datatype> {
        let dimensions = self.dice.pick(&[1, 2, 2, 3, 3, 4, 5]);
        let side = (cells as f64).powf(1.0 / dimensions as f64) as i64;
        let sizes: Vec<i64> = (0..dimensions).map(|_| self.dice.within(side..=2 * side + 2)).collect();
        let order = self.dice.pick(&[Order::C, Order::Fortran]);
        if self.dice.one_in(3) {
            let deal = |&size: &i64| match self.dice.within(0..=4) {
                0 => (Distribution::None, 1),
                1 => (Distribution::Block(None), self.dice.within(1..=3)),
                2 => (Distribution::Block(Some(size / 2 + 1)), 2),
                3 => (Distribution::Cyclic(None), self.dice.within(1..=3)),
                _ => (Distribution::Cyclic(Some(self.dice.size(size))), self.dice.within(1..=3)),
            };
            let (distributions, processes): (Vec<_>, Vec<_>) = sizes.iter().map(deal).unzip();
            let group = processes.iter().product();
            let rank = self.dice.within(0..=group - 1);
            return Datatype::darray(group, rank, &sizes, &distributions, &processes, order, child);
        }
        let cut = |&size: &i64| {
            let subsize = self.dice.pick(&[1, 2, 3, size / 2, size - 2, size - 1, size, size]).clamp(1, size);
            (subsize, self.dice.within(0..=size - subsize))
        };
        let (subsizes, starts): (Vec<_>, Vec<_>) = sizes.iter().map(cut).unzip();
        Datatype::subarray(&sizes, &subsizes, &starts, order, child)
    }

    /// From 1 to `most`, and now and then 0.
    fn small(&mut self, most: i64) -> i64 {
        if self.dice.one_in(24) { 0 } else { self.dice.size(most) }
    }

    /// Where blocks of `lengths` start: touching, apart or overlapping, and going up, down or anywhere.
    pub(super) fn places(&mut self, lengths: &[i64]) -> Vec<i64> {
        let gaps = self.dice.pick(&[0..=0, 1..=1, 0..=1, 0..=3, 1..=4, 1..=30, -2..=2]);
        // Beyond a page, which may be unmapped, and beyond what a narrow table of offsets holds.
        let leap = self.dice.pick(&[0, 0, 0, 4200, 70_000]) + self.distance();
        let (mut dice, mut end) = (self.dice.fork(), self.dice.pick(&[0, 0, 2, -5]));
        let place = |length: &i64| {
            end += dice.within(gaps.clone()) + if dice.one_in(lengths.len() as i64 + 1) { leap } else { 0 };
            end += length;
            end - length
        };
        let mut places: Vec<i64> = lengths.iter().map(place).collect();
        match self.dice.within(0..=5) {
            0 => places.iter_mut().zip(lengths).for_each(|(place, length)| *place = -*place - length),
            1 => dice.shuffle(&mut places),
            _ => {}
        }
        places
    }
}
