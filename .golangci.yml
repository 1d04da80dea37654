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
        # These are the import rules of docs/architecture.md.
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/berth-scheduler/berth/api
            - github.com/berth-scheduler/berth/internal/core
            - github.com/berth-scheduler/berth/internal/text
        ask:
          files: ["**/internal/ask/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/berth-scheduler/berth/api
            - github.com/berth-scheduler/berth/internal/core
            - github.com/berth-scheduler/berth/internal/text
            - github.com/berth-scheduler/berth/internal/ask/compare
            - github.com/berth-scheduler/berth/internal/ask/cost/
            - github.com/berth-scheduler/berth/internal/ask/drain
            - github.com/berth-scheduler/berth/internal/ask/explain
            - github.com/berth-scheduler/berth/internal/ask/grow
            - github.com/berth-scheduler/berth/internal/ask/verdict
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
            - {pkg: crypto/rand, desc: "the same input gives the same output"}
        text:
          files: ["**/internal/text/**", "**/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/core, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/ask, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/input, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/output, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/daemon, desc: "every layer imports api and text"}
            - {pkg: github.com/berth-scheduler/berth/internal/cli, desc: "every layer imports api and text"}
        output:
          files: ["**/internal/output/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth$, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/core, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/ask, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/input, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/daemon, desc: "output formats api values, and decides nothing"}
            - {pkg: github.com/berth-scheduler/berth/internal/cli, desc: "output formats api values, and decides nothing"}
        readers:
          files: ["**/internal/input/**", "**/internal/platform/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth$, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/core/engine, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/core/sim, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/ask, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/output, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/daemon, desc: "reading makes the model, and asks nothing of it"}
            - {pkg: github.com/berth-scheduler/berth/internal/cli, desc: "reading makes the model, and asks nothing of it"}
        input:
          files: ["**/internal/input/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/platform, desc: "input belongs to no platform"}
        kube:
          files: ["**/internal/platform/kube/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/platform/swarm, desc: "only load knows both platforms"}
        swarm:
          files: ["**/internal/platform/swarm/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/platform/kube, desc: "only load knows both platforms"}
        root:
          files: ["${config-path}/*.go", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/connect, desc: "only connect reaches a server"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform/kube/client, desc: "only connect reaches a server"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform/swarm/client, desc: "only connect reaches a server"}
            - {pkg: github.com/berth-scheduler/berth/internal/input/prometheus, desc: "only connect reaches a server"}
            - {pkg: k8s.io/client-go, desc: "only connect reaches a server"}
            - {pkg: github.com/berth-scheduler/berth/internal/output, desc: "the library returns plain data"}
            - {pkg: github.com/berth-scheduler/berth/internal/daemon, desc: "the library returns plain data"}
            - {pkg: github.com/berth-scheduler/berth/internal/cli, desc: "the library returns plain data"}
        daemon:
          files: ["**/internal/daemon/**", "!**/internal/daemon/serve/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/output, desc: "the loops hand api values to serve"}
            - {pkg: github.com/berth-scheduler/berth/internal/cli, desc: "the loops hand api values to serve"}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/berth-scheduler/berth/internal/core, desc: "the command calls the library, so that the two cannot disagree"}
            - {pkg: github.com/berth-scheduler/berth/internal/ask, desc: "the command calls the library, so that the two cannot disagree"}
            - {pkg: github.com/berth-scheduler/berth/internal/input, desc: "the command calls the library, so that the two cannot disagree"}
            - {pkg: github.com/berth-scheduler/berth/internal/platform, desc: "the command calls the library, so that the two cannot disagree"}
        product:
          files: ["**/internal/**", "**/cmd/**", "!**/conformance/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: "it would break go install; it belongs in conformance/"}
    exhaustive:
      # A default does not excuse a missing case, so a new kind is reported wherever the kinds are told apart.
      check: [switch, map]
      explicit-exhaustive-map: true
      # This leaves the kinds of core and ask: rules, faults, edits, strategies and so on. Resources are an open set.
      ignore-enum-types: '^(reflect\.|k8s\.io/|github\.com/moby/|github\.com/go-json-experiment/)|/api\.|/internal/(daemon|input|platform)/|model\.Resource$'
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: "deciding reads no clock"}
        - {pattern: '^(fmt\.Print(f|ln)?|print|println)$', msg: "write to the streams that were passed in"}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close]
    misspell:
      mode: restricted
  exclusions:
    rules:
      - {path: (^|/)bench/, linters: [forbidigo]}
      - {path-except: internal/(core|ask)/, text: reads no clock, linters: [forbidigo]}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
