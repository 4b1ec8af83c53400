# The Makefile's rules for installing and packaging; see docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/guestprof
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

.PHONY: install uninstall dist deb

# Any path may hold spaces, so each is quoted.
staged = '$(DESTDIR)$(1)'
NEED_ABSOLUTE = $(foreach name,PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR DOCDIR BASHDIR ZSHDIR, \
    $(if $(filter /%,$(firstword $($(name))/)),,$(error $(name) must be absolute, not '$($(name))')))

HEADERS := $(wildcard include/guestprof/*.h)
DOCUMENTS := README.md CHANGELOG.md LICENSE $(wildcard docs/* examples/*)

# Libraries from $(DEPS) go along, in a folder of our own, so that nothing needs this tree. Files
# find them by a relative path, which survives a move, or an absolute one, which survives links.
BUNDLE = $(LIBDIR)/guestprof
find_bundle = -Xlinker -rpath="\$$ORIGIN/$$(realpath -ms --relative-to='$(1)' '$(BUNDLE)'):$(BUNDLE)"
relink = $(filter-out $(RUN_PATH_OPTION)%,$(LIBRARIES)) $(if $(RUN_PATH),$(call find_bundle,$(1)))

# Programs that are built with pkg-config's flags start with no ldconfig or LD_LIBRARY_PATH.
search = -L"$(1)" $(if $(filter /usr/lib /usr/lib64 /usr/lib/%-gnu,$(1)),,$(RUN_PATH_OPTION)"$(1)")

FRESH := $(BUILD)/install
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|; s|@DOCDIR@|$(DOCDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
    -e 's|@LIBDIR@|$(LIBDIR)|; s|@LIBRARIES@|$(filter -l%,$(LIBRARIES))|' \
    -e 's|@BUNDLE_CFLAGS@|$(if $(RUN_PATH),-I"$(BUNDLE)")|' \
    -e 's|@SEARCH@|$(call search,$(LIBDIR)) $(if $(RUN_PATH),$(call search,$(BUNDLE)))|'

install: all
	@$(NEED_ABSOLUTE)
	@mkdir -p $(FRESH)
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $(FRESH)/guestprof $(CLI_OBJECTS) \
	    $(BUILD)/libguestprof.a $(call relink,$(BINDIR))
	@$(LINK_SHARED) -o $(FRESH)/$(SONAME) $(call relink,$(LIBDIR))
	@$(FILL_IN) packaging/guestprof.pc.in >$(FRESH)/guestprof.pc
	@$(BUILD)/guestprof --roff >$(FRESH)/commands.roff
	@$(FILL_IN) -e '/^@COMMANDS@$$/{r $(FRESH)/commands.roff' -e 'd}' \
	    packaging/guestprof.1.in >$(FRESH)/guestprof.1
	install -Dt $(call staged,$(BINDIR)) $(FRESH)/guestprof
	install -Dm644 -t $(call staged,$(LIBDIR)) $(FRESH)/$(SONAME) $(BUILD)/libguestprof.a
	ln -sf $(SONAME) $(call staged,$(LIBDIR)/libguestprof.so)
	install -Dm644 -t $(call staged,$(LIBDIR)/pkgconfig) $(FRESH)/guestprof.pc
	install -Dm644 -t $(call staged,$(INCLUDEDIR)/guestprof) $(HEADERS)
	install -Dm644 -t $(call staged,$(MANDIR)/man1) $(FRESH)/guestprof.1
	install -Dm644 packaging/completion.bash $(call staged,$(BASHDIR)/guestprof)
	install -Dm644 packaging/completion.zsh $(call staged,$(ZSHDIR)/_guestprof)
	@for file in $(DOCUMENTS); do install -Dm644 $$file $(call staged,$(DOCDIR))/$$file || exit; done
ifdef RUN_PATH
	install -Dm644 -t $(call staged,$(BUNDLE)/unicorn) $(DEPS)/include/unicorn/*.h
	install -m644 -t $(call staged,$(BUNDLE)) $(DEPS)/lib/libunicorn.so.? $(DEPS)/lib/libcapstone.so.? \
	    $(DEPS)/lib/LICENSE.*
	cp -P --remove-destination -t $(call staged,$(BUNDLE)) $(DEPS)/lib/libunicorn.so \
	    $(DEPS)/lib/libcapstone.so
endif
	@rm -r $(FRESH)

# Our folders go only if nothing else has been put in them.
remove_folders = for folder in $(2) .; do folder=$$(realpath -ms $(call staged,$(1))/$$folder); \
    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; done

uninstall:
	@$(NEED_ABSOLUTE)
	rm -f $(call staged,$(BINDIR)/guestprof) $(call staged,$(MANDIR)/man1/guestprof.1)
	rm -f $(call staged,$(LIBDIR))/libguestprof.* $(call staged,$(LIBDIR)/pkgconfig/guestprof.pc)
	rm -f $(call staged,$(BASHDIR)/guestprof) $(call staged,$(ZSHDIR)/_guestprof)
	rm -f $(foreach file,$(HEADERS:include/%=%),$(call staged,$(INCLUDEDIR)/$(file)))
	rm -f $(foreach files,libunicorn.so* libcapstone.so* LICENSE.* unicorn/*.h,$(call staged,$(BUNDLE))/$(files))
	@rm -f $(foreach file,$(DOCUMENTS),$(call staged,$(DOCDIR)/$(file)))
	@$(call remove_folders,$(INCLUDEDIR)/guestprof)
	@$(call remove_folders,$(BUNDLE),unicorn)
	@$(call remove_folders,$(DOCDIR),docs examples)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=guestprof-$(VERSION)/ -o $(BUILD)/guestprof-$(VERSION).tar.gz HEAD

deb: all
	@$(SETUP) check deb
	@packaging/deb $(VERSION) $(BUILD) $(MAKE) --silent --old-file=all install
