apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  tenants:
    - name: acme
      namespaces: [acme]
      stacks: [acme]
      residency: {countries: [FR, DE]}
