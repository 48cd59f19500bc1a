"""The built binary, with a real llama-server as its cloud."""

import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

import reciter

PARITY = Path(os.environ["LEO_PARITY"])
REFERENCES = PARITY / "references"
KEY = "sk-for-llama-server"
GIVE_UP_AFTER_S = 300
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class LlamaServer(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.folder / "reciter.gguf"
        template = (REFERENCES / "qwen3/chat_template.jinja").read_text()
        reciter.write(self.model, template)
        self.events = []

    def start(self, command, **options):
        program = self.enterContext(subprocess.Popen(command, **options))
        self.addCleanup(program.kill)
        return program

    def serve(self, *options, context=20_000):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        log = self.folder / "server.log"
        command = [PARITY / "peers/bin/llama-server", "--model", self.model, "--jinja"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY]
        command += ["--threads", "1", "--parallel", "1", "--ctx-size", str(context)]
        output = self.enterContext(log.open("w"))
        self.server = self.start([*command, *options], stdout=output, stderr=output)
        deadline = time.monotonic() + GIVE_UP_AFTER_S
        while self.server.poll() is None and time.monotonic() < deadline:
            try:
                return LOOPBACK.open(f"{self.address}/health").close()
            except OSError:
                time.sleep(0.1)
        self.fail(log.read_text())

    def fly(self, order, settings="", key=KEY, on_event=lambda event: None):
        """Returns the task's `end` event. No onboard model is installed."""
        (self.folder / "robot.toml").write_text(
            f"[cloud]\nbase_url = '{self.address}/v1'\nmodel = 'served'\n"
            f"api_key_env = 'KEY'\nprovider = 'llama-server'\n{settings}"
        )
        command = [os.environ["LEO_BIN"], "run", "--json", "--no-link", "--sim", "uav"]
        command += ["--sim-speed", "50", "--truth", "truth.jsonl", "--planner", "cloud"]
        leo = self.start(
            [*command, "--config", "robot.toml", order],
            cwd=self.folder,
            env={"HOME": self.folder, "LEO_HOME": self.folder, "KEY": key},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        for line in leo.stdout:
            self.events.append(json.loads(line))
            on_event(self.events[-1])
        return self.all("end")[-1]

    def all(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def texts(self, kind):
        return [event["text"] for event in self.all(kind)]

    def assert_flies(self, thoughts, settings=""):
        end = self.fly("take off and go 4 m east", settings)
        self.assertEqual(end["outcome"], "done", self.events)
        self.assertEqual(
            [act["tool"] for act in self.all("action")], ["takeoff", "move"]
        )
        self.assertEqual(self.texts("thought"), thoughts)
        self.assertEqual(self.texts("answer"), [reciter.ANSWER])
        streamed = "".join(self.texts("delta")).replace("\n", "")
        self.assertEqual(streamed, f"Going.{reciter.ANSWER}")
        self.assertGreater(end["tokens"], 1000)
        truth = (self.folder / "truth.jsonl").read_text().splitlines()
        furthest_m = max(json.loads(line)["x"] for line in truth)
        self.assertAlmostEqual(furthest_m, 4, delta=0.5)

    def test_parsed_calls_with_thinking_off(self):
        self.serve()
        self.assert_flies(["Going."])

    def test_reasoning_in_its_own_field(self):
        self.serve()
        thoughts = [reciter.THOUGHT, "Going.", reciter.THOUGHT]
        self.assert_flies(thoughts, "thinking = true")

    def test_calls_and_reasoning_left_in_the_text(self):
        self.serve("--skip-chat-parsing", "--reasoning-format", "none")
        thoughts = [reciter.THOUGHT, "Going.", reciter.THOUGHT]
        self.assert_flies(thoughts, "thinking = true")

    def test_a_reply_cut_after_its_first_call_is_not_run(self):
        self.serve("--predict", "5")
        self.assertIn("token limit", self.fly("go")["reason"])
        self.assertEqual(self.all("action"), [])

    def test_a_wrong_key_is_named_and_not_retried(self):
        self.serve()
        self.assertIn("check the API key", self.fly("go", key="sk-wrong-one")["reason"])
        self.assertEqual(self.all("planner"), [])

    def test_a_context_that_is_too_small_is_named(self):
        self.serve(context=1024)
        self.assertIn("does not fit the model's context", self.fly("go")["reason"])

    def test_a_server_that_dies_is_retried_twice(self):
        def kill_at_first_action(event):
            if event["type"] == "action":
                self.server.kill()

        self.serve()
        end = self.fly("go", on_event=kill_at_first_action)
        self.assertIn("cannot be reached", end["reason"])
        self.assertEqual((len(self.all("planner")), len(self.all("action"))), (2, 2))

    def test_a_trained_model_streams_an_answer(self):
        self.model = REFERENCES / "smollm-q8_0.gguf"
        self.serve("--temp", "0", "--repeat-penalty", "1.3", context=8192)
        end = self.fly("Say hello in one short sentence.")
        self.assertEqual(end["outcome"], "done", self.events)
        self.assertGreater(len(self.all("delta")), 1)
        self.assertEqual(["".join(self.texts("delta")).strip()], self.texts("answer"))
