//! The code of a plan as text.

use std::fmt::Write;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::UserFuncName;
use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter};

use super::cranelift::with_ir;
use crate::cpu::Cpu;
use crate::guest::holding_off_fork;
use crate::lower::clif::Patch;
use crate::lower::x86::{self, Leaf};
use crate::plan::Plan;

/// A stage on the way from a type to its code.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Stage {
    /// The normalised loop description.
    Loops,
    /// The loops and blocks that were chosen, and the candidates that lost.
    Plan,
    /// Cranelift IR.
    Clif,
    /// Machine code, as assembly.
    Asm,
}

/// The IR of every function or, with `assemble`, its machine code.
pub(crate) fn listing(plan: &Plan, cpu: Cpu, assemble: bool) -> String {
    let mut text = String::new();
    for (number, function) in plan.functions.iter().enumerate() {
        let _ = writeln!(text, "; u0:{number} is {}(destination, source, count, first)", plan.name(number));
        if function.is_leaf && assemble {
            // The disassembler builds its tables under a lock.
            text += &holding_off_fork(|| disassemble(&x86::encode(function, cpu)));
            continue;
        } else if function.is_leaf {
            text += "; It is a leaf: these loops are encoded directly, not by Cranelift. The stage `asm` shows all of it.\n";
        }
        with_ir(function, cpu, |context, isa, patches| {
            for (name, patch) in patches.iter().enumerate() {
                let _ = match patch {
                    Patch::Function(callee) => {
                        writeln!(text, "; userextname{name} is {}", plan.name(*callee))
                    }
                    Patch::Symbol(symbol) => {
                        writeln!(text, "; userextname{name} is the address of {}", symbol.name)
                    }
                    Patch::Number(number) => writeln!(text, "; userextname{name} is {number}"),
                };
            }
            context.func.name = UserFuncName::user(0, number as u32);
            context.set_disasm(assemble);
            let body = match assemble {
                false => context.func.to_string(),
                true => match context.compile(isa, &mut ControlPlane::default()) {
                    Ok(code) => code.vcode.clone().unwrap_or_default(),
                    Err(error) => format!("; {}", error.inner),
                },
            };
            let _ = writeln!(text, "{body}");
        });
    }
    text
}

/// Decodes the bytes themselves, so that the text owes nothing to our own encoder.
fn disassemble(leaf: &Leaf) -> String {
    let (mut text, mut formatter) = (String::new(), GasFormatter::new());
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_branch_leading_zeros(false);
    for instruction in Decoder::new(64, &leaf.bytes[..leaf.instructions], DecoderOptions::NONE) {
        if instruction.ip() as usize == leaf.entry {
            text += "entry:\n";
        }
        let _ = write!(text, "{:6X}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text + "\n"
}
