apiVersion: v2
name: store
description: A web store, with a job before each deploy and one after it
version: 1.0.0
appVersion: "2.4"
