# make bench [DRIVER=name] [ONLY=section,...] [RUNS=n] [PEER="VARIABLE=value ..."]
# `python3 tests/bench --help` lists the drivers and sections. It runs what `make bench-programs` built.
# CLSHIM_RELEASED names another build to compare with than that of `make released`.
#
# make bench-kit  gathers all that into $(BUILD)/kit, for a machine on which nothing can be installed. There:
# CLSHIM_BUILD=$PWD/build/kit python3 tests/bench --driver=nvidia

BENCH_PROGRAMS := $(patsubst %,$(BUILD)/tests/lib%.so,fake fakecc empty control no-gpu) \
	$(filter $(BUILD)/tests/bench_%,$(APPLICATIONS))
BENCH_RELEASED = $(or $(CLSHIM_RELEASED),$(BUILD)/released/build)
BENCH_PRODUCT := libclshim.so libclshim-trace.so clshim

.PHONY: bench bench-programs bench-kit
bench-programs: all fake-driver $(BENCH_PROGRAMS) $(if $(CLSHIM_RELEASED),,released)

bench-kit: bench-programs
	rm -rf $(BUILD)/kit && mkdir -p $(addprefix $(BUILD)/kit/,tests released/build kit-libraries)
	cp $(addprefix $(BUILD)/,$(BENCH_PRODUCT)) $(BUILD)/kit
	cp $(addprefix $(BENCH_RELEASED)/,$(BENCH_PRODUCT)) $(BUILD)/kit/released/build
	cp -r $(BENCH_PROGRAMS) $(BUILD)/tests/share $(BUILD)/kit/tests
	ldd $(BUILD)/clshim $(BENCH_RELEASED)/clshim | awk '$$2 == "=>" && $$1 !~ /^lib[cm]\.so/ { print $$3 }' | \
		sort -u | xargs cp -t $(BUILD)/kit/kit-libraries

# What any preload costs.
$(BUILD)/tests/libempty.so:
	@mkdir -p $(@D)
	$(LINK_LIBRARY) -x c /dev/null -o $@

$(BUILD)/tests/libcontrol.so: tests/bench/control.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -shared $< $(shell pkg-config --libs lttng-ust) -ldl -o $@

bench:
	@tests/setup.sh bench
	@$(MAKE) --no-print-directory -s -j$(shell nproc) bench-programs $(addprefix $(BUILD)/tests/,clblast viennacl)
	@CLSHIM_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench \
		$${DRIVER:+"--driver=$$DRIVER"} $${ONLY:+"--only=$$ONLY"} $${RUNS:+"--runs=$$RUNS"} $${PEER:+"--peer=$$PEER"}
