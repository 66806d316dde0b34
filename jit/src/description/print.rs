//! Prints a loop description as an indented tree.

use std::fmt;

use foldhash::HashMap;

use super::{Element, Kind, Layout, Node};
use crate::guest::memory::{self, MakeRoom};

/// Longer lists end in an ellipsis, so that a dump of a million blocks stays readable.
const LISTED: usize = 12;

/// The one line that describes a node without its children. `{:#}` is for one whose trips are chosen at run time.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The loop over the items is as long as arithmetic allows, which is no news.
        let trips = match self.trips() {
            _ if f.alternate() && self.size().max(self.summary().span()) >> 61 != 0 => {
                "any number of".to_owned()
            }
            trips if f.alternate() => format!("up to {trips}"),
            trips => trips.to_string(),
        };
        match self.kind() {
            Kind::Run { element: Element::Byte, .. } if trips == "1" => f.write_str("run of 1 byte"),
            Kind::Run { element: Element::Byte, .. } => write!(f, "run of {trips} bytes"),
            Kind::Run { element, .. } => write!(f, "run of {trips} x {element}"),
            Kind::Loop { stride, .. } => write!(f, "loop {trips} times, stride {stride}"),
            Kind::Table { offsets, .. } => write!(f, "table of {trips} at {}", list(offsets.iter())),
            Kind::Ragged { offsets, .. } => {
                let lengths = list(self.children().map(|child| child.trips));
                write!(f, "ragged table of {trips} at {}, cut to {lengths}", list(offsets.iter()))
            }
            Kind::Sequence { .. } => write!(f, "sequence of {trips}"),
        }
    }
}

fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = if items.len() > LISTED { ", ..." } else { "" };
    format!("[{}{more}]", items.take(LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(root) = &self.node else { return writeln!(f, "nothing") };
        let shared = root.shared_below();
        let mut labels = HashMap::default();
        labels.make_room(shared.len());
        let mut pending = vec![(0, Some(self.offset), root)];
        while let Some((depth, offset, node)) = pending.pop() {
            write!(f, "{:1$}", "", 2 * depth)?;
            if let Some(offset) = offset {
                write!(f, "at {offset}: ")?;
            }
            if let Some(label) = labels.get(&node.id()) {
                writeln!(f, "#{label} again")?;
                continue;
            }
            if shared.contains(&node.id()) {
                labels.insert(node.id(), labels.len() + 1);
                write!(f, "#{} = ", labels.len())?;
            }
            writeln!(f, "{node}")?;
            match node.kind() {
                Kind::Sequence { members } => {
                    memory::extend(
                        &mut pending,
                        members.iter().rev().map(|member| (depth + 1, Some(member.offset), &member.node)),
                    );
                }
                _ => pending.extend(node.links().map(|link| (depth + 1, None, link))),
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
