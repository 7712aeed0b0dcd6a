"""Real programs, as {name: (argv, variables)}. Their own caches are on, so give each run a new home.

Each prints the same output on every run, except clpeak, which prints what it measures."""
from drivers import BUILD, DEPS, ROOT

PROGRAMS = ROOT / "tests/apps/programs"
FILTERS = "format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,sobel_opencl,transpose_opencl,hwdownload"

APPLICATIONS = {
    "clblast": ([f"{BUILD}/tests/clblast"], {}),
    "viennacl": ([f"{BUILD}/tests/viennacl"], {}),
    "ffmpeg": (["ffmpeg", "-nostdin", "-v", "error", "-init_hw_device", "opencl=device:0.0",
                "-filter_hw_device", "device", "-f", "lavfi", "-i", "testsrc=size=320x240:rate=10:duration=1",
                "-vf", f"{FILTERS},format=yuv420p", "-f", "framemd5", "-"], {}),
    "clpeak": (["clpeak", "--kernel-latency"], {}),
    "pyopencl": (["/usr/bin/python3", f"{PROGRAMS}/pyopencl_arrays.py"], {}),
    "opencv": (["/usr/bin/python3", f"{PROGRAMS}/opencv_filters.py"], {"OPENCV_OPENCL_DEVICE": ":CPU:"}),
    "openmm": ([f"{DEPS}/openmm/bin/python", f"{PROGRAMS}/openmm_dynamics.py"], {}),
}
