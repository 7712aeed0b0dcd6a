"""What all subcommands share, and `run` and `config`."""
import re
import signal

import pytest

import fake
from common.builds import MANY
from machine import SHIM


def subcommands(machine):
    return re.findall(r"^  (\w+) ", machine.clshim("--help").stdout, re.M)


def test_every_subcommand_has_help_and_refuses_an_unknown_option(machine):
    assert "run" in subcommands(machine)
    for name in subcommands(machine):
        assert machine.clshim(name, "--help").stdout.startswith(f"Usage: clshim {name}")
        assert "--no-such-option" in machine.clshim(name, "--no-such-option", status=2).stderr


def test_wrong_usage_is_status_2(machine):
    assert "Usage" in machine.clshim(status=2).stderr
    assert "frobnicate" in machine.clshim("frobnicate", status=2).stderr
    assert "name an application" in machine.clshim("run", status=2).stderr


def test_run_preloads_and_passes_on_arguments_status_and_signals(machine):
    assert machine.clshim("run", "--", "printenv", "LD_PRELOAD").stdout == f"{SHIM.resolve()}\n"
    assert machine.clshim("run", "printf", "%s|", "--help", "a b").stdout == "--help|a b|"
    machine.clshim("run", "--", "sh", "-c", "exit 7", status=7)
    machine.clshim("run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "no-such-program" in machine.clshim("run", "--", "no-such-program", status=127).stderr


@pytest.mark.parametrize("name, typed, value", [
    ("CLSHIM_POOL", " No\r", "off"), ("CLSHIM_POOL", "", "on"), ("CLSHIM_DISABLE", "TRUE", "on"),
    ("CLSHIM_CACHE", '"ReadOnly"', "readonly"), ("CLSHIM_TRACE", "1", "host"), ("CLSHIM_LOG", "0", "off"),
    ("CLSHIM_CACHE_MAX_SIZE", "1.5 GiB", "1536M"), ("CLSHIM_CACHE_MAX_SIZE", "500mb", "500M"),
    ("CLSHIM_CACHE_DIR", "~/a b/", "{home}/a b"), ("CLSHIM_CACHE_DIR", None, "{home}/.cache/clshim"),
    ("CLSHIM_SHARED_DIRS", "/a : b:", "/a:{work}/b"),
    ("CLSHIM_REMOTE", "redis://me:p@ss@host:1/2", "redis://***@host:1/2"),
    ("CLSHIM_REMOTE", "HTTPS://host/x?token=secret", "HTTPS://host/x?***"),
])
def test_settings_as_people_type_them(machine, name, typed, value):
    shown = machine.json("config", **{name: typed})[name]["value"]
    assert shown == value.format(home=machine.home, work=machine.work)


@pytest.mark.parametrize("name, typed, default", [
    ("CLSHIM_POOL", "maybe", "on"), ("CLSHIM_CACHE_MAX_SIZE", "1,5G", "2G"),
    ("CLSHIM_CACHE_MAX_SIZE", "-1", "2G"), ("CLSHIM_CACHE_MAX_SIZE", "0", "2G"),
    ("CLSHIM_CACHE_MAX_SIZE", "9" * 30, "2G"), ("CLSHIM_REMOTE", "ftp://me:secret@host", "(unset)"),
])
def test_a_wrong_setting_gets_one_line_and_the_default(machine, name, typed, default):
    done = machine.clshim("config", status=1, **{name: typed})
    assert done.stderr.count("\n") == 1 and name in done.stderr and "secret" not in done.stderr
    assert re.search(f"{name} +{re.escape(default)}\n", done.stdout)


@pytest.mark.parametrize("typed, meant", [
    ("CLSHIM_CACHEDIR", "CLSHIM_CACHE_DIR"), ("clshim_cache_dir", "CLSHIM_CACHE_DIR"),
    ("CLSHIM_DIR", "CLSHIM_CACHE_DIR"), ("CLSHIM_CACHE_SIZE", "CLSHIM_CACHE_MAX_SIZE"),
    ("CLSHIM_MAX_SIZE", "CLSHIM_CACHE_MAX_SIZE"), ("CLSHIM_DISABLED", "CLSHIM_DISABLE"),
    ("CLSHIM_CAHCE", "CLSHIM_CACHE"), ("CLSHIM_LOG_FILE", "CLSHIM_LOG"),
    ("CLSHIM_SHARED_DIR", "CLSHIM_SHARED_DIRS"), ("CLSHIM_REMOTE_KEY", "CLSHIM_REMOTE_KEY_FILE"),
])
def test_a_misspelt_setting_gets_the_nearest_name(machine, typed, meant):
    said = machine.clshim("config", status=1, **{typed: "secret"}).stderr
    assert said == f"clshim: ignoring {typed}: did you mean {meant}?\n"


def test_other_names_get_no_warning(machine):
    names = ["CLSHIM_BUILD", "CLSHIM_TEST_TRACE", "CLSHIM_VERSION", "CLSHIM_HOME", "CLSHIM",
             "CLSHIM_" + "LOG" * 99]
    assert machine.clshim("config", **dict.fromkeys(names, "1"), CLSHIM_CACHEDIR="").stderr == ""


def test_each_mistake_is_named_once_with_run_and_without(machine):
    wrong = {"CLSHIM_POOL": "maybe", "CLSHIM_CACHEDIR": "x", "CLSHIM_LOG": "stdout"}
    alone = fake.use(machine).shimmed(MANY, 1, **wrong).stderr
    assert alone.count("\n") == 3 and all(name in alone for name in wrong)
    assert machine.clshim("run", "sh", "-c", f"{MANY} 1; {MANY} 1", **wrong).stderr == alone
    another = "CLSHIM_POOL=perhaps"
    assert another in machine.clshim("run", "env", another, MANY, 1, **wrong).stderr
    assert not list(machine.work.iterdir())
