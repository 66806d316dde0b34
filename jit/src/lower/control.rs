//! Loops and branches.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{BlockArg, InstBuilder, JumpTableData, Value, types};

use super::{Address, Count, Emitter, Trips};

/// How a loop is unrolled, which Cranelift does not do by itself.
#[derive(Clone, Copy)]
pub(crate) struct Unroll {
    /// Trips in one pass: a power of two.
    pub factor: u64,
    /// Whether the last trip is left to the remainder, so that those before it may run on into it.
    pub spare_last: bool,
}

impl Unroll {
    pub const NONE: Self = Self { factor: 1, spare_last: false };

    /// As far as fits `budget` moves in a pass, at `moves` a trip.
    pub fn within(budget: usize, moves: usize) -> Self {
        Self { factor: 1 << (budget / moves).max(1).ilog2(), spare_last: false }
    }
}

impl Emitter<'_> {
    /// Emits `body` `count` times, which may be none. Each of `cursors` moves on by its step, and
    /// is returned as it ends up. `body` may also return a cursor moved by an amount of its own.
    pub fn repeat<const N: usize>(
        &mut self,
        count: Count,
        cursors: [(Address, i64); N],
        mut body: impl FnMut(&mut Self, [Address; N]) -> [Address; N],
    ) -> [Address; N] {
        let starts = cursors.map(|(address, _)| address);
        let step = |now: [Address; N]| std::array::from_fn(|i| now[i].plus(cursors[i].1));
        let guard = match (count, cursors.iter().position(|&(_, step)| step != 0)) {
            (Count::Fixed(0), _) => return starts,
            // Nothing moves only where a copy has a stride of zero, and then once is enough.
            (Count::Fixed(1), _) | (_, None) => return step(body(self, starts)),
            (_, Some(guard)) => guard,
        };
        let (top, done) = (self.builder.create_block(), self.builder.create_block());
        let mut parameters =
            |block| starts.map(|_| Address::new(self.builder.append_block_param(block, types::I64)));
        let (inside, after) = (parameters(top), parameters(done));

        let first = starts.map(|address| self.pointer(address));
        let end = self.indexed(Address::new(first[guard]), count, cursors[guard].1);
        let end = self.pointer(end);
        let first = first.map(BlockArg::from);
        match count {
            Count::Fixed(_) => self.builder.ins().jump(top, &first),
            Count::Runtime(count) => self.builder.ins().brif(count, top, &first, done, &first),
        };

        self.builder.switch_to_block(top);
        let next: [Address; N] = step(body(self, inside));
        let next = next.map(|address| self.pointer(address));
        let more = self.builder.ins().icmp(IntCC::NotEqual, next[guard], end);
        let next = next.map(BlockArg::from);
        self.builder.ins().brif(more, top, &next, done, &next);
        self.builder.switch_to_block(done);
        after
    }

    /// [`Self::repeat`], unrolled. `body` gets the cursors of each trip of a pass, and whether
    /// another trip is sure to follow them.
    pub fn repeat_unrolled<const N: usize>(
        &mut self,
        count: Count,
        unroll: Unroll,
        cursors: [(Address, i64); N],
        mut body: impl FnMut(&mut Self, &[[Address; N]], bool),
    ) {
        let Unroll { factor, spare_last } = unroll;
        let (passes, rest) = self.divided(count, factor, spare_last);
        let pass = |now: [Address; N], trips: u64| -> Vec<[Address; N]> {
            (0..trips as i64)
                .map(|trip| std::array::from_fn(|i| now[i].plus(cursors[i].1.wrapping_mul(trip))))
                .collect()
        };
        let wide = cursors.map(|(address, step)| (address, step.wrapping_mul(factor as i64)));
        let after = self.repeat(passes, wide, |emitter, now| {
            body(emitter, &pass(now, factor), spare_last);
            now
        });
        if let Count::Fixed(rest) = rest {
            let rest = pass(after, rest);
            let (followed, last) = rest.split_at(if spare_last { rest.len() - 1 } else { 0 });
            body(self, followed, true);
            body(self, last, false);
        } else {
            self.repeat(
                rest,
                std::array::from_fn(|i| (after[i], cursors[i].1)),
                |emitter, now: [Address; N]| {
                    body(emitter, &[now], false);
                    now
                },
            );
        }
    }

    /// The quotient and the remainder by a power of two. With `spare_last` the remainder is never 0.
    pub fn divided(&mut self, count: Count, divisor: u64, spare_last: bool) -> (Count, Count) {
        match count {
            _ if divisor == 1 && !spare_last => (count, Count::Fixed(0)),
            Count::Fixed(count) => {
                let quotient = (count - u64::from(spare_last)) / divisor;
                (Count::Fixed(quotient), Count::Fixed(count - quotient * divisor))
            }
            Count::Runtime(count) => {
                let usable = if spare_last { self.builder.ins().iadd_imm_s(count, -1) } else { count };
                let quotient = self.builder.ins().ushr_imm_u(usable, i64::from(divisor.ilog2()));
                let taken = self.builder.ins().band_imm_s(usable, -(divisor as i64));
                (Count::Runtime(quotient), self.difference(count, taken))
            }
        }
    }

    pub fn difference(&mut self, from: Value, less: Value) -> Count {
        Count::Runtime(self.builder.ins().isub(from, less))
    }

    /// Trips that start at a multiple of `granule`, a power of two, counted in granules.
    pub fn granules(&mut self, trips: Trips, granule: u64) -> Trips {
        let rounded_up = match trips.count {
            Count::Fixed(count) => Count::Fixed(count + granule - 1),
            Count::Runtime(count) => Count::Runtime(self.builder.ins().iadd_imm_u(count, granule as i64 - 1)),
        };
        Trips {
            first: self.divided(trips.first, granule, false).0,
            count: self.divided(rounded_up, granule, false).0,
        }
    }

    /// Emits `if value < limit { below } else { otherwise }`.
    pub fn branch_below(
        &mut self,
        value: Value,
        limit: u64,
        below: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let [low, high, done] = [(); 3].map(|()| self.builder.create_block());
        let is_below = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, value, limit as i64);
        self.builder.ins().brif(is_below, low, &[], high, &[]);
        self.builder.switch_to_block(low);
        below(self);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(high);
        otherwise(self);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    /// Emits `case(index)` for every index below `cases`, and a jump to the one that `choice` names.
    pub fn switch(&mut self, choice: Value, cases: usize, mut case: impl FnMut(&mut Self, usize)) {
        let blocks: Vec<_> = (0..cases).map(|_| self.builder.create_block()).collect();
        let done = self.builder.create_block();
        let targets: Vec<_> =
            blocks.iter().map(|&block| self.builder.func.dfg.block_call(block, &[])).collect();
        let (last, others) = targets.split_last().expect("a switch has a case");
        let table = self.builder.create_jump_table(JumpTableData::new(*last, others));
        let choice = self.builder.ins().ireduce(types::I32, choice);
        self.builder.ins().br_table(choice, table);
        for (index, block) in blocks.into_iter().enumerate() {
            self.builder.switch_to_block(block);
            case(self, index);
            self.builder.ins().jump(done, &[]);
        }
        self.builder.switch_to_block(done);
    }
}
