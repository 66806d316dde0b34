//! Prints a plan as an indented tree.

use std::fmt::{self, Formatter};

use super::block::{Block, Op};
use super::step::{Hints, Level};
use super::{Axis, Callee, FROM, Plan, Step, TO, Trips};

const SIDE_NAMES: [&str; 2] = ["destination", "source"];

fn axis_name(number: usize) -> String {
    format!("axis {number}")
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, function) in self.functions.iter().enumerate() {
            writeln!(f, "{}{}", self.name(number), if function.is_leaf { " (leaf)" } else { "" })?;
            Printer { plan: self, f, depth: 0 }.step(&function.step)?;
            for choice in &function.choices {
                for (rank, (candidate, cost)) in choice.candidates.iter().enumerate() {
                    let verdict = if rank == choice.chosen { "chosen" } else { "passed over" };
                    writeln!(f, "  ; {verdict}, at {} cycles: {candidate}", cost.div_ceil(100))?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Trips {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(trips) => write!(f, "{trips} trips"),
            Self::Given(trips) => write!(f, "the trips given (about {trips})"),
        }
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [to, from] = [TO, FROM].map(|side| match self.column(side) {
            Some(_) => "listed".to_owned(),
            None => format!("stride {}", self.strides[side]),
        });
        write!(f, "{}, source {from}, destination {to}", self.trips)
    }
}

struct Printer<'a, 'b> {
    plan: &'a Plan,
    f: &'a mut Formatter<'b>,
    depth: usize,
}

impl Printer<'_, '_> {
    /// Prints one line, and whatever `inside` prints indented below it.
    fn entry(
        &mut self,
        line: impl fmt::Display,
        inside: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        self.depth += 1;
        writeln!(self.f, "{:1$}{line}", "", 2 * self.depth)?;
        inside(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn line(&mut self, line: impl fmt::Display) -> fmt::Result {
        self.entry(line, |_| Ok(()))
    }

    fn step(&mut self, step: &Step) -> fmt::Result {
        let at = |offsets: &[i64; 2]| format!("at source {}, destination {}", offsets[FROM], offsets[TO]);
        match step {
            Step::Nest { axes, origin, body } => self.entry(format!("nest: {}", at(origin)), |printer| {
                let mut axes = axes.iter().enumerate();
                axes.try_for_each(|(number, axis)| printer.line(format!("{}: {axis}", axis_name(number))))?;
                printer.level(body)
            }),
            Step::Sequence(members) => {
                self.entry("members:", |printer| members.iter().try_for_each(|member| printer.step(member)))
            }
            Step::Ragged { axis, body, .. } => {
                self.entry(format!("ragged: {}", axis.trips), |printer| printer.step(body))
            }
            Step::Call { callee: Callee::Function(number), .. } => {
                self.line(format!("call: {}", self.plan.name(*number)))
            }
            Step::Call { callee: Callee::Kernel(kernel, _), trips } => {
                self.line(format!("{}: {trips}", kernel.name))
            }
        }
    }

    fn level(&mut self, level: &Level) -> fmt::Result {
        match level {
            Level::Loop(one) => one.stages.iter().enumerate().try_for_each(|(number, stage)| {
                let mut line = format!("loop: {}, {} at a time", axis_name(one.axis), stage.tile);
                if number > 0 {
                    line += ", for the rest";
                } else if let Some(alignment) = one.alignment {
                    line += &format!(", aligning the {}", SIDE_NAMES[alignment.side]);
                } else if one.overlaps {
                    line += ", the last overlapping";
                }
                self.entry(line, |printer| printer.level(&stage.body))
            }),
            Level::Bands { axis, trips, body, .. } => self
                .entry(format!("bands: {}, {trips} at a time", axis_name(*axis)), |printer| {
                    printer.level(body)
                }),
            Level::Block(block, hints) => self.line(summarise(block, hints)),
            Level::Step(step) => self.step(step),
        }
    }
}

fn summarise(block: &Block, hints: &Hints) -> String {
    let [stores, loads] = [TO, FROM].map(|side| block.windows(side).count());
    let mut line = match block.ops.iter().filter(|op| matches!(op, Op::Shuffle { .. })).count() {
        0 => format!("rows: {loads} loads, {stores} stores"),
        shuffles => {
            let (lanes, width) = (block.lanes.count, block.width);
            format!("permute: {loads} loads, {shuffles} shuffles of {lanes} x {width} bytes, {stores} stores")
        }
    };
    if let prefetches @ 1.. = hints.prefetched.iter().map(Vec::len).sum::<usize>() {
        line += &format!(", {prefetches} prefetches");
    }
    line + if hints.streams { ", streamed" } else { "" }
}
