"""Makes the files of given/ a repository with one commit, so that its history holds no answer."""

import subprocess
from pathlib import Path

# Fixed dates, and an index without file times, give the same bytes every time.
COMMIT = """
export GIT_{AUTHOR,COMMITTER}_DATE=2026-01-01T00:00:00Z
git init --quiet --initial-branch=main --template=
git config user.name Maintainer
git config user.email maintainer@example.com
mkdir .git/info && printf '%s\\n' /TASK.md /inputs .pytest_cache > .git/info/exclude
git add --all && git commit --quiet --message 'Add the package'
rm .git/index && git read-tree HEAD
"""


def generate(out: Path, seed: int, stage: int, edge: bool) -> None:
    subprocess.run(["bash", "-ec", COMMIT], cwd=out, check=True)
