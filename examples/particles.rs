//! Sends the particles that have left a domain to its neighbour. Run it with `--features derive`.

use packjit::{Datatype, Pack, SlicePacker, Unpack};

#[derive(Pack, Unpack, Clone, Debug, Default, PartialEq)]
struct Particle {
    position: [f64; 3],
    velocity: [f32; 3],
    species: u8,
    /// Each domain works these out for itself.
    #[packjit(skip)]
    neighbours: Vec<usize>,
}

fn main() -> packjit::Result<()> {
    let particle = |i: usize| Particle {
        position: [1.1 * (i as f64).sin(), 0.5, 0.5],
        velocity: [i as f32; 3],
        species: (i % 3) as u8,
        neighbours: vec![i + 1],
    };
    let particles: Vec<_> = (0..1000).map(particle).collect();
    let leavers: Vec<i64> = (0..1000).filter(|&i| particles[i as usize].position[0] > 1.0).collect();

    let sender = SlicePacker::<Particle>::selecting(|one| Datatype::indexed_block(1, &leavers, one))?;
    let mut message = Vec::new();
    sender.pack_append(&particles, &mut message)?;

    let receiver = SlicePacker::<Particle>::new()?;
    let mut arrivals = vec![Particle::default(); message.len() / Particle::datatype()?.size()];
    receiver.unpack(&message, &mut arrivals)?;

    let expected = leavers.iter().map(|&i| Particle { neighbours: Vec::new(), ..particle(i as usize) });
    assert_eq!(arrivals, expected.collect::<Vec<_>>());
    println!("{} particles moved in {} bytes", arrivals.len(), message.len());
    Ok(())
}
