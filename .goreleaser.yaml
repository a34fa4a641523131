version: 2
project_name: kferry

builds:
  - main: ./cmd/kferry
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # The toolchain stamps the tag into the binary by itself.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, "docs/**/*", "deploy/**/*"]

checksum:
  name_template: checksums.txt
