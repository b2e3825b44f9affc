# gpuguard-attest: a program of its own, so that the root daemon links no XML, PKCS#11 or broker.

ATTEST_SOURCES := $(wildcard src/attest/*/*.c)
ATTEST_FLAGS := -isystem /usr/include/libxml2 -isystem /usr/include/xmlsec1 -isystem /usr/include/p11-kit-1
# xmlsec's structures depend on this, which `xmlsec1-config --cflags` lists.
ATTEST_FLAGS += -DXMLSEC_NO_SIZE_T
XML_LIBS := -lxmlsec1-openssl -lxmlsec1 -lxml2
ATTEST_LIBS := $(XML_LIBS) -lcurl -lyaml -ljansson $(NET_LIBS) -lcrypto -lz
ATTEST_LIBS += -ltss2-esys -ltss2-mu -ltss2-rc -ltss2-tcti-device -ltss2-tctildr
ATTEST_SHARED := $(wildcard $(addsuffix /*.c,src/base src/kube src/net src/policy)) src/cli/frame.c \
	src/gpu/commands.c src/gpu/miners.c

$(B)/obj/src/attest/%.o $(B)/san/src/attest/%.o $(B)/san/tests/unit/attest_%.o $(B)/san/tests/fuzz/attest_%.o: BASE_FLAGS += $(ATTEST_FLAGS)

$(B)/obj/libshared.a: $(ATTEST_SHARED:%.c=$(B)/obj/%.o)
	@rm -f $@
	$(AR) rcs $@ $^

$(B)/gpuguard-attest: $(ATTEST_SOURCES:%.c=$(B)/obj/%.o) $(B)/obj/libshared.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ATTEST_LIBS)

.PHONY: bench-unseal
bench-unseal: $(B)/gpuguard-attest
	@bench/unseal

# What the end-to-end tests in tests/attest need, apart from the program.
ATTEST_TOOLS :=
ATTEST_TOOLS += $(B)/sim/tsm.so $(B)/sim/libnvidia-ml.so.1

$(B)/sim/tsm.so: tests/attest/sim/tsm.c
$(B)/sim/libnvidia-ml.so.1: tests/attest/sim/nvml.c
$(B)/sim/tsm.so $(B)/sim/libnvidia-ml.so.1: tests/attest/sim/machine.c tests/attest/sim/machine.h | $(DEPS)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $(filter %.c,$^) -lcrypto
