//! What is known about a node without visiting its bytes.

use super::Element;

/// Totals over everything below a node. Offsets count from its first byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    /// Bytes in the packed stream.
    pub size: u64,
    /// The lowest offset touched.
    pub low: i64,
    /// One past the highest offset touched.
    pub high: i64,
    /// One past the byte that is packed last.
    pub end: i64,
    /// Runs that a walk would visit.
    pub runs: u64,
    /// Runs that remain when those that touch are counted as one.
    pub blocks: u64,
    /// Whether every run starts at or above the end of the one before.
    pub ascending: bool,
    /// The element of every run, if they agree.
    pub element: Option<Element>,
}

impl Summary {
    #[inline]
    pub fn run(element: Element, count: u64) -> Self {
        let end = (element.size() * count) as i64;
        let size = element.packed_size() * count;
        Self { size, low: 0, high: end, end, runs: 1, blocks: 1, ascending: true, element: Some(element) }
    }

    #[inline]
    pub fn repeated(self, count: u64, stride: i64) -> Self {
        let last = (count - 1) as i64 * stride;
        Self {
            size: self.size * count,
            low: self.low + last.min(0),
            high: self.high + last.max(0),
            end: self.end + last,
            runs: self.runs * count,
            blocks: self.blocks * count - if self.end == stride { count - 1 } else { 0 },
            ascending: self.ascending && (count == 1 || stride >= self.end),
            element: self.element,
        }
    }

    /// Joins summaries in order, each with its offset. The first offset is 0.
    #[inline]
    pub fn joined(mut members: impl Iterator<Item = (i64, Self)>, element: Option<Element>) -> Self {
        let (_, first) = members.next().expect("a node has at least one trip");
        members.fold(Self { element, ..first }, |before, (offset, next)| Self {
            size: before.size + next.size,
            low: before.low.min(offset + next.low),
            high: before.high.max(offset + next.high),
            end: offset + next.end,
            runs: before.runs + next.runs,
            blocks: before.blocks + next.blocks - u64::from(before.end == offset),
            ascending: before.ascending & next.ascending & (offset >= before.end),
            element,
        })
    }

    /// The bytes from the lowest to the highest.
    pub fn span(&self) -> u64 {
        self.high.abs_diff(self.low)
    }

    /// About how many bytes of cache the user's side takes.
    pub fn footprint(&self) -> u64 {
        self.span().min(self.size.saturating_add(self.blocks.saturating_mul(64)))
    }
}
