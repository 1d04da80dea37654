version: "2"

run:
  build-tags: [integration]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        core:
          # The model and the engine know no orchestrator, and no other part of berth.
          files: ["**/internal/core/note/*.go", "**/internal/core/model/*.go", "**/internal/core/engine/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/berth-scheduler/berth/internal/core/model
            - github.com/berth-scheduler/berth/internal/core/note
        pure:
          files:
            - "**/internal/{core,ask}/**/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: "deciding does no I/O"}
            - {pkg: io, desc: "deciding does no I/O"}
            - {pkg: bufio, desc: "deciding does no I/O"}
            - {pkg: log, desc: "deciding does no I/O"}
            - {pkg: syscall, desc: "deciding does no I/O"}
            - {pkg: net$, desc: "deciding does no I/O"}
            - {pkg: net/http, desc: "deciding does no I/O"}
            - {pkg: time, desc: "deciding reads no clock"}
            - {pkg: crypto/rand, desc: "the same input gives the same output"}
            - {pkg: k8s.io/client-go, desc: "deciding imports no client"}
            - {pkg: github.com/docker, desc: "deciding imports no client"}
            - {pkg: github.com/moby, desc: "deciding imports no client"}
            - {pkg: github.com/prometheus, desc: "deciding imports no client"}
            - {pkg: github.com/berth-scheduler/berth/internal/input/document, desc: "it reads files"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform/kube, desc: "deciding works on the model"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform/swarm, desc: "deciding works on the model"}
            - {pkg: github.com/berth-scheduler/berth/internal/report, desc: "deciding does not render"}
        product:
          files: ["**/internal/**", "**/cmd/**", "!**/conformance/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: "it would break go install; it belongs in conformance/"}
    exhaustive:
      # A default does not excuse a missing case, so a new kind is reported wherever the kinds are told apart.
      check: [switch, map]
      explicit-exhaustive-map: true
      # This leaves the kinds of core and ask: rules, faults, edits, strategies and so on. Resources are an open set.
      ignore-enum-types: '^(reflect\.|k8s\.io/|github\.com/go-json-experiment/)|/api\.|/internal/(daemon|input|platform)/|model\.Resource$'
    forbidigo:
      forbid:
        - {pattern: '^(fmt\.Print(f|ln)?|print|println)$', msg: "write to the streams that were passed in"}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close]
    misspell:
      mode: restricted
  exclusions:
    rules:
      - {path: (^|/)bench/, linters: [forbidigo]}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
