apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  tenants:
    - {name: acme, namespaces: [acme], residency: {countries: [FR, DE]}}
    - {name: globex, namespaces: [globex], residency: {regions: [eu]}}
