# The libraries of the command and the provider, by their pkg-config names.

REQUIRED_LIBRARIES := jansson glib-2.0 libzstd libsodium
OPTIONAL_LIBRARIES := lttng-ust babeltrace2 libdw hiredis libcurl

# For each optional one: what is lost without it, and the files that use it. A file of its name in
# tools/packaging/without takes their place.
LOST.lttng-ust := applications cannot be traced
LOST.babeltrace2 := traces cannot be read
LOST.libdw := reports do not name call sites
LOST.hiredis := the remote cannot be Redis
LOST.libcurl := the remote cannot be HTTP, S3 or Redis with TLS
FILES.babeltrace2 := tools/analysis/read/ctf.c tools/analysis/read/decoder.c
FILES.libdw := tools/analysis/model/symbols.c
FILES.hiredis := $(patsubst %,tools/remote/%.c,redis tcp tls)
FILES.libcurl := $(patsubst %,tools/remote/%.c,libcurl web http s3 tls)

# `make WITHOUT="hiredis libcurl"` leaves out libraries that are there.
WITHOUT := $(shell for name in $(OPTIONAL_LIBRARIES); do pkg-config --exists $$name 2>/dev/null || echo $$name; done)
$(foreach name,$(filter-out $(OPTIONAL_LIBRARIES),$(WITHOUT)),$(error WITHOUT takes $(OPTIONAL_LIBRARIES), not $(name)))
COMMA := ,
WITHOUT_AND_WHY := $(foreach name,$(WITHOUT),$(name) '$(LOST.$(name))')
LEFT_OUT := $(foreach name,$(WITHOUT),$(FILES.$(name)))
STAND_INS := $(WITHOUT:%=tools/packaging/without/%.c)

# libcurl is loaded when it is needed.
TOOL_LIBRARIES = $(shell pkg-config --libs $(REQUIRED_LIBRARIES) \
	$(filter-out lttng-ust libcurl $(WITHOUT),$(OPTIONAL_LIBRARIES)))

# The compiler warns of a function that is newer than RHEL 8's GLib.
GLIB_FLAGS := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags glib-2.0))
