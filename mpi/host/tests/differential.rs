//! Compares packjit with a real MPI on the corpus and on random types. `Host::read` or a `Comparison` must find
//! every disagreement, since the layer relies on them. `--nocapture` shows the tally.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;

use packjit::{Datatype, Destination, Source};
use packjit_mpi_host::{Comparison, Error, Handle, Host, signature};
use packjit_testkit::{Case, blaming, corpus, interpreted, random};

/// Room on both sides for a host that strays.
const MARGIN: usize = 1 << 12;

/// Whether the host moves the same bytes with `handle` as packjit does with `datatype`.
fn moves_alike(host: &Host, handle: Handle, datatype: &Datatype, count: usize) -> Result<(), &'static str> {
    let case = Case { datatype: datatype.clone(), count };
    let ((len, base), packer) = (case.buffer(), interpreted(datatype));
    let base = base + MARGIN as isize;
    let memory: Vec<u8> = (0..(len + 2 * MARGIN) as i64).map(corpus::byte_at).collect();
    let (mut ours, mut hosts) = (vec![0u8; case.size()], vec![0; case.size()]);
    if case.size() == 0 {
        return Ok(());
    }
    packer.pack(Source::at(memory.as_slice(), base), count, &mut ours).unwrap();
    // SAFETY: the memory holds the span that packjit has just checked.
    unsafe { host.pack(memory.as_ptr().wrapping_offset(base).cast(), count, handle, &mut hosts) }.unwrap();
    signature::clear_padding(datatype, &mut ours);
    signature::clear_padding(datatype, &mut hosts);
    if ours != hosts {
        return Err("packs other bytes");
    }

    // With zeroes for padding and in memory, it does not matter whether the host copies the padding.
    let mut packed: Vec<u8> = (0..case.size() as i64).map(|at| corpus::byte_at(at) | 1).collect();
    signature::clear_padding(datatype, &mut packed);
    if packed.contains(&0) && !packer.is_disjoint(count) {
        return Ok(());
    }
    let (mut ours, mut hosts) = (vec![0u8; memory.len()], vec![0u8; memory.len()]);
    packer.unpack(&packed, Destination::at(ours.as_mut_slice(), base), count).unwrap();
    // SAFETY: as above.
    unsafe { host.unpack(&packed, hosts.as_mut_ptr().wrapping_offset(base).cast(), count, handle) }.unwrap();
    if ours == hosts { Ok(()) } else { Err("unpacks to other bytes") }
}

fn is_approved(host: &Host, handle: Handle, read: &Datatype, count: usize) -> bool {
    if read.size() * count == 0 {
        return true;
    }
    // SAFETY: the caller read the datatype from the handle, which it keeps valid.
    match unsafe { Comparison::new(read, count).run(host, handle, &interpreted(read)) } {
        Err(Error::Disagrees) => false,
        Err(error) => panic!("{error}"),
        Ok(_) => true,
    }
}

fn classify(host: &Host, Case { datatype, count }: &Case) -> String {
    let live = match host.create_verbatim(datatype) {
        Ok(live) => live,
        Err(Error::NoSuchType(_)) => return "not built: the MPI lacks a predefined type".into(),
        Err(error) => return format!("not built: {}", error.to_string().split(" with code").next().unwrap()),
    };
    // SAFETY: `live` keeps the handle valid.
    let read = match unsafe { host.read(live.handle()) } {
        Ok(read) => read,
        Err(Error::Disagrees) => return "passed through: the size or true bounds are wrong".into(),
        Err(error) => panic!("{error}"),
    };
    if !host.is_open_mpi() && signature::has_empty_member(&read) {
        return "passed through: a struct with an empty member, on which MPICH can crash".into();
    }
    if !is_approved(host, live.handle(), &read, *count) {
        return "passed through: the comparison finds other bytes".into();
    }
    assert_eq!(moves_alike(host, live.handle(), &read, *count), Ok(()), "read back as {read}");
    if read == *datatype {
        return "the same type and bytes".into();
    }
    // `create` must make up for whatever the host does to the bounds.
    let resized = host.create(datatype).unwrap();
    // SAFETY: `resized` keeps the handle valid.
    if unsafe { host.read(resized.handle()) }
        .is_ok_and(|read| is_approved(host, resized.handle(), &read, *count))
    {
        assert_eq!(moves_alike(host, resized.handle(), datatype, *count), Ok(()));
    }
    "the same bytes, given the MPI's own bounds".into()
}

#[test]
#[ignore = "needs an MPI: run .ci/mpi"]
fn every_disagreement_is_found() {
    // SAFETY: this is the only test in the process, and the handles are the host's own.
    let host = unsafe {
        let host =
            Host::start(std::env::var_os("PACKJIT_MPI_LIBRARY").unwrap_or("libmpi.so".into())).unwrap();
        for comm in [host.constants.comm_world, host.constants.comm_self] {
            host.functions.Comm_set_errhandler(comm, host.constants.errors_return).unwrap();
        }
        host
    };
    let mut tally = BTreeMap::<String, (usize, String)>::new();
    let mut count = |case: &Case| {
        let (cases, shortest) = tally.entry(classify(host, case)).or_default();
        *cases += 1;
        let text = case.to_string();
        if shortest.is_empty() || text.len() < shortest.len() {
            *shortest = text;
        }
    };
    for row in corpus::rows() {
        blaming(move || row.text.into(), || count(&row.case));
    }
    random::for_cases(3000, 0..4096, |case, _| count(case));

    println!("{}", host.version);
    for (kind, (cases, shortest)) in &tally {
        println!("{cases:>7}  {kind}\n           such as {shortest}");
    }
    let total: usize = tally.values().map(|row| row.0).sum();
    assert!(tally["the same type and bytes"].0 > total / 2);
    // SAFETY: every type has been freed.
    unsafe { host.functions.Finalize() }.unwrap();
}
