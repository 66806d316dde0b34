//! Questions about a type's signature: its sequence of basic elements, wherever they lie.
//!
//! These visit a shared child each time that it is used, as the hosts do.

use packjit::{Contents, Datatype, Float, Predefined, Scalar};

use crate::Result;

/// The bytes of an x87 `long double` that hold its value.
const X87_VALUE_LEN: usize = 10;

/// The members that hold data, each with how often it repeats. A basic type has none.
fn members(datatype: &Datatype) -> Vec<(usize, Datatype)> {
    let mut members = match (datatype.contents(), datatype.element_type()) {
        (Contents::Predefined(pair), _) => {
            pair.members().iter().flatten().map(|&(_, member)| (1, member.into())).collect()
        }
        (_, Some(element)) => vec![(datatype.size() / element.size().max(1), element.into())],
        (Contents::Struct { lengths, children, .. }, _) => {
            lengths.iter().map(|&length| length as usize).zip(children.iter().cloned()).collect()
        }
        _ => datatype
            .children()
            .iter()
            .map(|child| (datatype.size() / child.size().max(1), child.clone()))
            .collect(),
    };
    members.retain(|(count, member): &(usize, Datatype)| count * member.size() > 0);
    members
}

/// A type with the same signature whose elements lie end to end, as they do once packed.
///
/// # Errors
/// If the result would be nested too deeply.
pub fn dense(datatype: &Datatype) -> Result<Datatype> {
    let (mut lengths, mut offsets, mut children, mut end) = (vec![], vec![], vec![], 0);
    for (count, member) in members(datatype) {
        lengths.push(count as i64);
        offsets.push(end);
        children.push(dense(&member)?);
        end += (count * member.size()) as i64;
    }
    Ok(match children.as_slice() {
        [] => datatype.clone(),
        [child] => Datatype::contiguous(lengths[0], child)?,
        _ => Datatype::resized(0, end, &Datatype::structure(&lengths, &offsets, &children)?)?,
    })
}

/// Whether a packed stream that is cut after `len` bytes ends inside a basic element.
pub fn splits_element(datatype: &Datatype, len: usize) -> bool {
    let mut rest = len.checked_rem(datatype.size()).unwrap_or(0);
    if rest == 0 {
        return false;
    }
    for (count, member) in members(datatype) {
        match rest.checked_sub(count * member.size()) {
            Some(later) => rest = later,
            None => return splits_element(&member, rest),
        }
    }
    true
}

/// Zeroes the padding of each x87 `long double` in whole packed elements. The MPIs copy those bytes in some
/// layouts and skip them in others, so comparisons must leave them out.
pub fn clear_padding(datatype: &Datatype, packed: &mut [u8]) {
    let members = members(datatype);
    if members.is_empty() {
        let scalar = datatype.element_type().and_then(Predefined::scalar);
        if let Some(Scalar::Real(Float::X87) | Scalar::Complex(Float::X87)) = scalar {
            packed.chunks_exact_mut(Float::X87.size()).for_each(|number| number[X87_VALUE_LEN..].fill(0));
        }
        return;
    }
    for mut element in packed.chunks_exact_mut(datatype.size()) {
        for (count, member) in &members {
            let (run, later) = element.split_at_mut(count * member.size());
            clear_padding(member, run);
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
    fn elements_end_where_the_signature_says() {
        let records = RECORDS.parse().unwrap();
        let ends: Vec<_> = (0..=54).filter(|&len| !splits_element(&records, len)).collect();
        assert_eq!(ends, [0, 2, 10, 14, 22, 26, 28, 36, 40, 48, 52, 54]);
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
