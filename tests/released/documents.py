"""Compares a JSON document of the last release with today's, which may hold more."""
# Sentences for people, which may be reworded.
PROSE = {"message", "remedy", "evidence", "notes", "causes"}


def leaves(value, path=()):
    """{path: value} for every number, string, truth value, null and empty container."""
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    found = {}
    for name, part in parts:
        found |= leaves(part, (*path, name))
    return found or {path: value}


def changed_values(before, after):
    now = leaves(after)
    return {path: (value, now.get(path, "gone")) for path, value in leaves(before).items()
            if value not in ([], {}) and now.get(path, "gone") != value and not PROSE & set(path)}


def keys(value, path=""):
    """Each key as a path, such as `.kernels[].name`, alone and with the type of its value."""
    found = {path}
    if value is not None:
        found.add(f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}")
    if isinstance(value, dict):
        found.update(*(keys(part, f"{path}.{name}") for name, part in value.items()))
    elif isinstance(value, list):
        found.update(*(keys(part, f"{path}[]") for part in value))
    return found
