# A pool of buffers that minds nothing, and the shim with a pool that takes every buffer it safely can.

$(BUILD)/tests/libnaive.so: tests/pools/naive.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -shared $< -ldl -o $@

# It has the usual name, beside the usual command, in a folder of its own.
$(BUILD)/tests/eager/libclshim.so: $(filter-out %/memory/habit.o,$(SHIM_OBJECTS)) $(call objects,tests/pools/eager.c) \
		$(BUILD)/core.a interpose/doors/versions.map
	@mkdir -p $(@D) && ln -sf ../../clshim $(@D)/clshim
	$(LINK_LIBRARY) -Wl,--version-script=$(lastword $^) $(filter-out %.map,$^) -ldl -o $@

test-programs: $(BUILD)/tests/libnaive.so $(BUILD)/tests/eager/libclshim.so
