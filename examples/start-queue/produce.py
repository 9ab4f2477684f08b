"""Starts a payment over AMQP. Usage: produce.py QUEUE ORDER AMOUNT"""
import json
import os
import sys

import pika

queue, order, amount = sys.argv[1:]
request = {"key": "payment", "businessKey": order, "variables": {"amount": float(amount)}}
properties = pika.BasicProperties(
    message_id=f"payment-{order}",
    headers={"authorization": f"Bearer {os.environ['WEIR_TOKEN']}"},
    delivery_mode=pika.DeliveryMode.Persistent,
)
with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    channel.confirm_delivery()
    channel.basic_publish("", queue, json.dumps(request), properties, mandatory=True)
