"""What the product's C files include, and the rules for it. Each check returns its complaints."""
import graphlib
import os
import re
from pathlib import PurePath

TOPS = ("interpose", "trace", "tools")
# A folder may include from the rows below its own. Folders in one row may include from each other, one way.
# A folder that is not listed has the row of the nearest one above it that is.
ROWS = [
    ["tools/commands"],
    ["tools"],
    ["tools/common"],
    ["interpose/doors"],
    ["interpose/queue", "interpose/memory", "interpose/kernel"],
    ["interpose/program"],
    ["interpose/backends"],
    ["interpose/recipe"],
    ["interpose/scan"],
    ["interpose/jobs"],
    ["interpose/store", "interpose/driver", "trace"],
    ["interpose/base"],
]
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.M)


def read(root):
    """{file: what it includes}. The project's files are paths from the root, and others are <name>."""
    files = {path.relative_to(root).as_posix(): path for top in TOPS for path in (root / top).rglob("*")
             if path.suffix in (".c", ".h", ".S", ".def")}

    def find(name, includer):
        folders = folder_of(includer), ".", "interpose"
        places = (os.path.normpath(PurePath(folder, name)) for folder in folders)
        return next((place for place in places if place in files), f"<{name}>")

    return {file: {find(name, file) for name in INCLUDE.findall(path.read_text())}
            for file, path in sorted(files.items())}


def folder_of(file):
    return os.path.dirname(file)


def module_of(file):
    """A .c file and its .h are one module."""
    return os.path.splitext(file)[0]


def edges(includes):
    return [(file, other) for file in includes for other in sorted(includes[file]) if other in includes]


def circles(includes, part_of):
    """Circles among modules or folders, each as `a -> b -> a`."""
    graph, found = {}, []
    for file, other in edges(includes):
        if part_of(file) != part_of(other):
            graph.setdefault(part_of(file), []).append(part_of(other))
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append(" -> ".join(circle))
            graph[circle[0]] = [part for part in graph[circle[0]] if part != circle[1]]


def row_of(file):
    for folder in PurePath(file).parents:
        for number, row in enumerate(ROWS):
            if str(folder) in row:
                return number
    raise AssertionError(f"{folder_of(file)} is not in ROWS, in {__file__}")


def upward(includes):
    return [f"{file} includes {other}" for file, other in edges(includes) if row_of(other) < row_of(file)]


def opencl_in(includes, folder):
    """OpenCL's headers that a folder's files include, directly or through others."""
    reached = [file for file in includes if file.startswith(f"{folder}/")]
    assert reached, f"{folder} has no files"
    for file in reached:
        reached += [other for other in sorted(includes[file]) if other in includes and other not in reached]
    return [f"{file} includes {other}" for file in reached for other in sorted(includes[file])
            if other.startswith(("<CL/", "<OpenCL/"))]
