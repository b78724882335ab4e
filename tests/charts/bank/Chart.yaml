apiVersion: v2
name: bank
description: A chart with all that makes a release hard to take over
version: 1.0.0
