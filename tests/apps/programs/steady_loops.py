"""Loops that make new buffers in each round. Usage: steady_loops.py CASE [own-pool]

Prints the median time of a round once the loop is steady, the peak of resident memory, and a checksum."""
import itertools
import json
import os
import resource
import statistics
import sys
import time
import zlib

import numpy

FLOATS = 1_000_000
SECONDS = 0.4
ROUNDS_PER_SAMPLE = 5
PLATFORM = os.environ.get("TEST_PLATFORM", "")
# On Intel's runtime a queue does not keep its context usable.
CONTEXTS = []


def arrays(*hosts):
    import pyopencl
    import pyopencl.array
    import pyopencl.tools
    platform = next(each for each in pyopencl.get_platforms() if PLATFORM in each.name)
    CONTEXTS.append(pyopencl.Context(platform.get_devices()[:1]))
    queue = pyopencl.CommandQueue(CONTEXTS[-1])
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue)) if sys.argv[2:] else None
    return queue, *(pyopencl.array.to_device(queue, host, allocator=pool) for host in hosts)


def noise(seed, shape=FLOATS):
    return numpy.random.default_rng(seed).random(shape, dtype=numpy.float32)


def arithmetic():
    queue, a, b = arrays(noise(1), noise(2))
    return lambda: (2 * a + b * b - a * b) / 3, queue.finish, lambda result: result.get()


def solver():
    """Five steps of conjugate gradients, on a diagonal matrix."""
    import pyopencl.array
    queue, matrix, target = arrays(1 + noise(1), noise(2))

    def dot(left, right):
        return float(pyopencl.array.dot(left, right).get())

    def solve():
        x, residual, direction = 0 * target, target, target
        error = dot(residual, residual)
        for _ in range(5):
            image = matrix * direction
            step = error / dot(direction, image)
            x = x + step * direction
            residual = residual - step * image
            error, before = dot(residual, residual), error
            direction = residual + error / before * direction
        return x

    return solve, queue.finish, lambda result: result.get()


def new_sizes():
    queue, a = arrays(noise(1, 2 * FLOATS))
    sizes = itertools.count(FLOATS)
    return lambda: 2 * a[:next(sizes)], queue.finish, lambda result: result.get()[:FLOATS]


def hardly_used():
    """Room for the largest answer, of which a small one fills a thousandth."""
    import pyopencl
    queue, a = arrays(noise(1, FLOATS // 64))

    def answer():
        room = pyopencl.array.empty(queue, 16 * FLOATS, a.dtype)
        pyopencl.enqueue_copy(queue, room.data, a.data, byte_count=a.nbytes)
        return room[:a.size].get()

    return answer, queue.finish, lambda result: result


def opencv():
    import cv2
    assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
    image = cv2.UMat((255 * noise(1, (1080, 1920, 3))).astype(numpy.uint8))

    def edges():
        grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (5, 5), 1.2)
        small = cv2.resize(grey, (1200, 675))
        outline = cv2.absdiff(cv2.dilate(small, numpy.ones((3, 3), numpy.uint8)), small)
        return cv2.threshold(outline, 5, 255, cv2.THRESH_BINARY)[1]

    return edges, cv2.ocl.finish, lambda result: result.get()


def clesperanto():
    import pyclesperanto as cle
    cle.select_device(PLATFORM)
    image, dot = cle.push(noise(1, (1024, 1024))), cle.push(noise(2, (1, 1)))

    def spots():
        blurred = cle.gaussian_blur(image, sigma_x=2, sigma_y=2)
        return cle.absolute(cle.subtract_images(blurred, cle.mean_filter(blurred, radius_x=1, radius_y=1)))

    return spots, lambda: cle.pull(dot), cle.pull


def main():
    cases = {case.__name__: case for case in (arithmetic, solver, new_sizes, hardly_used, opencv,
                                              clesperanto)}
    one_round, finish, fetch = cases[sys.argv[1]]()

    def sample():
        began = time.perf_counter()
        for _ in range(ROUNDS_PER_SAMPLE):
            one_round()
        finish()
        return (time.perf_counter() - began) / ROUNDS_PER_SAMPLE

    sample()
    samples = []
    while len(samples) < 3 or sum(samples) * ROUNDS_PER_SAMPLE < SECONDS:
        samples.append(sample())
    checksum = zlib.crc32(fetch(one_round()).tobytes())
    print(json.dumps({"round_us": statistics.median(samples) * 1e6, "checksum": checksum,
                      "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))


main()
