"""What the stack's files must be, by the programs that read them."""

import json
import re
import subprocess
import unittest

from stack import ROOT, compose_config, copy_of_compose


class Files(unittest.TestCase):
    def test_compose_accepts_the_stack_only_with_passwords(self):
        folder = copy_of_compose()
        self.assertIn("run ./make-env", compose_config(folder).stderr)

        subprocess.run([folder / "make-env"], check=True, capture_output=True)
        written = (folder / ".env").read_text()
        subprocess.run([folder / "make-env"], check=True, capture_output=True)
        self.assertEqual((folder / ".env").read_text(), written)
        self.assertEqual((folder / ".env").stat().st_mode & 0o777, 0o600)
        self.assertEqual(len(set(re.findall(r"=(\w{41})\n", written))), 5)

        config = compose_config(folder)
        self.assertEqual((config.returncode, config.stderr), (0, ""))
        services = json.loads(config.stdout)["services"]
        self.assertEqual({name for name, it in services.items() if "ports" in it}, {"gateway", "grafana"})
        for service in services.values():
            for mount in service.get("volumes", []):
                self.assertTrue(mount["type"] == "volume" or (folder / mount["source"]).is_dir(), mount)

    def test_every_alert_rule_passes_a_test(self):
        folder = ROOT / "compose/prometheus"
        subprocess.run(["promtool", "test", "rules", "alerts.test.yml"], cwd=folder, check=True)
        for alert in re.findall(r"- alert: (\w+)", (folder / "alerts.yml").read_text()):
            self.assertIn(f'alertname="{alert}"', (folder / "alerts.test.yml").read_text())
            self.assertIn(f"`{alert}`", (ROOT / "docs/guides/monitoring.md").read_text())
