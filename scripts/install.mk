# Installing and packaging; the Makefile includes this.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
SCRIPTDIR ?= $(PREFIX)/share/pointkit
MANDIR ?= $(PREFIX)/share/man/man1
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

HEADERS := pointkit.h pointkit_search.cuh pointkit_walks.h
SHIPPED := .ci .clang-format .clang-tidy .gitignore MANIFEST.in Makefile README.md pyproject.toml setup.py cmd data docs lib scripts tests

# What a static link needs. nvcc rejects the host compiler's own flags, such as -fopenmp, -pthread and -Wl, so these are
# only folders and libraries.
OPENMP_LIBRARY = $(if $(findstring clang,$(shell $(CC) --version)),libomp.so,libgomp.so)
OPENMP_FOLDER = $(filter /%,$(dir $(shell $(CC) -print-file-name=$(OPENMP_LIBRARY))))
STATIC_LIBS = $(filter -L% -l% /%,$(patsubst -pthread,-lpthread,$(subst ",,$(LDLIBS)))) \
	$(addprefix -L,$(abspath $(OPENMP_FOLDER))) $(OPENMP_LIBRARY:lib%.so=-l%) -lpthread -lstdc++

.PHONY: install uninstall dist

# staged FOLDER, NAMES: their paths under DESTDIR, quoted.
staged = $(foreach name,$(2),"$(DESTDIR)$(1)/$(name)")

install: all
	install -d $(foreach folder,BINDIR INCLUDEDIR MANDIR COMPLETIONDIR,"$(DESTDIR)$($(folder))") $(call staged,$(LIBDIR),pkgconfig)
	install $(TOOLS) "$(DESTDIR)$(BINDIR)"
	install -D -t "$(DESTDIR)$(SCRIPTDIR)" scripts/visualize.py
	install -D -m 644 -t $(call staged,$(SCRIPTDIR),pictures) scripts/pictures/*.py
	ln -sfr $(call staged,$(SCRIPTDIR),visualize.py) $(call staged,$(BINDIR),pointkit-visualize)
	install -m 644 $(HEADERS:%=lib/%) "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 $(LIBRARY) "$(DESTDIR)$(LIBDIR)"
	install $(SHARED_LIBRARY) $(call staged,$(LIBDIR),libpointkit.so.$(VERSION))
	ln -sf libpointkit.so.$(VERSION) $(call staged,$(LIBDIR),$(SONAME))
	ln -sf $(SONAME) $(call staged,$(LIBDIR),libpointkit.so)
	printf '%s\n' 'prefix=$(PREFIX)' 'Name: pointkit' 'Description: Exact k-d trees, k-means and boids on GPU and CPU' \
		'Version: $(VERSION)' 'Cflags: -I$(INCLUDEDIR)' 'Libs: -L$(LIBDIR) -lpointkit' \
		'Libs.private: $(STATIC_LIBS)' \
		| install -m 644 /dev/stdin $(call staged,$(LIBDIR),pkgconfig/pointkit.pc)
	for tool in $(TOOL_NAMES); do \
		$(BIN)/$$tool --describe man | install -m 644 /dev/stdin "$(DESTDIR)$(MANDIR)/$$tool.1" && \
		$(BIN)/$$tool --describe bash | install -m 644 /dev/stdin "$(DESTDIR)$(COMPLETIONDIR)/$$tool" || exit; \
	done

uninstall:
	rm -f $(call staged,$(BINDIR),$(TOOL_NAMES) pointkit-visualize) $(call staged,$(INCLUDEDIR),$(HEADERS)) \
		$(call staged,$(LIBDIR),libpointkit.a libpointkit.so $(SONAME) libpointkit.so.$(VERSION) pkgconfig/pointkit.pc) \
		$(call staged,$(MANDIR),$(TOOL_NAMES:=.1)) $(call staged,$(COMPLETIONDIR),$(TOOL_NAMES))
	rm -rf $(call staged,$(SCRIPTDIR),visualize.py pictures)

dist:
	@mkdir -p $(BUILD)
	tar czf $(BUILD)/pointkit-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		--exclude='*.egg-info' --exclude='*.so' --exclude=lib/python/pointkit/share \
		--transform 's,^,pointkit-$(VERSION)/,' $(SHIPPED)
