"""Compiles and loads code at run time, as Triton and FlashInfer do, then runs py-cpuinfo as vLLM does."""

import ctypes
import pathlib
import subprocess
import tempfile

import cpuinfo

cache = pathlib.Path(tempfile.mkdtemp(prefix="torchinductor_"))
(cache / "kernel.c").write_text("int kernel(void) { return 42; }\n")
subprocess.run(
    "/sbin/ldconfig -p >/dev/null && gcc -shared -fPIC -o kernel.so kernel.c", shell=True, cwd=cache, check=True
)
assert ctypes.CDLL(str(cache / "kernel.so")).kernel() == 42
assert cpuinfo.get_cpu_info()["arch"] == "X86_64"
print("ok")
