test-programs: $(BUILD)/tests/libno-gpu.so

# Without sanitizers: their runtime calls getenv before it is ready for instrumented code.
$(BUILD)/tests/libno-gpu.so: tests/gpuless/no_gpu.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC $< -ldl -o $@
