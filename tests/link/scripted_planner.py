"""An OpenAI-compatible server that flies to each X,Y given, one to a reply, and then answers."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

places = [json.loads(f"[{place}]") for place in sys.argv[1:]]


class Planner(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": f"{len(places)} places are left."}
        if places:
            x, y = places.pop(0)
            function = {
                "name": "uav_fly",
                "arguments": json.dumps({"x": x, "y": y, "z": 3}),
            }
            message["tool_calls"] = [
                {"id": "c", "type": "function", "function": function}
            ]
        body = json.dumps(
            {"choices": [{"message": message, "finish_reason": "stop"}]}
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", 0), Planner)
print(f"http://127.0.0.1:{server.server_port}/v1")
server.serve_forever()
