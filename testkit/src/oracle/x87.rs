//! x87 extended precision to and from binary128, by libgcc's conversions for `long double` and
//! `__float128`. Rust has neither type, so the calls are written out.

/// `(__float128) extended`. It quietens a signalling NaN.
pub fn to_binary128(extended: u128) -> u128 {
    cfg_select! {
        all(target_arch = "x86_64", target_env = "gnu") => {
            let mut value = extended;
            // SAFETY: the System V convention: the argument on the stack, the result in xmm0.
            unsafe {
                std::arch::asm!(
                    "push qword ptr [r12 + 8]", "push qword ptr [r12]", "call __extendxftf2@PLT",
                    "add rsp, 16", "movups [r12], xmm0",
                    in("r12") &raw mut value, clobber_abi("C"),
                );
            }
            value
        }
        _ => unimplemented!("no libgcc to convert {extended:#x}"),
    }
}

/// `(long double) quad`, with zeros for padding. It quietens a signalling NaN.
pub fn from_binary128(quad: u128) -> u128 {
    cfg_select! {
        all(target_arch = "x86_64", target_env = "gnu") => {
            let mut value = quad;
            // SAFETY: the System V convention: the argument in xmm0, the result on the x87 stack.
            unsafe {
                std::arch::asm!(
                    "movups xmm0, [r12]", "call __trunctfxf2@PLT", "fstp tbyte ptr [r12]",
                    in("r12") &raw mut value, clobber_abi("C"),
                );
            }
            value & ((1 << 80) - 1)
        }
        _ => unimplemented!("no libgcc to convert {quad:#x}"),
    }
}
