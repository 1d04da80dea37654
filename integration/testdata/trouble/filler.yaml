apiVersion: v1
kind: Pod
metadata: {name: filler}
spec:
  nodeName: small
  containers:
    - name: filler
      image: example.com/filler:1
      resources: {requests: {cpu: 900m}}
