"""Progress and warnings from below the commands. The command line prints them; a program may add its own handler."""

import logging

log = logging.getLogger("pcbench")
log.addHandler(logging.NullHandler())
