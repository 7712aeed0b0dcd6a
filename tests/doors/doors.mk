# One small OpenCL job, built for each way of reaching a loader, and the neighbours that the shim may meet.

DOORS := $(BUILD)/tests/doors
FIXTURES := tests/doors/fixtures
DOOR_LIBRARIES := $(addprefix $(DOORS)/,plugin.so libearly.so interposer.so layer.so libfirst.so libsecond.so \
	libnew.so hook.so plugin-without-versions.so old/libOpenCL.so.1 unversioned/libOpenCL.so.1)
DOOR_PROGRAMS := $(addprefix $(DOORS)/,linked linked-without-versions sealed-without-versions dlsym host early probe new-function)
test-programs: $(DOOR_LIBRARIES) $(DOOR_PROGRAMS)

$(addprefix $(DOORS)/,linked linked-without-versions sealed-without-versions dlsym): $(addprefix $(FIXTURES)/,main.c job.c filter.h)
$(DOORS)/linked: private EXTRA = -lOpenCL
UNVERSIONED := $(DOORS)/unversioned/libOpenCL.so.1
$(addprefix $(DOORS)/,linked-without-versions sealed-without-versions plugin-without-versions.so): $(UNVERSIONED)
$(DOORS)/linked-without-versions $(DOORS)/plugin-without-versions.so: private EXTRA = $(UNVERSIONED)
$(DOORS)/sealed-without-versions: private EXTRA = $(UNVERSIONED) -fno-pie -no-pie -Wl,-z,now,-z,relro
$(DOORS)/hook.so: $(FIXTURES)/hook.c
$(DOORS)/dlsym: private EXTRA = -DVIA_DLSYM
$(DOORS)/host: $(FIXTURES)/host.c
$(DOORS)/plugin.so $(DOORS)/plugin-without-versions.so: $(FIXTURES)/job.c
$(DOORS)/plugin.so $(DOORS)/libearly.so: private EXTRA = -lOpenCL
$(DOORS)/libearly.so: $(FIXTURES)/early.c $(FIXTURES)/job.c
$(DOORS)/early: $(FIXTURES)/host.c $(DOORS)/libearly.so
$(DOORS)/early: private EXTRA = -Wl,--no-as-needed -L$(DOORS) -learly -Wl,-rpath,'$$ORIGIN'
$(DOORS)/interposer.so $(DOORS)/layer.so: $(FIXTURES)/neighbour.c
$(DOORS)/layer.so: private EXTRA = -DAS_LAYER
$(DOORS)/old/libOpenCL.so.1 $(DOORS)/unversioned/libOpenCL.so.1: $(FIXTURES)/old_loader.c $(FIXTURES)/old_loader.map
$(DOORS)/old/libOpenCL.so.1: private EXTRA = -Wl,--version-script=$(FIXTURES)/old_loader.map
$(DOORS)/libfirst.so $(DOORS)/libsecond.so: $(FIXTURES)/chain.c
$(DOORS)/libsecond.so: private EXTRA = -DSECOND
$(DOORS)/probe: $(FIXTURES)/probe.c $(DOORS)/libfirst.so $(DOORS)/libsecond.so
$(DOORS)/probe: private EXTRA = -Wl,--no-as-needed -L$(DOORS) -lfirst -lsecond -Wl,-rpath,'$$ORIGIN'
$(DOORS)/libnew.so: $(FIXTURES)/new_loader.c $(FIXTURES)/new_loader.map
$(DOORS)/libnew.so: private EXTRA = -Wl,--version-script=$(FIXTURES)/new_loader.map
$(DOORS)/new-function: $(FIXTURES)/new_function.c $(DOORS)/libnew.so
$(DOORS)/new-function: private EXTRA = -L$(DOORS) -lnew -lOpenCL -Wl,-rpath,'$$ORIGIN'

$(DOOR_PROGRAMS): $(FIXTURES)/job.h
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CODE_FLAGS) $(LDFLAGS) $(filter %.c,$^) $(EXTRA) -ldl -o $@

$(DOOR_LIBRARIES): $(FIXTURES)/job.h interpose/driver/calls.h
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CODE_FLAGS) $(LDFLAGS) -shared -fPIC -Wl,-soname,$(@F) $(filter %.c,$^) \
		$(EXTRA) -ldl -o $@
