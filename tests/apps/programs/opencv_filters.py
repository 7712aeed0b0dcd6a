"""An image pipeline on OpenCV's UMat, which opens the loader with dlopen."""
from pathlib import Path

import hashlib

import cv2
import numpy

# Without this folder OpenCV keeps its own cache in /var/tmp, where runs with different homes would share it.
(Path.home() / ".cache").mkdir(exist_ok=True)

assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
image = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=numpy.uint8))
for _ in range(50):
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    blurred = cv2.GaussianBlur(grey, (5, 5), 1.2)
    small = cv2.resize(blurred, (200, 150))
    edges = cv2.absdiff(cv2.dilate(small, numpy.ones((3, 3), numpy.uint8)), small)
    mask = cv2.threshold(edges, 20, 255, cv2.THRESH_BINARY)[1]
for name, result in {"blurred": blurred, "edges": edges, "mask": mask}.items():
    print(name, hashlib.sha256(result.get().tobytes()).hexdigest())
