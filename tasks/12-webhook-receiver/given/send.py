"""Send captured requests to a local port, byte for byte: python send.py PORT FILE..."""

import http.client
import socket
import sys
from pathlib import Path

for name in sys.argv[2:]:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=10) as connection:
        connection.sendall(Path(name).read_bytes())
        response = http.client.HTTPResponse(connection)
        response.begin()
        print(Path(name).name, response.status, response.read().decode().strip())
