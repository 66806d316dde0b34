//! Checks a call against the interpreter on the description as it was written.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::Failure;
use super::execute::Call;
use crate::description::{Element, Layout, Number};
use crate::guest::memory;
use crate::operation::Operation;

/// Memory that a call writes.
struct Region {
    address: usize,
    length: usize,
    /// The size of the floats that arithmetic leaves here. Which NaN it gives is not specified.
    float_size: Option<usize>,
}

/// Runs `reference` and then `subject` from the same state, and compares what they write.
///
/// # Safety
/// As for [`Call::range`] on `reference`, which is placed at `call.user`.
pub(super) unsafe fn compare(
    call: Call,
    reference: &Layout,
    bytes: Range<u64>,
    subject: impl FnOnce(),
) -> Result<(), Failure> {
    let Some(root) = &reference.node else { return Ok(()) };
    // All memory is found before anything is written.
    let (regions, [mut before, mut expected, mut actual]) = memory::catching(|| {
        let regions = written_by(call, reference, bytes.clone());
        let length = regions.iter().map(|region| region.length).sum();
        (regions, [length; 3].map(memory::with_capacity))
    })?;
    // SAFETY: the regions are what the call writes, so the caller vouches for them. Both engines
    // fill all of them, so the copies that are compared hold no uninitialised byte.
    unsafe {
        save(&regions, &mut before);
        Call { code: None, ..call }.range(root, bytes);
        save(&regions, &mut expected);
        restore(&regions, &before);
        subject();
        save(&regions, &mut actual);
        let outcome = first_difference(&regions, expected.assume_init_ref(), actual.assume_init_ref());
        outcome.inspect_err(|_| restore(&regions, &before))
    }
}

fn written_by(call: Call, reference: &Layout, bytes: Range<u64>) -> Vec<Region> {
    if call.operation == Operation::Pack {
        return vec![Region {
            address: call.packed,
            length: (bytes.end - bytes.start) as usize,
            float_size: None,
        }];
    }
    let mut regions = Vec::new();
    let mut add = |offset: i64, length: u64, float_size| {
        let address = call.user.wrapping_add(offset.wrapping_sub(reference.offset) as usize);
        memory::push(&mut regions, Region { address, length: length as usize, float_size });
    };
    for run in reference.runs(bytes) {
        match run.element {
            Element::Located { value, index } => {
                for pair in (run.offset..run.end()).step_by(run.element.size() as usize) {
                    add(pair, value.size(), None);
                    add(pair + value.offset_of(index) as i64, index.size(), None);
                }
            }
            Element::Number(Number::Float(size) | Number::Complex(size)) => {
                add(run.offset, run.packed_size(), Some(size.into()));
            }
            _ => add(run.offset, run.count * run.element.size(), None),
        }
    }
    regions
}

unsafe fn save(regions: &[Region], saved: &mut Vec<MaybeUninit<u8>>) {
    for region in regions {
        // SAFETY: passed on from the caller.
        saved.extend(unsafe {
            std::slice::from_raw_parts(
                ptr::with_exposed_provenance::<MaybeUninit<u8>>(region.address),
                region.length,
            )
        });
    }
}

unsafe fn restore(regions: &[Region], mut saved: &[MaybeUninit<u8>]) {
    for region in regions {
        // SAFETY: passed on from the caller; `saved` holds these regions in this order.
        unsafe {
            saved
                .as_ptr()
                .copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(region.address), region.length)
        };
        saved = &saved[region.length..];
    }
}

fn first_difference(regions: &[Region], expected: &[u8], actual: &[u8]) -> Result<(), Failure> {
    let is_nan = |bytes: &[u8]| match *bytes {
        [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).is_nan(),
        _ => bytes.try_into().is_ok_and(|bytes| f64::from_ne_bytes(bytes).is_nan()),
    };
    if expected == actual {
        return Ok(());
    }
    let mut start = 0;
    for region in regions {
        let step = region.float_size.unwrap_or(1);
        for byte in (start..start + region.length).step_by(step) {
            let (expected, actual) = (&expected[byte..byte + step], &actual[byte..byte + step]);
            if expected != actual && !(is_nan(expected) && is_nan(actual)) {
                return Err(Failure::Mismatch { byte });
            }
        }
        start += region.length;
    }
    Ok(())
}
