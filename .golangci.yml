version: "2"

run:
  build-tags: [browser, kafka, spark]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling, common-false-positives]

  settings:
    gocritic:
      disabled-checks: [ifElseChain, appendAssign]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration

    # Imports point down only. Each "below" rule keeps one folder out of all the folders under it.
    depguard:
      rules:
        product:
          files: ["**/internal/**", "**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/kferry/kferry/test, desc: only tests use the harness}
        pure:
          files: ["**/internal/{sync/access,sync/subjects,offsets/*,lane,journal,config/topology,record/*}/*.go", "!$test"]
          deny:
            - {pkg: net, desc: a pure package has no sockets}
            - {pkg: os, desc: a pure package has no files}
            - {pkg: sync$, desc: a pure package has no goroutines}
            - {pkg: golang.org/x/sync, desc: a pure package has no goroutines}
            - {pkg: github.com/kferry/kferry/internal/base/parallel, desc: a pure package has no goroutines}
            - {pkg: github.com/kferry/kferry/internal/base/wait, desc: a pure package has no clock}
            - {pkg: github.com/twmb/franz-go/pkg/kgo, desc: a pure package has no clients}
            - {pkg: github.com/twmb/franz-go/pkg/kadm, desc: a pure package has no clients}
            - {pkg: github.com/kferry/kferry/internal/flow, desc: a pure package has no clients}
            - {pkg: github.com/kferry/kferry/internal/journal/store, desc: a pure package has no clients}
            - {pkg: github.com/kferry/kferry/internal/kafka/logs, desc: a pure package has no clients}
            - {pkg: github.com/kferry/kferry/internal/kafka$, desc: a pure package has no clients}
        below-cli:
          files: ["**/internal/{api,demo,worker,move,inspect,handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/cli, desc: imports point down only}]
        below-api:
          files: ["**/internal/{demo,worker,move,inspect,handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/api, desc: imports point down only}]
        below-demo:
          files: ["**/internal/{worker,move,inspect,handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/demo, desc: imports point down only}]
        below-worker:
          files: ["**/internal/{move,inspect,handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/worker, desc: imports point down only}]
        below-move:
          files: ["**/internal/{inspect,handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/move, desc: imports point down only}]
        below-inspect:
          files: ["**/internal/{handover,sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/inspect, desc: imports point down only}]
        below-handover:
          files: ["**/internal/{sync,copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/handover, desc: imports point down only}]
        below-sync:
          files: ["**/internal/{copy,offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/sync, desc: imports point down only}]
        below-copy:
          files: ["**/internal/{offsets,flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/copy, desc: imports point down only}]
        below-offsets:
          files: ["**/internal/{flow,lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/offsets, desc: imports point down only}]
        below-flow:
          files: ["**/internal/{lane,journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/flow, desc: imports point down only}]
        below-lane:
          files: ["**/internal/{journal,kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/lane, desc: imports point down only}]
        below-journal:
          files: ["**/internal/{kafka,config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/journal, desc: imports point down only}]
        below-kafka:
          files: ["**/internal/{config,record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/kafka, desc: imports point down only}]
        below-config:
          files: ["**/internal/{record,base}/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/config, desc: imports point down only}]
        below-record:
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/kferry/kferry/internal/record, desc: imports point down only}]
