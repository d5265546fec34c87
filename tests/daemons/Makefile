# Builds the nginx module and the PostgreSQL extension as their READMEs say, but against the library
# of one build. The tests run this in a directory of that build, and set SOURCE and BUILD.
examples = $(SOURCE)/contrib/examples
latmet = $(wildcard $(SOURCE)/include/latmet/*)
export PKG_CONFIG_PATH = $(BUILD)/meson-uninstalled

nginx/objs/Makefile: $(examples)/nginx/config /usr/sbin/nginx
	rm -rf nginx
	cp -r /usr/share/nginx/src nginx
	cd nginx && ./configure --with-compat --add-dynamic-module=$(examples)/nginx \
	    --with-cc-opt=-I$(SOURCE)/include --with-ld-opt=-L$(BUILD)/src

ngx_http_latmet_module.so: nginx/objs/Makefile $(wildcard $(examples)/nginx/*.c) $(latmet)
	rm -f nginx/objs/addon/*/*.o
	$(MAKE) -C nginx -f objs/Makefile modules
	cp nginx/objs/$@ $@

pg_latmet.so: $(wildcard $(examples)/postgresql/*) $(latmet) $(shell pg_config --bindir)/postgres
	rm -rf postgresql
	mkdir postgresql
	$(MAKE) -C postgresql -f $(examples)/postgresql/Makefile COPT=-Werror $@
	cp postgresql/$@ $@
