"""Two plain Zenoh clients of one router. Prints the seconds that each query and reply take."""

import base64
import json
import sys
import time
from pathlib import Path

import zenoh

robot, client = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
settings = client["zenoh"]
asker = zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))
for name, field in [("certificate", "certificate"), ("private_key", "secret")]:
    encoded = base64.b64encode(robot[field].encode()).decode()
    settings["transport"]["link"]["tls"][f"connect_{name}_base64"] = encoded
answerer = zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))
KEY = "leo/bare/echo"
queryable = answerer.declare_queryable(KEY, lambda query: query.reply(KEY, bytes(500)))
while True:
    began = time.monotonic()
    reply = next(
        iter(
            asker.get(
                KEY, payload=bytes(200), consolidation=zenoh.ConsolidationMode.NONE
            )
        ),
        None,
    )
    if reply and reply.ok:
        print(time.monotonic() - began)
    time.sleep(0.2)
