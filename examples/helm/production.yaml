# With these values the store fits, but it leaves no node with room for the job that warms its cache.
replicas: 6
resources:
  requests: {cpu: 800m}
