version: "2"
run:
  build-tags: [lab, e2e, scale, soak]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # What each package may touch; docs/architecture.md has the table.
    depguard:
      rules:
        pure:
          files: ["**/internal/{media,codec,recipe,plan,placement,loss}/*.go", "!$test"]
          list-mode: strict
          allow:
            - cmp
            - crypto/sha256
            - encoding
            - errors
            - fmt
            - maps
            - math$
            - math/bits
            - regexp
            - slices
            - sort
            - strconv
            - strings
            - time
            - unicode
            - github.com/dustin/go-humanize
            - golang.org/x/text/language
            - k8s.io/utils/cpuset
            - headroom/internal/text/diag
            - headroom/internal/video/loss
            - headroom/internal/video/media
            - headroom/internal/video/codec
            - headroom/internal/video/recipe
            - headroom/internal/machine/topology
        judges:
          files: ["**/internal/{nodeconfig,yamledit,yamlfile,spelling,doctor,fit,fit/input,manifest,edge,stats,cue,inventory}/*.go", "!$test"]
          deny:
            - {pkg: os, desc: "these packages are given text and facts, and touch nothing"}
            - {pkg: syscall, desc: "these packages are given text and facts, and touch nothing"}
            - {pkg: headroom/internal/node/kubelet, desc: "kubelet calls these packages, not the other way round"}
            - {pkg: headroom/internal/encode/ffmpeg, desc: "doctor/observe does the looking"}
            - {pkg: headroom/internal/machine/process, desc: "doctor/observe does the looking"}
        processes:
          files: ["**/internal/**", "!**/{topologytest,edgetest}/*.go", "!**/internal/{ffmpeg,pool,load,testenv}/*.go", "!**/internal/lab/experiment/**", "!**/internal/node/kubelet/version.go", "!$test"]
          deny:
            - {pkg: os/exec, desc: "ffmpeg makes processes; pool places them, and experiment pauses them"}
        effects:
          files: ["**/internal/{ffmpeg,relay,pool,store,files,bucket,library,mp4,topology,cgroup,process,cputime,resctrl,yield}/*.go", "!$test"]
          deny:
            - {pkg: headroom/internal/encode/transcode, desc: "transcode calls these packages, not the other way round"}
            - {pkg: headroom/internal/storage/store, desc: "each of these packages owns one outside thing"}
            - {pkg: headroom/internal/encode/ffmpeg, desc: "each of these packages owns one outside thing"}
            - {pkg: headroom/internal/machine/pool, desc: "each of these packages owns one outside thing"}
            - {pkg: headroom/internal/machine/cgroup, desc: "each of these packages owns one outside thing"}
        s3:
          files: ["**/internal/**", "!**/internal/{bucket,testenv}/*.go"]
          deny:
            - {pkg: github.com/minio, desc: "only bucket speaks to S3"}
        workload:
          files: ["**/internal/{workload,allow,stage,colocate}/*.go", "**/api/**", "!$test"]
          deny:
            - {pkg: os, desc: "these packages decide from plain objects, and touch nothing"}
            - {pkg: net, desc: "these packages decide from plain objects, and touch nothing"}
            - {pkg: k8s.io/client-go, desc: "controller and kube speak to the API server"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: "controller and kube speak to the API server"}
        controller:
          files: ["**/internal/{controller,workload}/*.go"]
          deny:
            - {pkg: headroom/internal/encode/transcode, desc: "the controller reads no media"}
            - {pkg: headroom/internal/encode/ffmpeg, desc: "the controller reads no media"}
            - {pkg: headroom/internal/storage/bucket, desc: "the controller holds no keys"}
            - {pkg: headroom/internal/storage/store, desc: "the controller mounts no volume"}
        kubernetes:
          files: ["**/internal/**", "!**/internal/{controller,kube,cluster,agent/link,fit/live}/*.go", "!**/internal/lab/experiment/*/*.go"]
          deny:
            - {pkg: k8s.io/client-go, desc: "only controller, kube and the packages that use it speak to the API server; a worker has no token"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: "only controller uses it, and that builds for Linux alone"}
        flags:
          files: ["**/internal/**", "!**/internal/cli/*.go"]
          deny:
            - {pkg: github.com/spf13, desc: "only cli knows of flags"}
formatters:
  enable: [gofmt]
