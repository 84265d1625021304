apiVersion: v2
name: basalt
description: A batch scheduler for Kubernetes that takes Volcano's configuration and objects
type: application
version: 0.1.0
appVersion: 0.1.0
