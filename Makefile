# make           the tools in bin/, the libraries in build/    make demo     run the tools on data/
# make test      the tests                                     make bench    the benchmarks; ONLY=pattern picks some
# make install   under PREFIX and DESTDIR; also uninstall      make dist     an archive of the source, in build/
# make fuzz      libFuzzer on each parser; needs clang         make cliffs   settings that are slow for their work
# make sanitize  compute-sanitizer on small jobs; needs a GPU
#
# MPI=1 lets the tools run under mpirun and srun. NVCC= builds for the CPU alone. LASZIP=prefix says where LASzip is.
# docs/building.md has the rest.

COMMA := ,
BUILD ?= build
BIN ?= bin
# What is installed is what was built, even where sudo has taken nvcc off the PATH.
ifeq ($(MAKECMDGOALS),install)
-include $(BUILD)/settings.mk
endif
NVCC ?= $(shell command -v nvcc)
CFLAGS ?= -O3 -g
NVCCFLAGS ?= -O3 -lineinfo
WARNINGS ?= -Wall -Wextra -Wshadow $(WERROR)

# Results must not depend on the compiler, so it may never fuse a multiply and an add of its own accord.
HOST_FLAGS = -Ilib -Icmd -D_GNU_SOURCE -fopenmp -fPIC -fno-semantic-interposition \
	-ffp-contract=off -fno-math-errno -fno-trapping-math $(GPU_DEFINE) \
	$(WARNINGS) $(CPPFLAGS) $(CFLAGS)
DEPEND = -MMD -MP
LDLIBS += -lm

# sources FOLDER, PATTERN: the files in that folder and in all below it.
sources = $(sort $(shell find $(1) -name '$(2)'))

LIB_SOURCES := $(call sources,lib,*.c) $(call sources,lib,*.cpp)
ifneq ($(NVCC),)
LIB_SOURCES += $(call sources,lib,*.cu)
GPU_DEFINE := -DPK_WITH_GPU
# A card runs machine code of its own major version, or else compiles the newest PTX that is not newer than itself. The
# oldest architecture's PTX therefore lets every card load the default build, wherever it was made.
OLDEST_ARCH := 75
NVCC_ARCHS := $(shell $(NVCC) --list-gpu-code | awk -F _ '$$2 >= $(OLDEST_ARCH) { print $$2 }')
LOCAL_ARCHS := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Ex '[0-9.]+' | tr -d . | sort -nu)
DEFAULT_ARCHS := $(or $(filter $(NVCC_ARCHS),$(LOCAL_ARCHS)),$(filter $(NVCC_ARCHS),$(OLDEST_ARCH) 80 90))
CODE_ARCHS := $(or $(CUDA_ARCHS),$(DEFAULT_ARCHS))
PTX_ARCHS := $(sort $(lastword $(CODE_ARCHS)) $(if $(CUDA_ARCHS),,$(OLDEST_ARCH)))
GENCODE ?= $(foreach arch,$(CODE_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(PTX_ARCHS),-gencode arch=compute_$(arch),code=compute_$(arch))
CUDA_FLAGS = -Ilib -std=c++17 -fmad=false -Xcompiler -ffp-contract=off,-fPIC $(GPU_DEFINE) $(GENCODE) \
	$(if $(WERROR),-Werror all-warnings) $(CPPFLAGS) $(NVCCFLAGS)
CUDA_LIBRARIES := $(shell $(NVCC) --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^.. LIBRARIES=//p')
LDLIBS += $(CUDA_LIBRARIES) -lcudart_static -ldl -lrt -lpthread
endif

# libarchive is loaded when a file needs it, so only its headers are needed here. LIBARCHIVE= builds without it.
LIBARCHIVE ?= $(shell $(CC) $(CPPFLAGS) -E -include archive.h -include zlib.h -x c /dev/null > /dev/null 2>&1 && echo yes)
HOST_FLAGS += $(if $(LIBARCHIVE),-DPK_WITH_LIBARCHIVE)
LDLIBS += -ldl

MPICC ?= mpicc
ifeq ($(MPI),1)
MPI_COMMAND := $(or $(shell $(MPICC) -show),$(error MPI=1 needs $(MPICC), as in Debian's libopenmpi-dev))
MPI_FLAGS := -DPK_WITH_MPI $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_COMMAND)))
LDLIBS += $(filter-out -I%,$(filter -% /%,$(wordlist 2,$(words $(MPI_COMMAND)),$(MPI_COMMAND))))
endif

# LASzip is not linked, but loaded from this path when a LAZ file is met, so that no other run starts more slowly.
laszip_header = $(wildcard $(1)/include/laszip/laszip_api.h)
LASZIP ?= $(firstword $(foreach prefix,$(CONDA_PREFIX) /usr/local /usr,$(if $(call laszip_header,$(prefix)),$(prefix))))
ifneq ($(LASZIP),)
LASZIP_FILES := $(wildcard $(foreach folder,lib lib64 lib/$(shell $(CC) -dumpmachine),$(LASZIP)/$(folder)/liblaszip.so.*))
LASZIP_LIBRARY := $(abspath $(firstword $(sort $(LASZIP_FILES))))
$(if $(and $(LASZIP_LIBRARY),$(call laszip_header,$(LASZIP))),,$(error $(LASZIP) lacks include/laszip/laszip_api.h or lib/liblaszip.so))
LASZIP_FLAGS := -DPK_LASZIP_LIBRARY=\"$(LASZIP_LIBRARY)\" -idirafter $(LASZIP)/include
LDLIBS += -ldl
endif

# A file that has a PK_TYPED name is written in terms of `real`, and compiled once for each precision.
TYPED_SOURCES := $(shell grep -l PK_TYPED $(LIB_SOURCES))
LIB_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(LIB_SOURCES)) $(patsubst %,$(BUILD)/%.f64.o,$(TYPED_SOURCES))
LIBRARY := $(BUILD)/libpointkit.a
SHARED_LIBRARY := $(BUILD)/libpointkit.so
VERSION := $(shell sed -n 's/^.define PK_VERSION "\(.*\)"/\1/p' lib/pointkit.h)
SONAME := libpointkit.so.1

TOOL_NAMES := kdtree-build kdtree-query kmeans boids-sim points-convert points-filter points-gen
TOOLS := $(TOOL_NAMES:%=$(BIN)/%)
objects_in = $(patsubst %,$(BUILD)/%.o,$(call sources,$(1),*.c))
C_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c docs/examples/*.c))
# Users of pointkit_search.cuh, which are plain C++ where there is no nvcc.
SEARCH_USERS := $(patsubst %.cu,$(BUILD)/%,$(wildcard tests/unit/*.cu docs/examples/*.cu))
REFERENCES := $(foreach type,float double,$(patsubst %.c,$(BUILD)/%-$(type),$(wildcard tests/reference/*.c)))
BENCH_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(wildcard tests/bench/*.c))
CLIFFS_OBJECTS := $(call objects_in,tests/bench/cliffs) $(BUILD)/tests/bench/common.c.o
LINK = $(CXX) -fopenmp $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@
# GCC's OpenMP goes into the tools statically, for the reason in cmd/common/process/spinning.c. Clang has an OpenMP of its own.
STATIC_GOMP := $(if $(findstring clang,$(shell $(CC) --version)),,$(wildcard $(shell $(CC) -print-file-name=libgomp.a)))
TOOL_OPENMP := $(if $(STATIC_GOMP),$(STATIC_GOMP) -pthread -ldl,-fopenmp)

.PHONY: all demo test test-programs bench cliffs sanitize fuzz clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(TOOLS) $(SHARED_LIBRARY) $(BUILD)/settings.mk
	@$(if $(NVCC),:,echo 'No nvcc: the tools in $(BIN)/ run on the CPU alone. For a GPU, put it on the PATH or set NVCC.')
	@echo '$(if $(LIBARCHIVE),Found libarchive: compressed files are read and written.,No libarchive: for compressed files$(COMMA) install libarchive-dev.)'
	@echo '$(if $(LASZIP),Found LASzip in $(LASZIP): LAZ files are read and written.,No LASzip: for LAZ files$(COMMA) install laszip and set LASZIP to its prefix.)'

demo: all
	@PATH="$(abspath $(BIN)):$$PATH" scripts/demo.sh "$(abspath $(BUILD))/demo"

test-programs: all $(C_PROGRAMS) $(SEARCH_USERS) $(REFERENCES) $(BUILD)/cliffs

# Some tests draw pictures, or have other projects' readers load our files. They are skipped if those can be neither
# found nor installed.
PYTHON ?= build/python/bin/python
build/python/installed: tests/requirements.txt
	-python3 -m venv --system-site-packages $(@D) && $(@D)/bin/pip install -q --retries 0 --timeout 5 -r $< && touch $@

test: test-programs $(if $(filter build/python/%,$(PYTHON)),build/python/installed)
	MPI="$(MPI)" PYTHON="$(if $(findstring /,$(PYTHON)),$(abspath $(PYTHON)),$(PYTHON))" \
	BIN="$(abspath $(BIN))" BUILD="$(abspath $(BUILD))" prove $(PROVE_FLAGS) tests/[0-9]*.sh

bench: all $(BUILD)/bench
	@PATH="$(abspath $(BIN)):$$PATH" $(BUILD)/bench '$(value ONLY)'

cliffs: $(BUILD)/cliffs
	@$(BUILD)/cliffs '$(value ONLY)'

sanitize: all
	@PATH="$(abspath $(BIN)):$$PATH" tests/sanitize.sh '$(value ONLY)'

FUZZ_SECONDS ?= 300
FUZZED ?= text frames xyz npy ply las $(if $(LASZIP),laz) pcd obj fvecs bvecs fbin lammps packed floats tree kdt
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link -fno-sanitize-recover=all -Wno-pass-failed

fuzz: $(FUZZED:%=fuzz-%)

fuzz-%: $(BUILD)/fuzz/fuzzer
	@tests/fuzz/run.sh $< $(FUZZ_SECONDS) $*

$(BUILD)/fuzz/fuzzer: FORCE
	$(MAKE) NVCC= BUILD=$(@D) CC=clang CXX=clang++ CFLAGS='$(FUZZ_FLAGS)' $(@D)/libpointkit.a $(@D)/tests/fuzz/fuzzer.c.o
	clang++ -fopenmp $(FUZZ_FLAGS) -fsanitize=fuzzer $(@D)/tests/fuzz/fuzzer.c.o $(@D)/libpointkit.a -o $@

clean:
	rm -rf $(BUILD) $(BIN)

$(foreach tool,$(TOOL_NAMES),$(eval $(BIN)/$(tool): $(call objects_in,cmd/$(tool))))
$(TOOLS): $(call objects_in,cmd/common) $(LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(LIBRARY) $(TOOL_OPENMP) $(LDLIBS) -o $@

$(BUILD)/bench: $(BENCH_OBJECTS) $(LIBRARY)
	$(LINK)

$(BUILD)/cliffs: $(CLIFFS_OBJECTS) $(LIBRARY)
	$(LINK)

$(C_PROGRAMS): $(BUILD)/%: $(BUILD)/%.c.o $(LIBRARY)
	$(LINK)

$(SEARCH_USERS): $(BUILD)/%: $(BUILD)/%.cu$(if $(NVCC),,.host).o $(LIBRARY)
	$(LINK)

$(LIBRARY): $(LIB_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# It exports the functions that pointkit.h declares, and nothing else.
$(SHARED_LIBRARY): $(LIB_OBJECTS)
	{ echo '{ global:'; $(CC) -E -P lib/pointkit.h | grep -Eo '\bpk_[a-z0-9_]+\(' | tr '(' ';'; echo 'local: *; };'; } > $@.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$@.map

ifneq ($(MAKECMDGOALS),install)
$(BUILD)/settings.mk: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' $(foreach name,NVCC GENCODE LIBARCHIVE LASZIP MPI MPICC CFLAGS NVCCFLAGS CPPFLAGS WERROR,'$(name) ?= $($(name))') > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
else
$(BUILD)/settings.mk: ;
endif

# Hopper's wgmma needs the target sm_90a, which no other card can load. Only these files have it, and their PTX stays plain.
$(filter %/product_gpu.cu.o,$(LIB_OBJECTS)): private CUDA_FLAGS := \
	$(subst compute_90$(COMMA)code=sm_90 ,compute_90a$(COMMA)code=sm_90a ,$(CUDA_FLAGS))

# Rewritten only when the flags change, which then rebuilds what they affect.
$(BUILD)/host-flags: RECORDED = $(CC) $(CXX) $(HOST_FLAGS)
$(BUILD)/cuda-flags: RECORDED = $(NVCC) $(CUDA_FLAGS)
$(BUILD)/mpi-flags: RECORDED = $(MPI_FLAGS)
$(BUILD)/lib/core/team.c.o: private HOST_FLAGS += $(MPI_FLAGS)
$(BUILD)/lib/core/team.c.o: $(BUILD)/mpi-flags
$(BUILD)/laszip-flags: RECORDED = $(LASZIP_FLAGS)
$(BUILD)/lib/io/las/laszip.c.o: private HOST_FLAGS += $(LASZIP_FLAGS)
$(BUILD)/lib/io/las/laszip.c.o: $(BUILD)/laszip-flags
$(BUILD)/host-flags $(BUILD)/cuda-flags $(BUILD)/mpi-flags $(BUILD)/laszip-flags: FORCE
	@mkdir -p $(@D)
	@echo '$(RECORDED)' | cmp -s - $@ || echo '$(RECORDED)' > $@

# object_rule SOURCE-EXTENSION, OBJECT-EXTENSION, FLAGS-FILE, COMMAND
define object_rule
$(BUILD)/%.$(1)$(2): %.$(1) $(BUILD)/$(3)
	@mkdir -p $$(@D)
	$(4) $(DEPEND) -c $$< -o $$@
endef
$(eval $(call object_rule,c,.o,host-flags,$$(CC) -std=c11 $$(HOST_FLAGS)))
$(eval $(call object_rule,c,.f64.o,host-flags,$$(CC) -std=c11 $$(HOST_FLAGS) -DPK_REAL_BITS=64))
$(eval $(call object_rule,cpp,.o,host-flags,$$(CXX) -std=c++17 $$(HOST_FLAGS)))
$(eval $(call object_rule,cu,.host.o,host-flags,$$(CXX) -x c++ -std=c++17 $$(HOST_FLAGS)))
$(eval $(call object_rule,cu,.o,cuda-flags,$$(NVCC) $$(CUDA_FLAGS)))
$(eval $(call object_rule,cu,.f64.o,cuda-flags,$$(NVCC) $$(CUDA_FLAGS) -DPK_REAL_BITS=64))

# The reference programs share no code with the library, so they do not see its headers.
define reference_rule
$(BUILD)/tests/reference/%-$(1): tests/reference/%.c tests/reference/table.h
	@mkdir -p $$(@D)
	$$(CC) -std=gnu11 -O2 -ffp-contract=off $$(WARNINGS) -DREAL=$(1) $$< -lm -o $$@
endef
$(foreach type,float double,$(eval $(call reference_rule,$(type))))

include scripts/install.mk
-include $(foreach folder,$(wildcard $(addprefix $(BUILD)/,cmd docs lib tests)),$(call sources,$(folder),*.d))
