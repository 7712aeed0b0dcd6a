# The fake driver, libfake.so, and the compiler library that it links, libfakecc.so.
# fake-KIND-REVISION.so are the other builds that tests install in their place.

FAKE := $(BUILD)/tests
FAKE_OBJECTS := $(filter-out %/revision.o,$(call objects,tests/fake-driver/*.c))
FAKE_REVISION := tests/fake-driver/revision.c
FAKE_LINK = $(LINK) $(SOURCE_FLAGS) -fPIC -shared -Wl,--build-id
FAKE_DRIVER = $(FAKE_LINK) -DNAME=fake_driver_revision -fvisibility=hidden -Wl,-Bsymbolic -Wl,-rpath,'$$ORIGIN' $^ -o $@
FAKE_COMPILER = $(FAKE_LINK) -DNAME=fake_compiler_revision -Wl,-soname,libfakecc.so $^ -o $@

$(FAKE)/libfakecc.so: $(FAKE_REVISION)
	@mkdir -p $(@D)
	$(FAKE_COMPILER) -DREVISION=1

$(FAKE)/fake-compiler-%.so: $(FAKE_REVISION)
	@mkdir -p $(@D)
	$(FAKE_COMPILER) -DREVISION=$*

$(FAKE)/libfake.so: $(FAKE_REVISION) $(FAKE_OBJECTS) $(FAKE)/libfakecc.so
	$(FAKE_DRIVER) -DREVISION=1

$(FAKE)/fake-driver-%.so: $(FAKE_REVISION) $(FAKE_OBJECTS) $(FAKE)/libfakecc.so
	$(FAKE_DRIVER) -DREVISION=$*

$(FAKE)/fake-unmarked-%.so: $(FAKE_REVISION) $(FAKE_OBJECTS) $(FAKE)/libfakecc.so
	$(FAKE_DRIVER) -DREVISION=$* -Wl,--build-id=none

$(FAKE)/cuda/libcuda.so.1: tests/fake-driver/cuda/cuda.c
	@mkdir -p $(@D)
	$(FAKE_LINK) $< -o $@

# Stand-ins for the files without which the shim does not cache the drivers that it poses as.
FAKE_COMPANIONS := $(patsubst %,$(FAKE)/%,libnvidia-nvvm.so.4 libnvidia-ptxjitcompiler.so.1 libigc.so.2 \
	libigdfcl.so.2 libamd_comgr.so.3 cl.cfg clbltfnshared.rtl clbltfnz0.rtl cllibrary.rtl \
	share/pocl/include/_kernel.h share/pocl/kernel-fake.bc)
$(FAKE_COMPANIONS): $(FAKE)/libfakecc.so
	install -D $< $@

.PHONY: fake-driver
fake-driver: $(FAKE_COMPANIONS) $(FAKE)/libfake.so $(FAKE)/cuda/libcuda.so.1 \
	$(patsubst %,$(FAKE)/fake-%.so,compiler-2 driver-2 unmarked-1 unmarked-2)
test-programs: fake-driver
