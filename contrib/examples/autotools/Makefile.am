bin_PROGRAMS = saver
saver_SOURCES = saver.c

if SYSTEM_LATMET
saver_CPPFLAGS = $(LATMET_CFLAGS)
saver_LDADD = $(LATMET_LIBS)
else
# latmet.cpp goes in an archive of its own, so that automake links the program with the C compiler.
noinst_LIBRARIES = vendor/liblatmet.a
vendor_liblatmet_a_SOURCES = vendor/latmet.cpp
vendor_liblatmet_a_CXXFLAGS = -std=c++20 -fPIC -fno-exceptions -fno-plt -fno-lto

saver_CPPFLAGS = -I$(srcdir)/vendor
saver_LDADD = vendor/liblatmet.a -lm
saver_LDFLAGS = -pthread
endif

EXTRA_DIST = vendor/latmet
