# The fake driver behind a front that plants faults for the self-test to find.

$(BUILD)/tests/libplanted.so: tests/selftest/planted.c $(BUILD)/tests/libfake.so
	$(LINK) $(SOURCE_FLAGS) -fPIC -shared -Wl,-Bsymbolic $< -ldl -o $@

test-programs: $(BUILD)/tests/libplanted.so

$(BUILD)/tests/late-cuda/libcuda.so.1: tests/selftest/late_cuda.c tests/fake-driver/cuda/cuda.c
	@mkdir -p $(@D)
	$(COMPILE) -Wno-missing-prototypes -shared -fPIC $(filter %.c,$^) -o $@

test-programs: $(BUILD)/tests/late-cuda/libcuda.so.1
