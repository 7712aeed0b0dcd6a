$(BUILD)/tests/nvml/libnvidia-ml.so.1: tests/ahead/nvml.c
	@mkdir -p $(@D)
	$(LINK) $(SOURCE_FLAGS) -fPIC -shared $< -o $@

test-programs: $(BUILD)/tests/nvml/libnvidia-ml.so.1
