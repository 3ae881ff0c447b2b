"""Where the office's own files are."""

from configparser import ConfigParser
from pathlib import Path

OFFICE = Path("inputs/office")


def read_ini(path: Path) -> ConfigParser:
    parser = ConfigParser()
    parser.read_string(path.read_text("utf-8"))
    return parser
