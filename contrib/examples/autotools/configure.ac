# An autoconf and automake project that can use a copy of latmet or the installed library:
#
#   contrib/dev single-file THIS-DIRECTORY/vendor
#   autoreconf --install
#   ./configure && make                          # the copy in vendor/, and no new dependency
#   ./configure --with-system-latmet && make     # the installed library, by pkg-config
AC_INIT([saver], [1.0])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror])
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_ARG_WITH([system-latmet],
            [AS_HELP_STRING([--with-system-latmet], [use the installed latmet, not the copy in vendor/])],
            [], [with_system_latmet=no])
AS_IF([test "$with_system_latmet" != no], [PKG_CHECK_MODULES([LATMET], [latmet])])
AM_CONDITIONAL([SYSTEM_LATMET], [test "$with_system_latmet" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
