"""Produces or consumes Avro records with Confluent's client. Its arguments are the role, brokers, registry, topic, and two counts."""

import json
import sys
import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext


def record_schema(name: str, fields: list[dict[str, object]]) -> str:
    return json.dumps({"type": "record", "name": name, "namespace": "shop", "fields": fields})


def produce(brokers: str, registry: SchemaRegistryClient, topic: str, versions: int, each: int) -> None:
    producer = Producer({"bootstrap.servers": brokers, "linger.ms": 0})
    for version in range(1, versions + 1):
        lines: list[dict[str, object]] = [{"name": f"line{i}", "type": "long", "default": 0} for i in range(version)]
        registry.register_schema("shop.Address", Schema(record_schema("Address", lines), "AVRO"))
        order = record_schema("Order", [{"name": "number", "type": "long"}, {"name": "address", "type": "shop.Address"}])
        serialize = AvroSerializer(registry, Schema(order, "AVRO", [SchemaReference("shop.Address", "shop.Address", version)]))
        for i in range(each):
            value = {"number": (version - 1) * each + i, "address": {f"line{i}": version for i in range(version)}}
            producer.produce(topic, serialize(value, SerializationContext(topic, MessageField.VALUE)), partition=i % 3)
            time.sleep(0.003)
    if producer.flush(60) > 0:
        sys.exit("some records were not delivered")


def consume(brokers: str, registry: SchemaRegistryClient, topic: str, versions: int, each: int) -> None:
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "orders", "enable.auto.commit": False, "fetch.wait.max.ms": 10})
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in range(3)])
    print("assigned", file=sys.stderr, flush=True)
    deserialize, numbers, ids = AvroDeserializer(registry), set(), set()
    while len(numbers) < versions * each:
        message = consumer.poll(1)
        if message is None or message.error():
            continue
        order = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE))
        version = order["number"] // each + 1
        if order["address"] != {f"line{i}": version for i in range(version)} or order["number"] in numbers:
            sys.exit(f"wrong or repeated: {order}")
        numbers.add(order["number"])
        ids.add(message.value()[1:5])
    print(f"{len(numbers)} records, {len(ids)} schemas")


if __name__ == "__main__":
    role, servers, url, name, *counts = sys.argv[1:]
    {"produce": produce, "consume": consume}[role](servers, SchemaRegistryClient({"url": url}), name, *map(int, counts))
