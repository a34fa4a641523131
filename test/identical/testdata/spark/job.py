"""Prints the keys of a topic's records from a checkpoint on. Its arguments are the brokers, the topic and the checkpoint."""

import sys

from pyspark.sql import DataFrame, SparkSession


def print_keys(batch: DataFrame, _: int) -> None:
    for row in batch.selectExpr("CAST(key AS STRING)").collect():
        print(row[0])


def main(brokers: str, topic: str, checkpoint: str) -> None:
    records = SparkSession.builder.getOrCreate().readStream.load(
        format="kafka",
        subscribe=topic,
        startingOffsets="earliest",
        **{"kafka.bootstrap.servers": brokers, "kafka.isolation.level": "read_committed"},
    )
    query = records.writeStream.foreachBatch(print_keys).option("checkpointLocation", checkpoint)
    query.trigger(availableNow=True).start().awaitTermination()


if __name__ == "__main__":
    main(*sys.argv[1:])
