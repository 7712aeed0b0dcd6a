# The application of the model test, which has several files.

$(BUILD)/tests/model: $(call objects,tests/search/model/*.c)
	@mkdir -p $(@D)
	$(LINK) $^ -lOpenCL -o $@

test-programs: $(BUILD)/tests/model
