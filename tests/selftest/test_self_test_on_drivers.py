"""The self-test finds no difference on real drivers, and its warm runs do use the cache and the pool."""
from machine import on
from selftesting import SCENARIOS, results


@on("pocl", "intel", "rusticl", "nvidia")
def test_every_scenario_is_the_same(machine, driver):
    # The CUDA toolkit's loader lists every driver.
    chosen = ["--device", "nvidia"] * (driver == "nvidia")
    found = results(machine.use(driver), *chosen, CUDA_CACHE_DISABLE=None)
    assert {name: found[name]["verdict"] for name in found} == dict.fromkeys(SCENARIOS, "same"), found
    # PoCL cannot give the binary of a kernel whose name is too long for a file.
    without_hits = {"failure", "long-name"} if driver == "pocl" else {"failure"}
    assert {name for name in found if not found[name]["warm"]["hits"]} <= without_hits, found
    assert not [reason for name in found for reason in found[name]["warm"]["reasons"] if "worker" in reason]
    early = {name: found[name]["early"]["hits"] for name in found if found[name]["early"]}
    assert all(early.values()) and (bool(early) == (driver == "pocl") or driver == "nvidia"), found
    assert found["recycling"]["warm"]["kernels_recycled"] == 2
    assert (found["buffers"]["warm"]["buffers_recycled"] > 0) == (driver in ("intel", "nvidia"))
    for folder in (machine.home, machine.work, machine.driver_caches):
        assert not list(folder.iterdir())
