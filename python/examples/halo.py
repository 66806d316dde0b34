"""Exchanges the z faces of a grid around a ring of ranks: mpiexec -n 2 python halo.py"""

import numpy as np
from mpi4py import MPI

import packjit

world = MPI.COMM_WORLD
below, above = (world.rank - 1) % world.size, (world.rank + 1) % world.size
grid = np.full((64, 64, 66), float(world.rank))

# All four faces have one shape and one set of strides, so they share a packer.
face = packjit.Datatype.from_array(grid[:, :, 0]).commit()
outgoing, incoming = np.empty((2, 64, 64))

for edge, to, ghost, source in [(-2, above, 0, below), (1, below, -1, above)]:
    face.pack_into(grid[:, :, edge], outgoing)
    world.Sendrecv(outgoing, to, recvbuf=incoming, source=source)
    face.unpack(incoming, grid[:, :, ghost])

assert (grid[:, :, 0] == below).all()
assert (grid[:, :, -1] == above).all()
print(f"rank {world.rank} has the faces of ranks {below} and {above}")
