# Each tests/**/programs/NAME.c is an OpenCL application, built as $(BUILD)/tests/NAME.
# Each tests/unit/NAME.c is a cmocka program. pytest runs them all.

PYTHON ?= /usr/bin/python3
PYTEST_FLAGS ?=
TEST_JOBS ?= $(shell nproc)

APPLICATION_SOURCES := $(wildcard tests/*/programs/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
APPLICATIONS := $(patsubst %.c,$(BUILD)/tests/%,$(notdir $(APPLICATION_SOURCES)))
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit/%,$(UNIT_SOURCES))
vpath %.c $(sort $(dir $(APPLICATION_SOURCES)))

$(APPLICATIONS): $(BUILD)/tests/%: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $< -Wl,--as-needed $(APPLICATION_LIBRARIES) -lOpenCL -ldl -lm -o $@

$(BUILD)/units.a: $(filter-out %/main.o,$(TOOL_OBJECTS)) $(call objects,interpose/program/*.c interpose/kernel/*.c interpose/queue/*.c)
	rm -f $@ && $(AR) rcs $@ $^

$(UNITS): $(BUILD)/tests/unit/%: tests/unit/%.c $(BUILD)/units.a $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.a,$^) -Wl,--as-needed $(TOOL_LIBRARIES) -lcmocka \
		-ldl -lm -o $@

.PHONY: test-programs test test-all lint format
# Other .mk files add their own prerequisites. QUICK=1 leaves out what needs more than `make test` installs.
test-programs: all $(filter-out $(if $(QUICK),%/clblast),$(APPLICATIONS)) $(UNITS)

# loadgroup hands out one test at a time, so no process is left with a run of slow ones.
PYTEST = CLSHIM_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -n $(TEST_JOBS) --dist loadgroup

# tests/suites.py says which tests each of these two runs.
test:
	@tests/setup.sh quick
	@$(MAKE) --no-print-directory -s -j$(TEST_JOBS) QUICK=1 test-programs
	$(PYTEST) tests --suite quick $(PYTEST_FLAGS)

test-all:
	@tests/setup.sh test
	@$(MAKE) --no-print-directory -s -j$(TEST_JOBS) test-programs released released-first
	$(PYTEST) tests --suite rest $(PYTEST_FLAGS)

C_FILES = $(shell find interpose trace tools tests -name '*.[ch]')

lint: all
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P$(shell nproc) -n4 sh -c 'clang-tidy --quiet "$$@" -- $(subst ",\",$(subst ',,$(SOURCE_FLAGS))) -Werror -fno-caret-diagnostics' tidy
	$(PYTHON) -m flake8 tests tools/packaging/python
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy tools/packaging/python/clshim

format:
	clang-format -i $(C_FILES)
