"""The Compose stack's own commands, variables and files, run as processes on loopback.

Each `service:port` becomes a free port. The image's part is played by the Dockerfile's ENV and HEALTHCHECK.
"""

import atexit
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEIR = os.environ["WEIR_BINARY"]
SERVERS = Path(os.environ["SERVERS"])
DOCKERFILE = (ROOT / "compose/Dockerfile").read_text().rpartition("\nFROM ")[2]
PLAIN = {name: os.environ[name] for name in ["PATH", "HOME"]}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(look, holds=bool, patience=90):
    """Repeats `look` until what it sees `holds`, and returns that."""
    deadline = time.monotonic() + patience
    while True:
        try:
            seen = look()
            if holds(seen):
                return seen
        except OSError as error:
            seen = error
        assert time.monotonic() < deadline, f"gave up waiting; last saw {seen!r}"
        time.sleep(0.25)


def fetch(url, token=None, body=None):
    """A text is sent as XML, and any other body as JSON."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if body is not None:
        headers["Content-Type"] = "application/xml" if isinstance(body, str) else "application/json"
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    with DIRECT.open(urllib.request.Request(url, body, headers)) as answer:
        return json.load(answer) if "json" in answer.headers.get_content_type() else answer.read().decode()


def compose_config(folder, **variables):
    command = ["docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=PLAIN | variables, capture_output=True, text=True)


def copy_of_compose():
    """As a clone has it: with no .env."""
    parent = tempfile.mkdtemp(prefix="weir-compose-")
    atexit.register(shutil.rmtree, parent)
    return shutil.copytree(ROOT / "compose", Path(parent, "compose"), ignore=shutil.ignore_patterns(".env"))


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "%s:%d" % probe.getsockname()


class Stack:
    def __init__(self):
        self.folder = copy_of_compose()
        subprocess.run([self.folder / "make-env"], check=True, stdout=subprocess.DEVNULL)
        self.secrets = dict(line.split("=") for line in (self.folder / ".env").read_text().split())
        passwords = {
            f"{server.upper()}_PASSWORD": (SERVERS / f"{server}-password").read_text()
            for server in ["postgres", "rabbitmq"]
        }
        config = compose_config(self.folder, WEIR_HANDLER="work=weir.sleep,fail=exec:false", **passwords)
        self.services = json.loads(config.stdout)["services"]
        self.workers = [f"worker-{n}" for n in range(self.services["worker"]["deploy"]["replicas"])]
        self.addresses, self.processes = {}, {}
        atexit.register(self.stop)
        for name in ["dispatcher-1", "dispatcher-2"]:
            self.start_weir(name, name)
        for name in self.workers:
            # In a container, the host name tells them apart.
            self.start_weir(name, "worker", WEIR_NAME=name)
        self.start_gateway()
        self.start_prometheus()

    def address(self, name):
        return self.addresses.setdefault(name, free_address())

    def url(self, name):
        return f"http://{self.address(name)}"

    def api(self, path, body=None):
        return fetch(self.url("gateway") + path, self.secrets["WEIR_ADMIN_TOKEN"], body)

    def localised(self, text, own):
        text = re.sub(r"(0\.0\.0\.0|127\.0\.0\.1):8080", lambda _: self.address(own), text)
        text = text.replace("//dispatcher:8080", "//dispatcher-2:8080")
        text = re.sub(r"(dispatcher-\d):8080", lambda found: self.address(found[1]), text)
        ports = {server: (SERVERS / f"{server}-port").read_text() for server in ["postgres", "rabbitmq"]}
        # The database `weir` belongs to the cluster that lends its servers.
        text = text.replace("@postgres:5432/weir", f"@127.0.0.1:{ports['postgres']}/postgres")
        return text.replace("@rabbitmq:5672", f"@127.0.0.1:{ports['rabbitmq']}")

    def run(self, name, command, variables):
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(command, env=PLAIN | variables, stdout=log, stderr=log)

    def start_weir(self, name, service, **more):
        settings = dict(re.findall(r"(WEIR_\w+)=(\S+)", DOCKERFILE)) | self.services[service]["environment"]
        variables = {key: self.localised(value, name) for key, value in settings.items()} | more
        self.run(name, [WEIR, *self.services[service]["command"]], variables)
        _, *check = json.loads(self.localised(re.search(r"HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1], name))

        def is_healthy():
            assert self.processes[name].poll() is None, (self.folder / f"{name}.log").read_text()
            return subprocess.run([WEIR, *check], env=variables, capture_output=True).returncode == 0

        until(is_healthy)

    def start_gateway(self):
        file = self.folder / "gateway/Caddyfile"
        site = "\n:%s {\n\tbind 127.0.0.1" % self.address("gateway").split(":")[1]
        file.write_text(self.localised(file.read_text(), "gateway").replace("\n:8080 {", site))
        homes = dict.fromkeys(self.services["gateway"]["environment"], str(self.folder))
        self.run("gateway", ["caddy", "run", "--config", file, "--adapter", "caddyfile"], homes)
        until(lambda: fetch(self.url("gateway") + "/healthz"))

    def start_prometheus(self):
        (self.folder / "metrics-token").write_text(self.secrets["WEIR_METRICS_TOKEN"])
        file = self.folder / "prometheus/prometheus.yml"
        text = self.localised(file.read_text(), "prometheus").replace("/run/secrets", str(self.folder))
        file.write_text(text.replace("interval: 15s", "interval: 2s"))
        flags = {"config.file": file, "storage.tsdb.path": self.folder / "samples"}
        flags["web.listen-address"] = self.address("prometheus")
        self.run("prometheus", ["prometheus", *(f"--{name}={value}" for name, value in flags.items())], {})
        until(lambda: fetch(self.url("prometheus") + "/-/ready"))

    def deploy(self, key, *elements):
        """A process that runs through these elements. Each is a tag and attributes, or a job type."""
        tags = [it if " " in it else f'serviceTask c:type="external" c:topic="{it}"' for it in elements]
        inputs = '<c:inputOutput><c:inputParameter name="ms">20</c:inputParameter></c:inputOutput>'
        body = '<startEvent id="e0"/>'
        for n, tag in enumerate(tags, 1):
            content = f"<extensionElements>{inputs}</extensionElements>"
            body += f'<sequenceFlow id="f{n}" sourceRef="e{n - 1}" targetRef="e{n}"/>'
            body += f'<{tag} id="e{n}">{content}</{tag.split()[0]}>'
        spaces = 'xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:c="http://camunda.org/schema/1.0/bpmn"'
        self.api("/v1/deployments", f'<definitions {spaces}><process id="{key}">{body}</process></definitions>')

    def stop(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


running = functools.cache(Stack)
