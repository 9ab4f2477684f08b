"""camunda-external-task-client, for Java."""
import os
import subprocess
import unittest
from pathlib import Path

import requests

from cluster import ENGINE, Tenant


class JavaClient(unittest.TestCase):
    def test_a_worker_token_reads_files_and_form_fields_and_sets_variables(self):
        tenant = Tenant("java")
        tenant.deploy(Path(__file__).with_name("scan.bpmn"))
        scan = {"type": "File", "value": "aGVsbG8=", "valueInfo": {"filename": "scan.txt"}}
        variables = {"scan": scan, "pages": {"value": 2}, "due": {"value": "31/01/2030"}}
        started = requests.post(
            f"{ENGINE}/process-definition/key/scan/start", json={"variables": variables}, auth=("admin", tenant.admin)
        )
        subprocess.run(
            ["java", "-XX:TieredStopAtLevel=1", "-cp", "jars/*", "FileWorker.java"],
            check=True,
            timeout=120,
            cwd=os.environ["TOOLS"],
            env={**os.environ, "WEIR_TOKEN": tenant.token("worker")},
        )
        ended = tenant.settled(started.json()["id"])["variables"]
        self.assertEqual(
            [ended[name] for name in ["progress", "texts", "nextPage", "dueDay"]],
            [50, "hello hello", 3, "2030-01-31T00:00:00Z"],
        )
