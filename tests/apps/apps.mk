$(BUILD)/tests/clblast: APPLICATION_LIBRARIES = -lclblast

$(BUILD)/tests/viennacl: tests/apps/programs/viennacl_heat.cpp
	@mkdir -p $(@D)
	$(CXX) -O1 -g -w -DCL_TARGET_OPENCL_VERSION=120 $< -lOpenCL -o $@

test-programs: $(if $(QUICK),,$(BUILD)/tests/viennacl)
