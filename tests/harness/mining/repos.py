"""Small repositories to mine."""

import os
import subprocess
import textwrap

DATE = "2025-06-01T12:00:00Z"
# A project in bash. Each file of tests/ is a test, which passes if it ends with status 0.
RUN_TESTS = """
    echo '<testsuite name="all">' > "$JUNIT_XML"
    for file in tests/*.sh; do
        bash -e $file && result= || result='<failure message="it failed"/>'
        echo "<testcase name='$file'>$result</testcase>" >> "$JUNIT_XML"
    done
    echo '</testsuite>' >> "$JUNIT_XML"
"""
BASH = ("--test", "bash run-tests.sh")


class Repo:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *words):
        people = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in _PERSON.items()}
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **people}
        done = subprocess.run(["git", *words], cwd=self.folder, env=environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, message, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def add_function(self, name, message=None):
        """For the project in bash."""
        library = (self.folder / "lib.sh").read_text() + f"{name}() {{ echo {name}; }}\n"
        files = {"lib.sh": library, f"tests/{name}.sh": f". ./lib.sh; {name}\n"}
        return self.commit(message or f"Add the function {name}", files)


_PERSON = {"NAME": "A", "EMAIL": "a@example.com", "DATE": DATE}


def bash_project(folder):
    repo = Repo(folder)
    repo.commit(
        "Begin", {"run-tests.sh": RUN_TESTS, "lib.sh": "old() { true; }\n", "tests/old.sh": ". ./lib.sh; old\n"}
    )
    return repo


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}
