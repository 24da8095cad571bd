"""Lets pip call make, and puts what that builds into a wheel: the shared library, the commands and their pictures."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.command.install_scripts import install_scripts

FOLDER = Path("build/wheel")
STAGE = FOLDER / "stage"


@cache
def make_install() -> None:
    """The environment reaches make, so NVCC, CUDA_ARCHS, LASZIP and its other variables work here too."""
    stripped = f"LDFLAGS={os.environ.get('LDFLAGS', '')} -s"
    folders = [f"BUILD={FOLDER}/objects", f"BIN={FOLDER}/bin", f"DESTDIR={STAGE}", "PREFIX="]
    subprocess.run(["make", f"-j{len(os.sched_getaffinity(0))}", stripped, *folders, "all", "install"], check=True)


class BuildPackage(build_py):
    def run(self) -> None:
        super().run()
        make_install()
        package = Path("lib/python" if self.editable_mode else self.build_lib) / "pointkit"
        shutil.copy(STAGE / "lib/libpointkit.so", package)
        shutil.copytree(STAGE / "share/pointkit", package / "share", dirs_exist_ok=True)


class InstallCommands(install_scripts):
    """The executables themselves, since starting Python would take longer than a small job."""

    def run(self) -> None:
        super().run()
        make_install()
        self.mkpath(self.install_dir)
        for command in (STAGE / "bin").iterdir():
            if not command.is_symlink():  # pointkit-visualize needs Python, and is an entry point
                self.outfiles.append(shutil.copy(command, self.install_dir))


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=re.findall(r'#define PK_VERSION "(.*)"', Path("lib/pointkit.h").read_text())[0],
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildPackage, "install_scripts": InstallCommands, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": str(FOLDER)}},
)
