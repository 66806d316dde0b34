//! At each step, sends the particles that have left a domain to its neighbour. Run it with `--features derive`.

use packjit::{Pack, SlicePacker, Unpack};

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
        position: [i as f64 / 1000.0, 0.5, 0.5],
        velocity: [0.01 * (i % 7) as f32, 0.0, 0.0],
        species: (i % 3) as u8,
        neighbours: vec![i + 1],
    };
    let (mut here, mut there): (Vec<_>, Vec<_>) = ((0..1000).map(particle).collect(), Vec::new());
    let has_left = |particle: &Particle| particle.position[0] >= 1.0;

    // One commit serves every step, whichever particles leave.
    let (packer, mut message) = (SlicePacker::<Particle>::new()?, Vec::new());
    for step in 0..5 {
        here.iter_mut().for_each(|particle| particle.position[0] += f64::from(particle.velocity[0]));
        let leavers: Vec<usize> = (0..here.len()).filter(|&i| has_left(&here[i])).collect();

        message.clear();
        packer.pack_indexed_append(&here, &leavers, &mut message)?;
        here.retain(|particle| !has_left(particle));

        let arrivals = packer.unpack_append(&message, &mut there)?;
        println!("step {step}: {arrivals} particles moved in {} bytes", message.len());
    }
    assert!(here.len() + there.len() == 1000 && there.iter().all(has_left));
    Ok(())
}
