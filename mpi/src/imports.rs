//! The symbols that a loaded object asks the loader for, read from its relocations in memory.
//!
//! Opening the files instead would have thousands of ranks read the same libraries from a shared file system.

use std::ffi::CStr;
use std::slice;

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;

/// An `Elf64_Rela`: its offset, its symbol and kind, and its addend.
type Relocation = [u64; 3];

/// # Safety
/// The loader gave `object`, and it stays loaded during the call.
pub unsafe fn for_each_import(object: &libc::dl_phdr_info, mut visit: impl FnMut(&CStr)) {
    let base = object.dlpi_addr as usize;
    // SAFETY: the loader has followed all the same pointers, to relocate the object.
    unsafe {
        let headers = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let Some(header) = headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC) else { return };
        let dynamic = base.wrapping_add(header.p_vaddr as usize) as *const [usize; 2];
        let dynamic = slice::from_raw_parts(dynamic, header.p_memsz as usize / size_of::<[usize; 2]>());
        let value = |tag| {
            dynamic
                .iter()
                .take_while(|entry| entry[0] != 0)
                .find(|entry| entry[0] == tag)
                .map(|entry| entry[1])
        };
        // glibc has added the base already, unless the section is read-only. musl never does.
        let address =
            |tag| value(tag).map(|address| if address < base { address.wrapping_add(base) } else { address });
        let (Some(symbols), Some(names)) = (address(DT_SYMTAB), address(DT_STRTAB)) else { return };
        for (table, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
            let (Some(table), Some(size @ 1..)) = (address(table), value(size)) else { continue };
            let relocations =
                slice::from_raw_parts(table as *const Relocation, size / size_of::<Relocation>());
            for index in relocations
                .iter()
                .map(|relocation| (relocation[1] >> 32) as usize)
                .filter(|&index| index != 0)
            {
                let symbol = &*(symbols as *const libc::Elf64_Sym).add(index);
                visit(CStr::from_ptr((names + symbol.st_name as usize) as _));
            }
        }
    }
}
