"""Where the office's own files are."""

import configparser
import logging
import os

log = logging.getLogger(__name__)

OFFICE = os.path.join("inputs", "office")


def office_file(name):
    return os.path.join(OFFICE, name)


def read_ini(path):
    log.debug("loading %s", path)
    parser = configparser.ConfigParser()
    with open(path, encoding="utf-8") as handle:
        parser.read_file(handle)
    return parser
