import logging

# Left on since the night we chased the fee bug.
logging.basicConfig(level=logging.DEBUG, format="%(levelname)s %(name)s: %(message)s")
