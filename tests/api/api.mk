# `make build/tests/api` needs only OpenCL's headers and a loader.
API_OBJECTS := $(call objects,tests/api/programs/api/*.c)
$(BUILD)/tests/api: $(API_OBJECTS)
$(BUILD)/tests/api: private APPLICATION_LIBRARIES = $(API_OBJECTS)
