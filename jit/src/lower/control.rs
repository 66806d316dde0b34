//! Loops and branches.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{BlockArg, InstBuilder, JumpTableData, Value, types};

use super::{Address, Count, Emitter};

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

    /// [`Self::repeat`], unrolled. `body` is also told whether another trip is sure to follow.
    pub fn repeat_unrolled<const N: usize>(
        &mut self,
        count: Count,
        unroll: Unroll,
        cursors: [(Address, i64); N],
        mut body: impl FnMut(&mut Self, [Address; N], bool),
    ) {
        let Unroll { factor, spare_last } = unroll;
        let (passes, rest) = match count {
            _ if factor == 1 && !spare_last => (count, Count::Fixed(0)),
            Count::Fixed(count) => {
                let passes = (count - u64::from(spare_last)) / factor;
                (Count::Fixed(passes), Count::Fixed(count - passes * factor))
            }
            Count::Runtime(count) => {
                let usable = if spare_last { self.builder.ins().iadd_imm_s(count, -1) } else { count };
                let passes = self.builder.ins().ushr_imm_u(usable, i64::from(factor.ilog2()));
                let unrolled = self.builder.ins().band_imm_s(usable, -(factor as i64));
                (Count::Runtime(passes), Count::Runtime(self.builder.ins().isub(count, unrolled)))
            }
        };
        let ahead = |now: [Address; N], trips: u64| {
            std::array::from_fn(|i| now[i].plus(cursors[i].1.wrapping_mul(trips as i64)))
        };
        let wide = cursors.map(|(address, step)| (address, step.wrapping_mul(factor as i64)));
        let after = self.repeat(passes, wide, |emitter, now| {
            (0..factor).for_each(|trip| body(emitter, ahead(now, trip), spare_last));
            now
        });
        match rest {
            Count::Fixed(rest) => (0..rest).for_each(|trip| body(self, ahead(after, trip), trip + 1 < rest)),
            Count::Runtime(_) => {
                self.repeat(
                    rest,
                    std::array::from_fn(|i| (after[i], cursors[i].1)),
                    |emitter, now: [Address; N]| {
                        body(emitter, now, false);
                        now
                    },
                );
            }
        }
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
