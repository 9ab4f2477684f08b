"""camunda-external-task-client-python3."""
import base64
import logging
import re
import unittest
from xml.etree import ElementTree

from camunda.external_task.external_task_worker import ExternalTaskWorker, NoExternalTaskFound
from camunda.process_definition.process_definition_client import ProcessDefinitionClient
from cluster import ENGINE, EXAMPLES, PAYMENT, Tenant

logging.disable()
HMCTS = EXAMPLES.parents[1] / "shared/corpus/apps/hmcts-civil"
FACTS = {
    "caseState": "CASE_PROGRESSION",
    "judgmentRecordedReason": "JUDGE_ORDER",
    "submittedByCaseworker": False,
    "sendDetailsToCJES": False,
    "isJudgmentMarkedPaidInFull": False,
    "isClaimantLR": False,
    "JUDGMENT_SET_ASIDE_ERROR": False,
}


class Case(unittest.TestCase):
    def setUp(self):
        self.tenant = Tenant(self._testMethodName[:64])
        self.token = self.tenant.token("worker")
        self.client = ProcessDefinitionClient(ENGINE, {"auth_bearer": {"access_token": self.tenant.admin}})

    def worker(self, name=1, **config):
        return ExternalTaskWorker(name, ENGINE, {"auth_basic": {"username": "any", "password": self.token}, **config})


class Payments(Case):
    def setUp(self):
        super().setUp()
        self.tenant.deploy(PAYMENT)
        variables = {"amount": 5, "card": {"last": [4, 2]}}
        self.payment = self.client.start_process("payment", variables, self.tenant.name, "order-1")["id"]

    def work(self, action, **config):
        self.worker(**config).fetch_and_execute("charge-card", action)

    def test_complete(self):
        self.work(lambda task: task.complete({"seen": task.get_variables(), "key": task.get_business_key()}))
        payment = self.tenant.instance(self.payment)
        self.assertEqual(payment["state"], "completed")
        self.assertEqual(payment["variables"]["seen"], {"amount": 5, "card": {"last": [4, 2]}})
        self.assertEqual(payment["variables"]["key"], "order-1")

    def test_failure(self):
        for _ in range(3):
            self.assertEqual(self.tenant.instance(self.payment)["incidents"], [])
            self.work(lambda task: task.failure("the bank is down", "a trace", max_retries=2, retry_timeout=200))
        self.assertEqual(self.tenant.instance(self.payment)["incidents"][0]["message"], "the bank is down")
        [job] = self.client.get_jobs(0, 10, [self.tenant.name], True, self.payment, "charge")
        self.assertTrue(self.client.set_job_retry(job["id"]))
        self.work(lambda task: task.complete())
        self.assertEqual(self.tenant.instance(self.payment)["state"], "completed")

    def test_bpmn_error(self):
        self.work(lambda task: task.bpmn_error("DECLINED", "stolen", {"alarm": True}))
        payment = self.tenant.instance(self.payment)
        self.assertEqual((payment["state"], payment["variables"]["reason"]), ("completed", "stolen"))
        self.assertIs(payment["variables"]["alarm"], True)

    def test_lock_expiry(self):
        def dawdle(task):
            [self.taken] = self.worker("quick").client.fetch_and_lock("charge-card")
            self.assertEqual(self.taken["id"], task.get_task_id())
            return task.complete({"by": "slow"})

        with self.assertRaisesRegex(Exception, "received 400.*locked by worker 'quick'"):
            self.work(dawdle, lockDuration=500)
        self.assertTrue(self.worker("quick").client.complete(self.taken["id"], {"by": "quick"}))
        self.assertEqual(self.tenant.instance(self.payment)["variables"]["by"], "quick")

    def test_queries(self):
        scan = {"type": "File", "value": "aGk=", "valueInfo": {"filename": "scan.txt"}}
        started = self.client.start_process_by_version("payment", None, {"kind": "gift", "scan": scan})
        found = self.client.get_process_instance("payment", ["kind_eq_gift"], [self.tenant.name])
        self.assertEqual([instance["id"] for instance in found], [started["id"]])
        self.assertEqual(base64.b64decode(self.client.get_process_instance_variable(started["id"], "scan")), b"hi")


class CivilClaims(Case):
    """The worker stands in for the court's services, which say what state a case is in and which flags it has."""

    def test_models_that_a_message_starts_reach_their_end(self):
        files = sorted(HMCTS.rglob("*.bpmn"))
        self.tenant.deploy(*files)
        texts = [path.read_text() for path in files]
        topics = sorted({topic for text in texts for topic in re.findall(r'camunda:topic="([^"]+)"', text)})
        keys = {key for text in texts for key in re.findall(r'<bpmn:process id="([^"]+)"', text)}
        flags = {flag: flag == "ONE_RESPONDENT_REPRESENTATIVE" for text in texts for flag in re.findall(r"flowFlags\.(\w+)", text)}
        claims = {}
        for text in texts:
            # Some models call processes that are not among the files.
            if (message := start_message(text)) and keys.issuperset(re.findall(r'calledElement="([^"]+)"', text)):
                states = re.findall(r'flowState\s*==\s*"([^"]+)"', text) or ["MAIN.DRAFT"]
                [result] = self.client.correlate_message(message, process_variables={"flowState": states[0], **FACTS})
                claims[message] = result["processInstance"]["id"]

        worker = self.worker(maxTasks=50, asyncResponseTimeout=1000)
        while any(not claim["incidents"] for claim in self.tenant.call("GET", "/instances?state=active&limit=1000")["items"]):
            try:
                worker.fetch_and_execute(topics, lambda task: task.complete({"flowFlags": flags}))
            except NoExternalTaskFound:
                pass
        ends = {message: self.tenant.instance(claim) for message, claim in claims.items()}
        self.assertEqual({message: end["incidents"] for message, end in ends.items() if end["state"] != "completed"}, {})
        self.assertGreater(len(ends), 50)
        print(len(ends), "models ... ", end="", flush=True)


def start_message(text):
    model = ElementTree.fromstring(text)
    event = model.find("{*}process/{*}startEvent/{*}messageEventDefinition")
    return event is not None and model.find(f"{{*}}message[@id='{event.get('messageRef')}']").get("name")
