"""pycamunda, which needs every key of an answer."""
import io
import unittest

import pycamunda
from cluster import ENGINE, PAYMENT, Tenant
from pycamunda import deployment, externaltask, incident, message, processdef, processinst, signal, task, version

REVIEW = b"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:weir">
  <message id="filed" name="filed"/><signal id="closing" name="closing"/>
  <process id="review">
    <startEvent id="start"/><sequenceFlow id="a" sourceRef="start" targetRef="wait"/>
    <receiveTask id="wait" messageRef="filed"/><sequenceFlow id="b" sourceRef="wait" targetRef="read"/>
    <userTask id="read" name="Read"/><sequenceFlow id="c" sourceRef="read" targetRef="end"/>
    <intermediateCatchEvent id="end"><signalEventDefinition signalRef="closing"/></intermediateCatchEvent>
  </process>
</definitions>"""


class Pycamunda(unittest.TestCase):
    def setUp(self):
        self.tenant = Tenant(self._testMethodName)

    def send(self, request):
        request.auth = ("any", self.tenant.admin)
        return request()

    def start(self, file):
        create = deployment.Create(ENGINE, name="test", source="pycamunda")
        create.add_resource(file)
        deployed = self.send(create)
        self.assertEqual([it.name for it in self.send(deployment.GetList(ENGINE))], ["test"])
        [definition] = deployed.deployed_process_definitions.values()
        self.assertEqual(self.send(processdef.GetList(ENGINE, latest_version=True)), (definition,))
        start = processdef.StartInstance(ENGINE, id_=definition.id_, business_key="b", with_variables_in_return=True)
        start.add_variable("amount", 5)
        instance = self.send(start)
        self.assertEqual(instance.variables["amount"].type_, "Integer")
        return instance.id_

    def fetch(self):
        fetch = externaltask.FetchAndLock(ENGINE, worker_id="w", max_tasks=5)
        fetch.add_topic("charge-card", lock_duration=60_000)
        [locked] = self.send(fetch)
        return locked

    def test_external_tasks(self):
        self.assertEqual(self.send(version.Get(ENGINE)), "7.24.0")
        with PAYMENT.open("rb") as file:
            payment = self.start(file)
        charge = self.fetch().id_
        self.send(externaltask.ExtendLock(ENGINE, charge, new_duration=90_000, worker_id="w"))
        self.send(externaltask.SetPriority(ENGINE, charge, priority=7))
        self.assertEqual(self.send(externaltask.Get(ENGINE, charge)).priority, 7)
        self.send(externaltask.Unlock(ENGINE, charge))
        self.assertEqual([it.worker_id for it in self.send(externaltask.GetList(ENGINE, not_locked=True))], [None])

        self.send(externaltask.HandleFailure(ENGINE, self.fetch().id_, "w", "down", "a trace", retries=0, retry_timeout=0))
        self.assertEqual(self.send(externaltask.Get(ENGINE, charge)).error_details, "a trace")
        self.assertEqual([it.configuration for it in self.send(incident.GetList(ENGINE))], [charge])
        self.send(externaltask.SetRetries(ENGINE, charge, retries=1))
        self.send(externaltask.Complete(ENGINE, self.fetch().id_, worker_id="w"))
        with self.assertRaises(pycamunda.NotFound):
            self.send(processinst.Get(ENGINE, payment))

    def test_messages_tasks_and_signals(self):
        review = self.start(io.BytesIO(REVIEW))
        self.assertEqual([it.id_ for it in self.send(processinst.GetList(ENGINE, business_key="b"))], [review])
        [result] = self.send(message.CorrelateSingle(ENGINE, "filed", business_key="b", result_enabled=True))
        self.assertEqual(result.execution.process_instance_id, review)
        [read] = self.send(task.GetList(ENGINE, process_instance_id=review))
        self.send(task.Claim(ENGINE, read.id_, user_id="clerk"))
        self.assertEqual(self.send(task.Get(ENGINE, read.id_)).assignee, "clerk")
        complete = task.Complete(ENGINE, read.id_)
        complete.add_variable("verdict", "fine")
        self.send(complete)
        self.assertEqual(self.send(processinst.VariablesGetList(ENGINE, review))["verdict"].value, "fine")
        self.send(signal.EventAll(ENGINE, "closing"))
        self.assertEqual(self.tenant.instance(review)["state"], "completed")

    def test_delete(self):
        review = self.start(io.BytesIO(REVIEW))
        self.send(processinst.Delete(ENGINE, review))
        self.assertEqual(self.tenant.instance(review)["state"], "cancelled")
