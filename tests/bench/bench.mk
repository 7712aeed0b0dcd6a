# make bench [DRIVER=pocl|pocl7|intel|rusticl|nvidia] [ONLY=section,...] [RUNS=n] [PEER="VARIABLE=value ..."]
# `python3 tests/bench --help` lists the sections. It runs what `make bench-programs` built.

.PHONY: bench bench-programs
bench-programs: all $(BUILD)/tests/libfake.so $(BUILD)/tests/libempty.so $(filter $(BUILD)/tests/bench_%,$(APPLICATIONS))

# What any preload costs.
$(BUILD)/tests/libempty.so:
	@mkdir -p $(@D)
	$(LINK_LIBRARY) -x c /dev/null -o $@

bench:
	@tests/setup.sh bench
	@$(MAKE) --no-print-directory -s -j$(shell nproc) bench-programs $(BUILD)/tests/clblast
	@CLSHIM_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench \
		$${DRIVER:+"--driver=$$DRIVER"} $${ONLY:+"--only=$$ONLY"} $${RUNS:+"--runs=$$RUNS"} $${PEER:+"--peer=$$PEER"}
