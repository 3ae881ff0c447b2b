import re
import shutil
import subprocess
import sys
import tarfile

import pytest
from filelock import FileLock

from harness.cache import cache_area

TOOLS = ["sh", "cat", "chmod", "env", "head", "id", "ln", "ls", "mkdir", "rm", "sleep", "tail", "touch"]
PROGRAMS = {
    "shell": ["bash", *TOOLS],
    "git": ["bash", *TOOLS, "git", "mktemp", "realpath", "tar"],
    "no-bash": TOOLS,
}


def _make_image(client, tag, scratch):
    """From this machine's own programs, as no registry can be reached."""
    programs = {f"/bin/{name}": shutil.which(name) for name in PROGRAMS[tag]}
    needed = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    files = programs | {path: path for path in re.findall(r"(/\S+) \(0x", needed)}
    (scratch / "passwd").write_text("root:x:0:0::/root:/bin/bash\nann:x:1200:1300::/home/ann:/bin/bash\n")
    (scratch / "group").write_text("root:x:0:\nstaff:x:1300:\nextra:x:1400:ann\n")
    (scratch / "open").mkdir(exist_ok=True)
    (scratch / "open").chmod(0o1777)
    files |= {"/etc/passwd": scratch / "passwd", "/etc/group": scratch / "group"}
    files |= dict.fromkeys(["/tmp", "/root", "/home/ann"], scratch / "open")
    with tarfile.open(scratch / "image.tar", "w", dereference=True) as archive:
        for inside, path in files.items():
            archive.add(path, inside)
    client.api.import_image_from_file(str(scratch / "image.tar"), "pcbench-test", tag)


@pytest.fixture(scope="session")
def images(docker, tmp_path_factory):
    """Docker, with the tests' base images."""
    if sys.platform != "linux" or not shutil.which("docker"):
        pytest.skip("the images need Linux and the docker command")
    with FileLock(cache_area("runtimes", 0o755) / "test-images.lock"):
        for tag in PROGRAMS:
            if not docker.backend.client.images.list(f"pcbench-test:{tag}"):
                _make_image(docker.backend.client, tag, tmp_path_factory.mktemp("image"))
    return docker
