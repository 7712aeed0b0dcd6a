"""NVTX ranges, from NVIDIA's C headers and its Python package."""
import json
import subprocess

import pytest

from browser import HOSTILE, browse
from drivers import DEPS, ROOT

MARKED = """
#include "tests/common/programs/app.h"
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>
static struct app app;
static cl_kernel kernel;
static void *launch(void *times) {
    for (long i = 0; i < (long)times; i++)
        CHECK(clEnqueueTask(app.queue, kernel, 0, NULL, NULL));
    return NULL;
}
int main(int argc, char **argv) {
    printf("%d\\n", nvtxRangePushA("whole"));
    for (int i = 0; i < atoi(argv[2]); i++) {
        nvtxRangePushA("before OpenCL");
        nvtxRangePop();
    }
    usleep(300000);
    app = app_open(0);
    kernel = app_kernel(app_build(&app, "kernel void k() {}", NULL), "k");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t step = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    step.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    step.message.registered = nvtxDomainRegisterStringA(domain, "step");
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, &step);
        launch((void *)2);
        nvtxRangePushA(argv[1]);
        launch((void *)1);
        nvtxDomainRangePop(domain);
        launch((void *)4);
        nvtxRangePop();
    }
    nvtxRangeId_t id = nvtxRangeStartW(L"gr\\u00fc\\u00df \\u20ac \\U0001f600");
    pthread_t thread;
    pthread_create(&thread, NULL, launch, (void *)10);
    pthread_join(thread, NULL);
    nvtxRangeEnd(id);
    return clFinish(app.queue);
}
"""

FORKING = """
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static void *mark(void *for_ever) {
    do nvtxRangePushA("loading"), nvtxRangePop(); while (for_ever);
    return NULL;
}
int main(void) {
    pthread_t thread;
    int status = 0;
    mark(NULL);
    pthread_create(&thread, NULL, mark, &thread);
    for (int i = 0; i < 100 && status == 0; i++) {
        if (fork() == 0)
            alarm(60), mark(NULL), _exit(0);
        wait(&status);
    }
    return status != 0;
}
"""


@pytest.fixture
def marked(machine):
    return compiled(machine, MARKED)


def compiled(machine, source):
    headers = next(DEPS.glob("nvtx-c/**/nvtx3/nvToolsExt.h")).parent.parent
    subprocess.run(["gcc", f"-I{ROOT}", f"-I{headers}", "-xc", "-", "-o", "marked", "-lOpenCL", "-ldl"],
                   input=source, text=True, cwd=machine.work, check=True)
    return "./marked"


def rows(report):
    return {(row["domain"], row["name"]): (row["count"], row["launches"]) for row in report["ranges"]}


@pytest.mark.needs("nvtx-c")
def test_the_c_headers(machine, marked):
    printed = machine.clshim("trace", "-o", "trace", "--", marked, HOSTILE, 2)
    assert printed.stdout == machine.alone(marked, HOSTILE, 2).stdout and "solver: step" in printed.stderr
    report = machine.json("report", "trace")
    assert rows(report) == {(None, "whole"): (1, 21), (None, "before OpenCL"): (2, 0),
                            ("solver", "step"): (3, 9), (None, HOSTILE): (3, 15),
                            (None, "grüß € \U0001f600"): (1, 10)}
    assert report["ranges"][0]["total_ns"] > report["duration_ns"] + 0.3e9

    timeline = json.loads(machine.clshim("timeline", "trace", "-o", "-").stdout)["traceEvents"]
    ends = {point["id"]: point["ts"] for point in timeline if point["ph"] == "e"}
    launches = [point["ts"] for point in timeline if point.get("cat") == "launch"]
    assert [(sum(point["ts"] <= time <= ends[point["id"]] for time in launches), point["args"]["launches"])
            for point in timeline if point["ph"] == "b" and point["name"] == "step"] == [(3, 3)] * 3
    names, images = browse(machine, '[texts("#ranges td:first-child"), all("img").length]')
    assert {HOSTILE, "solver: step"} < set(names) and images == 0


@pytest.mark.needs("nvtx-c")
def test_an_open_range_survives_more_early_ones_than_are_kept(machine, marked):
    machine.clshim("trace", "--lossless", "-o", "trace", "--", marked, "inner", 50000)
    found = rows(machine.json("report", "trace"))
    assert found[None, "whole"] == (1, 21) and found[None, "before OpenCL"] == (9999, 0)


@pytest.mark.needs("nvtx-c")
def test_another_tool_is_not_displaced(machine, marked):
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "other.so"], cwd=machine.work, check=True,
                   text=True, input='int puts(const char *);'
                                    'int InitializeInjectionNvtx2(void *table) { return puts("other"); }')
    printed = machine.clshim("trace", "-o", "trace", "--", marked, "inner", 0,
                             NVTX_INJECTION64_PATH=machine.work / "other.so")
    report = machine.json("report", "trace")
    assert printed.stdout.startswith("other\n") and (report["ranges"], report["launches"]) == ([], 31)


SCRIPT = """
import ctypes, nvtx
from ctypes import byref, c_char_p, c_void_p
cl = ctypes.CDLL("libOpenCL.so.1")
def make(function, *arguments):
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))
with nvtx.annotate("set-up"):
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, ctypes.c_uint64(1), 1, byref(device), None)
    context = make(cl.clCreateContext, None, 1, byref(device), None, None)
    queue = make(cl.clCreateCommandQueue, context, device, None)
    program = make(cl.clCreateProgramWithSource, context, 1, byref(c_char_p(b"kernel void k() {}")), None)
    cl.clBuildProgram(program, 0, None, None, None, None)
    kernel = make(cl.clCreateKernel, program, b"k")
@nvtx.annotate(domain="solver")
def step():
    for _ in range(3):
        assert cl.clEnqueueTask(queue, kernel, 0, None, None) == 0
started = nvtx.start_range("all steps")
for _ in range(4):
    step()
nvtx.end_range(started)
cl.clFinish(queue)
"""


@pytest.mark.needs("nvtx")
def test_the_python_package(machine):
    machine.clshim("trace", "-o", "trace", "--", DEPS / "nvtx/bin/python", "-c", SCRIPT)
    assert rows(machine.json("report", "trace")) == {
        (None, "set-up"): (1, 0), ("solver", "step"): (4, 12), (None, "all steps"): (1, 12)}


@pytest.mark.needs("nvtx-c")
def test_a_child_that_is_forked_during_an_early_range_can_make_its_own(machine):
    done = machine.shimmed(compiled(machine, FORKING), NVTX_INJECTION64_PATH=machine.shim)
    assert done.returncode == 0
