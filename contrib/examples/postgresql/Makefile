# PostgreSQL's own build system, PGXS, builds and installs the extension.
MODULE_big = pg_latmet
OBJS = pg_latmet.o
PG_CPPFLAGS = $(shell pkg-config --cflags latmet)
SHLIB_LINK = $(shell pkg-config --libs latmet)

# The JIT compiler has nothing to inline from this extension, so it needs no bitcode.
override with_llvm = no

PG_CONFIG = pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
