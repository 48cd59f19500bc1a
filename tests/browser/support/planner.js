// A scripted planner: an OpenAI-compatible server on loopback that streams its replies.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A turn is a list of pieces: a string is streamed as text, `[tool, arguments]` is a call, and a
 * promise is waited for. The last turn is given ever after.
 */
export async function scriptedPlanner(test, turns) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const number = requests.push(await json(request));
    const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    let index = 0;
    for (const piece of turns[Math.min(number, turns.length) - 1]) {
      if (typeof piece === "string") {
        send({ delta: { content: piece } });
      } else if (Array.isArray(piece)) {
        const call = { name: piece[0], arguments: JSON.stringify(piece[1] ?? {}) };
        send({ delta: { tool_calls: [{ index, id: `c${number}-${index++}`, type: "function", function: call }] } });
      } else {
        await piece;
      }
    }
    send({ delta: {}, finish_reason: "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

/** A piece that holds up a turn until it is opened. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}
