//! Questions about a type's signature: its sequence of basic elements, wherever they lie.
//!
//! These visit a shared child each time that it is used, as the hosts do.

use packjit::{Contents, Datatype, Float, Predefined, Scalar};
use packjit_jit::guest::memory;

use crate::Result;

/// The bytes of an x87 `long double` that hold its value.
const X87_VALUE_LEN: usize = 10;

/// A type with the same signature whose elements lie end to end, as they do once packed.
///
/// # Errors
/// If the result would be nested too deeply.
pub fn dense(datatype: &Datatype) -> Result<Datatype> {
    let (mut lengths, mut offsets, mut children, mut end) = (vec![], vec![], vec![], 0);
    for (member, count) in datatype.members() {
        let (mut count, mut child) = (count as i64, dense(&member)?);
        while let Contents::Contiguous { count: inner, child: repeated } = child.contents() {
            (count, child) = (count * inner, repeated.clone());
        }
        match lengths.last_mut().filter(|_| children.last() == Some(&child)) {
            Some(length) => *length += count,
            None => {
                memory::push(&mut lengths, count);
                memory::push(&mut offsets, end);
                memory::push(&mut children, child.clone());
            }
        }
        end += count * child.size() as i64;
    }
    Ok(match children.as_slice() {
        [] => datatype.clone(),
        [child] => Datatype::contiguous(lengths[0], child)?,
        _ => Datatype::resized(0, end, &Datatype::structure(&lengths, &offsets, &children)?)?,
    })
}

/// Whether any element is an x87 `long double`, six of whose bytes are padding.
pub fn has_padding(datatype: &Datatype) -> bool {
    if datatype.members().next().is_none() {
        let scalar = datatype.element_type().and_then(Predefined::scalar);
        return matches!(scalar, Some(Scalar::Real(Float::X87) | Scalar::Complex(Float::X87)));
    }
    datatype.members().any(|(member, _)| has_padding(&member))
}

/// Whether any member of a struct, at any depth, is a derived type without data. MPICH can divide by the size
/// of such a member when it packs.
pub fn has_empty_member(datatype: &Datatype) -> bool {
    let is_empty = |member: &Datatype| member.size() == 0 && member.constructor().is_some();
    datatype.size() > 0 && datatype.children().iter().any(|child| is_empty(child) || has_empty_member(child))
}

/// Whether any struct has several kinds of member that make one block, which does not start at its origin.
/// MPICH 5 miscounts the blocks of such a struct, and reads uninitialised memory to receive a long contiguous
/// message into it.
pub fn has_offset_block(datatype: &Datatype) -> bool {
    let is_one =
        datatype.children().len() > 1 && datatype.element_type().is_none() && datatype.block_count() == 1;
    is_one && datatype.true_lb() != 0 || datatype.children().iter().any(has_offset_block)
}

/// Zeroes the padding of each x87 `long double` in whole packed elements. The MPIs copy those bytes in some
/// layouts and skip them in others, so comparisons must leave them out.
pub fn clear_padding(datatype: &Datatype, packed: &mut [u8]) {
    if datatype.members().next().is_none() {
        if has_padding(datatype) {
            packed.chunks_exact_mut(Float::X87.size()).for_each(|number| number[X87_VALUE_LEN..].fill(0));
        }
        return;
    }
    for mut element in packed.chunks_exact_mut(datatype.size()) {
        for (member, count) in datatype.members() {
            let (run, later) = element.split_at_mut(count * member.size());
            clear_padding(&member, run);
            element = later;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: &str = "vector(2, 1, 3, struct([1, 0, 2], [0, 4, 8], [short, int, double_int]))";

    #[test]
    fn a_dense_type_has_no_gaps() {
        let records: Datatype = RECORDS.parse().unwrap();
        let dense = dense(&records).unwrap();
        assert_eq!((dense.size(), dense.extent(), dense.true_extent()), (52, 52, 52));
        assert_eq!(dense.element_count(), records.element_count());
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn only_the_padding_is_cleared() {
        let mut packed = [1; 42];
        clear_padding(&"struct([1, 1], [0, 16], [char, long_double_int])".parse().unwrap(), &mut packed);
        let cleared: Vec<_> = (0..42).filter(|&index| packed[index] == 0).collect();
        assert_eq!(cleared, (11..17).chain(32..38).collect::<Vec<_>>());
    }
}
