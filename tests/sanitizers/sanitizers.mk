# make sanitize  all tests that can run under the address, undefined-behaviour and thread sanitizers.
# `make test-all` runs the quicker part of them. test_sanitizers.py builds $(BUILD)/asan and $(BUILD)/tsan.

.PHONY: sanitize sanitize-quick-programs
sanitize:
	@tests/setup.sh test
	CLSHIM_BUILD=$(abspath $(BUILD)) CLSHIM_TEST_SANITIZE=all CLSHIM_TEST_JOBS=$(TEST_JOBS) \
		$(PYTHON) -B -m pytest tests/sanitizers $(PYTEST_FLAGS)

sanitize-quick-programs: all fake-driver $(BUILD)/tests/model \
	$(patsubst tests/program/programs/%.c,$(BUILD)/tests/%,$(wildcard tests/program/programs/*.c)) \
	$(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))
