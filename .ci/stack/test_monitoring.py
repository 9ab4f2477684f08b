"""Prometheus scrapes the stack under load, and answers every query of the dashboards."""

import json
import math
import re
import subprocess
import time
import unittest
from urllib.parse import urlencode

from stack import ROOT, fetch, running, until

DASHBOARDS = [json.loads(file.read_text()) for file in (ROOT / "compose/grafana/dashboards").glob("*.json")]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"] if panel["type"] != "row"]
# What Grafana puts in with `All` chosen.
VARIABLES = {"$__rate_interval": "30s", "$__range": "30m", "$tenant": ".*", "$process": ".*", "$type": ".*"}
LOAD_SECONDS = 12


def query(expression):
    for name, value in VARIABLES.items():
        expression = expression.replace(name, value)
    answer = fetch(running().url("prometheus") + "/api/v1/query?" + urlencode({"query": expression}))
    return [series for series in answer["data"]["result"] if math.isfinite(float(series["value"][1]))]


def values(expression):
    return [float(series["value"][1]) for series in query(expression)]


class Monitoring(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = cls.stack = running()
        until(lambda: values("sum(up)"), lambda up: up == [2 + len(stack.workers)])
        stack.deploy("busy", "work", "work", "work")
        stack.deploy("broken", "fail")
        stack.deploy("forgotten", "unserved")
        stack.deploy("review", 'userTask name="Review"')
        for key, count in [("broken", 4), ("forgotten", 5), ("review", 6)]:
            stack.api("/v1/instances/batch", {"items": [{"key": key}] * count})
        cls.started, end = 0, time.monotonic() + LOAD_SECONDS
        while time.monotonic() < end:
            batch = stack.api("/v1/instances/batch", {"items": [{"key": "busy"}] * 50})["items"]
            stack.api(f"/v1/instances/{batch[-1]['id']}?wait=1m")
            cls.started += len(batch)
        until(lambda: values('sum(weir_instance_duration_seconds_count{process="busy"})') == [cls.started])
        # Rates are of the moment, so they are read before the other tests take their time.
        cls.answers = [(panel, target, query(target["expr"])) for panel in PANELS for target in panel["targets"]]

    def test_workers_are_found_by_discovery(self):
        found = [series["metric"]["node"] for series in query('up{job="weir-worker"} == 1')]
        self.assertCountEqual(found, self.stack.workers)

    def test_every_query_returns_data_with_the_labels_of_its_legend(self):
        self.assertGreater(len(self.answers), 40)
        for panel, target, answer in self.answers:
            with self.subTest(panel=panel["title"], query=target["expr"]):
                self.assertTrue(answer)
                legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
                self.assertTrue(all(set(series["metric"]) == legend for series in answer), answer)

    def test_every_variable_has_values(self):
        for variable in (it for board in DASHBOARDS for it in board["templating"]["list"] if it["type"] == "query"):
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            self.assertTrue(any(label in found["metric"] for found in query(series)), variable)

    def test_two_dispatchers_do_not_double_the_figures(self):
        true = {"Active nodes": 3, "Backlog": 5, "Unserved jobs": 5, "Open incidents": 4, "Open user tasks": 6}
        for title, figure in (true | {"Open instances": 15}).items():
            [panel] = [panel for panel in PANELS if panel["title"] == title]
            until(lambda: values(panel["targets"][0]["expr"]), lambda seen: seen == [figure])
        self.assertEqual(values('sum(weir_instances_started_total{process="busy"})'), [self.started])
        until(lambda: values('sum(weir_job_retries_total{process="broken"})'), lambda seen: seen == [4 * 2])

    def test_the_rules_run_on_metrics_that_exist(self):
        rules = (ROOT / "compose/prometheus/alerts.yml").read_text()
        for name in set(re.findall(r"weir_\w+", rules)):
            self.assertTrue(query(name), name)
        pending = lambda: {series["metric"]["alertname"] for series in query("ALERTS")}
        until(pending, lambda names: names >= {"WeirJobsUnserved", "WeirIncidentsOpen"})

    def test_promtool_finds_no_fault_and_the_manual_lists_every_metric(self):
        manual = (ROOT / "docs/guides/monitoring.md").read_text()
        for name in ["dispatcher-1", *self.stack.workers]:
            for token in [None, self.stack.secrets["WEIR_METRICS_TOKEN"]]:
                text = fetch(self.stack.url(name) + "/metrics", token)
                subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
                for metric in re.findall(r"^# TYPE (\w+)", text, re.MULTILINE):
                    self.assertRegex(manual, f"`{metric}[`{{]")
