//! Writes the C loops that a programmer would, with every size a constant, and has the system's compiler build them.

use std::fmt::Write;
use std::process::Command;

use libloading::Library;
use packjit::{Contents, Datatype, Order};
use packjit_testkit::Case;

/// Takes the user's memory, the packed bytes and the lists of the type.
type Function = unsafe extern "C" fn(*mut u8, *mut u8, *const *const i32);

/// The loops for some messages, in both directions.
pub struct Loops {
    library: Library,
    lists: Vec<Vec<Vec<i32>>>,
}

impl Loops {
    pub fn compile<'a>(cases: impl Iterator<Item = &'a Case>) -> anyhow::Result<Self> {
        let (mut source, mut lists) = ("#include <string.h>\n".to_owned(), Vec::new());
        for (number, case) in cases.enumerate() {
            let mut writer = Writer::default();
            let body = writer.array("0", &case.count.to_string(), &case.datatype);
            let names = (0..writer.lists.len()).map(|list| format!("const int *list{list} = lists[{list}];"));
            let names: String = names.collect();
            for (direction, sides) in [("pack", "packed, user + (at)"), ("unpack", "user + (at), packed")] {
                writeln!(source, "#define MOVE(at, bytes) memcpy({sides}, bytes), packed += bytes")?;
                writeln!(
                    source,
                    "void {direction}{number}(char *restrict user, char *restrict packed, const int **lists)"
                )?;
                writeln!(source, "{{ {names}\n{body} }}\n#undef MOVE")?;
            }
            lists.push(writer.lists);
        }
        let [text, binary] =
            ["c", "so"].map(|suffix| format!("{}/by_hand.{suffix}", env!("CARGO_TARGET_TMPDIR")));
        std::fs::write(&text, source)?;
        let options = ["-O3", "-march=native", "-shared", "-fPIC", &text, "-o", &binary];
        anyhow::ensure!(Command::new("cc").args(options).status()?.success(), "cc could not build {text}");
        eprintln!("The loops are in {text}.");
        // SAFETY: it holds only the functions above.
        Ok(Self { library: unsafe { Library::new(binary) }?, lists })
    }

    /// The loop of one message. It takes memory that holds the message's span, and its packed bytes.
    pub fn get(&self, direction: &str, number: usize) -> impl Fn(*mut u8, *mut u8) {
        // SAFETY: `compile` gave every function this signature.
        let function =
            *unsafe { self.library.get::<Function>(format!("{direction}{number}").as_bytes()) }.unwrap();
        let lists: Vec<_> = self.lists[number].iter().map(|list| list.as_ptr()).collect();
        // SAFETY: the caller passes the buffers of this message.
        move |user, packed| unsafe { function(user, packed, lists.as_ptr()) }
    }
}

/// Each method returns statements. Places and lengths are C expressions.
#[derive(Default)]
struct Writer {
    lists: Vec<Vec<i32>>,
    loops: usize,
}

impl Writer {
    fn repeat(
        &mut self,
        trips: impl std::fmt::Display,
        body: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        self.loops += 1;
        let i = format!("i{}", self.loops);
        format!("for (long {i} = 0; {i} < {trips}; {i}++) {{\n{}}}\n", body(self, &i))
    }

    fn list(&mut self, values: &[i64]) -> String {
        self.lists.push(values.iter().map(|&value| value.try_into().unwrap()).collect());
        format!("list{}", self.lists.len() - 1)
    }

    fn array(&mut self, at: &str, length: &str, item: &Datatype) -> String {
        let extent = item.extent();
        match item.block_count() == 1 && item.size() as i64 == extent {
            true => format!("MOVE({at} + {}, {length} * {extent}L);\n", item.true_lb()),
            false if length == "1" => self.item(at, item),
            false => self.repeat(length, |writer, i| writer.item(&format!("{at} + {i} * {extent}"), item)),
        }
    }

    fn rows(&mut self, at: &str, count: i64, length: i64, stride: i64, item: &Datatype) -> String {
        self.repeat(count, |writer, i| {
            writer.array(&format!("{at} + {i} * {stride}"), &length.to_string(), item)
        })
    }

    fn listed(
        &mut self,
        at: &str,
        places: &[i64],
        length: impl Fn(&str) -> String,
        item: &Datatype,
    ) -> String {
        let (list, extent) = (self.list(places), item.extent());
        self.repeat(places.len(), |writer, i| {
            writer.array(&format!("{at} + {list}[{i}] * {extent}L"), &length(i), item)
        })
    }

    /// `axes` are the size, the length and the start of each, slowest first.
    fn subarray(&mut self, at: &str, axes: &[[i64; 3]], item: &Datatype) -> String {
        let ([_, length, start], inner) = (axes[0], &axes[1..]);
        let pitch = inner.iter().map(|[size, ..]| size).product::<i64>() * item.extent();
        let at = format!("{at} + {}", start * pitch);
        match inner.iter().all(|[size, length, _]| size == length) {
            true => self.array(&at, &(length * pitch / item.extent()).to_string(), item),
            false => self
                .repeat(length, |writer, i| writer.subarray(&format!("{at} + {i} * {pitch}"), inner, item)),
        }
    }

    fn item(&mut self, at: &str, datatype: &Datatype) -> String {
        if datatype.block_count() == 1 {
            return format!("MOVE({at} + {}, {});\n", datatype.true_lb(), datatype.size());
        }
        match datatype.contents() {
            Contents::Resized { child, .. } => self.item(at, child),
            Contents::Contiguous { count, child } => self.array(at, &count.to_string(), child),
            Contents::Vector { count, length, stride, child } => {
                self.rows(at, count, length, stride * child.extent(), child)
            }
            Contents::Hvector { count, length, byte_stride, child } => {
                self.rows(at, count, length, byte_stride, child)
            }
            Contents::IndexedBlock { length, displacements, child } => {
                self.listed(at, displacements, |_| length.to_string(), child)
            }
            Contents::Indexed { lengths, displacements, child } => {
                let lengths = self.list(lengths);
                self.listed(at, displacements, |i| format!("{lengths}[{i}]"), child)
            }
            Contents::Struct { lengths, byte_displacements: places, children } => (0..children.len())
                .map(|i| self.array(&format!("{at} + {}", places[i]), &lengths[i].to_string(), &children[i]))
                .collect(),
            Contents::Subarray { sizes, subsizes, starts, order: Order::C, child } => {
                let axes: Vec<_> =
                    (0..sizes.len()).map(|axis| [sizes[axis], subsizes[axis], starts[axis]]).collect();
                self.subarray(at, &axes, child)
            }
            _ => unreachable!("no benchmark's message has this constructor"),
        }
    }
}
