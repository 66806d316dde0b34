//! A 3-D stencil on a periodic grid, whose ghost cells are filled by a halo exchange.
//!
//! The grid is its own neighbour here. With several processes, each message would be sent between the
//! pack and the unpack.

use packjit::{Datatype, Order, Packer};

/// Cells along an edge, and the same with a ghost at each end.
const N: usize = 32;
const EDGE: usize = N + 2;

/// The layer of cells at `index` along `axis`.
fn face(axis: usize, index: usize) -> packjit::Result<Packer> {
    let (mut subsizes, mut starts) = ([N as i64; 3], [1; 3]);
    (subsizes[axis], starts[axis]) = (1, index as i64);
    Datatype::subarray(&[EDGE as i64; 3], &subsizes, &starts, Order::C, &Datatype::DOUBLE)?.commit()
}

fn main() -> packjit::Result<()> {
    let mut routes = Vec::new();
    for axis in 0..3 {
        routes.push((face(axis, 1)?, face(axis, N + 1)?));
        routes.push((face(axis, N)?, face(axis, 0)?));
    }

    // All the heat starts in a corner, so half of what leaves it crosses the boundary.
    let mut grid = vec![[[0.0; EDGE]; EDGE]; EDGE];
    grid[1][1][1] = 1.0;
    let (mut next, mut message) = (grid.clone(), [0.0; N * N]);
    for _ in 0..10 {
        for (surface, ghosts) in &routes {
            surface.pack(&grid, 1, &mut message)?;
            ghosts.unpack(&message, &mut grid, 1)?;
        }
        for (i, j, k) in interior() {
            let neighbours = grid[i - 1][j][k] + grid[i + 1][j][k] + grid[i][j - 1][k] + grid[i][j + 1][k];
            next[i][j][k] = (2.0 * grid[i][j][k] + neighbours + grid[i][j][k - 1] + grid[i][j][k + 1]) / 8.0;
        }
        std::mem::swap(&mut grid, &mut next);
    }

    let heat: f64 = interior().map(|(i, j, k)| grid[i][j][k]).sum();
    assert_eq!(heat, 1.0, "no heat is lost at the boundary");
    assert_eq!(grid[N][N][N], grid[2][2][2], "it spreads alike in both directions");
    println!("the heat after 10 steps is {heat}; the halo is {}", routes[0].0.engine());
    Ok(())
}

fn interior() -> impl Iterator<Item = (usize, usize, usize)> {
    (0..N * N * N).map(|cell| (1 + cell / (N * N), 1 + cell / N % N, 1 + cell % N))
}
