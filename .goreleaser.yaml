# See docs/install.md. "goreleaser release --snapshot --clean" builds everything into dist/.
version: 2
project_name: meshbridge

builds:
  - targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=auto] # even if GOFLAGS turns off the stamp that a snapshot reports
    ldflags:
      - -s -w
      # A release is told its tag. A snapshot has none, and reports what Go stamps into it.
      - "{{ if not .IsSnapshot }}-X github.com/meshbridge/meshbridge/bridge/internal/daemon.released={{ .Version }}{{ end }}"
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - cmd: go run -trimpath ./internal/mcpb {{ .Version }} {{ .Os }} "{{ .Path }}" dist/meshbridge_{{ .Version }}_{{ .Os }}_{{ .Arch }}.mcpb
          env: [CGO_ENABLED=0]

# Go's own name for the commit, so that the files agree with --version. Without a git remote GoReleaser knows no commit.
snapshot:
  version_template: >-
    {{- if eq .FullCommit "none" }}0.0.0-snapshot
    {{- else if eq .Summary .Tag }}{{ .Version }}
    {{- else }}
    {{- if eq .Tag "v0.0.0" }}0.0.0-{{ else if .Prerelease }}{{ .Version }}.0.{{ else }}{{ incpatch .Version }}-0.{{ end }}
    {{- replace (replace (replace (replace .CommitDate "-" "") ":" "") "T" "") "Z" "" }}-{{ slice .FullCommit 0 12 }}
    {{- if .IsGitDirty }}+dirty{{ end }}
    {{- end }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files: [LICENSE, README.md, docs, configs, examples]

nfpms:
  - formats: [deb]
    section: utils
    maintainer: The meshbridge authors <maintainers@meshbridge.invalid>
    license: MIT
    description: |-
      shared, signed memory for AI agents
      A knowledge graph and diary that agents sync peer to peer, offered over
      MCP, A2A, Manifold, HTTP and the command line.
    contents:
      - {src: LICENSE, dst: /usr/share/doc/meshbridge/copyright}
      - {src: README.md, dst: /usr/share/doc/meshbridge/README.md}
      - {src: docs, dst: /usr/share/doc/meshbridge/docs, type: tree}
      - {src: configs, dst: /usr/share/doc/meshbridge/configs, type: tree}
      - {src: examples, dst: /usr/share/doc/meshbridge/examples, type: tree}

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.mcpb

changelog:
  disable: true

# The project has no forge to publish to.
release:
  disable: true
