"""Importing this before the first OpenCL call switches clshim on for this process and its children."""
from __future__ import annotations

import ctypes
import os
import warnings
from pathlib import Path

__all__ = ["stats"]

_SHIM = "libclshim.so"
# The query of clGetLayerInfo that gives this process's counters: see interpose/doors/layer.c.
_COUNTERS = 0x636C7368


def _loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    except OSError:
        return None


def _opencl_libraries() -> set[Path]:
    """The loaders and the drivers in this process."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    code = {fields[5]: [int(end, 16) for end in fields[0].split("-")]
            for fields in (line.split(maxsplit=5) for line in lines) if len(fields) == 6 and "x" in fields[1]}
    found = set()
    for path, (start, end) in code.items():
        # A library also gives the functions of those that it links, so the address decides.
        function = getattr(_loaded(path), "clGetExtensionFunctionAddress", None) if ".so" in path else None
        if function and start <= (ctypes.cast(function, ctypes.c_void_p).value or 0) < end:
            found.add(Path(path))
    return found


def _why_too_late() -> str | None:
    for library in sorted(_opencl_libraries(), key=lambda path: path.name.startswith("libOpenCL")):
        # A loader opens the drivers, and reads its list of layers, at the first call.
        if not library.name.startswith("libOpenCL"):
            return f"OpenCL is in use already ({library.name} is loaded)"
        if b"OPENCL_LAYERS" not in library.read_bytes():
            return f"{library}, a loader without layers, is loaded already"
    return None


def _find_shim() -> Path:
    """pip puts it into the lib folder of the environment that holds this module."""
    for folder in Path(__file__).resolve().parents:
        if (folder / "lib" / _SHIM).is_file():
            return folder / "lib" / _SHIM
    raise ImportError(f"clshim: no lib/{_SHIM} in any folder above {__file__}; install the wheel again")


def _switch_on() -> ctypes.CDLL | str:
    """The shim, or why it is off."""
    present = _loaded(_SHIM)
    if present:
        return present
    late = _why_too_late()
    if late:
        return (f"it was imported too late: {late}. Put `import clshim` first, and in a notebook restart "
                "the kernel")
    shim = _find_shim()
    if ":" in str(shim):
        return f"OPENCL_LAYERS cannot name {shim}, for its colon. Move the environment"
    others = [layer for layer in os.environ.get("OPENCL_LAYERS", "").split(":")
              if layer and not Path(layer).name.startswith(_SHIM)]
    os.environ["OPENCL_LAYERS"] = ":".join([*others, str(shim)])
    # Its symbols serve the modules that are imported later, even if their loader has no layers.
    return ctypes.CDLL(str(shim), mode=os.RTLD_GLOBAL)


_shim = _switch_on()
if isinstance(_shim, str):
    warnings.warn(f"clshim is off: {_shim}.", RuntimeWarning, stacklevel=2)


def stats() -> dict[str, int]:
    """What clshim has done in this process, under the names that `clshim stats --json` uses.

    Raises RuntimeError if clshim is off because it was imported too late.
    """
    if isinstance(_shim, str):
        raise RuntimeError(f"clshim is off: {_shim}.")
    text = ctypes.create_string_buffer(4096)
    if _shim.clGetLayerInfo(_COUNTERS, ctypes.c_size_t(len(text)), text, None) != 0:
        raise RuntimeError("an older clshim is loaded in this process, and has no counters to give")
    return {name: int(count) for name, count in map(str.split, text.value.decode().splitlines())}
