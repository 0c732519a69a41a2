"""What a timing depends on: python benchmarks/machine.py"""

import platform
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

# By LLVM's names. The 8-bit networks gain most from VNNI, and on Arm from the dot product.
INSTRUCTIONS = {
    "avx2": "AVX2",
    "avxvnni": "AVX-VNNI",
    "avx512f": "AVX-512",
    "avx512vnni": "AVX-512 VNNI",
    "amx-int8": "AMX",
    "neon": "NEON",
    "dotprod": "dot product",
    "i8mm": "I8MM",
    "sve": "SVE",
}


def describe():
    import cv2

    info, features = Path("/proc/cpuinfo"), get_host_cpu_features()
    lines = info.read_text().splitlines() if info.exists() else []
    name = next(
        (line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine()
    )
    instructions = ", ".join(title for key, title in INSTRUCTIONS.items() if features.get(key))
    return {
        "processor": f"{name} ({get_host_cpu_name()}: {instructions})",
        "python": platform.python_version(),
        "opencv": cv2.__version__,
        **{package: version(package) for package in ("numba", "onnxruntime")},
    }


if __name__ == "__main__":
    print(describe())
