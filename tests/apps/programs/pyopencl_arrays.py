"""Array work with PyOpenCL. Complex and random numbers include headers from its own -I folder."""
import hashlib
import os

import numpy
import pyopencl
import pyopencl.array
import pyopencl.clmath
import pyopencl.clrandom

platform = next(each for each in pyopencl.get_platforms() if os.environ.get("TEST_PLATFORM", "") in each.name)
context = pyopencl.Context(platform.get_devices()[:1])
queue = pyopencl.CommandQueue(context)

host = numpy.linspace(0, 1, 4096, dtype=numpy.float32)
ramp = pyopencl.array.to_device(queue, host)
turned = pyopencl.array.to_device(queue, (host + 1j * host[::-1]).astype(numpy.complex64))
results = {
    "arithmetic": 2 * ramp + ramp * ramp,
    "sine": pyopencl.clmath.sin(ramp),
    "sum": pyopencl.array.sum(ramp),
    "complex": turned * turned,
    "random": pyopencl.clrandom.PhiloxGenerator(context, seed=1).uniform(queue, 4096, numpy.float32),
}
assert numpy.allclose(results["sine"].get(), numpy.sin(host), atol=1e-5)
for name, result in results.items():
    print(name, hashlib.sha256(result.get().tobytes()).hexdigest())
