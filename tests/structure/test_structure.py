"""Folders depend one way, and files form no circle."""
import pytest

import includes
from drivers import ROOT
from includes import circles, folder_of, module_of, opencl_in, upward


@pytest.fixture(scope="module")
def product():
    found = includes.read(ROOT)
    assert "interpose/base/log.h" in found["interpose/base/log.c"]
    return found


def test_folders_depend_one_way(product):
    assert upward(product) == []
    assert circles(product, folder_of) == []


def test_files_form_no_circle(product):
    found = circles(product, module_of)
    assert not found, "\n".join(found)


def test_the_header_scan_knows_no_opencl(product):
    assert opencl_in(product, "interpose/scan") == []


def planted(root, files):
    for name, included in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"# include {other}\n" for other in included.split()))
    return includes.read(root)


def test_a_planted_circle_is_found_though_no_header_is_part_of_it(tmp_path):
    files = {"trace/a.c": '"trace/a.h" "trace/b.h"', "trace/b.c": '"c.h"', "trace/c.c": '"trace/c.h"',
             "trace/a.h": "", "trace/b.h": "", "trace/c.h": ""}
    assert circles(planted(tmp_path, files), module_of) == []
    circle, = circles(planted(tmp_path, {"trace/c.c": '"../trace/a.h"'}), module_of)
    assert "trace/a -> trace/b" in circle and circle.count("->") == 3


def test_a_planted_circle_of_folders_in_one_row_is_found(tmp_path):
    tree = planted(tmp_path, {"interpose/store/a.h": '"driver/b.h"', "interpose/store/d.h": "",
                              "interpose/driver/c.h": '"store/d.h"', "interpose/driver/b.h": ""})
    assert (upward(tree), circles(tree, module_of), len(circles(tree, folder_of))) == ([], [], 1)


def test_a_planted_include_from_a_higher_folder_is_found(tmp_path):
    tree = planted(tmp_path, {"interpose/recipe/a.c": "<program/b.h>", "interpose/program/b.h": ""})
    assert upward(tree) == ["interpose/recipe/a.c includes interpose/program/b.h"]


def test_opencl_planted_behind_another_header_is_found(tmp_path):
    tree = planted(tmp_path, {"interpose/scan/a.c": '"base/b.h"', "interpose/base/b.h": "<CL/cl.h>"})
    assert opencl_in(tree, "interpose/scan") == ["interpose/base/b.h includes <CL/cl.h>"]
