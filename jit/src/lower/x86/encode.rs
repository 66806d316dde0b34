//! Writes x86-64 instructions as bytes, in the layouts of volume 2, chapter 2 of Intel's manual.

/// The number of a general, vector or mask register.
pub(super) type Register = u8;

/// The operand that the ModRM byte names.
#[derive(Clone, Copy)]
pub(super) enum Rm {
    Register(Register),
    /// `base + index * scale + offset`, where `scale` is 1, 2, 4 or 8.
    Memory {
        base: Register,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// So many bytes into the constants that follow the code.
    Constant(usize),
}

impl Rm {
    pub fn at(base: Register, offset: i32) -> Self {
        Self::Memory { base, index: None, offset }
    }

    /// The X and B bits, which extend its register numbers.
    fn extensions(self) -> u8 {
        match self {
            Self::Register(register) => register >> 3,
            Self::Memory { base, index, .. } => index.map_or(0, |(index, _)| index >> 3) << 1 | base >> 3,
            Self::Constant(_) => 0,
        }
    }
}

/// A vector instruction, as the manual lists it.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// 0 for none, and 1, 2 and 3 for 66, F3 and F2.
    prefix: u8,
    /// 1, 2 and 3 for 0F, 0F38 and 0F3A.
    map: u8,
    code: u8,
    /// The W bit, in the VEX and in the EVEX form.
    w: [bool; 2],
    needs_evex: bool,
}

impl Opcode {
    /// `bytes` are those of the manual, such as `0x66_0f_38_00`: a prefix or 00, the map, and the code.
    pub const fn new(bytes: u32) -> Self {
        let [prefix, _, map, code] = bytes.to_be_bytes();
        let prefix = match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        };
        let map = match map {
            0x38 => 2,
            0x3a => 3,
            _ => 1,
        };
        Self { prefix, map, code, w: [false; 2], needs_evex: false }
    }

    /// With the W bit in the EVEX form, where it mostly selects the wider of two elements. Processors ignore it
    /// in the VEX form, but valgrind refuses it there.
    pub const fn w(self) -> Self {
        Self { w: [false, true], ..self }
    }

    /// With the W bit in both forms.
    pub const fn always_w(self) -> Self {
        Self { w: [true; 2], ..self }
    }

    /// An instruction that only AVX-512 has.
    pub const fn evex(self) -> Self {
        Self { needs_evex: true, ..self }
    }
}

/// A vector instruction with its operands.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    opcode: Opcode,
    /// Of its vectors, and of its operand in memory.
    width: u64,
    memory_width: u64,
    register: Register,
    /// The first source, where there are two.
    source: Register,
    rm: Rm,
    /// A mask register, or 0, and whether the bytes that it leaves out become zero.
    mask: (Register, bool),
    immediate: Option<u8>,
}

impl Instruction {
    pub fn new(opcode: Opcode, width: u64, register: Register, rm: Rm) -> Self {
        Self {
            opcode,
            width,
            memory_width: width,
            register,
            source: 0,
            rm,
            mask: (0, false),
            immediate: None,
        }
    }

    pub fn source(self, source: Register) -> Self {
        Self { source, ..self }
    }

    pub fn touching(self, memory_width: u64) -> Self {
        Self { memory_width, ..self }
    }

    pub fn masked(self, mask: Register, zeroes: bool) -> Self {
        Self { mask: (mask, zeroes), ..self }
    }

    pub fn immediate(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }
}

#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    /// Where each reference to a constant has its four bytes, and what it refers to.
    constant_references: Vec<(usize, usize)>,
    /// Whether the upper part of any vector register has been written.
    pub has_wide_vectors: bool,
}

impl Encoder {
    /// An instruction on general registers, of 64 bits if `is_wide`.
    pub fn integer(&mut self, is_wide: bool, opcode: &[u8], register: Register, rm: Rm) {
        let rex = u8::from(is_wide) << 3 | register >> 3 << 2 | rm.extensions();
        self.bytes.extend((rex != 0).then_some(0x40 | rex));
        self.bytes.extend(opcode);
        self.operands(register, rm, 1);
    }

    /// An instruction that has its register in the low bits of its opcode.
    pub fn short(&mut self, is_wide: bool, opcode: u8, register: Register) {
        let rex = u8::from(is_wide) << 3 | register >> 3;
        self.bytes.extend((rex != 0).then_some(0x40 | rex));
        self.bytes.push(opcode | register & 7);
    }

    pub fn vector(&mut self, instruction: Instruction) {
        let Instruction { opcode, width, register, source, rm, mask: (mask, zeroes), .. } = instruction;
        let (length, extensions) = ((width / 32) as u8, (register >> 3 & 1) << 2 | rm.extensions());
        let highest = register.max(source).max(if let Rm::Register(rm) = rm { rm } else { 0 });
        let is_evex = opcode.needs_evex || width == 64 || mask != 0 || highest >= 16;
        let w = opcode.w[usize::from(is_evex)];
        let tail = u8::from(w) << 7 | (!source & 15) << 3 | opcode.prefix;
        if is_evex {
            let first = !(extensions << 1 | register >> 4) << 4 | opcode.map;
            self.bytes.extend([
                0x62,
                first,
                tail | 4,
                u8::from(zeroes) << 7 | length << 5 | (!source >> 4 & 1) << 3 | mask,
            ]);
        } else if opcode.map == 1 && !w && extensions & 3 == 0 {
            self.bytes.extend([0xc5, !extensions >> 2 << 7 | tail | length << 2]);
        } else {
            self.bytes.extend([0xc4, !extensions << 5 | opcode.map, tail | length << 2]);
        }
        self.bytes.push(opcode.code);
        // EVEX counts a short offset in operands.
        self.operands(register, rm, if is_evex { instruction.memory_width as i32 } else { 1 });
        self.bytes.extend(instruction.immediate);
        self.has_wide_vectors |= width > 16;
    }

    /// The ModRM byte, and what goes with it.
    fn operands(&mut self, register: Register, rm: Rm, offset_unit: i32) {
        let register = (register & 7) << 3;
        match rm {
            Rm::Register(rm) => self.bytes.push(0xc0 | register | rm & 7),
            Rm::Constant(offset) => {
                self.constant_references.push((self.bytes.len() + 1, offset));
                self.bytes.extend([register | 5, 0, 0, 0, 0]);
            }
            Rm::Memory { base, index, offset } => {
                let short = i8::try_from(offset / offset_unit).ok().filter(|_| offset % offset_unit == 0);
                // With no offset, the numbers of rbp and r13 mean something else; those of rsp and r12 always do.
                let mode = if offset == 0 && base & 7 != 5 { 0 } else { short.map_or(0x80, |_| 0x40) };
                match index.or((base & 7 == 4).then_some((4, 1))) {
                    Some((index, scale)) => {
                        self.bytes.extend([
                            mode | register | 4,
                            (scale.ilog2() as u8) << 6 | (index & 7) << 3 | base & 7,
                        ]);
                    }
                    None => self.bytes.push(mode | register | base & 7),
                }
                match mode {
                    0x40 => self.bytes.extend(short.map(|short| short as u8)),
                    0x80 => self.bytes.extend(offset.to_le_bytes()),
                    _ => {}
                }
            }
        }
    }

    /// Makes the four bytes at `at`, which end their instruction, point at `target`.
    pub fn point(&mut self, at: usize, target: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(target.wrapping_sub(at + 4) as u32).to_le_bytes());
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let missing @ 1.. = self.bytes.len().wrapping_neg() % alignment {
            self.bytes.extend(NOPS[missing.min(NOPS.len()) - 1]);
        }
    }

    /// The code, and then `constants` from the next multiple of 64 bytes on.
    pub fn finish(mut self, constants: &[u8]) -> Vec<u8> {
        let start =
            if constants.is_empty() { self.bytes.len() } else { self.bytes.len().next_multiple_of(64) };
        for (at, offset) in std::mem::take(&mut self.constant_references) {
            self.point(at, start + offset);
        }
        self.bytes.resize(start, 0xcc);
        self.bytes.extend(constants);
        self.bytes
    }
}
