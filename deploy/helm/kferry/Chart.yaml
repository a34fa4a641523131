apiVersion: v2
name: kferry
description: Workers that replicate Kafka topics between clusters
version: 0.1.0
kubeVersion: ">=1.27.0-0"
