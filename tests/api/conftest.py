def pytest_collection_modifyitems(items):
    """A test without a case for the chosen drivers is no test at all, rather than a skipped one."""
    def has_driver(item):
        mark = item.get_closest_marker("parametrize")
        return not (mark and mark.args[0] == "driver, words" and not mark.args[1])

    items[:] = filter(has_driver, items)
